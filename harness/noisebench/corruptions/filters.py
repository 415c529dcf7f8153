"""Image filters whose every bit is the same in any batch and with any number of threads.

The order in which a convolution, a matrix product or an FFT adds its terms changes with the batch
size, and truncation turns a last-bit difference into a whole grey level. So sums here are exact:
weights are whole multiples of a power of two, and few enough bits are used that no partial sum
is rounded. All else is done one elementwise operation at a time, never fused.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

# What a weight of 1 is in the kernels of `correlate`. Results stay under 2**43, where the error
# of a float64 FFT is below 0.01, so that rounding recovers the exact integer.
KERNEL_UNIT = 2**34

# Two passes with weights of 22 bits over pixels of 8 bits fit the 53 bits of float64.
_BLUR_UNIT = 2**22
_BLOCK = 8  # rows
_CACHED_VALUES = 2**16  # for each thread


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
    sources = _pad_sources(images.shape[dim], before, after, mode, images.device)
    left, right = (take(images, dim, margin) for margin in sources)
    return torch.cat([left, images, right], dim)


@lru_cache(maxsize=64)
def _pad_sources(
    size: int, before: int, after: int, mode: str, device: torch.device
) -> tuple[Tensor, Tensor]:
    indices = np.pad(np.arange(size), (before, after), mode)  # type: ignore[call-overload]
    sources = torch.from_numpy(indices).to(device)
    return sources[:before], sources[before + size :]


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
    weights, matrix = _blur_weights(sigma, radius, images.device)
    height, width = images.shape[2:]
    padded = pad(images, -2, radius, radius + -height % _BLOCK, "edge")  # to whole blocks
    blurred = []
    for planes in _in_pieces(pad(padded, -1, radius, radius, "edge").flatten(0, 1)):
        # Along the rows the sums fit int32. Down them, each block of rows is a matrix product.
        shifts = planes.int().unfold(2, width, 1).unbind(2)
        across = shifts[0] * weights[0]
        for shifted, weight in zip(shifts[1:], weights[1:], strict=True):
            across.add_(shifted, alpha=weight)
        blocks = across.double().unfold(1, _BLOCK + 2 * radius, _BLOCK).mT
        blurred.append(to_bytes(matrix @ blocks).flatten(1, 2)[:, :height])
    return torch.cat(blurred).view_as(images)


@lru_cache(maxsize=16)
def _blur_weights(sigma: float, radius: int, device: torch.device) -> tuple[list[int], Tensor]:
    """Return the weights as integers, and as a band matrix that also undoes both passes' scale."""
    weights = np.round(gaussian_weights(sigma, radius) * _BLUR_UNIT).astype(int)
    weights[radius] += _BLUR_UNIT - weights.sum()
    band = np.stack([np.pad(weights, (row, _BLOCK - 1 - row)) for row in range(_BLOCK)])
    return weights.tolist(), torch.from_numpy(band / _BLUR_UNIT**2).to(device)


def _in_pieces(planes: Tensor) -> tuple[Tensor, ...]:
    """Split a stack of planes into pieces that stay in a CPU's cache over many passes."""
    values = _CACHED_VALUES * torch.get_num_threads() if planes.is_cpu else planes.numel()
    return planes.split(max(1, values // planes[0].numel()))


def correlate(images: Tensor, kernel: Tensor) -> Tensor:
    """Filter uint8 images, mirrored at their borders, with exact sums that are then truncated.

    `kernel` is a square of odd side that holds whole numbers of 1 / KERNEL_UNIT.
    """
    height, width = images.shape[-2:]
    half = len(kernel) // 2
    padded = images
    for dim, size in ((-1, width), (-2, height)):
        padded = pad(padded, dim, half, _fast_length(size + 2 * half) - size - half, "reflect")
    shape = padded.shape[-2:]
    gains = torch.fft.fft2(kernel, shape).conj_physical()

    def filter_pairs(pairs: Tensor) -> Tensor:
        # The kernel is real, so the real and the imaginary part can each hold a plane.
        spectrum = torch.fft.fft2(torch.view_as_complex(pairs.double())).mul_(gains)
        sums = torch.view_as_real(torch.fft.ifft2(spectrum))
        return to_bytes(sums.round_().mul_(1 / KERNEL_UNIT).clamp_(max=255))

    return map_interleaved(filter_pairs, padded, 2)[..., :height, :width]


def map_interleaved(function: Callable[[Tensor], Tensor], images: Tensor, count: int) -> Tensor:
    """Apply `function` to the images' planes, arranged as (groups, height, width, count)."""
    planes = images.flatten(0, 1)
    groups = functional.pad(planes, (0, 0, 0, 0, 0, -len(planes) % count)).unflatten(0, (-1, count))
    results = torch.cat(
        [function(piece) for piece in _in_pieces(torch.stack(groups.unbind(1), -1))]
    )
    return results.permute(0, 3, 1, 2).flatten(0, 1)[: len(planes)].unflatten(0, images.shape[:2])


def _fast_length(length: int) -> int:
    """Return the next multiple of 4 with no prime factor above 5."""
    while length % 4 or 30**20 % length:
        length += 1
    return length


def zoom_centre(images: Tensor, factors: Sequence[float]) -> Iterator[Tensor]:
    """Yield the middle of float images, enlarged bilinearly by each factor and trimmed to size.

    They have the shape (batch, height, width, planes), with one plane or four. A gather costs the
    same for an element of any size, so four planes are moved as one complex number.
    """
    height, width, planes = images.shape[1:]
    element = torch.complex128 if planes == 4 else images.dtype
    pixels, steps = (each.view(element)[..., 0] for each in (images, images.roll(-1, 2) - images))
    for factor in factors:
        used, above, below, down = _zoom_taps(height, factor, 1, images.device)
        _, left, _, along = _zoom_taps(width, factor, planes, images.device)
        near, step = (take(each[:, used], -1, left).view(images.dtype) for each in (pixels, steps))
        rows = step.mul_(along).add_(near)
        near, far = take(rows, -2, above - used.start), take(rows, -2, below - used.start)
        yield far.sub_(near).mul_(down[:, None]).add_(near).view_as(images)


@lru_cache(maxsize=256)
def _zoom_taps(
    size: int, factor: float, planes: int, device: torch.device
) -> tuple[slice, Tensor, Tensor, Tensor]:
    """Return the crop, and the two pixels around each output as scipy.ndimage.zoom places it."""
    crop = math.ceil(size / factor)
    enlarged, start = round(crop * factor), (size - crop) // 2
    kept = torch.arange(size, dtype=torch.float64) + (enlarged - size) // 2
    position = (kept * (crop - 1) / max(enlarged - 1, 1) + start).to(device)
    share = position.frac().float().repeat_interleave(planes)
    return slice(start, start + crop), position.floor().long(), position.ceil().long(), share
