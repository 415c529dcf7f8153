"""Tompson et al., 2015."""

from torch import Tensor

from noisebench.noise.contract import register
from noisebench.noise.methods.dropout import Dropout, dropout_gate
from noisebench.noise.operators import multiply


@register("spatial_dropout")
class SpatialDropout(Dropout):
    """Zero whole channels of a sample with probability `strength`, and scale up the rest."""

    def __init__(self, strength: float) -> None:
        super().__init__(strength)

    def perturb(self, features: Tensor) -> Tensor:
        return multiply(features, dropout_gate(features[:, :, :1, :1], self.strength))
