"""NoisyNN's linear transform noise, with the cyclic matrix of its Eq. 43."""

from torch import Tensor

from noisebench.noise.contract import Noise, register


@register("linear_transform")
class LinearTransform(Noise):
    """Mix each sample with the next one in its batch, which gets the weight `strength`."""

    default_strength = 0.3
    max_strength = 1.0
    search_strengths = (0.15, 0.5)  # above 0.5 a sample is mostly its neighbour
    search_stages = ("last_block", "late", "early+mid+late")

    def __init__(self, strength: float, *, detach: bool = False) -> None:
        super().__init__(strength)
        self.detach = detach

    def perturb(self, features: Tensor) -> Tensor:
        change = features.roll(-1, dims=0) - features
        return features.add(change.detach() if self.detach else change, alpha=self.strength)
