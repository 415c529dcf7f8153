"""Image filters whose every bit is the same in any batch and with any number of threads.

The order in which a convolution, a matrix product or an FFT adds its terms changes with the batch
size, and truncation turns a last-bit difference into a whole grey level. So sums here are exact:
weights are whole multiples of a power of two, and few enough bits are used that no partial sum
is rounded. All else is done one elementwise operation at a time, never fused.
"""

import math
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

# What a weight of 1 is in the kernels of `correlate`. Results stay under 2**43, where the error
# of a float64 FFT is below 0.01, so that rounding recovers the exact integer.
KERNEL_UNIT = 2**34

# Two passes with weights of 22 bits over pixels of 8 bits fit the 53 bits of float64.
_BLUR_UNIT = 2**22


def truncate(values: Tensor) -> Tensor:
    """Clip and truncate to uint8, as the original scripts do. This overwrites `values`.

    The slack keeps a whole number that float32 computed slightly too low from losing a level.
    """
    return to_bytes(values.add_(2**-12).clamp_(0, 255))


def to_bytes(values: Tensor) -> Tensor:
    """Truncate values from 0 to 255 by way of int32, since a CPU vectorises those two casts."""
    return values.int().byte()


def gaussian_weights(sigma: float, radius: int) -> np.ndarray:
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return weights / weights.sum()


def pad(images: Tensor, dim: int, before: int, after: int, mode: str) -> Tensor:
    """Pad an axis in one of numpy.pad's modes. torch's own cannot mirror past the far edge."""
    return take(images, dim, _pad_sources(images.shape[dim], before, after, mode, images.device))


@lru_cache(maxsize=64)
def _pad_sources(size: int, before: int, after: int, mode: str, device: torch.device) -> Tensor:
    indices = np.pad(np.arange(size), (before, after), mode)  # type: ignore[call-overload]
    return torch.from_numpy(indices).to(device)


def take(images: Tensor, dim: int, indices: Tensor) -> Tensor:
    """Select rows (-2) or columns (-1), by the operation that is fastest for each."""
    if dim == -2:
        return images.index_select(dim, indices)
    return images.gather(dim, indices.expand(*images.shape[:-1], -1))


def gaussian_blur(images: Tensor, sigma: float) -> Tensor:
    """Blur uint8 images and truncate. The kernel is cut at 4 sigma and edges are repeated."""
    radius = int(4 * sigma + 0.5)
    if radius == 0:
        return images
    weights = np.round(gaussian_weights(sigma, radius) * _BLUR_UNIT) / _BLUR_UNIT
    weights[radius] += 1 - weights.sum()
    for dim in (-1, -2):
        size = images.shape[dim]
        padded = pad(images, dim, radius, radius, "edge").double()
        images = padded.narrow(dim, 0, size) * weights[0]
        for offset in range(1, len(weights)):
            images.add_(padded.narrow(dim, offset, size), alpha=weights[offset])
    return to_bytes(images)


def correlate(images: Tensor, kernel: Tensor) -> Tensor:
    """Filter uint8 images, mirrored at their borders, giving exact float64 sums.

    `kernel` is a square of odd side that holds whole numbers of 1 / KERNEL_UNIT.
    """
    height, width = images.shape[-2:]
    half = len(kernel) // 2
    for dim, size in ((-1, width), (-2, height)):
        images = pad(images, dim, half, _fast_length(size + 2 * half) - size - half, "reflect")
    shape = images.shape[-2:]
    spectrum = torch.fft.rfft2(images.double()).mul_(torch.fft.rfft2(kernel, shape).conj())
    return torch.fft.irfft2(spectrum, shape)[..., :height, :width].round_().mul_(1 / KERNEL_UNIT)


def _fast_length(length: int) -> int:
    """Return the next multiple of 4 with no prime factor above 5."""
    while length % 4 or 30**20 % length:
        length += 1
    return length


def zoom_centre(images: Tensor, factor: float) -> Tensor:
    """Enlarge the middle of float images bilinearly, and trim it to the size they had."""
    for dim in (-1, -2):
        low, high, share = _zoom_taps(images.shape[dim], factor, images.device)
        near, far = take(images, dim, low), take(images, dim, high)
        images = far.sub_(near).mul_(share if dim == -1 else share[:, None]).add_(near)
    return images


@lru_cache(maxsize=256)
def _zoom_taps(size: int, factor: float, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """Return the two pixels on either side of each output, as scipy.ndimage.zoom places it."""
    crop = math.ceil(size / factor)
    enlarged = round(crop * factor)
    kept = torch.arange(size, dtype=torch.float64) + (enlarged - size) // 2
    position = kept * (crop - 1) / max(enlarged - 1, 1) + (size - crop) // 2
    low, high = position.floor().long(), position.ceil().long()
    return low.to(device), high.to(device), position.frac().float().to(device)
