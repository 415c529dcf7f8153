"""Tables as Hugging Face writes them: Parquet files, and the Arrow files of `save_to_disk`."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from noisebench.data.archives import Blob, check_expansion, unpack
from noisebench.data.images import is_image
from noisebench.data.layouts.labels import (
    LABEL_COLUMNS,
    label_name,
    split_words,
    splits_by_name,
    unknown_split,
)
from noisebench.data.samples import Listing, Sample, natural, normal
from noisebench.data.tree import Tree
from noisebench.errors import UserError
from noisebench.suite.manifest import imagenet_ids

_SAVED_BESIDE = ("dataset_dict.json", "dataset_info.json", "state.json")
_SAVED_SHARD = re.compile(r"(^|/)data-\d+-of-\d+\.arrow$")


def read_tables(tree: Tree, integer_names: tuple[str, ...] | None) -> Listing | None:
    """Read the tables. `integer_names` names integer labels that a table does not name itself."""
    tables = [
        path
        for path in tree.files
        if _SAVED_SHARD.search(path) or path.lower().endswith(".parquet")
    ]
    if tables and any(map(is_image, tree.files)):
        tables = [path for path in tables if _has_images(tree, path)]  # the others are stray files
    if not tables:
        return None
    listing, splits = Listing(defaultdict(list)), _splits(tree, tables)
    for path, split in splits.items():
        try:
            _read_table(tree, path, split, integer_names, listing, len(set(splits.values())) == 1)
        except (pa.ArrowInvalid, OSError) as error:
            if getattr(error, "errno", None):
                raise  # an error of the disk, not of the table
            raise UserError(
                f"{tree.show(path)}: not a readable table ({error}). Copy or download it again; "
                "in a git clone, run `git lfs pull`."
            ) from None
    if not listing.groups:
        raise UserError(f"{tree.root}: its tables hold no labelled image.")
    tree.unused -= {path for path in tree.unused if path.endswith(_SAVED_BESIDE)}
    listing.groups = dict(listing.groups)
    return listing


def _has_images(tree: Tree, path: str) -> bool:
    if path.endswith(".arrow"):
        return True
    try:
        schema = pq.read_schema(pa.BufferReader(tree.files[path].mapped(tree.show(path))))
    except (pa.ArrowInvalid, OSError):
        return True  # so that reading it reports the damage
    return any(map(_holds_bytes, schema.types))


def _splits(tree: Tree, tables: list[str]) -> dict[str, str]:
    splits = splits_by_name(tree, sorted(tables, key=natural))
    is_one_table = len({re.sub(r"\d.*", "", path) for path in tables}) == 1  # or its shards
    if not is_one_table and not split_words(tables[0]):
        raise unknown_split(tree, min(tables))
    for split in set(splits.values()):
        places = {path.rpartition("/")[0] for path in tables if splits[path] == split}
        if len(places) > 1 and split_words(tables[0]):
            raise UserError(
                f"{tree.root}: has {split} tables in several folders "
                f"({', '.join(sorted(places))}). Give the folder of one version."
            )
    return splits


def _read_table(
    tree: Tree,
    path: str,
    split: str,
    integer_names: tuple[str, ...] | None,
    listing: Listing,
    only_split: bool,
) -> None:
    blob, shown = tree.use(path), tree.show(path)
    if path.endswith(".arrow") and not blob.deflated:
        file, rows = blob.file, blob.mapped(shown)
    else:
        # Parquet decompresses a whole page to reach one row, so its images are laid out once as
        # plain Arrow, where each can be read by its offset.
        unpacked = unpack(Path(blob.file), ".arrow", lambda out: _copy(blob, shown, out), path)
        file, rows = str(unpacked), pa.memory_map(str(unpacked)).read_buffer()
    start = rows.address - (blob.offset if file == blob.file else 0)
    reader = pa.ipc.open_stream(rows)
    image_column, label_column = _columns(reader.schema, shown)
    names = _label_names(reader.schema, label_column)
    if names:
        listing.classes = tuple(dict.fromkeys(listing.classes + names))
    domain_names = _label_names(reader.schema, "domain")
    listing.has_domains = only_split and "domain" in reader.schema.names

    labels, domains = [], []
    blobs: list[Blob] = []
    for batch in reader:
        labels += batch[label_column].to_pylist()
        if listing.has_domains:
            domains += batch["domain"].to_pylist()
        for address, size in _spans(batch[image_column]):
            if not size or not rows.address <= address < rows.address + rows.size:
                raise UserError(
                    f"{shown}, row {len(blobs)}: holds no image bytes. Write the table with its "
                    "images embedded, and uncompressed if it is an Arrow file."
                )
            blobs.append(Blob(file, address - start, size))
    if split == "test" and labels and all(label in (None, -1) for label in labels):
        tree.unused.add(path)
        return
    for row, (label, image) in enumerate(zip(labels, blobs, strict=True)):
        where = f"{shown}, row {row}"
        group = label_name(domains[row], domain_names, where) if listing.has_domains else split
        class_name = label_name(label, names or integer_names, where)
        listing.groups[group].append(Sample(f"{path}, row {row}", class_name, image))


def _copy(blob: Blob, shown: str, out: IO[bytes]) -> None:
    content = blob.mapped(shown)
    if shown.endswith(".arrow"):
        out.write(content)
        return
    table = pq.ParquetFile(pa.BufferReader(content))
    with pa.ipc.new_stream(out, table.schema_arrow) as writer:
        for batch in table.iter_batches(batch_size=256, use_threads=False):
            writer.write_batch(batch)
            check_expansion(shown, content.size, out.tell())


def _holds_bytes(kind: pa.DataType) -> bool:
    if pa.types.is_struct(kind):
        return "bytes" in kind.names and _holds_bytes(kind.field("bytes").type)
    return pa.types.is_binary(kind) or pa.types.is_large_binary(kind)


def _columns(schema: pa.Schema, shown: str) -> tuple[str, str]:
    images = [field.name for field in schema if _holds_bytes(field.type)]
    images = [name for name in images if name in ("image", "img")] or images
    labels = [name for name in LABEL_COLUMNS if name in schema.names][:1] or [
        name for name in schema.names if name != "domain" and _label_names(schema, name)
    ]
    if len(images) != 1 or len(labels) != 1:
        raise UserError(
            f"{shown}: needs a column `image` of image files and a column `label`, and has "
            f"{', '.join(schema.names)}. Rename them."
        )
    return images[0], labels[0]


def _label_names(schema: pa.Schema, column: str) -> tuple[str, ...] | None:
    described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    feature = described.get("info", {}).get("features", {}).get(column)
    names = feature.get("names") if isinstance(feature, dict) else None
    if not names:
        return None
    if len(names) == len(imagenet_ids()) and names[0].startswith("tench"):
        return imagenet_ids()  # the hub describes ImageNet's classes in words, in this order
    if len(names) == 100 and names[25:28] == ["couch", "cra", "crocodile"]:
        names[26] = "crab"  # misspelt in the hub's CIFAR-100
    return tuple(map(normal, names))


def _spans(column: pa.Array) -> Iterator[tuple[int, int]]:
    """Yield the address in memory and the size of each image, without reading it."""
    if pa.types.is_struct(column.type):
        column = column.field("bytes")
    _, offsets, content = column.buffers()
    width = np.int64 if pa.types.is_large_binary(column.type) else np.int32
    bounds = np.frombuffer(offsets, width)[column.offset : column.offset + len(column) + 1]
    return ((content.address + start, end - start) for start, end in pairwise(bounds.tolist()))
