"""A control, which docs/controls.md uses: it changes confidence and injects no noise."""

from torch import Tensor

from noisebench.noise.contract import Noise, register


@register("rescale")
class Rescale(Noise):
    """A control without noise: multiply every feature by 1 + `strength`."""

    default_strength = 0.5

    def perturb(self, features: Tensor) -> Tensor:
        return features * (1 + self.strength)
