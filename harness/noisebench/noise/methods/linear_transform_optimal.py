"""NoisyNN's linear transform noise, with the matrix that it calls optimal (Eq. 58-59)."""

from torch import Tensor

from noisebench.noise.contract import Noise, register


@register("linear_transform_optimal")
class OptimalLinearTransform(Noise):
    """Move each sample toward the mean of its batch; at strength 1, almost all the way."""

    default_strength = 1.0
    max_strength = 1.0
    search_strengths = (0.2, 1.0)
    search_stages = ("last_block", "late", "early+mid+late")

    def perturb(self, features: Tensor) -> Tensor:
        # (x + sum) / (k + 1) lies k / (k + 1) of the way from x to the mean.
        k = features.shape[0]
        return features.lerp(features.mean(0, keepdim=True), self.strength * k / (k + 1))
