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
from noisebench.suite.defaults import generated_fingerprints
from noisebench.suite.specs import MAX_THUMBNAIL, Condition, Preprocessing, Spec, Split

# The released sets of this size were saved so, which is part of their difficulty.
JPEG_QUALITY = 85
BATCH_PIXELS = 1 << 22


class Generation(Spec):
    """How to make one corrupted test set."""

    clean: Split
    preprocessing: Preprocessing
    corruption: str
    severity: int

    @property
    def shape(self) -> tuple[int, int]:
        """Thumbnails are corrupted as they are; photos after their resize and crop."""
        return self.clean.thumbnail or (self.preprocessing.size, self.preprocessing.size)

    @property
    def pixels(self) -> int:
        return self.clean.n * self.shape[0] * self.shape[1]

    @property
    def stores_pixels(self) -> bool:
        return max(self.shape) <= MAX_THUMBNAIL

    @property
    def condition(self) -> Condition:
        fingerprint, images_fingerprint = generated_fingerprints(
            self.clean, self.preprocessing, self.corruption, self.severity, corruptions.VERSION
        )
        data = Split(
            pack=f"corrupted/{fingerprint}.arrow",
            n=self.clean.n,
            fingerprint=fingerprint,
            images_fingerprint=images_fingerprint,
            labels_fingerprint=self.clean.labels_fingerprint,
            thumbnail=self.shape if self.stores_pixels else None,
        )
        return Condition(
            split="test",
            corruption=self.corruption,
            severity=self.severity,
            origin="generated",
            data=data,
        )


Generations = TypeAdapter(list[Generation])


def generate(generation: Generation, device: torch.device = CPU) -> None:
    path = cache_folder() / generation.condition.data.pack
    with lock(path):
        if path.exists():
            return
        remove_partials(path.parent, path.name)
        pack = Pack(generation.clean)
        height, width = generation.shape
        batches = in_batches(np.arange(len(pack)), max(1, BATCH_PIXELS // (height * width)))
        clean = (
            (to_device(pack.take(rows), device) for rows in batches)
            if generation.clean.thumbnail
            else Images(generation.clean, generation.preprocessing, device).pixels(batches)
        )
        corrupted = (
            corruptions.corrupt(
                pixels.permute(0, 3, 1, 2),
                generation.corruption,
                generation.severity,
                sample_ids=rows.tolist(),
            )
            for rows, pixels in zip(batches, clean, strict=True)
        )
        write_pack(
            path,
            (images.permute(0, 2, 3, 1).contiguous().cpu().numpy() for images in corrupted),
            pack.labels,
            jpeg_quality=None if generation.stores_pixels else JPEG_QUALITY,
        )
