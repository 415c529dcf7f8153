"""A ResNet for images of about 32 px that trains in seconds on one core."""

import torch
import torch.nn.functional as F
from torch import nn


class ConvNorm(nn.Module):
    """A convolution and its batch normalisation, which in eval mode is folded into the weights:
    on maps this small, normalising takes a quarter of the time."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        conv, norm = self.conv, self.norm
        # A method hooked onto either part needs that part to be called.
        if self.training or conv._forward_hooks or norm._forward_hooks:
            return norm(conv(features))
        assert norm.running_var is not None and norm.running_mean is not None
        scale = norm.weight * torch.rsqrt(norm.running_var + norm.eps)
        weight, bias = (
            conv.weight * scale[:, None, None, None],
            norm.bias - norm.running_mean * scale,
        )
        return F.conv2d(features, weight, bias, conv.stride, conv.padding)


class Block(nn.Module):
    residual_branch = "second"

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.first = ConvNorm(inputs, outputs, 3, stride)
        self.second = ConvNorm(outputs, outputs, 3, 1)
        same_shape = inputs == outputs and stride == 1
        self.shortcut = nn.Identity() if same_shape else ConvNorm(inputs, outputs, 1, stride)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        residual = self.second(self.first(features).relu_())
        return residual.add_(self.shortcut(features)).relu_()


class SmallResNet(nn.Module):
    """Named like other ResNets, so that their stages apply. A 32 px image ends as a 4x4 map."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.layer1 = nn.Sequential(ConvNorm(3, 16, 3, stride=2), nn.ReLU(inplace=True))
        self.layer2 = nn.Sequential(Block(16, 16, stride=1))
        self.layer3 = nn.Sequential(Block(16, 32, stride=2))
        self.layer4 = nn.Sequential(Block(32, 64, stride=2))
        self.fc = nn.Linear(64, classes)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        features = self.layer4(self.layer3(self.layer2(self.layer1(images))))
        return self.fc(features.mean((2, 3)))
