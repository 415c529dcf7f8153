"""Stepwise adaptive feature norm (Xu et al. 2019)."""

import math

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import nn

from noisebench.noise import Criterion
from noisebench.sources.plugins import register
from noisebench.training.algorithms.base import Algorithm, Batch, Problem
from noisebench.training.algorithms.components import bottleneck_for, entropy, normalising_apart


class NormPreservingDropout(nn.Dropout):
    """Keeps the expected squared norm of its input, where ordinary dropout keeps the mean."""

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return super().forward(features) * (math.sqrt(1 - self.p) if self.training else 1)


@register("safn")
class Safn(Algorithm):
    """Lengthen the features of both domains, a step at a time."""

    class Options(Algorithm.Options):
        weight: NonNegativeFloat = 0.05
        norm_step: PositiveFloat = 1.0
        entropy_weight: NonNegativeFloat = 0.0
        bottleneck: PositiveInt = 1000

    def __init__(self, backbone: nn.Module, problem: Problem, options: Options) -> None:
        super().__init__(backbone, problem, options)
        width = options.bottleneck
        self.bottleneck = bottleneck_for(backbone, width, nn.ReLU(), NormPreservingDropout(0.5))
        self.head = nn.Linear(width, problem.classes)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.head(self.bottleneck(self.backbone(images)))

    def loss(self, batch: Batch, criterion: Criterion) -> torch.Tensor:
        with normalising_apart(self, batch):
            features = self.bottleneck(self.backbone(batch.images))
        source, target = batch.by_domain(self.head(features))
        norms = torch.linalg.vector_norm(features.float(), dim=1)
        # Its value is constant. Its gradient makes every norm grow.
        shortfalls = (norms - norms.detach() - self.options.norm_step).square()
        return (
            criterion(source, batch.labels)
            + self.options.weight * sum(part.mean() for part in batch.by_domain(shortfalls))
            + self.options.entropy_weight * entropy(target).mean()
        )
