"""MNIST's IDX files, a pair for each split or domain."""

import gzip
import re
import zlib
from io import BytesIO

import numpy as np

from noisebench.data.archives import decompress
from noisebench.data.samples import Listing, array_samples, split_name
from noisebench.data.tree import Tree
from noisebench.errors import UserError
from noisebench.suite.manifest import shipped_manifest

_FASHION_STARTS = ((9, 0, 0, 3, 0, 2, 7, 2, 5, 5, 0, 9), (9, 2, 1, 1, 6, 1, 4, 6, 5, 7, 4, 5))
_IMAGES = re.compile(r"(?:^|/)([^/]+)-images([-.])idx3-ubyte(\.gz)?$")


def read_idx(tree: Tree, integer_names: tuple[str, ...] | None) -> Listing | None:
    found, folders = {}, set()
    # torchvision leaves each file beside its unpacked twin; either will do.
    for path in sorted(path for path in tree.files if "-ubyte" in path):
        if not (match := _IMAGES.search(path)):
            continue
        folders.add(path.rpartition("/")[0])
        if len(folders) > 1:
            raise UserError(f"{tree.root}: has IDX files in several folders. Give one of them.")
        labels_path = tree.require(f"{match[1]}-labels{match[2]}idx1-ubyte{match[3] or ''}")
        group = "test" if match[1] == "t10k" else split_name(match[1]) or match[1]
        found[group] = path, _array(tree, labels_path, 1)
    if not found:
        return None
    published = (_published_names(labels) for _, labels in found.values())
    names = integer_names or next(filter(None, published), None)
    groups = {
        group: array_samples(tree.root, path, _array(tree, path, 3), labels, names)
        for group, (path, labels) in found.items()
    }
    return Listing(groups, has_domains=not any(map(split_name, groups)), label_order=names or ())


def _published_names(labels: np.ndarray) -> tuple[str, ...] | None:
    """Recognise Fashion-MNIST by its first labels, since its file names are MNIST's."""
    is_fashion = tuple(labels[:12].tolist()) in _FASHION_STARTS
    return shipped_manifest("fashion_mnist").classes if is_fashion else None


def _array(tree: Tree, path: str, dimensions: int) -> np.ndarray:
    data = tree.read(path)
    try:
        if path.endswith(".gz"):
            decompress(tree.show(path), BytesIO(data), gzip.open, unpacked := BytesIO())
            data = unpacked.getvalue()
        if data[:4] != bytes([0, 0, 8, dimensions]):
            raise ValueError("wrong magic number")
        shape = np.frombuffer(data, ">u4", dimensions, offset=4)
        return np.frombuffer(data, np.uint8, offset=4 + 4 * dimensions).reshape(shape)
    except UserError:
        raise
    except (ValueError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise UserError(
            f"{tree.show(path)}: not a whole IDX file ({error}). Get it again."
        ) from None
