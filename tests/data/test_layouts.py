"""Users' own folders, archives and tables."""

import gzip
import io
import struct
import tarfile
import unicodedata
import zipfile
from pathlib import Path

import pytest

from noisebench.errors import UserError
from noisebench.locations import cache_folder
from noisebench.suite.manifest import imagenet_ids
from tests.data.helpers import (
    CLASSES,
    assert_labelled,
    class_files,
    counts,
    fingerprints,
    prepare_path,
    split_files,
    write_table,
)
from tests.standins import encode, picture, tar_bytes, write_files

SIZES = pytest.mark.parametrize("size", [(16, 16), (70, 80)], ids=["pixels", "indexed"])


def renamed(files, old, new):
    return {path.replace(old, new): content for path, content in files.items()}


def below(files, top):
    return {path.split("/", 1)[1]: data for path, data in files.items() if path.startswith(top)}


def clean(size=(16, 16)):
    return fingerprints(prepare_path(write_files(Path("clean"), split_files(size))))


@SIZES
@pytest.mark.parametrize("name", ["set", "set.zip", "set.tar", "set.tar.gz", "set.tar.xz"])
def test_the_container_changes_nothing(name, size):
    files = {f"my set/{path}": content for path, content in reversed(split_files(size).items())}
    dataset = prepare_path(write_files(Path(name), files))
    assert (dataset.name, dataset.classes) == ("set", CLASSES)
    assert counts(dataset) == {"train": 27, "validation": 3, "test": 9}
    assert fingerprints(dataset) == clean(size)
    for split in dataset.splits.values():
        assert split.thumbnail == (size if size == (16, 16) else None)
        assert_labelled(split, dataset.classes, CLASSES)
    assert (cache_folder() / "unpacked").exists() == name.endswith((".gz", ".xz"))


@SIZES
@pytest.mark.parametrize(
    "pattern", ["{}.parquet", "data/{}-0000{}-of-00002-ab12.parquet", "default/{}/000{}.parquet"]
)
def test_parquet_equals_folders_whatever_its_class_order(pattern, size):
    names = ["cat", "ant", "bee"]
    for split in ("train", "test"):
        rows = list(below(split_files(size), split).items())
        for shard, part in enumerate(
            [rows[::2], rows[1::2]] if pattern.count("{}") > 1 else [rows]
        ):
            labels = [names.index(path.split("/")[0]) for path, _ in part]
            images = [content for _, content in part]
            write_table(Path("set", pattern.format(split, shard)), images, labels, names)
    dataset = prepare_path("set")
    assert fingerprints(dataset) == clean(size)
    assert_labelled(dataset.splits["train"], dataset.classes, CLASSES)

    tables = {str(path): path.read_bytes() for path in Path("set").rglob("*.parquet")}
    assert fingerprints(prepare_path(write_files(Path("tables.zip"), tables))) == clean(size)


def test_table_labels_may_be_text_or_bare_numbers_and_an_unlabelled_test_is_left_out(caplog):
    images = [encode(picture(n % 3, n)) for n in range(30)]
    write_table(Path("text/train.parquet"), images, [CLASSES[n % 3] for n in range(30)])
    write_table(Path("numbers/train.parquet"), images, [(1, 2, 10)[n % 3] for n in range(30)])
    write_table(Path("numbers/test.parquet"), images[:2], [-1, -1])
    text, numbers = prepare_path("text/train.parquet"), prepare_path("numbers")
    assert (text.classes, numbers.classes) == (CLASSES, ("1", "2", "10"))
    assert fingerprints(text) == fingerprints(numbers)
    assert "test.parquet" in caplog.text


@pytest.mark.parametrize("names", [("photo", "sketch"), ("train", "other"), ("train_val", "test")])
def test_tables_whose_split_is_in_doubt_are_not_merged(names):
    for name in names:
        write_table(Path(f"set/{name}.parquet"), [encode(picture(0, name))], [0])
    with pytest.raises(UserError, match="must say which one of train, validation and test"):
        prepare_path("set")


def test_a_domain_column_never_merges_train_with_test():
    for split in ("train", "test"):
        files = below(split_files(), split)
        labels = [path.split("/")[0] for path in files]
        write_table(Path(f"set/{split}.parquet"), files.values(), labels, domain=labels)
    assert fingerprints(prepare_path("set")) == clean()


def test_a_table_without_images_beside_class_folders_is_a_stray_file():
    write_table(write_files(Path("set"), split_files()) / "train.parquet", ["0.png"], [0])
    assert fingerprints(prepare_path("set")) == clean()


def test_the_hubs_imagenet_words_become_wordnet_ids():
    names = ["tench, Tinca tinca", *(f"word {999 - n}" for n in range(999))]
    images = [encode(picture(n, n)) for n in range(2)]
    write_table(Path("set/validation.parquet"), images, [0, 999], names)
    dataset = prepare_path("set")
    assert dataset.classes == imagenet_ids()
    assert_labelled(dataset.splits["test"], dataset.classes, ["n01440764", "n15075141"])


@pytest.mark.parametrize(
    ("images", "labels", "message"),
    [
        ([b"x", b"x"], [0, None], "row 1: None names no class"),
        ([b"x", b"x"], [0, 7], "row 1: 7 names no class"),
        ([b"x", None], [0, 1], "row 1: holds no image bytes"),
        ([encode(picture(0, 0)), b"x"], [0, 1], "row 1: not a readable image"),
        (["a.png", "b.png"], [0, 1], "needs a column `image`"),
    ],
)
def test_a_bad_row_is_named(images, labels, message):
    write_table(Path("set/train.parquet"), images, labels, ["a", "b"])
    with pytest.raises(UserError, match=f"train.parquet.*{message}"):
        prepare_path("set")


@pytest.mark.parametrize("name", ["set", "set.zip", "set.tar"])
def test_system_files_and_odd_names_change_nothing(name, caplog):
    files = {
        path.replace(".png", " (copie é).JPG").replace("train/", "Train/"): content
        for path, content in split_files().items()
    }
    files |= dict.fromkeys(
        [
            *(".DS_Store", "Train/ant/._0.png", "Train/ant/Thumbs.db", "Train/ant/notes.txt"),
            *("__MACOSX/Train/ant/0.png", "Train/.ipynb_checkpoints/0-checkpoint.png"),
        ],
        b"no image",
    )
    assert fingerprints(prepare_path(write_files(Path(name), files))) == clean()
    assert "left out 1 file(s)" in caplog.text and "Train/ant/notes.txt" in caplog.text


def test_an_accent_is_one_class_however_it_is_stored():
    files = renamed(split_files(), "train/bee", "train/bée")
    files = renamed(files, "test/bee", unicodedata.normalize("NFD", "test/bée"))
    assert prepare_path(write_files(Path("set"), files)).classes == ("ant", "bée", "cat")

    # macOS writes UTF-8 names into a zip without the flag that says so.
    archive = write_files(Path("mac.zip"), renamed(split_files(), "/bee/", "/bXYe/"))
    archive.write_bytes(archive.read_bytes().replace(b"/bXYe/", "/bée/".encode()))
    assert prepare_path(archive).classes == ("ant", "bée", "cat")


def test_other_ways_to_lay_out_the_same_splits():
    files = split_files()
    write_files(Path("zips/train.zip"), below(files, "train"))
    write_files(Path("zips/test.tar"), {k: v for k, v in files.items() if k.startswith("test")})
    write_files(Path("half"), {k: v for k, v in files.items() if k.startswith("train")})
    write_files(Path("half/test.zip"), below(files, "test"))
    write_files(Path("backup"), files | {"train.zip": b"not opened", "old.zip": b"not opened"})
    write_files(Path("doubled"), renamed(files, "train/", "train/train/"))
    write_files(Path("deeper"), renamed(files, "train/ant/", "train/ant/monday/"))
    write_files(Path("windows.zip"), renamed(files, "/", "\\"))
    write_files(Path("dotted.tar"), {f"./{path}": content for path, content in files.items()})
    expected = clean()
    Path("linked").mkdir()
    for split in ("train", "test"):
        Path("linked", split).symlink_to(Path("clean", split).absolute())
    for name in (
        "zips",
        "half",
        "backup",
        "doubled",
        "deeper",
        "windows.zip",
        "dotted.tar",
        "linked",
    ):
        assert fingerprints(prepare_path(name)) == expected, name


@pytest.mark.parametrize("name", ["val", "valid", "validation"])
def test_val_is_the_test_set_only_where_there_is_no_test(name):
    alone = prepare_path(write_files(Path("a"), renamed(split_files(), "test/", f"{name}/")))
    assert fingerprints(alone) == clean() and alone.validation_from_train
    both = prepare_path(write_files(Path("b"), split_files() | class_files(name, 2)))
    assert counts(both) == {"train": 30, "validation": 6, "test": 9}
    assert not both.validation_from_train


def test_bare_class_folders_are_split_even_if_one_is_called_train():
    classes = ("bus", "car", "train")
    dataset = prepare_path(write_files(Path("set"), class_files("", 25, classes=classes)))
    assert counts(dataset) == {"test": 15, "validation": 6, "train": 54}
    assert_labelled(dataset.splits["test"], dataset.classes, classes)


def test_a_class_missing_from_test_shifts_no_label():
    files = {path: data for path, data in split_files().items() if not path.startswith("test/ant")}
    dataset = prepare_path(write_files(Path("set"), files))
    assert dataset.classes == CLASSES
    assert_labelled(dataset.splits["test"], dataset.classes, CLASSES)


IMAGE = encode(picture(0, "more"))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (split_files() | {"test/cats/0.png": IMAGE}, r"test/cats/0.png: its class.*mean 'cat'"),
        (split_files() | {"train/ant/x.jpg": b"?"}, "train/ant/x.jpg: not a readable image"),
        (split_files() | {"train/x.png": IMAGE}, "train/x.png: is in no class folder"),
        (split_files() | {"x.png": IMAGE}, "x.png: is in no class folder"),
        (split_files() | {"more/ant/x.png": IMAGE}, "'more' is not train, validation or test"),
        (split_files() | class_files("val", 1) | class_files("valid", 1), "both the validation"),
        (class_files("", 3) | {"ant/old/x.png": IMAGE}, "ant/old/x.png: is not as deep"),
        (class_files("a/b", 2) | class_files("c/d", 2), "too deep"),
        ({"train/0.png": IMAGE, "test/0.png": IMAGE}, "is in no class folder"),
        (class_files("", 3, classes=["ant"]), "only the class 'ant'"),
        (class_files("", 1), "too few different images"),
        ({"notes.txt": b""}, "holds no images"),
        ({"train.parquet": b"version https://git-lfs"}, "train.parquet: not a readable table"),
        (
            class_files("photo", 2) | class_files("sketch", 2, classes=CLASSES[:2]),
            "'photo' has the class 'cat', and 'sketch' has no image of it",
        ),
    ],
)
def test_a_mistake_in_a_folder_is_named(files, message):
    with pytest.raises(UserError, match=message):
        prepare_path(write_files(Path("set"), files))
    assert not list(cache_folder().rglob("record.json"))


@pytest.mark.parametrize(("target", "message"), [("..", "contains it"), ("gone.png", "No such")])
def test_a_bad_link_is_named(target, message):
    write_files(Path("set"), split_files())
    Path("set/train/ant/link").symlink_to(target)
    with pytest.raises(UserError, match=f"ant/link: .*{message}"):
        prepare_path("set")


@pytest.mark.parametrize("name", ["set.zip", "set.tar", "set.tar.gz"])
@pytest.mark.parametrize("member", ["../out.png", "train/../../out.png", "/out.png", "..\\out.png"])
def test_a_member_that_points_outside_is_refused(name, member):
    with pytest.raises(UserError, match=r"out\.png' points outside"):
        prepare_path(write_files(Path(name), split_files() | {member: IMAGE}))


def test_links_in_a_tar_are_followed_only_inside_it():
    def with_link(target):
        write_files(Path("set.tar"), split_files())
        with tarfile.open("set.tar", "a") as archive:
            link = tarfile.TarInfo("test/ant/link.png")
            link.type, link.linkname = tarfile.SYMTYPE, target
            archive.addfile(link)
        return "set.tar"

    assert prepare_path(with_link("0.png")).splits["test"].n == 10
    with pytest.raises(UserError, match=r"link\.png' points outside"):
        prepare_path(with_link("../../../elsewhere.png"))


@pytest.mark.parametrize("name", ["set.zip", "set.tar", "set.tar.gz"])
def test_a_cut_archive_is_refused(name):
    archive = write_files(Path(name), split_files())
    archive.write_bytes(archive.read_bytes()[: archive.stat().st_size // 2])
    with pytest.raises(UserError, match=f"{name}: not a whole"):
        prepare_path(archive)
    assert not list(cache_folder().glob("unpacked/*.tar"))


def test_a_tar_cut_between_two_members_is_refused():
    whole = tar_bytes(split_files())
    with tarfile.open(fileobj=io.BytesIO(whole)) as archive:
        Path("set.tar").write_bytes(whole[: archive.getmembers()[-1].offset])
    with pytest.raises(UserError, match="breaks off"):
        prepare_path("set.tar")


def test_a_compressed_tar_with_a_huge_stray_file_is_refused_early():
    stray = tarfile.TarInfo("disk.img")
    stray.size = 20 << 30
    # gzip streams may follow one another.
    Path("set.tar.gz").write_bytes(
        gzip.compress(stray.tobuf()) + gzip.compress(bytes(1 << 24)) * 1280
    )
    with pytest.raises(UserError, match=r"set\.tar\.gz: unpacks to over 100 times"):
        prepare_path("set.tar.gz")
    assert not list(cache_folder().glob("unpacked/*.tar*"))


@pytest.mark.parametrize(("size", "cause"), [(3 << 30, "over 1 GB"), (1 << 29, "unpacks to over")])
def test_a_huge_zip_member_is_refused_by_its_header(size, cause):
    content = bytes(123_457)
    archive = write_files(Path("set.zip"), split_files() | {"test/ant/x.png": content})
    sizes = (struct.pack("<I", each) for each in (len(content), size))
    archive.write_bytes(archive.read_bytes().replace(*sizes))
    with pytest.raises(UserError, match=rf"x\.png: {cause}"):
        prepare_path(archive)


def test_a_damaged_zip_member_is_refused_although_it_would_decode():
    bitmap = encode(picture(0, "bitmap"), "BMP")
    with zipfile.ZipFile(write_files(Path("set.zip"), split_files()), "a") as archive:
        archive.writestr("train/ant/x.bmp", bitmap)
    Path("set.zip").write_bytes(Path("set.zip").read_bytes().replace(bitmap, bitmap[:-1] + b"\xff"))
    with pytest.raises(UserError, match=r"x\.bmp: damaged"):
        prepare_path("set.zip")
