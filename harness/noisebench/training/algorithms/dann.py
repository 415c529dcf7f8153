"""Domain-adversarial training (Ganin and Lempitsky 2015)."""

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import nn

from noisebench.noise import Criterion
from noisebench.sources.plugins import register
from noisebench.training.algorithms.base import Algorithm, Batch, Problem
from noisebench.training.algorithms.components import (
    Discriminator,
    bottleneck_for,
    domain_loss,
    ramp,
)


@register("dann")
class Dann(Algorithm):
    """Make the features fool a domain discriminator."""

    class Options(Algorithm.Options):
        weight: NonNegativeFloat = 1.0
        ramp: PositiveFloat = 10.0
        bottleneck: PositiveInt = 256
        discriminator: PositiveInt = 1024

    def __init__(self, backbone: nn.Module, problem: Problem, options: Options) -> None:
        super().__init__(backbone, problem, options)
        self.bottleneck = bottleneck_for(backbone, options.bottleneck, nn.ReLU())
        self.head = nn.Linear(options.bottleneck, problem.classes)
        self.discriminator = Discriminator(
            self.discriminator_inputs(problem), options.discriminator, batch_norm=True
        )

    def discriminator_inputs(self, problem: Problem) -> int:
        """How many values the discriminator reads for an image."""
        return self.options.bottleneck

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.head(self.bottleneck(self.backbone(images)))

    def loss(self, batch: Batch, criterion: Criterion) -> torch.Tensor:
        features = self.bottleneck(self.backbone(batch.images))
        logits = self.head(features)
        reversal = ramp(batch.step_info.progress, self.options.ramp)
        adversarial = self.adversarial_loss(features, logits, batch, reversal)
        source, _ = batch.by_domain(logits)
        return criterion(source, batch.labels) + self.options.weight * adversarial

    def adversarial_loss(
        self, features: torch.Tensor, logits: torch.Tensor, batch: Batch, reversal: float
    ) -> torch.Tensor:
        return domain_loss(self.discriminator(features, reversal), batch)
