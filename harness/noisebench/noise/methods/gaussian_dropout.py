"""Srivastava et al., 2014."""

import math

from torch import Tensor

from noisebench.noise.contract import register
from noisebench.noise.methods.dropout import Dropout
from noisebench.noise.operators import multiply, normal


@register("gaussian_dropout")
class GaussianDropout(Dropout):
    """Multiply by Gaussian noise with the mean and variance of dropout at the rate `strength`."""

    def perturb(self, features: Tensor) -> Tensor:
        sigma = math.sqrt(self.strength / (1 - self.strength))
        return multiply(features, 1 + sigma * normal(features, self.per_channel))
