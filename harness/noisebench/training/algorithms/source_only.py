"""Supervised training."""

import torch

from noisebench.noise import Criterion
from noisebench.sources.plugins import register
from noisebench.training.algorithms.base import Algorithm, Batch, Phase


@register("source_only")
class SourceOnly(Algorithm):
    """Train on the source alone, which is plain classification and adaptation's baseline."""

    phases = (Phase(),)

    def loss(self, batch: Batch, criterion: Criterion) -> torch.Tensor:
        return criterion(self(batch.images), batch.labels)
