"""The networks of CIFAR papers. Their modules are named as in the implementations whose
checkpoints people have, so that those load as they are."""

from collections import OrderedDict
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import nn


def conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False)


class PaddedShortcut(nn.Module):
    """Option A of He et al. (2016): every second pixel, with zeros for the new channels."""

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        half = features.shape[1] // 2
        return F.pad(features[:, :, ::2, ::2], (0, 0, 0, 0, half, half))


class BasicBlock(nn.Module):
    residual_branch = "bn2"

    def __init__(self, inputs: int, outputs: int, projects: bool) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = conv(inputs, outputs, stride=stride), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = conv(outputs, outputs), nn.BatchNorm2d(outputs)
        self.shortcut: nn.Module = nn.Identity() if stride == 1 else PaddedShortcut()
        if stride > 1 and projects:
            self.shortcut = nn.Sequential(conv(inputs, outputs, 1, stride), nn.BatchNorm2d(outputs))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        residual = self.bn2(self.conv2(self.bn1(self.conv1(features)).relu_()))
        return (residual + self.shortcut(features)).relu_()


class CifarResNet(nn.Module):
    """A ResNet (He et al. 2016) whose stem keeps the image's size. Each later layer halves it."""

    def __init__(self, classes: int, widths: Sequence[int], depth: int, projects: bool) -> None:
        super().__init__()
        self.conv1, self.bn1 = conv(3, widths[0]), nn.BatchNorm2d(widths[0])
        names = self.layer_names = [f"layer{index + 1}" for index in range(len(widths))]
        for name, inputs, width in zip(names, [widths[0], *widths], widths, strict=False):
            blocks = [BasicBlock(width if i else inputs, width, projects) for i in range(depth)]
            self.add_module(name, nn.Sequential(*blocks))
        self.linear = nn.Linear(widths[-1], classes)
        self.feature_info = [{"module": name} for name in names]
        self.last_blocks = rf"{names[-1]}\.\d+"

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        features = self.bn1(self.conv1(images)).relu_()
        for name in self.layer_names:
            features = self.get_submodule(name)(features)
        return self.linear(features.mean((2, 3)))


def resnet18(classes: int) -> nn.Module:
    """As in kuangliu/pytorch-cifar, with PyTorch's default initialisation."""
    return CifarResNet(classes, (64, 128, 256, 512), depth=2, projects=True)


def resnet20(classes: int) -> nn.Module:
    """As in the paper's section 4.2, and in akamaster/pytorch_resnet_cifar10."""
    model = CifarResNet(classes, (16, 32, 64), depth=3, projects=False)
    for module in model.modules():
        if isinstance(module, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(module.weight)
    return model


class WideBlock(nn.Module):
    residual_branch = "conv2"

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.bn1, self.conv1 = nn.BatchNorm2d(inputs), conv(inputs, outputs, stride=stride)
        self.bn2, self.conv2 = nn.BatchNorm2d(outputs), conv(outputs, outputs)
        self.convShortcut = conv(inputs, outputs, 1, stride) if inputs != outputs else None

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        activated = self.bn1(features).relu_()
        residual = self.conv2(self.bn2(self.conv1(activated)).relu_())
        return residual + (self.convShortcut(activated) if self.convShortcut else features)


class WideResNet(nn.Module):
    """WRN-28-10 (Zagoruyko and Komodakis 2016), as in xternalz/WideResNet-pytorch."""

    feature_info = ({"module": "block1"}, {"module": "block2"}, {"module": "relu"})
    last_blocks = r"block3\.layer\.\d+"

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.conv1 = conv(3, 16)
        self.block1 = self._group(16, 160, stride=1)
        self.block2 = self._group(160, 320, stride=2)
        self.block3 = self._group(320, 640, stride=2)
        self.bn1, self.relu, self.fc = nn.BatchNorm2d(640), nn.ReLU(), nn.Linear(640, classes)
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, mode="fan_out")
        nn.init.zeros_(self.fc.bias)

    @staticmethod
    def _group(inputs: int, width: int, stride: int) -> nn.Module:
        blocks = [WideBlock(inputs, width, stride), *(WideBlock(width, width, 1) for _ in range(3))]
        return nn.Sequential(OrderedDict(layer=nn.Sequential(*blocks)))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        features = self.block3(self.block2(self.block1(self.conv1(images))))
        return self.fc(self.relu(self.bn1(features)).mean((2, 3)))
