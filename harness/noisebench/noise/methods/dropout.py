"""Srivastava et al., 2014."""

from torch import Tensor

from noisebench.errors import UserError
from noisebench.noise.contract import Noise, register
from noisebench.noise.operators import multiply, uniform


@register("dropout")
class Dropout(Noise):
    """Zero each element with probability `strength`, and scale up the rest."""

    max_strength = 1.0
    search_strengths = (0.03, 0.5)

    def __init__(self, strength: float, *, per_channel: bool = True) -> None:
        super().__init__(strength)
        if strength == 1:
            raise UserError("strength 1 would drop everything. Choose a smaller one.")
        self.per_channel = per_channel

    def perturb(self, features: Tensor) -> Tensor:
        return multiply(features, dropout_gate(features, self.strength, self.per_channel))


def dropout_gate(like: Tensor, rate: float, per_channel: bool = True) -> Tensor:
    return uniform(like, per_channel).ge_(rate).div_(1 - rate)
