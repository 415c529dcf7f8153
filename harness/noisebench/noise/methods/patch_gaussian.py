"""Lopes et al., 2019."""

from pydantic import PositiveFloat
from torch import Tensor

from noisebench.noise.contract import Noise, register
from noisebench.noise.operators import add_clipped, normal, square, uniform


@register("patch_gaussian")
class PatchGaussian(Noise):
    """Add Gaussian noise inside one square of each image, with a deviation of up to `strength`."""

    default_strength = 1.0
    default_stage = "pixels"
    search_strengths = (0.1, 2.0)

    def __init__(self, strength: float, *, side: PositiveFloat = 25 / 32) -> None:
        super().__init__(strength)
        self.side = side

    def perturb(self, features: Tensor) -> Tensor:
        patch = square(features, round(self.side * min(features.shape[2:])))
        sigma = self.strength * uniform(features[:, :1, :1, :1])
        return add_clipped(features, normal(features).mul_(sigma * patch))
