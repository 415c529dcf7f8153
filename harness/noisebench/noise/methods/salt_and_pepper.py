"""NoisyNN's salt-and-pepper noise, with each sample's own extremes in place of the batch's."""

from torch import Tensor

from noisebench.noise.contract import Noise, register
from noisebench.noise.operators import uniform


@register("salt_and_pepper")
class SaltAndPepper(Noise):
    """Replace a share `strength` of the elements by their sample's maximum or minimum."""

    max_strength = 1.0
    search_strengths = (0.003, 0.1)

    def perturb(self, features: Tensor) -> Tensor:
        highest = features.detach().amax((1, 2, 3), keepdim=True)
        lowest = features.detach().amin((1, 2, 3), keepdim=True)
        draw = uniform(features)
        extremes = highest.where(draw < self.strength / 2, lowest)
        return features.where(draw >= self.strength, extremes)
