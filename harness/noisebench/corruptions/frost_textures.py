"""Synthetic stand-ins for the frost photographs, which have no stated licence.

Each is a field of branching ice crystals over soft patches and fine grain. Its mean colour and
contrast are set to those measured on crops of the photograph that it replaces.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from noisebench.corruptions.filters import truncate

_SIDE = 640


class _Style(NamedTuple):
    colour: tuple[int, int, int]
    contrast: float  # standard deviation, in grey levels
    crystals: int
    length: float  # of the longest stem, in pixels
    branches: tuple[int, ...]  # on each stem, then on each branch
    fork: float  # the angle at which they leave it, in radians
    patches: float  # strength beside that of the crystals
    grain: float


_GLAZE = _Style((78, 148, 164), 18, 1500, 60, (5,), 0.5, 1.2, 0.45)
_NEEDLES = _Style((199, 203, 212), 20.5, 800, 120, (12,), 0.16, 0.45, 0.2)
_RIME = _Style((144, 159, 172), 27, 4000, 24, (8,), 1.05, 0.45, 0.3)
_FERNS = _Style((102, 114, 126), 36, 800, 80, (16, 4), 0.8, 0.5, 0.25)


@cache
def frost_textures(scale: float, device: torch.device) -> Tensor:
    """Return five uint8 textures (5, 3, side, side) that wrap round, shrunk by `scale`."""
    # Two of the five photographs that the original draws from are the same picture.
    styles = (_GLAZE, _NEEDLES, _NEEDLES, _RIME, _FERNS)
    textures = torch.from_numpy(np.stack([_texture(style) for style in styles]))
    if scale == 1:
        return textures.to(device)
    # Without antialiasing, as OpenCV shrinks the photographs.
    shrunk = functional.interpolate(textures.float(), round(_SIDE * scale), mode="bilinear")
    return truncate(shrunk.add_(0.5)).to(device)


@cache
def _texture(style: _Style) -> np.ndarray:
    random = np.random.RandomState(style.crystals)  # NumPy never changes this generator's stream
    relief = (
        _standardise(_crystals(style, random))
        + style.patches * _standardise(_soften(random.normal(size=(_SIDE, _SIDE)), 24))
        + style.grain * _standardise(random.normal(size=(_SIDE, _SIDE)))
    )
    texture = np.reshape(style.colour, (3, 1, 1)) + style.contrast * _standardise(relief)
    return texture.round().clip(0, 255).astype(np.uint8)


def _crystals(style: _Style, random: np.random.RandomState) -> np.ndarray:
    """Draw stems, then their branches. A line is a start and a span in the complex plane."""
    count = style.crystals
    starts = _SIDE * (random.rand(count) + 1j * random.rand(count))
    spans = style.length * random.uniform(0.35, 1, count) * np.exp(2j * np.pi * random.rand(count))
    shines = random.uniform(0.3, 1, count)
    ice = _lines(starts, spans, shines)
    for branches in style.branches:
        shape = (len(starts), branches)
        along = (np.arange(branches) + random.rand(*shape)) / branches
        turns = style.fork * (-1) ** np.arange(branches) * random.uniform(0.85, 1.15, shape)
        tapers = 0.42 * (1.1 - along) * random.uniform(0.6, 1, shape)
        starts = (starts[:, None] + along * spans[:, None]).ravel()
        spans = (spans[:, None] * tapers * np.exp(1j * turns)).ravel()
        shines = 0.7 * shines.repeat(branches)
        ice += _lines(starts, spans, shines)
    # Ice on ice is no whiter, and each crystal lies in a faint halo.
    return np.tanh(_soften(ice, 0.5)) + 0.6 * _soften(np.tanh(ice), 3)


def _lines(starts: np.ndarray, spans: np.ndarray, shines: np.ndarray) -> np.ndarray:
    dots = np.ceil(2 * np.abs(spans)).astype(int)  # two to a pixel
    line = np.arange(len(starts)).repeat(dots)
    along = (np.arange(len(line)) - (dots.cumsum() - dots)[line]) / dots[line]
    points = starts[line] + along * spans[line]
    rows, columns = (np.floor(part).astype(int) % _SIDE for part in (points.imag, points.real))
    return np.bincount(rows * _SIDE + columns, shines[line] / 2, _SIDE**2).reshape(_SIDE, _SIDE)


def _soften(plane: np.ndarray, sigma: float) -> np.ndarray:
    """Apply a Gaussian blur that wraps round."""
    gains = np.exp(-2 * (np.pi * sigma * np.fft.fftfreq(_SIDE)) ** 2)
    return np.fft.irfft2(np.fft.rfft2(plane) * np.outer(gains, gains[: _SIDE // 2 + 1]))


def _standardise(plane: np.ndarray) -> np.ndarray:
    return (plane - plane.mean()) / plane.std()
