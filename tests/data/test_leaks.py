"""Subsets, copies across splits, and sources that change: the data is what the user thinks."""

import os
from collections import Counter
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.stats import hypergeom

from noisebench.data import near_copies
from noisebench.data.pack import Pack
from noisebench.data.prepare import prepare, prepare_released
from noisebench.errors import UserError
from noisebench.pipeline.inputs import prepare_inputs
from noisebench.suite.defaults import thumbnail_side
from noisebench.suite.loading import load_suites
from noisebench.suite.manifest import Subset, shipped_manifest
from tests.data.helpers import (
    CLASSES,
    class_files,
    counts,
    fingerprints,
    manifest_of,
    names_in,
    prepare_path,
    register_standin,
    split_files,
    write_table,
)
from tests.standins import class_names, encode, picture, write_files

FOLDERS = count()


def inputs_of(files=None, **suite):
    if files:
        write_files(Path("set"), files)
    Path("suite.yaml").write_text(yaml.safe_dump({"dataset": "set", "methods": ["none"]} | suite))
    return prepare_inputs(load_suites("suite.yaml")[0])


def overlaps_of(files=None, **suite):
    return {(o.split, o.other): o.images for o in inputs_of(files, **suite).dataset.overlaps}


def copied(files, source, target, number):
    names = [name for name in files if name.startswith(f"{source}/")][:number]
    return files | {f"{target}{name[len(source) : -4]} copy.png": files[name] for name in names}


def test_a_subset_is_a_fair_draw_and_smaller_ones_nest_in_it():
    source = write_files(Path("set.zip"), class_files("test", 200, (8, 8)))
    small, large = (
        names_in(prepare_path(source, Subset(per_class={"test": n})).splits["test"])
        for n in (20, 100)
    )
    assert set(small) < set(large)
    assert Counter(name.split("/")[1] for name in large) == dict.fromkeys(CLASSES, 100)
    low, high = hypergeom(600, 300, 300).interval(0.999)
    assert low < sum(int(Path(name).stem) < 100 for name in large) < high


@settings(max_examples=5)
@given(st.permutations(range(36)), st.integers(2, 11))
def test_any_copy_gives_the_same_subset(order, size):
    files, subset = class_files("", 12), Subset(per_class={"train": size})
    expected = fingerprints(prepare_path(write_files(Path("set.zip"), files), subset))
    shuffled = [list(files.items())[row] for row in order]
    labels = [name.split("/")[0] for name, _ in shuffled]
    renamed = {f"{labels[n]}/{n}.png": content for n, (_, content) in enumerate(shuffled)}
    folder, table = write_files(Path(f"a{next(FOLDERS)}"), renamed), Path("set.parquet")
    write_table(table, [content for _, content in shuffled], labels)
    assert fingerprints(prepare_path(folder, subset)) == expected
    assert fingerprints(prepare_path(table, subset)) == expected


def test_the_order_of_a_subset_says_nothing_about_the_class():
    files = class_files("test", 400, (8, 8), CLASSES[:1]) | class_files("test", 20, (8, 8))
    dataset = prepare_path(write_files(Path("set.zip"), files), Subset(per_class={"test": 20}))
    low, high = hypergeom(60, 20, 20).interval(0.999)
    assert low <= (Pack(dataset.splits["test"]).labels[:20] == 0).sum() <= high


def test_released_corruptions_under_a_subset_show_the_same_images_in_each_condition():
    wanted = [("fog", 2), ("snow", 5)]
    manifest = register_standin("cifar10_c", test=20, conditions=wanted)
    subset = Subset(per_class={"test": 5})
    splits = prepare_released(manifest, class_names("cifar10"), wanted, subset=subset)
    fog, snow = ({int(name.split()[-1]) for name in names_in(splits[key])} for key in wanted)
    assert fog == snow and len(fog) == 15 and max(fog) > 30


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ("train", "test", r"2 of the 32 images scored as 'test' have an exact copy in 'train'"),
        ("val", "test", r"2 of the 32 images scored as 'test' have an exact copy in 'validation'"),
        (
            "train",
            "val",
            r"2 of the 32 images scored as 'validation' have an exact copy in 'train'",
        ),
    ],
)
def test_one_copy_in_thirty_is_counted_and_two_are_refused(source, target, message):
    files = class_files("train", 10) | class_files("val", 10) | class_files("test", 10)
    pair = tuple(name.replace("val", "validation") for name in (target, source))
    assert overlaps_of(files) == {}
    assert overlaps_of(copied(files, source, target, 1)) == {pair: 1}
    example = rf"{target}/ant/(\d) copy.png equals {source}/ant/\1.png"
    with pytest.raises(UserError, match=f"{message}: for example, {example}"):
        inputs_of(copied(files, source, target, 2))


def test_equal_splits_keep_their_own_names():
    files = class_files("train", 5) | class_files("val", 5)
    with pytest.raises(UserError, match=r"15 of the 15 .* test/.* equals val/"):
        inputs_of(copied(files, "val", "test", 15))


def test_a_validation_set_cut_from_a_large_test_set_is_refused():
    files = copied(class_files("train", 5) | class_files("test", 30), "test", "val", 4)
    with pytest.raises(
        UserError, match="4 of the 4 images scored as 'validation' have an exact copy"
    ):
        inputs_of(files)


def test_a_further_test_set_may_be_the_test_set_but_not_the_training_set():
    assert overlaps_of(split_files(), extra_tests=["set/test"]) == {}
    with pytest.raises(
        UserError, match="30 of the 30 images scored as 'train' have an exact copy in"
    ):
        inputs_of(extra_tests=["set/train"])


def test_an_ood_set_needs_no_labels_and_may_share_neither_images_nor_classes():
    others = class_files("", 2, classes=("fern", "moss"))
    others = {name: encode(picture(5, name)) for name in others}
    write_files(Path("plants"), others)
    write_files(Path("flat"), {name.replace("/", ""): data for name, data in others.items()})
    sets = inputs_of(split_files(), ood_tests=["plants", "flat"]).ood_tests
    assert sets["plants"].fingerprint == sets["flat"].fingerprint
    assert Pack(sets["flat"]).labels.tolist() == [0] * 4
    with pytest.raises(UserError, match=r"3 of the 3 images scored as 'ant'.*copy in 'test'"):
        inputs_of(ood_tests=["set/test/ant"])
    write_files(Path("plants"), {"Cat/0.png": encode(picture(5, 0))})
    with pytest.raises(UserError, match="such as 'Cat', are also the data's"):
        inputs_of(ood_tests=["plants"])


def test_only_the_domains_of_one_task_must_differ():
    def adapting(target):
        adaptation = {"algorithms": ["bnm"], "tasks": [["photo", target]]}
        return {"adaptation": adaptation, "recipe": {"steps": 1}}

    files = copied(class_files("photo", 10) | class_files("sketch", 10), "photo", "sketch", 1)
    files = copied(files, "photo", "twin", 30)
    assert overlaps_of(files, **adapting("sketch")) == {("sketch", "photo"): 1}
    with pytest.raises(
        UserError, match="30 of the 30 images scored as 'twin' have an exact copy in"
    ):
        inputs_of(**adapting("twin"))


def test_a_shipped_set_that_passed_its_checks_is_counted_and_not_refused(monkeypatch):
    write_files(Path("shipped/set"), copied(split_files(), "train", "test", 3))
    Path("shipped/leaky.yaml").write_text("path: set\ncounts: {train: 30, test: 12}")
    with pytest.raises(UserError, match="3 of the 12"):
        inputs_of(dataset="shipped/leaky.yaml")
    monkeypatch.setattr("noisebench.suite.manifest.MANIFESTS", Path("shipped").absolute())
    assert sum(overlaps_of(dataset="leaky").values()) == 3


def test_jpeg_copies_of_one_picture_stay_in_one_of_our_splits():
    pack = Pack(prepare(shipped_manifest("fashion_mnist_small")).splits["test"])
    files = {
        f"{pack.labels[row] % 2}/{row}_{quality}.jpg": encode(
            pack.image(row), "JPEG", quality=quality
        )
        for row in range(100)
        for quality in (60, 75, 85, 95)
    }
    dataset = prepare_path(write_files(Path("set.zip"), files))
    pictures = [{name.split("_")[0] for name in names_in(s)} for s in dataset.splits.values()]
    assert sum(map(len, pictures)) == 100
    assert 72 <= counts(dataset)["test"] <= 80


def test_a_slowly_changing_picture_does_not_chain_into_one_group():
    stripes = np.resize([0, 100], (8, 8))
    miniatures = np.array([stripes + step for step in range(150)], np.uint8)
    hashes = np.frombuffer(np.random.default_rng(0).bytes(16 * 150), "S16")
    sizes = Counter(near_copies.group_copies(hashes, miniatures, np.zeros(150))).values()
    assert 1 < max(sizes) <= 32


@pytest.mark.parametrize("odd", ["test/ant/odd.png", "train/ant/odd.png"])
def test_one_image_of_another_size_changes_no_recipe(odd):
    files = split_files((32, 32)) | {odd: encode(picture(0, "odd", (32, 33)))}
    assert thumbnail_side(prepare_path(write_files(Path("set"), files))) == 32


@pytest.mark.parametrize(("train", "test", "side"), [(16, 32, 16), (16, 70, 16), (70, 16, None)])
def test_the_training_images_alone_set_the_size(train, test, side):
    files = class_files("train", 3, (train, train)) | class_files("test", 3, (test, test))
    assert thumbnail_side(prepare_path(write_files(Path("set"), files))) == side


@pytest.mark.parametrize("name", ["set", "set.tar"])
def test_a_photo_edited_after_preparing_is_never_read_under_the_old_fingerprint(name):
    def write(key):
        edited = {"test/ant/0.png": encode(Image.fromarray(picture(0, key, (70, 70))), "BMP")}
        write_files(Path(name), split_files((70, 70)) | edited)
        for path in (Path(name), *Path(name).rglob("*")):
            os.utime(path, (0, 0))  # so that neither size nor time shows the edit

    write("before")
    before = prepare(manifest_of(name)).splits["test"]
    write("after")
    with pytest.raises(UserError, match=r"changed or removed since.*test/ant/0\.png"):
        Pack(before).image(names_in(before).index("test/ant/0.png"))
    after = prepare(manifest_of(name)).splits["test"]
    assert after.fingerprint != before.fingerprint
    image = Pack(after).image(names_in(after).index("test/ant/0.png"))
    assert np.array_equal(image, picture(0, "after", (70, 70)))
