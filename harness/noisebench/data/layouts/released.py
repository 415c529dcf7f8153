"""Released corruption sets: `<corruption>/<severity>/<class>/`, or CIFAR-C's NumPy files."""

import re
from collections import defaultdict
from collections.abc import Collection
from io import BytesIO
from pathlib import Path

import numpy as np

from noisebench.data.images import is_image
from noisebench.data.layouts.folders import image_folders, sample
from noisebench.data.samples import Sample, array_samples
from noisebench.data.tree import PathFilter, folder_stamps, open_tree
from noisebench.errors import UserError
from noisebench.hashing import digest
from noisebench.suite.corruption_names import CORRUPTIONS, SEVERITIES

Key = tuple[str, int]  # corruption and severity

ALL = tuple((corruption, severity) for corruption in CORRUPTIONS for severity in SEVERITIES)
_EXTRA = ("speckle_noise", "gaussian_blur", "spatter", "saturate")
_CONDITION = re.compile(rf"(?:^|/)({'|'.join(CORRUPTIONS + _EXTRA)})/([1-5])/")


class Released:
    """The wanted conditions of one copy. The others are not even listed."""

    def __init__(
        self, source: Path, wanted: Collection[Key], integer_names: tuple[str, ...] | None
    ) -> None:
        self.tree = open_tree(source, _only(wanted))
        self._integer_names = integer_names
        self._paths: dict[Key | None, list[str]] = defaultdict(list)
        for path in image_folders(self.tree):
            self._paths[_condition(path)].append(path)
        self.tree.unused -= {
            path
            for path in self.tree.files
            if path.endswith(".npy") or (is_image(path) and _condition(path))
        }
        self.tree.report_unused()
        self._arrays = any(path.endswith("labels.npy") for path in self.tree.files)

    def samples(self, key: Key) -> list[Sample]:
        """Return the samples of one condition, or none if the copy lacks it."""
        if self._arrays:
            return self._from_arrays(*key)
        samples, folders = [], set()
        for path in self._paths[key]:
            above, _, below = path.partition(f"{key[0]}/{key[1]}/")
            folders.add(above)
            if len(folders) > 1:
                raise UserError(
                    f"{self.tree.root}: has {key[0]}/{key[1]} in both "
                    f"{' and '.join(repr(name) for name in sorted(folders))}. Give one folder."
                )
            if "/" not in below:
                raise UserError(f"{self.tree.show(path)}: is in no class folder. Move it.")
            samples.append(sample(self.tree, path, below.partition("/")[0]))
        return samples

    def _from_arrays(self, corruption: str, severity: int) -> list[Sample]:
        if not (path := self.tree.find(f"{corruption}.npy")):
            return []
        images, labels = self._load(path), self._load(self.tree.require("labels.npy"))
        if images.dtype != np.uint8 or images.shape[3:] != (3,) or len(images) % len(SEVERITIES):
            raise UserError(
                f"{self.tree.show(path)}: expected five severities of uint8 RGB images, and found "
                f"{images.dtype} {images.shape}. Get it again."
            )
        count = len(images) // len(SEVERITIES)
        rows = slice((severity - 1) * count, severity * count)
        labels = labels[rows] if len(labels) == len(images) else labels
        name = f"{path}, severity {severity}"
        return array_samples(
            self.tree.root, name, images[rows], labels.astype(int), self._integer_names
        )

    def _load(self, path: str) -> np.ndarray:
        content = BytesIO(self.tree.read(path))
        try:
            return np.load(content, allow_pickle=False)
        except (ValueError, EOFError, MemoryError):  # a header may claim any size
            raise UserError(
                f"{self.tree.show(path)}: not a whole NumPy array of numbers. Get it again."
            ) from None


def stamps(source: Path, wanted: Collection[Key]) -> dict[Key, str]:
    """Return for each condition a stamp of its own files and of those that all conditions share."""
    folders = defaultdict(list)
    for folder in folder_stamps(source, _only(wanted)):
        folders[_condition(folder[0])].append(folder)
    return {key: digest(folders[None], folders[key]) for key in wanted}


def _condition(path: str) -> Key | None:
    return (match[1], int(match[2])) if (match := _CONDITION.search(path)) else None


def _only(wanted: Collection[Key]) -> PathFilter:
    kept = {None, *wanted}
    return lambda path: _condition(path) in kept
