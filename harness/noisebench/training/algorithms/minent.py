"""Entropy minimisation on the target (Grandvalet and Bengio 2004)."""

import math

import torch
from pydantic import NonNegativeFloat, PositiveFloat

from noisebench.noise import Criterion
from noisebench.sources.plugins import register
from noisebench.training.algorithms.base import Algorithm, Batch
from noisebench.training.algorithms.components import entropy, normalising_apart, ramp


@register("minent")
class MinEnt(Algorithm):
    """Minimise the entropy of the target's predictions."""

    class Options(Algorithm.Options):
        weight: NonNegativeFloat = 1.0  # of the entropy over its maximum, ln(classes)
        ramp: PositiveFloat = 10.0

    def loss(self, batch: Batch, criterion: Criterion) -> torch.Tensor:
        with normalising_apart(self, batch):
            source, target = batch.by_domain(self(batch.images))
        # At full weight, an untrained head would be pushed to give every image one class.
        weight = self.options.weight * ramp(batch.step_info.progress, self.options.ramp)
        uncertainty = entropy(target).mean() / math.log(target.shape[1])
        return criterion(source, batch.labels) + weight * uncertainty
