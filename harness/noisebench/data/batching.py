"""Batches from a pack. Which images a step gets, and how they are augmented, is a function of
the seed and the step alone, so every method and every resumed run gets the same ones."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import torch
from PIL import Image

from noisebench.data import augment, photos
from noisebench.data.augment import to_device
from noisebench.data.decoding import Views, decoded, in_threads
from noisebench.data.pack import Pack
from noisebench.hashing import derive_seed
from noisebench.seeding import CPU, seed_everything
from noisebench.suite.recipe import Recipe
from noisebench.suite.specs import Preprocessing, Split


class Images:
    """A split as the model sees it at test time."""

    def __init__(
        self, split: Split, preprocessing: Preprocessing, device: torch.device = CPU
    ) -> None:
        self.pack = Pack(split)
        self.preprocessing = preprocessing
        self.device = device
        self.normalise = augment.Normaliser(preprocessing, device)
        self.needs_no_resize = (
            split.thumbnail == (preprocessing.size,) * 2 and preprocessing.crop == 1
        )

    def __len__(self) -> int:
        return len(self.pack)

    def pixels(self, batches: Sequence[np.ndarray]) -> Iterator[torch.Tensor]:
        """Yield uint8 (batch, side, side, 3) for each array of rows."""
        if self.needs_no_resize:
            return (to_device(self.pack.take(rows), self.device) for rows in batches)
        return decoded(self._centre_views, batches, self.device)

    def inputs(self, batches: Sequence[np.ndarray]) -> Iterator[torch.Tensor]:
        return map(self.normalise, self.pixels(batches))

    def labels(self, rows: np.ndarray) -> torch.Tensor:
        return to_device(self.pack.labels[rows], self.device)

    def _centre_views(self, rows: np.ndarray) -> Views:
        return in_threads(
            lambda row: photos.centre_view(self.pack.image(row), self.preprocessing), rows.tolist()
        )


class TrainingImages:
    """An endless, shuffled, augmented stream. Each process takes its part of every batch."""

    def __init__(self, images: Images, recipe: Recipe, seed: int, rank: int = 0) -> None:
        self.images, self.recipe, self.seed = images, recipe, seed
        self.batch_size = min(recipe.batch_size, len(images))
        # A short last batch is left out: one image would break batch normalisation.
        self.steps_per_epoch = len(images) // self.batch_size
        self.part = np.array_split(np.arange(self.batch_size), recipe.devices)[rank]
        self.pad = images.preprocessing.size // 8 if recipe.crop == "pad" else 0

    def rows(self, step: int) -> np.ndarray:
        epoch, batch = divmod(step, self.steps_per_epoch)
        return _order(self.seed, epoch, len(self.images))[batch * self.batch_size + self.part]

    def inputs(self, steps: range) -> Iterator[torch.Tensor]:
        for step, pixels in zip(steps, self.pixels(steps), strict=True):
            if self.pad or self.recipe.flip:
                limits = (2 * self.pad + 1, 2 * self.pad + 1, 1 + bool(self.recipe.flip))
                rng = np.random.default_rng(derive_seed(self.seed, "moves", step))
                moves = rng.integers(0, limits, (self.batch_size, 3))[self.part]
                pixels = augment.shift_and_flip(pixels, to_device(moves, pixels.device), self.pad)
            yield self.images.normalise(pixels)

    def pixels(self, steps: range) -> Iterator[torch.Tensor]:
        pack, device = self.images.pack, self.images.device
        needs_pillow = self.recipe.crop not in ("pad", "none") or self.recipe.rand_augment
        if needs_pillow or not self.images.needs_no_resize:
            return decoded(self._training_views, steps, device, self._rand_augmented)
        size = len(pack) * 3 * self.images.preprocessing.size**2
        if device.type == "cuda" and size < torch.cuda.mem_get_info(device)[0] // 8:
            resident = torch.from_numpy(pack.take(np.arange(len(pack)))).to(device)
            return (resident[to_device(self.rows(step), device)] for step in steps)
        return (to_device(pack.take(self.rows(step)), device) for step in steps)

    def _training_views(self, step: int) -> Views:
        preprocessing = self.images.preprocessing

        def view(row: int) -> Image.Image:
            rng = np.random.default_rng(derive_seed(self.seed, "crop", step, row))
            return photos.training_view(
                self.images.pack.image(row), preprocessing, self.recipe, rng
            )

        return in_threads(view, self.rows(step).tolist())

    def _rand_augmented(self, step: int, views: Views) -> Views:
        if not self.recipe.rand_augment:
            return views
        transform = augment.rand_augment(self.recipe.rand_augment, self.images.preprocessing)
        seed_everything(derive_seed(self.seed, "rand_augment", step, int(self.part[0])))
        return [transform(image) for image in views]


def in_batches(rows: np.ndarray, batch_size: int) -> list[np.ndarray]:
    return [rows[start : start + batch_size] for start in range(0, len(rows), batch_size)]


@lru_cache(maxsize=4)
def _order(seed: int, epoch: int, count: int) -> np.ndarray:
    return np.random.default_rng(derive_seed(seed, "order", epoch)).permutation(count)
