"""The published layouts, on stand-ins and on real subsets."""

import io
import pickle
import shutil
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from noisebench.data.fetch import register_copy
from noisebench.data.pack import Pack
from noisebench.data.prepare import prepare, prepare_released, prepare_test_set
from noisebench.errors import UserError
from noisebench.locations import cache_folder
from noisebench.suite.manifest import Subset, imagenet_ids, shipped_manifest
from tests.data.helpers import (
    all_splits,
    assert_labelled,
    counts,
    fingerprints,
    manifest_of,
    names_in,
    prepare_path,
    register_standin,
    write_table,
)
from tests.standins import class_names, encode, photo, picture, write_files, write_standin

SPLIT = {"train": 27, "validation": 3, "test": 12}
CLEAN = {
    **dict.fromkeys(["imagenet", "tiny_imagenet", "pets", "cifar10", "cifar100"], SPLIT),
    "fashion_mnist": SPLIT,
    "imagenet_v2": {"test": 12},
    **{name: {} for name in ("office_home", "visda2017", "pacs")},
}
RELEASED = ["imagenet_c", "tiny_imagenet_c", "cifar10_c", "cifar100_c"]
WANTED = [("fog", 2), ("gaussian_noise", 5)]


def unpacked(folder):
    for archive in list(folder.glob("*.tar*")):
        with tarfile.open(archive) as opened:
            opened.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize("name", CLEAN)
def test_each_layout_is_read_by_name_and_by_path(name):
    manifest = register_standin(name)
    dataset = prepare(manifest)
    assert counts(dataset) == CLEAN[name]
    assert set(dataset.domains) == set(manifest.domains or ())
    for domain in dataset.domains.values():
        assert (domain.whole.n, domain.train.n, domain.validation.n) == (30, 27, 3)
    for split in all_splits(dataset).values():
        assert_labelled(split, dataset.classes, class_names(name))
    assert not dataset.complete
    assert dataset.mask_logits == (name == "tiny_imagenet")
    assert dataset.score == ("mean_class_accuracy" if name == "visda2017" else "top1")

    if name != "fashion_mnist":  # only the real labels tell its files from MNIST's
        by_path = prepare_path(Path("copies", name).rename("renamed"))
        assert fingerprints(by_path) == fingerprints(dataset)
        for key in ("classes", "mask_logits", "score"):
            assert getattr(by_path, key) == getattr(dataset, key)


def test_imagenet_is_read_where_it_lies():
    prepare(register_standin("imagenet", train=40))
    used = sum(path.stat().st_size for path in cache_folder().rglob("*") if path.is_file())
    assert used < Path("copies/imagenet/ILSVRC2012_img_train.tar").stat().st_size / 5


@pytest.mark.parametrize("labels", ["folders", "devkit", "kaggle", "list", "none"])
def test_unpacked_imagenet_equals_its_archives(labels):
    expected = fingerprints(prepare(register_standin("imagenet")))
    names, top = class_names("imagenet"), "ILSVRC/Data/CLS-LOC/" if labels == "kaggle" else ""
    files = {
        f"{top}train/{wnid}/{wnid}_{n}.JPEG": photo(label, ["train", n])
        for label, wnid in enumerate(names)
        for n in range(10)
    }
    files[f"{top}test/ILSVRC2012_test_00000001.JPEG"] = photo(0, "unlabelled")
    truth = {f"ILSVRC2012_val_{row + 1:08}": names[row % 3] for row in range(12)}
    for row, (stem, wnid) in enumerate(truth.items()):
        folder = f"val/{wnid}" if labels == "folders" else "val"
        files[f"{top}{folder}/{stem}.JPEG"] = photo(row % 3, ["val", row // 3])
    if labels == "devkit":
        devkit = "ILSVRC2012_devkit_t12.tar.gz"
        files[devkit] = Path("copies/imagenet", devkit).read_bytes()
    elif labels == "kaggle":
        rows = "".join(f"{stem},{wnid} 1 2 3 4 \r\n" for stem, wnid in reversed(truth.items()))
        files["LOC_val_solution.csv"] = f"ImageId,PredictionString\r\n{rows}".encode()
    elif labels == "list":
        files["imagenet_2012_validation_synset_labels.txt"] = "\n".join(truth.values()).encode()
    write_files(Path("mine"), files)
    if labels == "none":
        with pytest.raises(UserError, match=r"have no labels.*devkit"):
            prepare_path("mine")
    else:
        assert fingerprints(prepare_path("mine")) == expected


def test_imagenet_v2_folders_count_as_numbers_under_any_name():
    files = {f"{number}/a.jpeg": photo(label, 0) for label, number in enumerate((2, 10, 999))}
    split = prepare_test_set(manifest_of(write_files(Path("mine"), files)), imagenet_ids())
    assert_labelled(split, imagenet_ids(), ["n01484850", "n01530575", "n15075141"])


@pytest.mark.parametrize("name", ["cifar10", "cifar100"])
def test_both_cifar_archives_give_the_pixels_that_numpy_unpickles(name):
    archive = write_standin(name, Path("python"), python=True)
    dataset = prepare_path(archive)
    assert fingerprints(dataset) == fingerprints(prepare(register_standin(name)))

    with tarfile.open(archive) as opened:
        member = next(member for member in opened if "/test" in member.name)
        batch = pickle.load(opened.extractfile(member), encoding="latin1")
    expected = batch["data"].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
    rows = [int(name.split()[-1]) for name in names_in(dataset.splits["test"])]
    assert (Pack(dataset.splits["test"]).take(np.arange(12)) == expected[rows]).all()


def test_torchvisions_folder_of_both_cifars_unpacks_nothing():
    Path("root").mkdir()
    for name in ("cifar10", "cifar100"):
        shutil.move(write_standin(name, Path("made"), python=True), "root")
    register_copy(shipped_manifest("cifar100"), str(unpacked(Path("root"))), partial=True)
    assert prepare(shipped_manifest("cifar100")).classes == ("apple", "aquarium_fish", "baby")
    assert not (cache_folder() / "unpacked").exists()
    with pytest.raises(UserError, match="holds CIFAR-10 and CIFAR-100"):
        prepare_path("root")


def test_a_pickle_runs_no_code():
    class MakesAFolder:
        def __reduce__(self):
            return Path.mkdir, (Path("ran"),)

    folder = unpacked(write_standin("cifar10", Path(), python=True).parent)
    (folder / "cifar-10-batches-py/test_batch").write_bytes(pickle.dumps(MakesAFolder()))
    with pytest.raises(UserError, match=r"test_batch: not one of CIFAR's own files .it asks for"):
        prepare_path(folder)
    assert not Path("ran").exists()


def test_a_listed_pet_must_be_there():
    folder = unpacked(write_standin("pets", Path()))
    assert counts(prepare_path(folder)) == SPLIT
    (folder / "images/Abyssinian_2.jpg").unlink()
    with pytest.raises(UserError, match=r"Abyssinian_2\.jpg: is missing"):
        prepare_path(folder)


def test_office_home_in_either_spelling_or_as_a_table():
    expected = fingerprints(prepare(register_standin("office_home")))
    with zipfile.ZipFile(next(Path("copies").rglob("*.zip"))) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    write_files(
        Path("repacked"), {k.replace("Real World", "Real_World"): v for k, v in files.items()}
    )
    _, domains, classes, _ = zip(*(path.split("/") for path in files), strict=True)
    write_table(Path("hub/train.parquet"), files.values(), list(classes), domain=list(domains))
    for copy in ("repacked", "hub"):
        register_copy(shipped_manifest("office_home"), copy, partial=True)
        assert fingerprints(prepare(shipped_manifest("office_home"))) == expected


@pytest.mark.parametrize("name", RELEASED)
def test_released_sets_give_the_wanted_conditions_only(name):
    manifest = register_standin(name, conditions=[*WANTED, ("fog", 3)])
    classes = ("a class that sorts first", *class_names(name))
    splits = prepare_released(manifest, classes, WANTED)
    assert list(splits) == WANTED and len(list(cache_folder().rglob("*.arrow"))) == 2
    for split in splits.values():
        assert split.n == 12
        assert_labelled(split, classes, class_names(name))
    assert prepare_released(manifest, classes, WANTED, subset=Subset(per_class={"test": 1}))[
        WANTED[0]
    ].n == len(class_names(name))

    with pytest.raises(UserError, match="has no snow at severity 1"):
        prepare_released(manifest, classes, [("snow", 1)])
    with pytest.raises(UserError, match="is not among the classes"):
        prepare_released(manifest, classes[:-1], WANTED)
    with pytest.raises(UserError, match="corrupted test images only"):
        prepare(manifest)


def test_a_cifar_c_severity_is_its_own_block_of_rows():
    split = prepare_released(register_standin("cifar10_c"), class_names("cifar10"), [("fog", 4)])
    found = {image.tobytes() for image in Pack(split["fog", 4]).take(np.arange(12))}
    assert found == {picture(k, ["fog", 4, n]).tobytes() for k in range(3) for n in range(4)}


def test_a_released_condition_is_prepared_again_only_when_it_changes():
    folder = unpacked(write_standin("imagenet_c", Path(), conditions=WANTED))
    manifest, classes = shipped_manifest("imagenet_c"), class_names("imagenet_c")
    register_copy(manifest, str(folder), partial=True)
    before = prepare_released(manifest, classes, WANTED)
    assert Pack(before["fog", 2]).image(0).size == (224, 224)
    untouched = cache_folder() / before[WANTED[1]].pack
    written = untouched.stat().st_ino

    next(folder.glob("fog/2/*/*")).write_bytes(encode(picture(0, "new", (224, 224))))
    after = prepare_released(manifest, classes, WANTED)
    assert after["fog", 2].fingerprint != before["fog", 2].fingerprint
    assert prepare_released(manifest, classes, WANTED[1:]) == {WANTED[1]: before[WANTED[1]]}
    assert untouched.stat().st_ino == written


def test_real_cifar_parquet(real_data):
    dataset = prepare_path(real_data / "cifar10-subset", Subset(per_class={"train": 50, "test": 9}))
    assert dataset.classes == shipped_manifest("cifar10").classes
    assert counts(dataset) == {"train": 450, "validation": 50, "test": 90}


def test_real_tiny_imagenet(real_data):
    archive = real_data / "tiny-imagenet-subset.zip"
    dataset = prepare_path(archive, Subset(class_step=10))
    assert len(dataset.classes) == 200 and dataset.mask_logits
    assert counts(dataset) == {"train": 80, "validation": 20, "test": 200}
    with zipfile.ZipFile(archive) as opened:
        lines = opened.read("tiny-imagenet-200/val/val_annotations.txt").decode().splitlines()
    truth, test = dict(line.split("\t")[:2] for line in lines), dataset.splits["test"]
    assert [dataset.classes[label] for label in Pack(test).labels] == [
        truth[Path(name).name] for name in names_in(test)
    ]


def test_real_pets_with_their_odd_files(real_data):
    dataset = prepare_path(real_data / "pets-subset.zip")
    assert dataset.classes == ("Abyssinian", "american_bulldog", "Bengal")
    modes = set()
    with zipfile.ZipFile(real_data / "pets-subset.zip") as opened:
        for pack in map(Pack, dataset.splits.values()):
            for row in range(len(pack)):
                original = Image.open(io.BytesIO(opened.read(pack.name(row))))
                modes.add(original.mode)
                assert pack.image(row).tobytes() == original.convert("RGB").tobytes()
    assert "RGBA" in modes


def test_real_pacs_and_photos(real_data):
    pacs = prepare_path(real_data / "pacs-subset.zip", Subset(class_step=4))
    assert tuple(pacs.domains) == shipped_manifest("pacs").domains
    assert pacs.classes == shipped_manifest("pacs").classes
    photos = prepare_path(real_data / "imagenet-photos.zip")
    assert counts(photos) == {"test": 400} and not photos.mask_logits
    assert len(photos.classes) == 266 and set(photos.classes) < set(imagenet_ids())
