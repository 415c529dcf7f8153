"""NumPy's `.npz` files of images and labels, as MedMNIST and Keras publish them."""

import re
import zipfile
import zlib
from collections import defaultdict

import numpy as np
import pyarrow as pa

from noisebench.data.archives import check_expansion
from noisebench.data.images import is_image
from noisebench.data.layouts.labels import LABEL_COLUMNS, label_name, splits_by_name
from noisebench.data.samples import Listing, Sample, natural, split_name
from noisebench.data.tree import Tree
from noisebench.errors import UserError

_ROLES = {
    **dict.fromkeys(("images", "image", "imgs", "img", "x", "data", "arr_0"), "images"),
    **dict.fromkeys((*LABEL_COLUMNS, "targets", "y", "arr_1"), "labels"),
}


def read_arrays(tree: Tree, integer_names: tuple[str, ...] | None) -> Listing | None:
    files = sorted((path for path in tree.files if path.lower().endswith(".npz")), key=natural)
    if not files or any(map(is_image, tree.files)):
        return None
    parts = {name: pair for path in files for name, pair in _load(tree, path).items()}
    groups = defaultdict(list)
    shapes: dict[str, tuple[int, ...]] = {}
    for name, split in splits_by_name(tree, parts).items():
        shown = tree.show(name)
        if "labels" not in parts[name] and split == "test":
            tree.unused.add(name)
            continue
        if len(parts[name]) < 2:
            raise UserError(f"{shown}: has {next(iter(parts[name]))} only. Add the other array.")
        images, labels = (
            _images(parts[name]["images"], shown),
            _labels(parts[name]["labels"], shown),
        )
        if len(images) != len(labels):
            raise UserError(f"{shown}: has {len(images)} images for {len(labels)} labels.")
        if shapes.setdefault(split, images.shape[1:3]) != images.shape[1:3]:
            raise UserError(f"{shown}: its images differ in size from the other {split} arrays.")
        for row, (image, label) in enumerate(zip(images, labels, strict=True)):
            class_name = label_name(label, integer_names, f"{shown}, row {row}")
            groups[split].append(Sample(f"{name}, row {row}", class_name, image))
    if not groups:
        raise UserError(f"{tree.root}: its arrays hold no labelled image.")
    return Listing(dict(groups))


def _load(tree: Tree, path: str) -> dict[str, dict[str, np.ndarray]]:
    """Return the arrays by role, under `path`, or `path/SPLIT` if their names have a split."""
    parts: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    content, shown = tree.use(path).mapped(tree.show(path)), tree.show(path)
    try:
        members = zipfile.ZipFile(pa.BufferReader(content)).infolist()
        check_expansion(shown, content.size, sum(member.file_size for member in members))
        with np.lib.npyio.NpzFile(pa.BufferReader(content), allow_pickle=False) as arrays:
            for key in arrays:
                words = re.split(r"[_ -]", key.lower())
                role = _ROLES.get("_".join(word for word in words if not split_name(word)))
                if role:
                    part = parts["/".join([path, *filter(split_name, words)])]
                    if role in part:
                        raise ValueError(f"'{key}' is its second array of {role}")
                    part[role] = arrays[key]
            found = ", ".join(arrays)
    except UserError:
        raise
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(
            f"{shown}: not readable ({error}). Save arrays of numbers again with numpy.savez."
        ) from None
    if not parts:
        raise UserError(
            f"{shown}: has the arrays {found}. Name them `images` and `labels`, or `train_images`, "
            "`train_labels` and so on."
        )
    return parts


def _images(array: np.ndarray, shown: str) -> np.ndarray:
    """Return uint8 (count, height, width) or (count, height, width, 3)."""
    if array.ndim == 4 and array.shape[3] not in (1, 3) and array.shape[1] in (1, 3):
        array = array.transpose(0, 2, 3, 1)
    if array.ndim < 3 or array.shape[3:] not in ((), (1,), (3,)) or not array.size:
        raise UserError(
            f"{shown}: its images have the shape {array.shape}. Give (count, height, width), or "
            "that with 1 or 3 channels, first or last."
        )
    if array.dtype != np.uint8:
        array = _as_bytes(array, shown)
    return array[..., 0] if array.shape[3:] == (1,) else array


def _as_bytes(array: np.ndarray, shown: str) -> np.ndarray:
    if array.dtype.kind in "bfiu" and array.min() >= 0:
        if array.max() <= 1:
            return np.rint(array * np.float32(255)).astype(np.uint8)
        # Other values could be of any range, such as 0 to 16.
        if array.max() <= 255 and np.array_equal(whole := array.astype(np.uint8), array):
            return whole
    raise UserError(
        f"{shown}: its {array.dtype} pixels are neither whole numbers from 0 to 255 nor values "
        "from 0 to 1. Save them as they were before any normalisation."
    )


def _labels(array: np.ndarray, shown: str) -> list[object]:
    if array.ndim == 2 and array.shape[1] > 1:
        if not (np.isin(array, (0, 1)).all() and ((array == 1).sum(1) == 1).all()):
            raise UserError(f"{shown}: its labels are not one-hot. Give each image one class.")
        array = array.argmax(1)
    return list(array.ravel().tolist())
