"""Order, fingerprints, the held-out part, subsets and the cache."""

import os
import shutil
import signal
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from noisebench.data import packing
from noisebench.data.pack import Pack
from noisebench.data.prepare import prepare, prepare_test_set
from noisebench.data.tree import remembered_walks
from noisebench.errors import UserError
from noisebench.hashing import digest
from noisebench.locations import cache_folder
from noisebench.suite.manifest import Subset, shipped_manifest
from tests.data.helpers import (
    CLASSES,
    assert_labelled,
    class_files,
    counts,
    fingerprints,
    manifest_of,
    names_in,
    prepare_path,
    prepared,
    split_files,
)
from tests.standins import encode, picture, write_files

FOLDERS = count()


def test_scrambled_labels_leave_the_order_of_images_alone():
    files = class_files("photo", 8) | class_files("sketch", 8)
    images = list(files.values())
    images[24:] = [images[24 + n] for n in np.random.default_rng(0).permutation(24)]
    true = prepare_path(write_files(Path("a"), files)).domains["sketch"].whole
    scrambled = write_files(Path("b"), dict(zip(files, images, strict=True)))
    false = prepare_path(scrambled).domains["sketch"].whole

    rows = np.arange(24)
    assert (Pack(true).take(rows) == Pack(false).take(rows)).all()
    assert true.images_fingerprint == false.images_fingerprint
    assert true.fingerprint != false.fingerprint
    assert true.labels_fingerprint == digest(Pack(true).labels.tolist())
    assert (np.diff(Pack(true).labels) < 0).sum() > 3, "the rows are sorted by class"


def test_one_changed_pixel_changes_the_fingerprint():
    before = prepare_path(write_files(Path("a"), split_files())).splits
    pixels = picture(0, ["test", 0], (16, 16)).copy()
    pixels[5, 5, 1] += 1
    changed = split_files() | {"test/ant/0.png": encode(pixels)}
    after = prepare_path(write_files(Path("b"), changed)).splits
    assert before["test"].images_fingerprint != after["test"].images_fingerprint
    assert before["train"].fingerprint == after["train"].fingerprint


def test_the_embedded_sets_keep_their_fingerprints():
    """Run ids hang on these. If they must change, raise versions.DATA."""
    fashion = prepare(shipped_manifest("fashion_mnist_small"))
    assert fingerprints(fashion) == {
        "test": "fa0cda3814bbe01b",
        "train": "33b1d39bba2f39d6",
        "validation": "e3b8808670d79e65",
    }
    assert np.bincount(Pack(fashion.splits["validation"]).labels).tolist() == [60] * 10
    assert np.bincount(Pack(fashion.splits["test"]).labels).tolist() == [100] * 10
    assert fashion.complete and fashion.flip

    assert fingerprints(prepare(shipped_manifest("fashion_mnist_1k"))) == {
        "test": "f35fb13c2ca26689",
        "train": "e26cb9d1ab3d9023",
        "validation": "948d131b613005e9",
    }

    digits = prepare(shipped_manifest("digits"))
    assert {name: domain.whole.n for name, domain in digits.domains.items()} == {
        "mnist": 3000,
        "optdigits": 1797,
    }
    assert digits.domains["optdigits"].whole.thumbnail == (28, 28) and not digits.flip


@settings(max_examples=8)
@given(st.lists(st.integers(1, 36), min_size=3, max_size=3))
def test_validation_is_a_tenth_of_each_class_and_disjoint_from_train(sizes):
    files = class_files("test", 1) | {
        f"train/{CLASSES[label]}/{n}.png": encode(picture(label, n, (8, 8)))
        for label, size in enumerate(sizes)
        for n in range(size)
    }
    splits = prepare_path(write_files(Path(f"set{next(FOLDERS)}"), files)).splits
    held = names_in(splits["validation"]) if "validation" in splits else []
    for name, size in zip(CLASSES, sizes, strict=True):
        expected = 0 if size == 1 else 1 if size < 15 else 2 if size < 25 else 3 if size < 35 else 4
        assert sum(path.startswith(f"train/{name}/") for path in held) == expected
    assert sorted(held + names_in(splits["train"])) == sorted(p for p in files if "train" in p)


def test_duplicates_never_straddle_train_and_a_held_out_split():
    files = class_files("", 15)
    files |= {path.replace(".png", " copy.png"): content for path, content in files.items()}
    splits = prepare_path(write_files(Path("set"), files)).splits.values()
    originals = [{files[name] for name in names_in(split)} for split in splits]
    assert sum(map(len, originals)) == len(set().union(*originals)) == 45
    assert sum(split.n for split in splits) == 90


def test_class_names_do_not_choose_the_held_out_images():
    def held_out(name, classes):
        files = class_files("", 20, classes=classes)
        splits = prepare_path(write_files(Path(name), files)).splits
        return {part: split.images_fingerprint for part, split in splits.items()}

    assert held_out("a", CLASSES) == held_out("b", ("zebra", "yak", "ant"))


@pytest.mark.parametrize(("side", "thumbnail"), [(64, (64, 64)), (65, None)])
def test_pixels_are_held_up_to_64_px(side, thumbnail):
    files = class_files("test", 1, (side, side))
    assert prepare_path(write_files(Path("set"), files)).splits["test"].thumbnail == thumbnail


def test_small_images_of_mixed_sizes_are_indexed():
    files = class_files("test", 2) | {"test/ant/9.png": encode(picture(0, 9, (16, 24)))}
    split = prepare_path(write_files(Path("set"), files)).splits["test"]
    assert split.thumbnail is None
    assert {Pack(split).image(row).size for row in range(7)} == {(16, 16), (24, 16)}


def test_a_subset_keeps_the_classes_and_labels():
    source = write_files(Path("set"), class_files("train", 12) | class_files("test", 12))
    dataset = prepare_path(source, Subset(per_class={"test": 3}, class_step=2))
    assert dataset.classes == CLASSES
    assert counts(dataset) == {"train": 22, "validation": 2, "test": 6}
    assert np.bincount(Pack(dataset.splits["test"]).labels).tolist() == [3, 0, 3]
    assert_labelled(dataset.splits["test"], CLASSES, CLASSES)
    with pytest.raises(UserError, match=r"no 'tran' images.*mean 'train'"):
        prepare_path(source, Subset(per_class={"tran": 3}))


@pytest.mark.parametrize(
    ("per_class", "expected"),
    [
        ({"train": 4, "validation": 5}, {"train": 12, "validation": 15}),
        ({"validation": 5}, {"train": 21, "validation": 15}),
        ({"train": 4, "validation": 50}, {"train": 3, "validation": 33}),
    ],
)
def test_a_subset_can_size_the_split_that_is_held_out(per_class, expected):
    source = write_files(Path("set"), class_files("train", 12) | class_files("test", 2))
    dataset = prepare_path(source, Subset(per_class=per_class))
    assert counts(dataset) == expected | {"test": 6}
    train, validation = (Pack(dataset.splits[name]) for name in expected)
    assert not set(train.hashes) & set(validation.hashes)


def test_a_subset_is_not_the_complete_set():
    subset = Subset(per_class={"train": 10, "test": 2})
    assert not prepare(shipped_manifest("fashion_mnist_small"), subset).complete


def test_a_further_test_set_is_labelled_by_the_given_classes():
    classes = ("aardvark", *CLASSES)
    bare = prepare_test_set(manifest_of(write_files(Path("a"), class_files("", 5))), classes)
    assert bare.n == 15
    assert_labelled(bare, classes, CLASSES)
    with_splits = manifest_of(write_files(Path("b"), split_files()))
    assert prepare_test_set(with_splits, classes).n == 9
    with pytest.raises(UserError, match=r"test/cat/0\.png: its class 'cat' is not among"):
        prepare_test_set(with_splits, CLASSES[:2])


@pytest.fixture
def decoded(monkeypatch):
    names, decode = [], packing.decode
    monkeypatch.setattr(
        packing, "decode", lambda data, name: names.append(name) or decode(data, name)
    )
    return names


def test_each_image_is_decoded_once_however_many_ask(decoded):
    manifest = manifest_of(write_files(Path("set"), split_files()))
    assert prepared(manifest) is None
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: prepare(manifest, threads=2), range(3)))
    assert results == [prepare(manifest)] * 3 == [prepared(manifest)] * 3
    assert len(decoded) == len(set(decoded)) == 39


def test_a_second_subset_decodes_only_its_own_images(decoded):
    source = write_files(Path("set"), class_files("test", 10))
    prepare_path(source, Subset(per_class={"test": 5}))
    assert len(decoded) == 30 + 15
    prepare_path(source, Subset(per_class={"test": 2}))
    assert len(decoded) == 30 + 15 + 6


def test_records_of_an_older_version_are_not_used(monkeypatch):
    manifest = manifest_of(write_files(Path("set"), split_files()))
    with monkeypatch.context() as patch:
        patch.setattr("noisebench.versions.DATA", 1)
        assert prepare(manifest).version == 1
    assert prepared(manifest) is None and prepare(manifest).version > 1


def test_a_start_asks_for_each_files_status_once(monkeypatch):
    calls, scandir = Counter(), os.scandir

    @contextmanager
    def counting_scandir(folder):
        def counted(entry):
            def stat():
                calls.update([entry.path])
                return entry.stat()

            return SimpleNamespace(name=entry.name, is_dir=entry.is_dir, stat=stat)

        with scandir(folder) as entries:
            yield map(counted, entries)

    manifest = manifest_of(write_files(Path("set"), split_files()))
    monkeypatch.setattr("noisebench.data.tree.os", SimpleNamespace(scandir=counting_scandir))
    with remembered_walks():
        for subset in (None, None, Subset(per_class={"train": 5})):
            prepare(manifest, subset)
        prepare_test_set(manifest_of("set/test"), CLASSES)
    assert list(calls.values()) == [1] * 39

    Path("set/test/ant/0.png").unlink()
    with remembered_walks():
        assert prepare(manifest).splits["test"].n == 8


def test_threads_do_not_change_the_result():
    files = class_files("test", 200, (8, 8))
    threaded = prepare(manifest_of(write_files(Path("a.zip"), files)), threads=3)
    assert fingerprints(threaded) == fingerprints(prepare_path(write_files(Path("b.zip"), files)))


@pytest.mark.parametrize(
    "change",
    [
        lambda: Path("set/test/ant/0.png").write_bytes(encode(picture(0, "new", (16, 16)))),
        lambda: Path("set/test/ant/0.png").unlink(),
        lambda: Path("set/test/ant/0.png").rename("set/test/bee/9.png"),
    ],
    ids=["edited", "removed", "relabelled"],
)
def test_a_change_in_the_source_is_seen_and_old_packs_go(change):
    manifest = manifest_of(write_files(Path("set"), split_files()))
    before = prepare(manifest)
    change()
    assert prepared(manifest) is None
    assert prepare(manifest).splits["test"].fingerprint != before.splits["test"].fingerprint
    assert len(list(cache_folder().rglob("*.arrow"))) == 3


@pytest.mark.parametrize(
    "damage",
    [
        lambda pack: shutil.rmtree(cache_folder()),
        lambda pack: shutil.rmtree(cache_folder() / "unpacked"),
        lambda pack: pack.unlink(),
        lambda pack: os.truncate(pack, 100),
        lambda pack: (pack.parent / "record.json").write_text("{"),
    ],
    ids=["cache", "unpacked archive", "pack", "cut pack", "record"],
)
def test_a_damaged_cache_is_made_again(damage):
    manifest = manifest_of(write_files(Path("set.tar.gz"), split_files((70, 70))))
    before = prepare(manifest)
    damage(cache_folder() / before.splits["test"].pack)
    assert prepared(manifest) is None
    assert prepare(manifest) == before
    assert_labelled(before.splits["test"], CLASSES, CLASSES)


def test_the_cache_can_move(monkeypatch):
    manifest = manifest_of(write_files(Path("set.tar.gz"), split_files((70, 70))))
    before = prepare(manifest)
    monkeypatch.setenv("NOISEBENCH_CACHE", str(cache_folder().rename("moved")))
    assert prepared(manifest) == before
    assert_labelled(before.splits["test"], CLASSES, CLASSES)


KILLED_BEFORE_A_RENAME = """
import os, signal, sys
from pathlib import Path
from noisebench.data.prepare import prepare
from noisebench.suite.manifest import find_manifest

left = list(range(int(sys.argv[1])))
os.fsync = lambda file: left.pop() if left else os.kill(os.getpid(), signal.SIGKILL)
prepare(find_manifest("set.tar.gz", Path.cwd()))
"""


@pytest.mark.parametrize("files_written", [0, 2, 4], ids=["unpacking", "packs", "record"])
def test_a_killed_job_is_finished_by_the_next(files_written):
    manifest = manifest_of(write_files(Path("set.tar.gz"), split_files()))
    killed = subprocess.run([sys.executable, "-c", KILLED_BEFORE_A_RENAME, str(files_written)])
    assert killed.returncode == -signal.SIGKILL and list(cache_folder().rglob("*.partial"))
    assert prepared(manifest) is None
    undisturbed = prepare_path(write_files(Path("clean"), split_files()))
    assert fingerprints(prepare(manifest)) == fingerprints(undisturbed)
    assert not list(cache_folder().rglob("*.partial"))
