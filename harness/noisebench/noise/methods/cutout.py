"""DeVries and Taylor, 2017."""

from torch import Tensor

from noisebench.noise.contract import Noise, register
from noisebench.noise.operators import multiply, square


@register("cutout")
class Cutout(Noise):
    """Zero one square of each normalised image, whose side is `strength` times the short side."""

    default_strength = 0.5
    max_strength = 1.0
    default_stage = "input"
    search_strengths = (0.15, 0.75)

    def perturb(self, features: Tensor) -> Tensor:
        side = round(self.strength * min(features.shape[2:]))
        return multiply(features, ~square(features, side))
