"""Samples as a layout's reader lists them, before any image is decoded."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from noisebench.data.archives import Blob
from noisebench.errors import UserError

SPLIT_NAMES = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
    "testing": "test",
    "ilsvrc2012_img_train": "train",
    "ilsvrc2012_img_val": "validation",
}


class Sample(NamedTuple):
    name: str
    class_name: str
    content: Blob | np.ndarray  # an image file, or uint8 (height, width) or (height, width, 3)


@dataclass
class Listing:
    """Samples in the source's own order, by split or by domain."""

    groups: dict[str, list[Sample]]
    has_domains: bool = False
    classes: tuple[str, ...] = ()  # where the source names them, even those without an image
    label_order: tuple[str, ...] = ()  # the names of integer labels, where `classes` is not
    published: str | None = None  # the shipped manifest whose official layout this is


def split_name(name: str) -> str | None:
    return SPLIT_NAMES.get(name.lower())


def normal(name: str) -> str:
    """Normalise Unicode, since macOS alone stores an accent as a second character."""
    return unicodedata.normalize("NFC", name)


def natural(name: str) -> str:
    """Return a sort key that ignores case and puts 2 before 10."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(20), name.casefold())


def sort_names(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(sorted(set(names)), key=natural))


def array_samples(
    root: Path, path: str, images: np.ndarray, labels: np.ndarray, names: tuple[str, ...] | None
) -> list[Sample]:
    """Pair an array of images with an array of labels, as IDX, CIFAR and CIFAR-C hold them."""
    if len(images) != len(labels) or not len(labels):
        raise UserError(
            f"{root}/{path}: has {len(images)} images for {len(labels)} labels. Get it again."
        )
    names = names or tuple(map(str, range(int(labels.max()) + 1)))
    if labels.min() < 0 or labels.max() >= len(names):
        raise UserError(
            f"{root}/{path}: its labels run from {labels.min()} to {labels.max()}, and there "
            f"are {len(names)} classes. Check that it belongs to this data set."
        )
    return [
        Sample(f"{path}, row {row}", names[label], image)
        for row, (image, label) in enumerate(zip(images, labels.tolist(), strict=True))
    ]
