"""Brightness, contrast, the elastic transform, pixelation and JPEG compression."""

from functools import lru_cache
from io import BytesIO

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from noisebench.corruptions.constants import nearest_size
from noisebench.corruptions.draws import Draws
from noisebench.corruptions.filters import gaussian_weights, take, truncate

_BLOCK = 32  # rows of a banded matrix that are multiplied at once


def brightness(images: Tensor, draws: Draws, lift: float) -> Tensor:
    """Raise V in HSV. Hue and saturation stay, so all three channels grow by one factor."""
    pixels = images.float()
    value = pixels.amax(1, keepdim=True)
    lifted = (value + 255 * lift).clamp_(max=255)
    # Measured down from V, so that black, which has no hue, turns grey.
    return truncate(pixels.sub_(value).mul_(lifted / value.clamp(min=1)).add_(lifted))


def contrast(images: Tensor, draws: Draws, factor: float) -> Tensor:
    pixels = images.float()
    totals = pixels.sum((2, 3), keepdim=True, dtype=torch.float64)
    offsets = totals * ((1 - factor) / (images.shape[2] * images.shape[3]))
    return truncate(pixels.mul_(factor).add_(offsets.float()))


def elastic_transform(
    images: Tensor, draws: Draws, alpha: float, sigma: float, shift: float
) -> Tensor:
    """Apply a random affine map, then a smooth random displacement of every pixel."""
    height, width = images.shape[2:]
    # The anchors' spacing follows the image's size. A shift that did not would fold small images.
    shift *= min(height, width) / nearest_size(height, width)
    pixels = _warp_affine(images.float(), draws.uniform(3, 2).double() * shift)
    if alpha:
        pixels = _displace(pixels, draws.uniform(2, height, width), alpha, sigma)
    return truncate(pixels)


def _warp_affine(pixels: Tensor, moves: Tensor) -> Tensor:
    """Apply the affine map that moves three anchors by `moves`, of shape (batch, 3, xy)."""
    height, width = pixels.shape[2:]
    half = max(1, min(height, width) // 3)
    # The anchors are three corners of a central square: bottom right, top right and top left.
    left, top = width // 2 - half, height // 2 - half
    bottom_right, top_right, top_left = moves[..., None, None].unbind(1)
    # Where the map takes a step to the right (a, c) and a step down (b, d).
    a, c = ((top_right - top_left) / (2 * half)).unbind(1)
    b, d = ((bottom_right - top_right) / (2 * half)).unbind(1)
    a, d = a + 1, d + 1
    determinant = a * d - b * c
    x = (torch.arange(width, device=pixels.device) - left - top_left[:, 0]) / determinant
    y = (torch.arange(height, device=pixels.device)[:, None] - top - top_left[:, 1]) / determinant

    def source(by_column: Tensor, by_row: Tensor, size: int) -> Tensor:
        unit = 2 / max(1, size - 1)
        return (by_column * unit - 1).float() + (by_row * unit).float()

    grid = [source(d * x + left, -b * y, width), source(top - c * x, a * y, height)]
    return _sample(pixels, torch.stack(grid, 1), repeat_edge=False)


def _displace(pixels: Tensor, noise: Tensor, alpha: float, sigma: float) -> Tensor:
    height, width = pixels.shape[2:]
    # Noise has 16 bits and weights have 24. Dropping back to 28 bits keeps both products exact.
    field = _smooth_rows(noise.double().mT, sigma).mul_(2**28).round_()
    field = _smooth_rows(field.mT, sigma).float().mul_(alpha / 2**28)
    columns, rows = field.unbind(1)
    columns.add_(torch.arange(width, device=pixels.device) + 0.5).mul_(2 / width)
    rows.add_(torch.arange(height, device=pixels.device)[:, None] + 0.5).mul_(2 / height)
    return _sample(pixels, field.sub_(1), repeat_edge=True)


def _smooth_rows(field: Tensor, sigma: float) -> Tensor:
    """Blur down the rows by a matrix product that leaves out the zeros beside the band."""
    radius = int(3 * sigma + 0.5)
    matrix, blocks = _smoothing(field.shape[-2], sigma, radius, field.device), []
    for top in range(0, len(matrix), _BLOCK):
        band = slice(max(0, top - radius), top + _BLOCK + radius)
        blocks.append(matrix[top : top + _BLOCK, band] @ field[..., band, :])
    return torch.cat(blocks, -2)


@lru_cache(maxsize=16)
def _smoothing(size: int, sigma: float, radius: int, device: torch.device) -> Tensor:
    """Return a Gaussian blur as a matrix, since it may span the mirrored image several times."""
    weights = gaussian_weights(sigma, radius)
    mirrored = np.pad(np.arange(size), radius, "symmetric")
    windows = np.lib.stride_tricks.sliding_window_view(mirrored, len(weights))
    matrix = np.stack([np.bincount(window, weights, size) for window in windows])
    return torch.from_numpy(np.round(matrix * 2**24) / 2**24).to(device)


def _sample(pixels: Tensor, grid: Tensor, repeat_edge: bool) -> Tensor:
    """Sample bilinearly at `grid` (batch, xy, height, width), mirrored at the borders."""
    return functional.grid_sample(
        pixels,
        grid.permute(0, 2, 3, 1),
        padding_mode="reflection",
        align_corners=not repeat_edge,
    )


def pixelate(images: Tensor, draws: Draws, scale: float) -> Tensor:
    """Box-filter down and up again as Pillow does: columns first, rounding after each axis."""
    sizes = {dim: images.shape[dim] for dim in (-1, -2)}
    for dim, size in sizes.items():
        images = _box_resize(images, dim, max(1, int(size * scale)))
    for dim, size in sizes.items():
        images = _box_resize(images, dim, size)
    return images


def _box_resize(images: Tensor, dim: int, size: int) -> Tensor:
    sources, weights = _box_taps(images.shape[dim], size, images.device)
    if len(sources) == 1:
        return take(images, dim, sources[0])
    weights = weights if dim == -1 else weights[..., None]
    total = take(images, dim, sources[0]).float().mul_(weights[0]).add_(0.5)
    for source, weight in zip(sources[1:], weights[1:], strict=True):
        total += take(images, dim, source).float().mul_(weight)
    return truncate(total)


@lru_cache(maxsize=64)
def _box_taps(size: int, resized: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Return source pixels and weights, each (taps, resized), from Pillow's resized identity."""
    identity = Image.fromarray(np.eye(size, dtype=np.float32))
    matrix = torch.from_numpy(np.array(identity.resize((resized, size), Image.Resampling.BOX)))
    weights, sources = matrix.topk(int(matrix.count_nonzero(0).max()), dim=0)
    return sources.contiguous().to(device), weights.contiguous().to(device)


def jpeg_compression(images: Tensor, draws: Draws, quality: int) -> Tensor:
    """Encode and decode with Pillow on the host, since a GPU's codec would give other pixels."""
    decoded = []
    for pixels in torch.stack(images.unbind(1), dim=-1).cpu().numpy():
        file = BytesIO()
        Image.fromarray(pixels).save(file, "JPEG", quality=quality)
        decoded.append(np.asarray(Image.open(file, formats=["JPEG"])))
    return torch.from_numpy(np.stack(decoded)).to(images.device).permute(0, 3, 1, 2)
