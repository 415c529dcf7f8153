"""A network that learns CIFAR-10 in a few epochs on a CPU, after airbench (Jordan 2024).

It is narrower than that one, has residual branches, and whitens by fixed filters, not fitted ones.
"""

from functools import reduce

import torch
import torch.nn.functional as F
from torch import nn

from noisebench.models.cifar_nets import conv

WIDTHS = (32, 64, 128)
# Storing a shift this much smaller makes it learn as with 64 times the rate.
SHIFT_SCALE = 8
FEATURE_SCALE = 1 / 9
MOMENTUM = 0.4  # of the running statistics, which must keep up with a short run


class Whitening(nn.Module):
    """Decorrelates each 2x2 patch: sums and differences along colour, height and width."""

    filters: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        colours = (
            torch.tensor([[1.0, 1, 1], [1, 0, -1], [1, -2, 1]])
            / torch.tensor([[3], [2], [6]]).sqrt()
        )
        haar = torch.tensor([[1.0, 1], [1, -1]]) / 2**0.5
        filters = reduce(torch.kron, [colours, haar, haar]).view(12, 3, 2, 2)
        self.register_buffer("filters", filters, persistent=False)
        # This epsilon keeps what hardly varies, such as a grey image's colour, small.
        self.norm = nn.BatchNorm2d(12, eps=5e-4, momentum=MOMENTUM, affine=False)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        white = self.norm(F.conv2d(images, self.filters))
        return F.gelu(torch.cat([white, -white], 1))


class ShiftNorm(nn.BatchNorm2d):
    """Batch normalisation that learns a shift and no scale."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels, momentum=MOMENTUM, affine=False)
        self.shift = nn.Parameter(torch.zeros(channels))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        statistics, shift = (self.running_mean, self.running_var), SHIFT_SCALE * self.shift
        scale = torch.ones_like(shift)  # the fast kernels want both
        return F.batch_norm(features, *statistics, scale, shift, self.training, MOMENTUM)


class Block(nn.Module):
    residual_branch = "second"

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        widening = conv(inputs, outputs)
        nn.init.dirac_(widening.weight[:inputs])
        self.first = nn.Sequential(widening, nn.MaxPool2d(2), ShiftNorm(outputs), nn.GELU())
        self.second = nn.Sequential(conv(outputs, outputs), ShiftNorm(outputs), nn.GELU())

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        features = self.first(features)
        return features + self.second(features)


class FastNet(nn.Module):
    """Named like a ResNet, so that its stages apply. A 32 px image ends as a 3x3 map."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.layer1 = Whitening()
        self.layer2 = nn.Sequential(Block(24, WIDTHS[0]))
        self.layer3 = nn.Sequential(Block(*WIDTHS[:2]))
        self.layer4 = nn.Sequential(Block(*WIDTHS[1:]))
        self.fc = nn.Linear(WIDTHS[2], classes)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        features = self.layer4(self.layer3(self.layer2(self.layer1(images))))
        return self.fc(FEATURE_SCALE * features.amax((2, 3)))
