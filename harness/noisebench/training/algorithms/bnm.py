"""Batch nuclear-norm maximisation (Cui et al. 2020)."""

import torch
from pydantic import NonNegativeFloat

from noisebench.noise import Criterion
from noisebench.sources.plugins import register
from noisebench.training.algorithms.base import Algorithm, Batch
from noisebench.training.algorithms.components import normalising_apart


@register("bnm")
class Bnm(Algorithm):
    """Maximise the nuclear norm of the target batch's predictions."""

    class Options(Algorithm.Options):
        weight: NonNegativeFloat = 1.0

    def loss(self, batch: Batch, criterion: Criterion) -> torch.Tensor:
        with normalising_apart(self, batch):
            source, target = batch.by_domain(self(batch.images))
        p = target.float().softmax(1)
        # The SVD raises on NaN. Carried round it, a NaN is reported as divergence.
        mean_singular_value = torch.linalg.svdvals(p.nan_to_num()).mean() + 0 * p.detach().sum()
        return criterion(source, batch.labels) - self.options.weight * mean_singular_value
