"""Zhou et al., 2021."""

import random

import torch
from pydantic import PositiveFloat
from torch import Tensor

from noisebench.noise.contract import Noise, register
from noisebench.noise.operators import (
    statistics,
    with_statistics,
)


@register("mixstyle")
class MixStyle(Noise):
    """In a share `strength` of the batches, blend channel statistics with another sample's."""

    default_strength = 0.5
    max_strength = 1.0
    default_stage = "early+mid"
    search_strengths = (0.1, 1.0)
    search_stages = ("early+mid", "early", "mid")

    def __init__(self, strength: float, *, alpha: PositiveFloat = 0.1) -> None:
        super().__init__(strength)
        self.alpha = alpha

    def perturb(self, features: Tensor) -> Tensor:
        if random.random() >= self.strength:
            return features
        alphas = torch.full((len(features), 1, 1, 1), self.alpha, device=features.device)
        own = torch.distributions.Beta(alphas, alphas, validate_args=False).sample()
        mean, deviation = statistics(features.detach())
        blend = mean.roll(1, 0).lerp(mean, own), deviation.roll(1, 0).lerp(deviation, own)
        return with_statistics(features, (mean, deviation), blend)
