"""Lim et al., 2022."""

import random

from pydantic import NonNegativeFloat
from torch import Tensor

from noisebench.noise.contract import register
from noisebench.noise.methods.manifold_mixup import ManifoldMixup
from noisebench.noise.operators import (
    add,
    multiply,
    normal,
    uniform,
)


@register("noisy_feature_mixup")
class NoisyFeatureMixup(ManifoldMixup):
    """Follow Manifold Mixup by noise. The strength scales Beta's alpha and both noise levels."""

    default_strength = 1.0
    search_strengths = (0.1, 2.0)
    search_stages = ("input|early|mid", "input|early", "input")

    def __init__(
        self,
        strength: float,
        *,
        additive: NonNegativeFloat = 0.4,
        multiplicative: NonNegativeFloat = 0.2,
    ) -> None:
        super().__init__(strength)
        self.additive, self.multiplicative = additive, multiplicative

    def perturb(self, features: Tensor) -> Tensor:
        mixed = super().perturb(features)
        spread = self.strength * self.multiplicative * random.betavariate(2, 5)
        sigma = self.strength * self.additive * random.betavariate(2, 5)
        scaled = multiply(mixed, 1 + spread * (2 * uniform(features) - 1))
        return add(scaled, sigma * normal(features))
