"""Random numbers with a stream for each image, computed for a whole batch at once.

A torch generator has one stream, so what an image got from it would depend on its place in the
batch. SplitMix64 (Steele, Lea and Flood, 2014) gives its n-th word directly from the key and n,
in integer arithmetic that is the same on every device.
"""

import math
from functools import cache

import torch
from torch import Tensor

LEVELS = 2**16  # every draw is one of this many equally likely values

# SplitMix64's constants, as the signed numbers that torch has.
_INCREMENT = 0x9E3779B97F4A7C15 - 2**64
_MULTIPLIERS = (0xBF58476D1CE4E5B9 - 2**64, 0x94D049BB133111EB - 2**64)


def splitmix64(keys: Tensor | int, positions: Tensor) -> Tensor:
    """Return the words at `positions` (the first is 1) of the streams that `keys` start."""
    words = positions * _INCREMENT + keys
    _xorshift(words, 30).mul_(_MULTIPLIERS[0])
    _xorshift(words, 27).mul_(_MULTIPLIERS[1])
    return _xorshift(words, 31)


def _xorshift(words: Tensor, bits: int) -> Tensor:
    # The mask clears the copies of the sign that a signed shift brings in.
    return words.bitwise_xor_((words >> bits).bitwise_and_(2 ** (64 - bits) - 1))


class Draws:
    """One random stream for each image. Each method returns a tensor of shape (batch, *shape)."""

    def __init__(self, stream: int, sample_ids: Tensor) -> None:
        self._keys = splitmix64(stream, sample_ids)[:, None]
        self._position = 1

    def levels(self, *shape: int) -> Tensor:
        """Draw integers from 0 to LEVELS - 1, as int32. A word yields four."""
        count = math.prod(shape)
        start, self._position = self._position, self._position + math.ceil(count / 4)
        words = splitmix64(
            self._keys, torch.arange(start, self._position, device=self._keys.device)
        )
        return words.view(torch.uint16)[:, :count].int().unflatten(1, shape)

    def integers(self, bound: int, *shape: int) -> Tensor:
        """Draw integers from 0 to `bound` - 1, for a bound far below LEVELS."""
        return self.levels(*shape).mul_(bound).bitwise_right_shift_(16)

    def uniform(self, *shape: int) -> Tensor:
        """Draw uniformly between -1 and 1. Each is a multiple of 1 / LEVELS."""
        return self.levels(*shape).float().sub_((LEVELS - 1) / 2).mul_(2 / LEVELS)

    def normal(self, *shape: int) -> Tensor:
        return look_up(_normal_quantiles(self._keys.device), self.levels(*shape))


def look_up(table: Tensor, indices: Tensor) -> Tensor:
    """Return `table[indices]` for a flat table, several times as fast as indexing."""
    return table.index_select(0, indices.flatten()).view(indices.shape)


@cache
def _normal_quantiles(device: torch.device) -> Tensor:
    midpoints = (torch.arange(LEVELS, dtype=torch.float64) + 0.5) / LEVELS
    return torch.special.ndtri(midpoints).float().to(device)
