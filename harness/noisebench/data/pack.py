"""Packs: one split as one memory-mapped Arrow file, in which a row's number is its sample_id.

Beside `label`, a pack has raw `pixels`, or `encoded` image files, or the fields of each image's
`Blob` in the user's own copy. A prepared split also has each image's `name` and pixel `hash`.
"""

import mmap
from collections.abc import Iterable, Sequence
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import pyarrow as pa
from PIL import Image

from noisebench.data.archives import Blob
from noisebench.data.cache import invalidate, portable
from noisebench.data.images import decode
from noisebench.errors import UserError
from noisebench.files import atomic_write
from noisebench.hashing import derive_seed
from noisebench.locations import cache_folder
from noisebench.suite.specs import Split


class Pack:
    """A prepared split. It is cheap to open, and threads and forked processes may share it."""

    def __init__(self, split: Split) -> None:
        self.split, self._cache = split, cache_folder()
        path = self._cache / split.pack
        try:
            self._rows = pa.ipc.open_file(pa.memory_map(str(path))).get_batch(0)
        except (FileNotFoundError, pa.ArrowInvalid):
            raise UserError(
                f"{path}: missing or damaged. Delete what is left of it and run the suite again, "
                "which prepares it anew."
            ) from None
        self.labels: np.ndarray = self._values("label", np.int64, len(self)).copy()
        if split.label_noise:
            _add_label_noise(self.labels, split)
        self._pixels: np.ndarray | None = None
        if "pixels" in self._rows.schema.names:
            height, width = map(int, self._rows.schema.metadata[b"size"].split())
            flat = self._values("pixels", np.uint8, len(self) * height * width * 3)
            self._pixels = flat.reshape(-1, height, width, 3)

    def _values(self, column: str, dtype: type | str, count: int) -> np.ndarray:
        return np.frombuffer(self._rows[column].buffers()[1], dtype, count)

    def __len__(self) -> int:
        return self._rows.num_rows

    def take(self, rows: np.ndarray) -> np.ndarray:
        """Return uint8 (len(rows), height, width, 3) from a pack that holds pixels."""
        if self._pixels is None:
            raise TypeError(f"{self.split.pack} holds no pixels; read it with image(row).")
        return self._pixels[rows]

    def image(self, row: int) -> Image.Image:
        """Return one row as an upright RGB image."""
        if self._pixels is not None:
            return Image.fromarray(self._pixels[row])
        name = self.name(row)
        if "encoded" in self._rows.schema.names:
            return decode(self._cell("encoded", row), name)
        file, *place = (self._cell(column, row) for column in Blob._fields)
        try:
            data = Blob(str(self._cache / file), *place).read(name)
        except UserError:
            # An edit can leave a file's size and time as they were.
            invalidate((self._cache / self.split.pack).parent)
            raise UserError(
                f"{self._cache / file}: changed or removed since the data was prepared ({name}). "
                "Run the command again, which prepares the data anew."
            ) from None
        return decode(data, name)

    @property
    def hashes(self) -> np.ndarray:
        """The hash of each row's pixels, in ascending order."""
        return self._values("hash", "S16", len(self))

    def name(self, row: int) -> str:
        return self._cell("name", row) if "name" in self._rows.schema.names else f"image {row}"

    def _cell(self, column: str, row: int) -> Any:
        return self._rows[column][int(row)].as_py()


def _add_label_noise(labels: np.ndarray, split: Split) -> None:
    """Move a share of the labels to other classes, the same ones for every method and seed."""
    classes, places = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise UserError("`label_noise` needs training images of two classes. Lower `class_step`.")
    # NumPy never changes this generator's stream, on which the runs' ids depend.
    random = np.random.RandomState(derive_seed("label_noise", split.images_fingerprint) % 2**32)
    rows = random.permutation(len(labels))[: round(split.label_noise * len(labels))]
    others = (places + random.randint(1, len(classes), len(labels))) % len(classes)
    labels[rows] = classes[others[rows]]


def write_pack(
    path: Path,
    batches: Iterable[np.ndarray],
    labels: np.ndarray,
    jpeg_quality: int | None = None,
    **columns: pa.Array,
) -> None:
    """Write uint8 (batch, height, width, 3) batches in the order given, as pixels or as JPEG."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # `take` needs one contiguous column, so the batches gather in a nameless file, not in memory.
    with TemporaryFile(dir=path.parent) as spool:
        ends, shapes = [0], set()
        for batch in batches:
            if batch.dtype != np.uint8 or batch.ndim != 4 or batch.shape[3] != 3:
                raise ValueError(f"expected uint8 (b, H, W, 3), not {batch.dtype} {batch.shape}")
            shapes.add(batch.shape[1:3])
            for image in batch:
                data = image.tobytes() if jpeg_quality is None else _jpeg(image, jpeg_quality)
                ends.append(ends[-1] + spool.write(data))
        count = len(ends) - 1
        if count != len(labels) or not count:
            raise ValueError(f"{path}: {count} images for {len(labels)} labels")
        spool.flush()
        content = pa.py_buffer(mmap.mmap(spool.fileno(), 0, access=mmap.ACCESS_READ))

    if jpeg_quality is not None:
        buffers = [None, pa.py_buffer(np.array(ends, np.int64)), content]
        encoded = pa.Array.from_buffers(pa.large_binary(), count, buffers)
        _write(path, {"encoded": encoded, **columns}, labels, {})
        return
    if len(shapes) > 1:
        raise ValueError(f"{path}: raw pixels need one size, not {sorted(shapes)}")
    height, width = shapes.pop()
    pixels = pa.Array.from_buffers(pa.binary(height * width * 3), count, [None, content])
    _write(path, {"pixels": pixels, **columns}, labels, {"size": f"{height} {width}"})


def write_index(path: Path, blobs: Sequence[Blob], labels: np.ndarray, **columns: pa.Array) -> None:
    """Write a pack that points into the user's own files."""
    files = {file: portable(file) for file in {blob.file for blob in blobs}}
    columns["file"] = pa.array([files[blob.file] for blob in blobs]).dictionary_encode()
    for field in Blob._fields[1:]:
        columns[field] = pa.array([getattr(blob, field) for blob in blobs], pa.int64())
    _write(path, columns, labels, {})


def _jpeg(image: np.ndarray, quality: int) -> bytes:
    buffer = BytesIO()
    Image.fromarray(image).save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def _write(
    path: Path, columns: dict[str, pa.Array], labels: np.ndarray, metadata: dict[str, str]
) -> None:
    columns["label"] = pa.array(np.asarray(labels, np.int64))
    rows = pa.record_batch(columns, metadata=metadata)
    with (
        atomic_write(path) as partial,
        pa.OSFile(str(partial), "wb") as sink,
        pa.ipc.new_file(sink, rows.schema) as writer,
    ):
        writer.write_batch(rows)
