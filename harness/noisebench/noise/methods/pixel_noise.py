"""Gaussian data augmentation, as in Rusak et al., 2020."""

from typing import Annotated

from pydantic import Field
from torch import Tensor

from noisebench.noise.contract import Noise, register
from noisebench.noise.operators import add_clipped, normal, uniform


@register("pixel_noise")
class PixelNoise(Noise):
    """Add Gaussian noise of deviation `strength` to a share of the images, and clip them."""

    default_strength = 0.5
    default_stage = "pixels"
    search_strengths = (0.03, 0.5)

    def __init__(
        self, strength: float, *, share: Annotated[float, Field(gt=0, le=1)] = 0.5
    ) -> None:
        super().__init__(strength)
        self.share = share

    def perturb(self, features: Tensor) -> Tensor:
        sigma = self.strength * (uniform(features[:, :1, :1, :1]) < self.share)
        return add_clipped(features, normal(features).mul_(sigma))
