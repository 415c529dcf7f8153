"""Domain shifts with uncertainty: Li et al., 2022."""

import random

from torch import Tensor

from noisebench.noise.contract import Noise, register
from noisebench.noise.operators import (
    normal,
    statistics,
    with_statistics,
)


@register("dsu")
class Dsu(Noise):
    """In a share `strength` of the batches, jitter channel statistics by their batch deviation."""

    default_strength = 0.5
    max_strength = 1.0
    default_stage = "early+mid+late"
    search_strengths = (0.1, 1.0)
    search_stages = ("early+mid+late", "early+mid", "early")

    def perturb(self, features: Tensor) -> Tensor:
        if random.random() >= self.strength or len(features) == 1:
            return features
        mean, deviation = statistics(features)
        return with_statistics(features, (mean, deviation), (_jitter(mean), _jitter(deviation)))


def _jitter(values: Tensor) -> Tensor:
    _, uncertainty = statistics(values, dims=(0,))
    return values + uncertainty * normal(values)
