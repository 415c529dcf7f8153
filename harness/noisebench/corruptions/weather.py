"""Snow, frost and fog."""

import torch
from torch import Tensor

from noisebench.corruptions.blur import blur_along_ray
from noisebench.corruptions.draws import Draws, look_up
from noisebench.corruptions.filters import truncate, zoom_centre
from noisebench.corruptions.frost_textures import frost_textures


def snow(
    images: Tensor,
    draws: Draws,
    mean: float,
    spread: float,
    zoom: float,
    threshold: float,
    radius: int,
    sigma: float,
    kept: float,
) -> Tensor:
    flakes = draws.normal(*images.shape[2:], 1).mul_(spread).add_(mean)
    flakes = next(zoom_centre(flakes, [zoom])).permute(0, 3, 1, 2)
    flakes = truncate(flakes.mul_(flakes >= threshold).mul_(255))
    # A quarter turn makes the rays of `blur_along_ray` point upwards, between -135 and -45 degrees.
    streaks = blur_along_ray(flakes.rot90(-1, (2, 3)), draws.uniform(1), radius, sigma).rot90(
        1, (2, 3)
    )
    streaks = streaks.contiguous().float()

    pixels = images.float()
    red, green, blue = pixels.split(1, dim=1)
    glare = (red * 0.299 + green * 0.587 + blue * 0.114).mul_(1.5).add_(127.5)
    whitened = torch.maximum(pixels, glare).mul_(1 - kept).add_(pixels * kept)
    return truncate(whitened.add_(streaks + streaks.flip(2, 3)))


def frost(images: Tensor, draws: Draws, kept: float, added: float, scale: float) -> Tensor:
    """Add a random crop of a random texture. Textures wrap round, so any size fits."""
    textures = frost_textures(scale, images.device)
    count, _, side, _ = textures.shape
    height, width = images.shape[2:]
    chosen = draws.integers(count, 1, 1, 1)
    top, left = draws.integers(side, 2, 1, 1).split(1, dim=1)
    steps = torch.arange(max(3, height, width), dtype=torch.int32, device=images.device)
    planes = chosen * 3 + steps[:3, None, None]
    rows = planes * side + (top + steps[:height, None]) % side
    crops = look_up(textures.flatten(), rows * side + (left + steps[:width]) % side)
    return truncate(images.float().mul_(kept).add_(crops.float().mul_(added)))


def fog(images: Tensor, draws: Draws, density: float, decay: float) -> Tensor:
    height, width = images.shape[2:]
    side = 2 ** max(1, (max(height, width) - 1).bit_length())
    haze = _plasma(draws, side, decay)[:, None, :height, :width] * (255 * density)
    pixels = images.float()
    peak = pixels.amax((1, 2, 3), keepdim=True)
    return truncate(pixels.add_(haze).mul_(peak / (peak + 255 * density)))


def _plasma(draws: Draws, side: int, decay: float) -> Tensor:
    """Return diamond-square maps that wrap round, each scaled to [0, 1]."""
    # One draw for each point, in the order of filling. The first point is 0 and takes none.
    noise = draws.uniform(side * side - 1)
    corners = noise.new_zeros(len(noise), 1, 1)
    amplitude = 1.0
    while (size := corners.shape[1]) < side:
        level = noise[:, size * size - 1 : 4 * size * size - 1] * amplitude
        centres, tops, lefts = level.unflatten(1, (3, size, size)).unbind(1)
        across, down = corners + corners.roll(-1, 2), corners + corners.roll(-1, 1)
        centres += (down + down.roll(-1, 2)).mul_(0.25)
        tops += (centres + centres.roll(1, 1)).add_(across).mul_(0.25)
        lefts += (centres + centres.roll(1, 2)).add_(down).mul_(0.25)
        finer = noise.new_empty(len(noise), 2 * size, 2 * size)
        finer[:, ::2, ::2], finer[:, ::2, 1::2] = corners, tops
        finer[:, 1::2, ::2], finer[:, 1::2, 1::2] = lefts, centres
        corners = finer
        amplitude /= decay**2  # the original multiplies by its decaying width twice
    corners -= corners.amin((1, 2), keepdim=True)
    return corners.div_(corners.amax((1, 2), keepdim=True))
