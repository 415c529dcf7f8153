"""Defocus, glass, motion and zoom blur."""

import math
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from noisebench.corruptions.draws import Draws, look_up
from noisebench.corruptions.filters import (
    KERNEL_UNIT,
    correlate,
    gaussian_blur,
    gaussian_weights,
    map_interleaved,
    pad,
    truncate,
    zoom_centre,
)

_RAY_BITS = 23  # of a motion blur weight: with 8 for the pixel, sums fit int32
_LARGE_PLANE = 2**14  # pixels from which a call for each image costs a CPU less than a copy


def defocus_blur(images: Tensor, draws: Draws, radius: float, sigma: float) -> Tensor:
    return correlate(images, _disc(radius, sigma, images.device))


@lru_cache(maxsize=16)
def _disc(radius: float, sigma: float, device: torch.device) -> Tensor:
    """Return the kernel: a disc with a softened rim.

    Discs of radius 8 and 10 touch the edge of their grid, where the softening mirrors them. They
    sum to about 1.01 and brighten the image, as they do in ImageNet-C.
    """
    softening = 1 if radius <= 8 else 2
    half = max(8, int(radius))
    squares = np.arange(-half, half + 1) ** 2
    disc = squares[:, None] + squares <= radius**2
    weights = gaussian_weights(sigma, softening)
    padded = np.pad(disc / disc.sum(), softening, "reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, (len(weights), len(weights)))
    reach = min(half, int(radius) + softening)  # zeros beyond it would only enlarge the FFT
    used = slice(half - reach, half + reach + 1)
    kernel = windows[used, used] @ weights @ weights
    # Rounded up, so that a sum which is a whole number never truncates to the one below.
    return torch.from_numpy(np.ceil(kernel * KERNEL_UNIT)).to(device)


def glass_blur(images: Tensor, draws: Draws, sigma: float, reach: int, passes: int) -> Tensor:
    height, width = images.shape[2:]
    sources = _glass_sources(draws.integers(2 * reach, 2, height, width).sub_(reach), reach)
    for _ in range(passes - 1):
        later = _glass_sources(draws.integers(2 * reach, 2, height, width).sub_(reach), reach)
        sources = look_up(sources, later)
    planes = gaussian_blur(images, sigma).transpose(0, 1).flatten(1)
    moved = torch.stack([look_up(plane, sources).view(-1, height, width) for plane in planes], 1)
    return gaussian_blur(moved, sigma)


def _glass_sources(offsets: Tensor, reach: int) -> Tensor:
    """Return the flat index that each pixel copies in one pass, given (row, column) offsets.

    The original walks back from the last pixel and overwrites each with a neighbour. A neighbour
    later in the image has been overwritten already, so copies form chains, which end at the first
    pixel that reads an earlier one.
    """
    batch, _, height, width = offsets.shape
    visited = (..., slice(reach + 1, height - reach + 1), slice(reach + 1, width - reach + 1))
    steps = offsets.new_zeros(batch, height, width)
    steps[visited] = offsets[:, 1].add(offsets[:, 0], alpha=width)[visited]
    here = torch.arange(steps.numel(), dtype=steps.dtype, device=offsets.device)
    reads = steps.flatten().add_(here)
    if reach == 1:  # offsets are -1 or 0, so no later pixel is read
        return reads
    ends = torch.maximum(reads, here)
    # Each round doubles the links followed. A chain goes on with probability under 0.43 a link,
    # so one longer than 64 has a chance below 1e-23, and no round needs to ask the host.
    for _ in range(6):
        ends = look_up(ends, ends)
    return look_up(reads, ends)


def motion_blur(images: Tensor, draws: Draws, radius: int, sigma: float) -> Tensor:
    return blur_along_ray(images, draws.uniform(1), radius, sigma)


def blur_along_ray(images: Tensor, tilts: Tensor, radius: int, sigma: float) -> Tensor:
    """Apply ImageMagick's one-sided motion blur to uint8 images, with its rounding.

    Each pixel averages a ray that leaves it rightwards, at 45 degrees times the image's tilt
    (batch, 1) below the horizontal.
    """
    weights = _ray_weights(radius, sigma)
    length = len(weights)
    rise = math.ceil((length - 1) * math.sqrt(0.5) - 0.5)
    padded = pad(pad(images, -1, 0, length - 1, "edge"), -2, rise, rise, "edge").int()
    batch, channels, height, width = images.shape

    angles = tilts.double() * (math.pi / 4)
    distances = torch.arange(length, device=images.device)
    rows = (distances * angles.sin() - 0.5).ceil().long() + rise
    columns = (distances * angles.cos() - 0.5).ceil().long()
    image_stride, *strides = padded.stride()
    firsts = torch.arange(batch, device=images.device)[:, None] * image_stride
    starts = firsts + rows * strides[1] + columns
    # A shifted image is a view from one place in the storage, so each can have its own shift.
    places = (batch - 1) * image_stride + 2 * rise * strides[1] + length
    shifted = padded.as_strided((places, channels, height, width), (1, *strides))
    total = padded.new_full(images.shape, 2 ** (_RAY_BITS - 1))
    if images.is_cpu and height * width >= _LARGE_PLANE:
        for image, own_starts in zip(total, starts.tolist(), strict=True):
            for start, weight in zip(own_starts, weights, strict=True):
                image.add_(shifted[start], alpha=weight)
    else:
        for start, weight in zip(starts.T, weights, strict=True):
            total.add_(shifted.index_select(0, start), alpha=weight)
    return total.bitwise_right_shift_(_RAY_BITS).byte()


def _ray_weights(radius: int, sigma: float) -> list[int]:
    weights = gaussian_weights(sigma, 2 * radius)[2 * radius :]
    return [weight for share in weights / weights.sum() if (weight := round(share * 2**_RAY_BITS))]


def zoom_blur(images: Tensor, draws: Draws, stop: float, step: float) -> Tensor:
    # Rounding makes arange include a `stop` of 1.06 or 1.11, as it did for the released sets.
    factors = np.arange(1, stop, step).tolist()

    def average_zooms(planes: Tensor) -> Tensor:
        pixels = planes.float()
        total = pixels * 2  # the image itself, and its zoom by the first factor, 1
        for zoomed in zoom_centre(pixels, factors[1:]):
            total += zoomed
        return truncate(total.mul_(1 / (len(factors) + 1)))

    return map_interleaved(average_zooms, images, 4)
