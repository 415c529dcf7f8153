"""Murray and Edwards, 1994; Graves, 2011."""

from typing import Literal

from torch import Tensor

from noisebench.noise.contract import Noise, register
from noisebench.noise.operators import add, normal, rms


@register("weight_noise")
class WeightNoise(Noise):
    """Add Gaussian noise to the weights, by default relative to each filter's root mean square."""

    default_stage = "weights"
    search_strengths = (0.17, 1.0)

    def __init__(
        self, strength: float, *, scale: Literal["relative", "absolute"] = "relative"
    ) -> None:
        super().__init__(strength)
        self.scale = scale

    def perturb(self, features: Tensor) -> Tensor:
        sigma = self.strength * rms(features) if self.scale == "relative" else self.strength
        return add(features, normal(features).mul_(sigma))
