"""Yun et al., 2019."""

import math
import random

from pydantic import PositiveFloat
from torch import Tensor

from noisebench.noise.contract import register
from noisebench.noise.methods.mixup import Mixup


@register("cutmix")
class CutMix(Mixup):
    """In a share `strength` of the batches, paste a box from another image, and mix the labels."""

    default_strength = 0.5
    max_strength = 1.0
    search_strengths = (0.1, 1.0)

    def __init__(self, strength: float, *, alpha: PositiveFloat = 1.0) -> None:
        super().__init__(strength)
        self.alpha = alpha

    def perturb(self, features: Tensor) -> Tensor:
        self.own_share = 1.0
        if random.random() >= self.strength:
            return features
        ratio = math.sqrt(1 - random.betavariate(self.alpha, self.alpha))
        rows, columns = (_span(length, ratio) for length in features.shape[2:])
        box, mixed = features[:, :, rows, columns], features.clone()
        mixed[:, :, rows, columns] = box.roll(1, 0)
        self.own_share = 1 - box.numel() / features.numel()  # the border may have cut the box
        return mixed


def _span(length: int, ratio: float) -> slice:
    centre, half = random.randrange(length), int(length * ratio) // 2
    return slice(max(centre - half, 0), centre + half)
