"""Small data sets for the tests in this folder."""

import gzip
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from noisebench.data.copies import find_copy
from noisebench.data.fetch import register_copy
from noisebench.data.pack import Pack
from noisebench.data.prepare import _dataset_entry, prepare
from noisebench.suite.manifest import Subset, find_manifest, shipped_manifest
from tests.standins import class_of, encode, picture, write_files, write_standin

CLASSES = ("ant", "bee", "cat")


def class_files(top, count, size=(16, 16), classes=CLASSES):
    prefix = f"{top}/" if top else ""
    return {
        f"{prefix}{name}/{n}.png": encode(picture(label, [top, n], size))
        for label, name in enumerate(classes)
        for n in range(count)
    }


def split_files(size=(16, 16)):
    return class_files("train", 10, size) | class_files("test", 3, size)


def write_table(path, images, labels, names=None, **columns):
    table = pa.table(
        {"img": [{"bytes": image, "path": None} for image in images], "label": labels, **columns}
    )
    if names:
        features = {"img": {"_type": "Image"}, "label": {"_type": "ClassLabel", "names": names}}
        described = json.dumps({"info": {"features": features}})
        table = table.replace_schema_metadata({"huggingface": described})
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path)


def manifest_of(path):
    return find_manifest(str(Path(path).absolute()), Path.cwd())


def prepare_path(path, subset=None):
    return prepare(manifest_of(path), subset)


def register_standin(name, **options):
    manifest = shipped_manifest(name)
    register_copy(manifest, str(write_standin(name, Path("copies"), **options)), partial=True)
    return manifest


def all_splits(dataset):
    parts = {
        f"{name} {part}": split
        for name, domain in dataset.domains.items()
        for part, split in domain
    }
    return dataset.splits | parts


def fingerprints(dataset):
    return {name: split.fingerprint for name, split in all_splits(dataset).items()}


def counts(dataset):
    return {name: split.n for name, split in dataset.splits.items()}


def names_in(split):
    pack = Pack(split)
    return [pack.name(row) for row in range(len(pack))]


def assert_labelled(split, classes, drawn):
    """Each row's label names the class that its image was drawn as."""
    pack = Pack(split)
    assert len(pack) == split.n > 0
    assert [classes[label] for label in pack.labels] == [
        drawn[class_of(pack.image(row))] for row in range(len(pack))
    ]


def prepared(manifest):
    """What `prepare` would return, if that needs no work."""
    copy = find_copy(manifest)
    return _dataset_entry(manifest, copy, Subset()).load() if copy else None


def first_images(name, **per_class):
    """Suite keys for a copy of an embedded set's first images, which no rule of `subset` moves."""
    manifest, files = shipped_manifest(name), {}
    for part, wanted in per_class.items():
        images, labels = (
            np.frombuffer(gzip.decompress((manifest.path / file).read_bytes()), np.uint8)
            for file in (f"{part}-images-idx3-ubyte.gz", f"{part}-labels-idx1-ubyte.gz")
        )
        images, labels = images[16:].reshape(-1, 28, 28), labels[8:]
        for label, class_name in enumerate(manifest.classes):
            folder = f"{part.replace('t10k', 'test')}/{class_name.replace('/', '_')}"
            for n, image in enumerate(images[labels == label][:wanted]):
                files[f"{folder}/{n}.png"] = encode(image)
    write_files(Path("first.zip"), files)
    Path("first.yaml").write_text(f"path: first.zip\nflip: {str(manifest.flip).lower()}")
    return {"dataset": "first.yaml", "subset": None}
