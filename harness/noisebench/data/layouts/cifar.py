"""CIFAR-10 and CIFAR-100, in their binary and their Python archives."""

import pickle
from io import BytesIO
from typing import Any

import numpy as np

from noisebench.data.samples import Listing, array_samples
from noisebench.data.tree import Tree
from noisebench.errors import UserError

_IMAGE_BYTES = 3 * 32 * 32
_BATCHES = [f"data_batch_{number}" for number in range(1, 6)]
# The file of class names, which marks the layout; the training files; the test file.
_LAYOUTS = {
    "cifar10": {
        "batches.meta.txt": ([f"{batch}.bin" for batch in _BATCHES], "test_batch.bin"),
        "batches.meta": (_BATCHES, "test_batch"),
    },
    "cifar100": {
        "fine_label_names.txt": (["train.bin"], "test.bin"),
        "meta": (["train"], "test"),
    },
}


def read_cifar(tree: Tree, wanted: str) -> Listing | None:
    """Read CIFAR. `wanted` chooses if a folder holds both sets, as torchvision's often does."""
    found = {}
    for published, layouts in _LAYOUTS.items():
        for path in tree.files:
            folder, slash, name = path.rpartition("/")
            if name in layouts and folder + slash + layouts[name][1] in tree.files:
                found[published] = folder + slash, name
    if not found:
        return None
    if len(found) > 1 and wanted not in found:
        raise UserError(f"{tree.root}: holds CIFAR-10 and CIFAR-100. Give the folder of one.")
    published = wanted if wanted in found else next(iter(found))
    folder, meta = found[published]
    train, test = _LAYOUTS[published][meta]

    binary = meta.endswith(".txt")
    if binary:
        names = tuple(row[0] for row in tree.rows(folder + meta))
    else:
        names = tuple(name.decode() for name in _unpickle(tree, folder + meta, b"label_names")[0])
    listing = Listing({"train": [], "test": []}, label_order=names, published=published)
    for split, files in (("train", train), ("test", [test])):
        for path in (tree.require(folder + file) for file in files):
            if binary:
                # CIFAR-100 puts a coarse label before the fine one.
                rows = _rows(tree, path, tree.read(path), 1 if published == "cifar10" else 2)
                labels = rows[:, -_IMAGE_BYTES - 1]
            else:
                data, listed = _unpickle(tree, path, b"data", b"labels")
                rows, labels = _rows(tree, path, data, 0), np.array(listed)
            images = rows[:, -_IMAGE_BYTES:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
            listing.groups[split] += array_samples(tree.root, path, images, labels, names)
    return listing


def _rows(tree: Tree, path: str, data: bytes, label_bytes: int) -> np.ndarray:
    if len(data) % (label_bytes + _IMAGE_BYTES):
        raise UserError(f"{tree.show(path)}: ends within an image. Get it again.")
    return np.frombuffer(data, np.uint8).reshape(-1, label_bytes + _IMAGE_BYTES)


class _Inert:
    """Stands in for NumPy's array and dtype, so that a pickle can call no real code."""

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.content = state[-1]


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        if module.split(".")[0] == "numpy" and name in ("_reconstruct", "ndarray", "dtype"):
            return _Inert
        raise pickle.UnpicklingError(f"it asks for {module}.{name}")


def _unpickle(tree: Tree, path: str, *keys: bytes) -> list[Any]:
    content = BytesIO(tree.read(path))
    try:
        loaded = _Unpickler(content, encoding="bytes").load()
        values = [loaded.get(b"fine_" + key) or loaded[key] for key in keys]
        return [value.content if isinstance(value, _Inert) else value for value in values]
    except (
        pickle.UnpicklingError,
        EOFError,
        KeyError,
        AttributeError,
        TypeError,
        ValueError,
    ) as error:
        raise UserError(
            f"{tree.show(path)}: not one of CIFAR's own files ({error}). Get it again."
        ) from None
