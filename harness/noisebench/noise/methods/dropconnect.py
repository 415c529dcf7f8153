"""Wan et al., 2013, with one mask for the whole batch."""

from noisebench.noise.contract import register
from noisebench.noise.methods.dropout import Dropout


@register("dropconnect")
class DropConnect(Dropout):
    """Zero each weight with probability `strength`, and scale up the rest."""

    default_stage = "weights"

    def __init__(self, strength: float) -> None:
        super().__init__(strength)
