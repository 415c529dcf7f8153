"""Additive Gaussian noise: a control in the GCh paper, and NoisyNN's Gaussian noise."""

from typing import Literal

from torch import Tensor

from noisebench.noise.contract import Noise, register
from noisebench.noise.energy import matched_sigma
from noisebench.noise.operators import add, normal

Scale = Literal["matched", "absolute"]


@register("gaussian_iid")
class GaussianIID(Noise):
    """Add independent Gaussian noise, by default with the energy of `gch` at the same strength."""

    search_strengths = (0.3, 1.5)

    def __init__(
        self, strength: float, *, scale: Scale = "matched", per_channel: bool = True
    ) -> None:
        super().__init__(strength)
        self.scale, self.per_channel = scale, per_channel

    def unit_noise(self, features: Tensor) -> Tensor:
        return normal(features, self.per_channel)

    def perturb(self, features: Tensor) -> Tensor:
        sigma = matched_sigma(features, self.strength) if self.scale == "matched" else self.strength
        return add(features, self.unit_noise(features).mul_(sigma))
