"""Corrupted copies of a test split, generated once and shared by every run."""

import numpy as np
import torch
from pydantic import TypeAdapter

from noisebench import corruptions
from noisebench.data.augment import to_device
from noisebench.data.batching import Images, in_batches
from noisebench.data.pack import Pack, write_pack
from noisebench.files import lock, remove_partials
from noisebench.locations import cache_folder
from noisebench.seeding import CPU
from noisebench.suite.specs import (
    CorruptionSpec,
)

# The released sets of this size were saved so, which is part of their difficulty.
JPEG_QUALITY = 85
BATCH_PIXELS = 1 << 22


CorruptionSpecs = TypeAdapter(list[CorruptionSpec])


def generate(spec: CorruptionSpec, device: torch.device = CPU) -> None:
    path = cache_folder() / spec.condition.data.pack
    with lock(path):
        if path.exists():
            return
        remove_partials(path.parent, path.name)
        pack = Pack(spec.clean)
        height, width = spec.shape
        batches = in_batches(np.arange(len(pack)), max(1, BATCH_PIXELS // (height * width)))
        clean = (
            (to_device(pack.take(rows), device) for rows in batches)
            if spec.clean.thumbnail
            else Images(spec.clean, spec.preprocessing, device).pixels(batches)
        )
        corrupted = (
            corruptions.corrupt(
                pixels.permute(0, 3, 1, 2),
                spec.corruption,
                spec.severity,
                sample_ids=rows.tolist(),
            )
            for rows, pixels in zip(batches, clean, strict=True)
        )
        write_pack(
            path,
            (images.permute(0, 2, 3, 1).contiguous().cpu().numpy() for images in corrupted),
            pack.labels,
            jpeg_quality=None if spec.stores_pixels else JPEG_QUALITY,
        )
