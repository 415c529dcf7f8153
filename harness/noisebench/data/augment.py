"""Augmenting and normalising whole batches, on the device that holds them."""

from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image

from noisebench.seeding import seed_everything
from noisebench.suite.recipe import Recipe
from noisebench.suite.specs import Preprocessing


def to_device(values: np.ndarray | torch.Tensor, device: torch.device) -> torch.Tensor:
    """Copy through pinned memory, so that the host does not wait for the GPU."""
    tensor = torch.as_tensor(values)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


def shift_and_flip(pixels: torch.Tensor, moves: torch.Tensor, pad: int) -> torch.Tensor:
    """Pad (batch, side, side, 3) with black and crop it again; `moves` holds top, left, flip.

    Whole rows are picked first and then columns, which is six times as fast as one fancy index.
    """
    batch, side = pixels.shape[:2]
    top, left, flip = moves[:, :, None].unbind(1)
    along = torch.arange(side, device=pixels.device)
    padded = F.pad(pixels, (0, 0, pad, pad, pad, pad))
    rows = torch.arange(batch, device=pixels.device)[:, None] * (side + 2 * pad) + top + along
    picked = padded.flatten(2).flatten(0, 1).index_select(0, rows.flatten()).view(batch, side, -1)
    columns = left + torch.where(flip > 0, side - 1 - along, along)
    values = (3 * columns[:, :, None] + along[:3]).view(batch, 1, -1).expand(-1, side, -1)
    return picked.gather(2, values).view(batch, side, side, 3)


class Normaliser:
    """Turns uint8 (batch, side, side, 3) into the model's input, in channels-last memory."""

    def __init__(self, preprocessing: Preprocessing, device: torch.device) -> None:
        # Repeated along a row, since broadcasting over three channels does not vectorise.
        mean = torch.tensor(preprocessing.mean, device=device).repeat(preprocessing.size)
        std = torch.tensor(preprocessing.std, device=device).repeat(preprocessing.size)
        self.scale, self.offset = 1 / (255 * std), -mean / std

    def __call__(self, pixels: torch.Tensor) -> torch.Tensor:
        rows = pixels.flatten(2).float().mul_(self.scale).add_(self.offset)
        return rows.view(pixels.shape).permute(0, 3, 1, 2)


def rand_augment(config: str, preprocessing: Preprocessing) -> Callable[[Image.Image], Image.Image]:
    from timm.data import rand_augment_transform
    from timm.data.transforms import str_to_pil_interp

    settings = {
        "translate_const": int(preprocessing.size * 0.45),
        "img_mean": tuple(round(255 * mean) for mean in preprocessing.mean),
        "interpolation": str_to_pil_interp(preprocessing.interpolation),
    }
    return rand_augment_transform(config, settings)


def erase_and_mix(
    images: torch.Tensor, labels: torch.Tensor, recipe: Recipe, classes: int, seed: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """Apply random erasing, then Mixup or CutMix, which turn labels into class probabilities."""
    if not (recipe.random_erasing or recipe.mixup or recipe.cutmix):
        return images, labels
    from timm.data import Mixup
    from timm.data.random_erasing import RandomErasing

    seed_everything(seed, images.device)
    if recipe.random_erasing:
        images = RandomErasing(recipe.random_erasing, mode="pixel", device=images.device)(images)
    if recipe.mixup or recipe.cutmix:
        pairs = len(images) // 2 * 2
        # The criterion smooths the labels.
        mix = Mixup(recipe.mixup, recipe.cutmix, label_smoothing=0.0, num_classes=classes)
        return mix(images[:pairs], labels[:pairs])
    return images, labels
