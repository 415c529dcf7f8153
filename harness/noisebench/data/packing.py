"""Decoding every image once, and writing packs whose order depends on pixels alone."""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import cast

import numpy as np

from noisebench.data.blobs import Blob, portable
from noisebench.data.images import decode
from noisebench.data.pack import write_index, write_pack
from noisebench.data.progress import progress_bar
from noisebench.data.samples import Sample
from noisebench.hashing import digest
from noisebench.suite.specs import MAX_THUMBNAIL, Split

_CHUNK = 64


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
        self._pixels: np.ndarray | None = None
        shapes: set[tuple[int, ...] | None] = set()
        with TemporaryFile(dir=folder) as spool:
            for row, (pixel_hash, pixels) in enumerate(decode_all(samples, root, threads)):
                self.hashes[row] = pixel_hash
                shapes.add(None if pixels is None else pixels.shape)
                if pixels is not None and len(shapes) == 1:
                    spool.write(pixels.tobytes())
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

    def hold_out(self, rows: np.ndarray, one_in: int) -> tuple[np.ndarray, np.ndarray]:
        """Split ordered `rows` into those kept and one in `one_in` of each class.

        A class of two or more images gives at least one. Equal images stay on one side.
        """
        labels, hashes = self.labels[rows], self.hashes[rows]
        held = np.zeros(len(rows), bool)
        for label in np.unique(labels):
            members = np.flatnonzero(labels == label)
            if len(members) > 1:
                count = max(1, (len(members) + one_in // 2) // one_in)
                held[members[:count]] = True
        held &= ~np.isin(hashes, hashes[~held])
        return rows[~held], rows[held]

    def write(self, rows: np.ndarray) -> Split:
        labels = self.labels[rows]
        images_fingerprint = hashlib.sha256(self.hashes[rows].tobytes()).hexdigest()[:16]
        labels_fingerprint = digest(labels.tolist())
        fingerprint = digest(images_fingerprint, labels_fingerprint)
        path = self._folder / f"{fingerprint}.arrow"
        names = [self._samples[row].name for row in rows]
        if (pixels := self._pixels) is None:
            blobs = [cast(Blob, self._samples[row].content) for row in rows]
            write_index(path, blobs, labels, names)
        else:
            batches = (pixels[rows[start : start + 1024]] for start in range(0, len(rows), 1024))
            write_pack(path, map(np.asarray, batches), labels, names=names)
        return Split(
            pack=portable(path),
            n=len(rows),
            fingerprint=fingerprint,
            images_fingerprint=images_fingerprint,
            labels_fingerprint=labels_fingerprint,
            thumbnail=None if pixels is None else (pixels.shape[1], pixels.shape[2]),
        )


def decode_all(
    samples: Sequence[Sample], root: Path, threads: int
) -> Iterator[tuple[bytes, np.ndarray | None]]:
    """A few chunks at a time, so that memory stays flat and a bad file stops the work at once."""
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
                bar.update(len(decoded))


def _decode_chunk(root: Path, samples: Sequence[Sample]) -> list[tuple[bytes, np.ndarray | None]]:
    """Each image's hash, and its pixels if a pack may hold them."""
    decoded = []
    for name, _, content in samples:
        if isinstance(content, Blob):
            shown = f"{root}/{name}"
            pixels = np.asarray(decode(content.read(shown), shown))
            keep = max(pixels.shape[:2]) <= MAX_THUMBNAIL
        else:
            pixels = content if content.ndim == 3 else content[..., None].repeat(3, axis=2)
            keep = True  # there is no image file to point at
        state = hashlib.sha256(b"%d %d " % pixels.shape[:2])
        state.update(np.ascontiguousarray(pixels).data)
        decoded.append((state.digest()[:16], pixels if keep else None))
    return decoded
