"""Checking the arguments, and running one corruption over a batch in chunks."""

import operator
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from noisebench.corruptions import blur, digital, noise, weather
from noisebench.corruptions.constants import CONSTANTS, nearest_size
from noisebench.corruptions.draws import Draws
from noisebench.errors import UserError, suggest
from noisebench.hashing import derive_seed
from noisebench.suite.corruption_names import CORRUPTIONS, SEVERITIES

# Each takes (uint8 images, their draws, *constants) and returns uint8 images.
_PROCEDURES: dict[str, Callable[..., Tensor]] = {
    "gaussian_noise": noise.gaussian_noise,
    "shot_noise": noise.shot_noise,
    "impulse_noise": noise.impulse_noise,
    "defocus_blur": blur.defocus_blur,
    "glass_blur": blur.glass_blur,
    "motion_blur": blur.motion_blur,
    "zoom_blur": blur.zoom_blur,
    "snow": weather.snow,
    "frost": weather.frost,
    "fog": weather.fog,
    "brightness": digital.brightness,
    "contrast": digital.contrast,
    "elastic_transform": digital.elastic_transform,
    "pixelate": digital.pixelate,
    "jpeg_compression": digital.jpeg_compression,
}

# Pixels in a chunk: few enough for a CPU's cache, or enough to hide a GPU's launch times.
_CPU_CHUNK = 2**18  # for each thread
_GPU_CHUNK = 2**22


def corrupt(
    images: Tensor,
    name: str,
    severity: int,
    seed: int = 0,
    sample_ids: Sequence[int] | Tensor | None = None,
) -> Tensor:
    """Return corrupted copies of uint8 (batch, 3, height, width) images, on the same device.

    An image's result depends only on its pixels, `name`, `severity`, `seed` and its sample id.
    The ids default to 0, 1, 2, ...: pass them when a set is corrupted in several calls, or
    every batch gets the same noise.
    """
    if name not in CORRUPTIONS:
        raise UserError(f"There is no corruption '{name}'. {suggest(str(name), CORRUPTIONS)}")
    severity, seed = _whole_number(severity, "severity"), _whole_number(seed, "seed")
    if severity not in SEVERITIES:
        raise UserError(f"There is no severity {severity}. Choose from 1 (mildest) to 5.")
    _check_images(images)
    ids = _checked_ids(sample_ids, images)

    height, width = images.shape[2:]
    constants = CONSTANTS[name][nearest_size(height, width)][severity - 1]
    stream = derive_seed(seed, "corruption", name, severity)
    pixels = _CPU_CHUNK * torch.get_num_threads() if images.is_cpu else _GPU_CHUNK
    fitting = pixels // (height * width)
    step = fitting // 4 * 4 or max(1, fitting)  # zoom blur takes planes four at a time
    corrupted = images.new_empty(images.shape)
    for start in range(0, len(images), step):
        chunk = slice(start, start + step)
        draws = Draws(stream, ids[chunk])
        corrupted[chunk] = _PROCEDURES[name](images[chunk].contiguous(), draws, *constants)
    return corrupted


def _whole_number(value: int, what: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise UserError(f"The {what} must be an integer, such as 3, not {value!r}.") from None


def _check_images(images: Tensor) -> None:
    if not isinstance(images, Tensor):
        raise UserError(
            f"Images must be a torch tensor, not {type(images).__name__}. "
            "Convert an array with torch.from_numpy(images)."
        )
    if images.dtype != torch.uint8:
        raise UserError(
            f"Images must be uint8, not {images.dtype}. Corrupt them before normalising; "
            "convert values in [0, 1] with images.mul(255).round().byte()."
        )
    shape = tuple(images.shape)
    if len(shape) == 4 and shape[1] == 3 and min(shape[2:]) > 0:
        return
    remedy = ""
    if len(shape) == 3 and shape[0] == 3:
        remedy = " For one image, pass image[None]."
    elif len(shape) == 4 and shape[1] == 1:
        remedy = " For grey images, pass images.expand(-1, 3, -1, -1)."
    elif len(shape) == 4 and shape[3] == 3:
        remedy = " With the channels last, pass images.permute(0, 3, 1, 2)."
    raise UserError(f"Images must have the shape (batch, 3, height, width), not {shape}.{remedy}")


def _checked_ids(sample_ids: Sequence[int] | Tensor | None, images: Tensor) -> Tensor:
    if sample_ids is None:
        return torch.arange(len(images), device=images.device)
    wanted = f"sample_ids must hold one integer for each of the {len(images)} images"
    try:
        # torch.tensor copies, so that a read-only array (a memory map, say) draws no warning.
        ids = sample_ids if isinstance(sample_ids, Tensor) else torch.tensor(sample_ids)
    except (TypeError, ValueError, RuntimeError) as error:
        raise UserError(f"{wanted}, such as its position in the data set ({error}).") from None
    if ids.shape != (len(images),):
        raise UserError(f"{wanted}, but has the shape {tuple(ids.shape)}.")
    if len(ids) and (ids.is_floating_point() or ids.dtype == torch.bool):
        raise UserError(f"{wanted}, but holds {ids.dtype}.")
    return ids.to(images.device, torch.int64)
