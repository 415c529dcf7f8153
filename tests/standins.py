"""Tiny synthetic stand-ins for the published data sets, in their official files and layouts.

`write_standin(name, folder)` returns what to give `noisebench data fetch NAME --partial --from`.
Stand-ins with the same number of classes fit together: imagenet with imagenet_v2 and imagenet_c,
and so on. An image's colour tells its class (see `class_of`), so a model can learn them and a
test can check a label without trusting a reader.
"""

import gzip
import io
import pickle
import struct
import tarfile
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from noisebench.hashing import derive_seed
from noisebench.suite.corruption_names import CORRUPTIONS, SEVERITIES
from noisebench.suite.manifest import imagenet_ids, shipped_manifest

MAX_CLASSES = 12
BREEDS = (
    *("Abyssinian", "american_bulldog", "american_pit_bull_terrier", "basset_hound", "beagle"),
    *("Bengal", "Birman", "Bombay", "boxer", "British_Shorthair", "chihuahua", "Egyptian_Mau"),
)
OBJECTS = (
    *("Alarm_Clock", "Backpack", "Batteries", "Bed", "Bike", "Bottle", "Bucket", "Calculator"),
    *("Calendar", "Candles", "Chair", "Clipboards"),
)
_STEP = 18


def picture(label, key, size=(32, 32)):
    """uint8 (height, width, 3), whose mean tells `label` and whose pattern depends on `key`."""
    coarse = np.random.default_rng(derive_seed(label, key)).integers(-12, 13, (8, 8, 3))
    coarse = coarse - np.rint(coarse.mean(axis=(0, 1))) + 28 + _STEP * label
    small = Image.fromarray(coarse.astype(np.uint8))
    return np.asarray(small.resize(size[::-1], Image.Resampling.NEAREST))


def class_of(image):
    """The label that `picture` was given."""
    return round((np.asarray(image).mean() - 28) / _STEP)


def encode(pixels, kind="PNG", **options):
    buffer = io.BytesIO()
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def photo(label, key, size=None):
    """A JPEG file; without `size`, of one of several shapes too large for a pack of pixels."""
    size = size or ((72, 96), (96, 80), (88, 88))[derive_seed(key) % 3]
    return encode(picture(label, key, size), "JPEG", quality=90)


def tar_bytes(files, mode="w"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def write_files(path, files):
    """Write {name: bytes} as a folder, or as the archive that the suffix of `path` names."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
    elif ".tar" in path.suffixes:
        path.write_bytes(tar_bytes(files, "w" if path.suffix == ".tar" else f"w:{path.suffix[1:]}"))
    else:
        for name, content in files.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(content)
    return path


def class_names(name, classes=3):
    """The classes of a stand-in, in the order of `class_of`."""
    if "imagenet" in name:
        return imagenet_ids()[:: len(imagenet_ids()) // MAX_CLASSES][:classes]
    names = {"pets": BREEDS, "office_home": OBJECTS}.get(name) or shipped_manifest(name).classes
    return names[:classes]


def write_standin(name, folder, *, classes=3, train=10, test=4, **options):
    """`train` and `test` count images of each class; a domain has `train` of them.

    Released corruption sets take `conditions`, a list of (corruption, severity), by default all
    75. CIFAR takes `python=True` for its pickled archive.
    """
    assert classes <= MAX_CLASSES
    names = class_names(name, classes)
    return _WRITERS[name](Path(folder) / name, names, train, test, **options)


def _each(names, count):
    """Label, class name and number of each image, with the classes interleaved."""
    return [(label, name, n) for n in range(count) for label, name in enumerate(names)]


def _lines(lines):
    return "".join(f"{line}\n" for line in lines).encode()


def _imagenet(folder, names, train, test):
    from scipy.io import savemat

    inner = {
        f"{wnid}.tar": tar_bytes(
            {f"{wnid}_{n}.JPEG": photo(label, ["train", n]) for n in range(train)}
        )
        for label, wnid in enumerate(names)
    }
    write_files(folder / "ILSVRC2012_img_train.tar", inner)
    validation = _each(names, test)
    write_files(
        folder / "ILSVRC2012_img_val.tar",
        {
            f"ILSVRC2012_val_{number:08}.JPEG": photo(label, ["val", n])
            for number, (label, _, n) in enumerate(validation, 1)
        },
    )
    # As in the real devkit, its numbers do not follow the sorted ids.
    devkit_id = {wnid: len(names) - label for label, wnid in enumerate(names)}
    fields = [(key, object) for key in ("ILSVRC2012_ID", "WNID", "words", "gloss", "num_children")]
    synsets = [(devkit_id[wnid], wnid, "words", "gloss", 0) for wnid in reversed(names)]
    meta = io.BytesIO()
    savemat(meta, {"synsets": np.array([*synsets, (1001, "n00001740", "entity", "", 2)], fields)})
    truth = _lines(devkit_id[wnid] for _, wnid, _ in validation)
    write_files(
        folder / "ILSVRC2012_devkit_t12.tar.gz",
        {
            "ILSVRC2012_devkit_t12/data/meta.mat": meta.getvalue(),
            "ILSVRC2012_devkit_t12/data/ILSVRC2012_validation_ground_truth.txt": truth,
        },
    )
    return folder


def _imagenet_v2(folder, names, train, test):
    top = "imagenetv2-matched-frequency-format-val"
    files = {
        f"{top}/{imagenet_ids().index(wnid)}/{n:040x}.jpeg": photo(label, ["v2", n])
        for label, wnid, n in _each(names, test)
    }
    # Not compressed, as the size of the real file suggests.
    return write_files(folder, {"imagenetv2-matched-frequency.tar.gz": tar_bytes(files)})


def _tiny_imagenet(folder, names, train, test):
    small = partial(photo, size=(64, 64))
    validation = list(enumerate(_each(names, test)))
    files = {
        "wnids.txt": _lines(reversed(names)),
        "words.txt": _lines(f"{wnid}\tsome words" for wnid in names),
        "val/val_annotations.txt": _lines(
            f"val_{number}.JPEG\t{wnid}\t0\t0\t63\t63" for number, (_, wnid, _) in validation
        ),
        "test/images/test_0.JPEG": small(0, "unlabelled"),
    }
    for label, wnid, n in _each(names, train):
        files[f"train/{wnid}/images/{wnid}_{n}.JPEG"] = small(label, ["train", n])
        files[f"train/{wnid}/{wnid}_boxes.txt"] = b""
    for number, (label, _, n) in validation:
        files[f"val/images/val_{number}.JPEG"] = small(label, ["val", n])
    files = {f"tiny-imagenet-200/{path}": content for path, content in files.items()}
    return write_files(folder / "tiny-imagenet-200.zip", files)


def _pets(folder, names, train, test):
    images, annotations = {"images/Abyssinian_100.mat": b"MATLAB"}, {}
    for split, first, count in (("trainval", 1, train), ("test", 201, test)):
        rows = [(f"{breed}_{first + n}", label) for label, breed, n in _each(names, count)]
        annotations[f"annotations/{split}.txt"] = _lines(f"{s} {k + 1} 1 1" for s, k in rows)
        for stem, label in rows:
            images[f"images/{stem}.jpg"] = photo(label, stem)
            annotations[f"annotations/trimaps/{stem}.png"] = encode(np.ones((8, 8), np.uint8))
            annotations[f"annotations/trimaps/._{stem}.png"] = b"\0\5\x16\7"
    write_files(folder / "images.tar.gz", images)
    write_files(folder / "annotations.tar.gz", annotations)
    return folder


class _Python2Pickler(pickle._Pickler):
    """CIFAR was pickled by Python 2, which has one type for text and bytes."""

    def _save_string(self, value):
        data = value.encode() if isinstance(value, str) else value
        self.write(pickle.BINSTRING + struct.pack("<i", len(data)) + data)

    dispatch = {**pickle._Pickler.dispatch, str: _save_string, bytes: _save_string}


def _python2_pickle(value):
    buffer = io.BytesIO()
    _Python2Pickler(buffer, protocol=2).dump(value)
    return buffer.getvalue().replace(b"cnumpy._core.", b"cnumpy.core.")


def _cifar(size, folder, names, train, test, python=False):
    every_name = list(shipped_manifest(f"cifar{size}").classes)
    rows = [(label, ["train", n]) for label, _, n in _each(names, train)]
    tests = [(label, ["test", n]) for label, _, n in _each(names, test)]
    if size == 10:
        parts = np.array_split(np.arange(len(rows)), 5)
        batches = {f"data_batch_{k}": [rows[i] for i in part] for k, part in enumerate(parts, 1)}
        batches["test_batch"] = tests
        top, fine = f"cifar-10-batches-{'py' if python else 'bin'}", ""
    else:
        batches = {"train": rows, "test": tests}
        top, fine = f"cifar-100-{'python' if python else 'binary'}", "fine_"
    if python:
        meta = "batches.meta" if size == 10 else "meta"
        files = {meta: _python2_pickle({f"{fine}label_names": every_name})}
    else:
        files = {"batches.meta.txt" if size == 10 else "fine_label_names.txt": _lines(every_name)}
    for batch, members in batches.items():
        labels = [label for label, _ in members]
        planes = np.array([picture(*member).transpose(2, 0, 1).ravel() for member in members])
        if python:
            files[batch] = _python2_pickle({"data": planes, f"{fine}labels": labels})
        else:
            coarse = [np.full(len(labels), 19)] if size == 100 else []
            files[f"{batch}.bin"] = (
                np.column_stack([*coarse, labels, planes]).astype("u1").tobytes()
            )
    archive = folder / f"cifar-{size}-{'python' if python else 'binary'}.tar.gz"
    return write_files(archive, {f"{top}/{path}": content for path, content in files.items()})


def _idx(folder, names, train, test):
    files = {}
    for part, count in (("train", train), ("t10k", test)):
        rows = _each(names, count)
        images = np.array([picture(label, [part, n], (28, 28))[..., 0] for label, _, n in rows])
        files[f"{part}-images-idx3-ubyte.gz"] = gzip.compress(
            struct.pack(">4i", 2051, len(rows), 28, 28) + images.tobytes()
        )
        files[f"{part}-labels-idx1-ubyte.gz"] = gzip.compress(
            struct.pack(">2i", 2049, len(rows)) + bytes(label for label, _, _ in rows)
        )
    return write_files(folder, files)


_ALL_CONDITIONS = [(corruption, severity) for corruption in CORRUPTIONS for severity in SEVERITIES]
_ARCHIVE_OF = dict(
    zip(CORRUPTIONS, ["noise"] * 3 + ["blur"] * 4 + ["weather"] * 4 + ["digital"] * 4, strict=True)
)


def _released_folders(side, folder, names, train, test, conditions=_ALL_CONDITIONS):
    archives = {}
    for corruption, severity in conditions:
        archive = _ARCHIVE_OF[corruption] if side == 224 else "Tiny-ImageNet-C"
        top = "" if side == 224 else "Tiny-ImageNet-C/"
        for number, (label, wnid, n) in enumerate(_each(names, test), 1):
            file = f"ILSVRC2012_val_{number:08}" if side == 224 else f"test_{number}"
            archives.setdefault(archive, {})[f"{top}{corruption}/{severity}/{wnid}/{file}.JPEG"] = (
                photo(label, [corruption, severity, n], (side, side))
            )
    for archive, files in archives.items():
        # ImageNet-C's are compressed despite their names, as their sizes suggest.
        write_files(folder, {f"{archive}.tar": tar_bytes(files, "w:gz" if side == 224 else "w")})
    return folder


def _cifar_c(size, folder, names, train, test, conditions=_ALL_CONDITIONS):
    rows = [(label, severity, n) for severity in SEVERITIES for label, _, n in _each(names, test)]
    arrays = {"labels": [label for label, _, _ in rows]}
    for corruption in dict(conditions):
        arrays[corruption] = [picture(label, [corruption, level, n]) for label, level, n in rows]
    files = {}
    for name, values in arrays.items():
        buffer = io.BytesIO()
        np.save(buffer, np.array(values, np.uint8))
        files[f"CIFAR-{size}-C/{name}.npy"] = buffer.getvalue()
    return write_files(folder / f"CIFAR-{size}-C.tar", files)


def _domains(top, domains, folder, names, train, test):
    files = {
        f"{top}/{domain}/{name}/{n + 1:05}.jpg": photo(label, [domain, n])
        for domain in domains
        for label, name, n in _each(names, train)
    }
    return write_files(folder / f"{top}.zip", files)


def _visda(folder, names, train, test):
    for part in ("train", "validation"):
        rows = [(f"{name}/{name}_{n}.jpg", label) for label, name, n in _each(names, train)]
        files = {f"{part}/{path}": photo(label, [part, path]) for path, label in rows}
        files[f"{part}/image_list.txt"] = _lines(f"{path} {label}" for path, label in rows)
        write_files(folder / f"{part}.tar", files)
    write_files(folder / "test.tar", {"test/trunk01/0001.jpg": photo(0, "unlabelled")})
    return folder


_WRITERS = {
    "imagenet": _imagenet,
    "imagenet_v2": _imagenet_v2,
    "tiny_imagenet": _tiny_imagenet,
    "pets": _pets,
    "cifar10": partial(_cifar, 10),
    "cifar100": partial(_cifar, 100),
    "fashion_mnist": _idx,
    "mnist": _idx,
    "imagenet_c": partial(_released_folders, 224),
    "tiny_imagenet_c": partial(_released_folders, 64),
    "cifar10_c": partial(_cifar_c, 10),
    "cifar100_c": partial(_cifar_c, 100),
    "office_home": partial(
        _domains, "OfficeHomeDataset_10072016", ("Art", "Clipart", "Product", "Real World")
    ),
    "visda2017": _visda,
    "pacs": partial(_domains, "PACS", ("art_painting", "cartoon", "photo", "sketch")),
}
STANDINS = tuple(_WRITERS)
