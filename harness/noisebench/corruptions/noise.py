"""Gaussian, shot and impulse noise."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from noisebench.corruptions.draws import LEVELS, Draws, look_up
from noisebench.corruptions.filters import truncate


def gaussian_noise(images: Tensor, draws: Draws, sigma: float) -> Tensor:
    return truncate(draws.normal(*images.shape[1:]).mul_(255 * sigma).add_(images))


def shot_noise(images: Tensor, draws: Draws, photons: int) -> Tensor:
    """Draw Poisson(photons * x) / photons, by inverting the distribution of each grey level."""
    block_starts, blocks = _shot_quantiles(photons, images.device)
    levels = draws.levels(*images.shape[1:])
    starts = look_up(block_starts, (levels >> 8).add_(images.int(), alpha=LEVELS >> 8))
    return look_up(blocks, starts.add_(levels.bitwise_and_(255)))


@lru_cache(maxsize=5)
def _shot_quantiles(photons: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Return the output for every grey level and draw, as the starts of blocks and the blocks.

    Most blocks of 256 draws give one output. Storing those once makes the table fit a CPU's cache.
    """
    rates = torch.arange(256, dtype=torch.float64)[:, None] / 255 * photons
    at_most = torch.special.gammaincc(torch.arange(1, photons + 1, dtype=torch.float64), rates)
    # The last outcome takes every count from `photons` up, since all of those clip to white.
    shares = np.diff((at_most * LEVELS).round().long().numpy(), prepend=0, append=LEVELS)
    outcomes = (np.arange(photons + 1) * 255 // photons).astype(np.uint8)
    table = torch.from_numpy(np.tile(outcomes, 256).repeat(shares.ravel())).view(-1, 256)
    varies = table[:, 0] != table[:, -1]
    constant = torch.arange(256, dtype=torch.uint8).repeat_interleave(256)
    starts = 256 * torch.where(varies, 255 + varies.cumsum(0), table[:, 0])
    return starts.int().to(device), torch.cat([constant, table[varies].flatten()]).to(device)


def impulse_noise(images: Tensor, draws: Draws, amount: float) -> Tensor:
    """Each channel value turns black or white, with probability `amount` / 2 each."""
    levels = draws.levels(*images.shape[1:])
    share = round(amount / 2 * LEVELS)
    # Clamping makes masks of 0 and 255 faster than comparing and selecting does.
    not_black = (levels - (share - 1)).clamp_(0, 1).byte().mul_(255)
    white = levels.sub_(LEVELS - share - 1).clamp_(0, 1).byte().mul_(255)
    return not_black.bitwise_and_(images).bitwise_or_(white)
