"""Defocus, glass, motion and zoom blur."""

import math
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from noisebench.corruptions.draws import Draws
from noisebench.corruptions.filters import (
    KERNEL_UNIT,
    correlate,
    gaussian_blur,
    gaussian_weights,
    pad,
    to_bytes,
    truncate,
    zoom_centre,
)

_RAY_BITS = 23  # of a motion blur weight: with 8 for the pixel, sums fit int32


def defocus_blur(images: Tensor, draws: Draws, radius: float, sigma: float) -> Tensor:
    return to_bytes(correlate(images, _disc(radius, sigma, images.device)).clamp_(max=255))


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
    pixels = gaussian_blur(images, sigma).flatten(2)
    for _ in range(passes):
        sources = _glass_sources(draws.integers(2 * reach, 2, height, width) - reach, reach)
        pixels = pixels.gather(2, sources[:, None].expand_as(pixels))
    return gaussian_blur(pixels.view_as(images), sigma)


def _glass_sources(offsets: Tensor, reach: int) -> Tensor:
    """Return the pixel that each pixel copies in one pass, given (row, column) offsets.

    The original walks back from the last pixel and overwrites each with a neighbour. A neighbour
    later in the image has been overwritten already, so copies form chains, which end at the first
    pixel that reads an earlier one.
    """
    batch, _, height, width = offsets.shape
    visited = (..., slice(reach + 1, height - reach + 1), slice(reach + 1, width - reach + 1))
    steps = offsets.new_zeros(batch, height, width)
    steps[visited] = offsets[:, 1].add(offsets[:, 0], alpha=width)[visited]
    here = torch.arange(height * width, device=offsets.device)
    reads = steps.flatten(1).long().add_(here)
    if reach == 1:  # offsets are -1 or 0, so no later pixel is read
        return reads
    ends = torch.maximum(reads, here)
    # Each round doubles the links followed. A chain goes on with probability under 0.43 a link,
    # so one longer than 64 has a chance below 1e-23, and no round needs to ask the host.
    for _ in range(6):
        ends = ends.gather(1, ends)
    return reads.gather(1, ends)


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
    plane_stride, row_stride = padded[0, 0].numel(), padded.shape[3]

    angles = tilts.double() * (math.pi / 4)
    distances = torch.arange(length, device=images.device)
    rows = (distances * angles.sin() - 0.5).ceil().long() + rise
    columns = (distances * angles.cos() - 0.5).ceil().long()
    planes = torch.arange(batch * channels, device=images.device).view(batch, channels)
    starts = planes * plane_stride + (rows * row_stride + columns).T[..., None]
    # A shifted plane is one run of the flat storage, so each image can have its own shift.
    runs = padded.flatten().unfold(0, (height - 1) * row_stride + width, 1)
    total = runs.new_full((batch * channels, runs.shape[1]), 2 ** (_RAY_BITS - 1))
    for start, weight in zip(starts, weights, strict=True):
        total.add_(runs.index_select(0, start.flatten()), alpha=weight)
    total = total.bitwise_right_shift_(_RAY_BITS).byte()
    return total.as_strided(images.shape, (channels * runs.shape[1], runs.shape[1], row_stride, 1))


def _ray_weights(radius: int, sigma: float) -> list[int]:
    weights = gaussian_weights(sigma, 2 * radius)[2 * radius :]
    return [weight for share in weights / weights.sum() if (weight := round(share * 2**_RAY_BITS))]


def zoom_blur(images: Tensor, draws: Draws, stop: float, step: float) -> Tensor:
    # Rounding makes arange include a `stop` of 1.06 or 1.11, as it did for the released sets.
    factors = np.arange(1, stop, step).tolist()
    pixels = images.float()
    total = pixels * 2  # the image itself, and its zoom by the first factor, 1
    for factor in factors[1:]:
        total += zoom_centre(pixels, factor)
    return truncate(total.mul_(1 / (len(factors) + 1)))
