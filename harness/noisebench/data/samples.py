"""What a layout's reader finds, before any image is decoded."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from noisebench.data.blobs import Blob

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
    """macOS stores an accent as a second character, and other systems do not."""
    return unicodedata.normalize("NFC", name)


def natural(name: str) -> str:
    """A sort key that ignores case and puts 2 before 10."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(20), name.casefold())


def sort_names(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(sorted(set(names)), key=natural))
