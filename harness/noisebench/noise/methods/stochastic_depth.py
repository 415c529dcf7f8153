"""Huang et al., 2016, with a draw for each sample as in timm."""

from torch import Tensor

from noisebench.noise.contract import register
from noisebench.noise.methods.dropout import Dropout, dropout_gate
from noisebench.noise.operators import multiply


@register("stochastic_depth")
class StochasticDepth(Dropout):
    """Drop residual branches, at a rate that rises with depth to `strength` at the last one."""

    default_stage = "residual"
    search_strengths = (0.05, 0.5)

    def __init__(self, strength: float) -> None:
        super().__init__(strength)

    def perturb(self, features: Tensor) -> Tensor:
        rate = self.strength * (self.site_index + 1) / self.site_count
        return multiply(features, dropout_gate(features[:, :1, :1, :1], rate))
