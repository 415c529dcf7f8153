"""Decoding every image once, and writing packs whose order depends on pixels alone."""

import hashlib
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple, cast

import numpy as np
import pyarrow as pa
from PIL import Image

from noisebench.data import progress_bar
from noisebench.data.archives import Blob
from noisebench.data.cache import portable
from noisebench.data.images import decode
from noisebench.data.near_copies import MINIATURE_SIDE, group_copies, miniature
from noisebench.data.pack import write_index, write_pack
from noisebench.data.samples import Sample
from noisebench.errors import UserError
from noisebench.hashing import digest
from noisebench.suite.specs import MAX_THUMBNAIL, Split

_CHUNK = 64
_FEW_GREY_LEVELS = 64  # all that 14-bit values have left in their upper 8 of 16 bits


class Decoded(NamedTuple):
    hash: bytes
    miniature: np.ndarray
    pixels: np.ndarray | None  # if a pack may hold them
    crc: int  # of the image file
    faint: bool | None  # whether a 16-bit image uses little of its range


class DecodedSamples:
    """The decoded samples of one split or domain, of which any part can be written as a pack."""

    def __init__(
        self,
        samples: Sequence[Sample],
        classes: Sequence[str],
        root: Path,
        folder: Path,
        threads: int,
    ) -> None:
        self._samples, self._folder = samples, folder
        label_of = {name: label for label, name in enumerate(classes)}
        self.labels = np.array([label_of[sample.class_name] for sample in samples], np.int64)
        self.hashes = np.empty(len(samples), "S16")
        self._miniatures = np.empty((len(samples), MINIATURE_SIDE, MINIATURE_SIDE), np.uint8)
        self._crcs, self._sides = np.zeros((2, len(samples)), np.int64)
        self._pixels: np.ndarray | None = None
        shapes: set[tuple[int, ...] | None] = set()
        with TemporaryFile(dir=folder) as spool:
            for row, image in enumerate(decode_all(samples, root, threads)):
                self.hashes[row], self._miniatures[row] = image.hash, image.miniature
                self._crcs[row] = image.crc
                shapes.add(None if image.pixels is None else image.pixels.shape)
                if image.pixels is not None:
                    self._sides[row] = min(image.pixels.shape[:2])
                    if len(shapes) == 1:
                        spool.write(image.pixels.tobytes())
            if len(shapes) == 1 and (shape := shapes.pop()):
                spool.flush()
                self._pixels = np.memmap(spool, np.uint8, "r", shape=(len(samples), *shape))
        self.order: np.ndarray = np.lexsort((self.labels, self.hashes))

    @property
    def files(self) -> set[str]:
        """The files that its packs point into."""
        if self._pixels is not None:
            return set()
        return {cast(Blob, sample.content).file for sample in self._samples}

    @cached_property
    def _groups(self) -> np.ndarray:
        return group_copies(self.hashes, self._miniatures, self.labels)

    def hold_out(
        self, rows: np.ndarray, one_in: int, per_class: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Split ordered `rows` into those kept and `per_class`, or one in `one_in`, of each class.

        A class of two or more images gives one at least, and keeps one. Copies of an image stay
        on one side.
        """
        labels, groups = self.labels[rows], self._groups[rows]
        held = np.zeros(len(rows), bool)
        for label in np.unique(labels):
            members = np.flatnonzero(labels == label)
            if len(members) > 1:
                share = max(1, (len(members) + one_in // 2) // one_in)
                count = min(per_class or share, len(members) - 1)
                held[members[np.argsort(groups[members], kind="stable")[:count]]] = True
        held &= ~np.isin(groups, groups[~held])
        return rows[~held], rows[held]

    def thumbnail_side(self, rows: np.ndarray) -> int | None:
        """Return the short side that nine in ten of these images share, if they are thumbnails."""
        counts = np.bincount(self._sides[rows])
        return int(counts.argmax()) or None if 10 * counts.max() >= 9 * len(rows) else None

    def write(self, rows: np.ndarray) -> Split:
        labels = self.labels[rows]
        images_fingerprint = hashlib.sha256(self.hashes[rows].tobytes()).hexdigest()[:16]
        labels_fingerprint = digest(labels.tolist())
        fingerprint = digest(images_fingerprint, labels_fingerprint)
        # Two splits may hold the same images under other names.
        path = self._folder / f"{digest(fingerprint, self._samples[rows[0]].name)}.arrow"
        names = pa.array([self._samples[row].name for row in rows], pa.large_string())
        hashes = pa.array(self.hashes[rows], pa.binary(16))
        if (pixels := self._pixels) is None:
            blobs = [cast(Blob, self._samples[row].content) for row in rows]
            crcs = self._crcs[rows].tolist()
            blobs = [blob._replace(crc=crc) for blob, crc in zip(blobs, crcs, strict=True)]
            write_index(path, blobs, labels, name=names, hash=hashes)
        else:
            batches = (pixels[rows[start : start + 1024]] for start in range(0, len(rows), 1024))
            write_pack(path, map(np.asarray, batches), labels, name=names, hash=hashes)
        return Split(
            pack=portable(path),
            n=len(rows),
            fingerprint=fingerprint,
            images_fingerprint=images_fingerprint,
            labels_fingerprint=labels_fingerprint,
            thumbnail=None if pixels is None else (pixels.shape[1], pixels.shape[2]),
        )


def decode_all(samples: Sequence[Sample], root: Path, threads: int) -> Iterator[Decoded]:
    """Decode a few chunks at a time, so that memory stays flat and a bad file stops it early."""
    faint: list[bool | None] = []
    with (
        ThreadPoolExecutor(threads) as pool,
        progress_bar(f"Reading {root.name}", len(samples), " images") as bar,
    ):
        stride = _CHUNK * threads * 8
        for first in range(0, len(samples), stride):
            chunks = [
                samples[start : start + _CHUNK] for start in range(first, first + stride, _CHUNK)
            ]
            for decoded in pool.map(partial(_decode_chunk, root), chunks):
                yield from decoded
                faint += [image.faint for image in decoded]
                bar.update(len(decoded))
    if faint.count(True) > faint.count(False):
        raise UserError(
            f"{root}/{samples[faint.index(True)].name}: like most of the 16-bit images here, it "
            "uses under a quarter of the range 0 to 65535, as 10-, 12- and 14-bit data does, and "
            "would come out nearly blank. Scale the images to the full range, or to 8 bits."
        )


def _decode_chunk(root: Path, samples: Sequence[Sample]) -> list[Decoded]:
    decoded = []
    for name, _, content in samples:
        if isinstance(content, Blob):
            shown = f"{root}/{name}"
            data = content.read(shown)
            image, crc = decode(data, shown), zlib.crc32(data)
            keep = max(image.size) <= MAX_THUMBNAIL
        else:
            image, crc = Image.fromarray(content).convert("RGB"), 0
            keep = True  # there is no image file to point at
        pixels = np.asarray(image)
        state = hashlib.sha256(b"%d %d " % pixels.shape[:2])
        state.update(pixels.data)
        faint = bool(np.ptp(pixels) < _FEW_GREY_LEVELS) if image.info.get("deep") else None
        decoded.append(
            Decoded(state.digest()[:16], miniature(image), pixels if keep else None, crc, faint)
        )
    return decoded
