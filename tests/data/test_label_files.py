"""Labels in CSV files, WebDataset shards and NumPy arrays give what class folders give."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from noisebench.errors import UserError
from tests.data.helpers import CLASSES, counts, fingerprints, prepare_path, split_files
from tests.standins import tar_bytes, write_files

# Each image's split, class, file name and content.
ROWS = [
    (*path.split("/")[:2], f"{number:03}.png", content)
    for number, (path, content) in enumerate(split_files().items())
]
IMAGES = {f"images/{name}": content for _, _, name, content in ROWS}
ONE_FILE = "file,label,split\n" + "".join(f"{n},{label},{split}\n" for split, label, n, _ in ROWS)


def prepared(files, manifest=""):
    write_files(Path("set"), {k: v.encode() if isinstance(v, str) else v for k, v in files.items()})
    Path("set.yaml").write_text(f"path: set\n{manifest}", encoding="utf-8")
    return prepare_path("set.yaml")


def assert_like_folders(dataset, classes=CLASSES):
    assert fingerprints(dataset) == fingerprints(
        prepare_path(write_files(Path("a"), split_files()))
    )
    assert dataset.classes == classes


def tables(heading, row, name="{}.csv"):
    return {
        name.format(split): "\n".join(
            [heading, *(row(*each[1:3]) for each in ROWS if each[0] == split)]
        )
        for split in ("train", "test")
    }


@pytest.mark.parametrize(
    "text",
    [
        ONE_FILE,
        ONE_FILE.replace("\n", "\r\n").encode("utf-8-sig"),
        ONE_FILE.replace(",", "\t").encode("utf-16"),
        "sep=;\nInsects;;\n;;\n" + ONE_FILE.replace(",", ";") + ";;\n",
        ONE_FILE.replace(",", " , ").replace("file , label", '"File name","Label"'),
        ONE_FILE.replace("split\n", "split,note\n")
        .replace("test\n", "Test,café\n")
        .encode("cp1252"),
        ONE_FILE.replace(".png", ""),
        ONE_FILE.replace("\n0", "\nC:\\Users\\me\\images\\0"),
        ONE_FILE + "000.png,ant,train\n",
    ],
    ids=["clean", "Windows", "UTF-16", "title", "spaces", "note", "ids", "paths", "repeated row"],
)
def test_a_csv_as_a_spreadsheet_saves_it_reads_like_a_clean_one(text):
    assert_like_folders(prepared(IMAGES | {"labels.csv": text}))


def test_numbered_labels_are_named_by_a_manifest():
    files = IMAGES | tables("id,target", lambda label, name: f"{name},{CLASSES.index(label)}.0")
    assert_like_folders(prepared(files), ("0", "1", "2"))
    assert_like_folders(prepared(files, "classes: [ant, bee, cat]"))


@pytest.mark.parametrize("table", ["{}.csv", "{}_images/metadata.csv"])
def test_one_name_in_two_splits_means_the_image_of_its_own(table):
    def short(name):
        return f"{int(name[:3]) % 30}.png"

    files = {f"{split}_images/{short(name)}": content for split, _, name, content in ROWS}
    files |= tables("file_name,label", lambda label, name: f"{short(name)},{label}", table)
    assert_like_folders(prepared(files))


def test_a_competitions_unlabelled_test_images_are_left_out(caplog):
    files = IMAGES | tables("id,breed", lambda label, name: f"{name},{label}")
    files["sample_submission.csv"], files["test.csv"] = files["test.csv"], "id\n030.png"
    with pytest.raises(UserError, match=r"train\.csv: needs a heading row.*`label_column`"):
        prepared(files)
    assert sum(counts(prepared(files, "label_column: breed")).values()) == 30
    assert "images/030.png" in caplog.text


def test_class_folders_stay_the_labels_unless_a_csv_contradicts_them():
    def listed(label_of):
        return "path,category\n" + "".join(f"{path},{label_of(path)}\n" for path in split_files())

    assert_like_folders(prepared(split_files() | {"info.csv": listed(lambda _: "animal")}))
    files = split_files() | {"info.csv": listed(lambda path: int(path[-5]) % 2)}
    with pytest.raises(UserError, match=r"info\.csv: gives the images of the folder 'ant' several"):
        prepared(files)
    assert prepared(files, "label_column: category").classes == ("0", "1")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("999.png,ant,train", "there is no image '999.png'"),
        ("other/000.png,ant,train", "there is no image 'other/000.png'"),
        ("000.png,bee,train", "labels images/000.png 'bee', and .*line 2 'ant'"),
        ("000.png,Ant,train", "has 'Ant', and another row 'ant'"),
        ("000.png,,train", "'' names no class"),
        ("000.png,#N/A,train", "'#N/A' names no class"),
        ("000.png,0.7,train", "'0.7' names no class"),
        ("000.png,bée,train", "Save the file as CSV UTF-8"),
        ("000.png,ant,dev", "its split is 'dev', not"),
        ("000.png,ant, red,train", "more cells than headings"),
    ],
)
def test_a_bad_row_is_named_by_its_line(row, message):
    with pytest.raises(UserError, match=rf"labels\.csv, line 41: .*{message}"):
        prepared(IMAGES | {"labels.csv": (ONE_FILE + row).encode("cp1252")})


def shards(pattern, suffix, label_of):
    members = {}
    for number, (split, label, name, content) in enumerate(ROWS):
        own = members.setdefault(pattern.format(split, number % 2), {})
        own |= {name: content, name.replace("png", suffix): label_of(label).encode()}
    return members


@pytest.mark.parametrize("pattern", ["{}/00{}.tar", "insects-{}-00000{}.tar"])
@pytest.mark.parametrize(
    ("suffix", "label_of"),
    [
        ("cls", lambda name: f"{CLASSES.index(name)}\n"),
        ("json", lambda n: json.dumps({"label": n})),
    ],
)
def test_webdataset_shards(pattern, suffix, label_of):
    members = shards(pattern, suffix, label_of)
    files = {name: tar_bytes(content) for name, content in members.items()}
    assert_like_folders(prepared(files, "classes: [ant, bee, cat]"))

    first = next(iter(members))
    del members[first][f"002.{suffix}"]
    with pytest.raises(UserError, match=r"002\.png: has no \.cls or \.json"):
        prepared({first: tar_bytes(members[first])})


def arrays(split):
    rows = [row for row in ROWS if row[0] == split]
    images = np.stack([Image.open(io.BytesIO(content)) for *_, content in rows])
    return images, np.array([CLASSES.index(label) for _, label, *_ in rows])


@pytest.mark.parametrize(
    ("names", "convert"),
    [
        (("{}_images", "{}_labels"), lambda x, y: (x, y[:, None])),
        (("x_{}", "y_{}"), lambda x, y: (x.astype(int), np.eye(3)[y])),
        (("X_{}", "Y_{}"), lambda x, y: (x.transpose(0, 3, 1, 2) / 255, y.astype(str))),
    ],
    ids=["MedMNIST", "one-hot", "floats, channels first"],
)
def test_an_npz_file(names, convert):
    content = {
        name.format(split): array
        for split in ("train", "test")
        for name, array in zip(names, convert(*arrays(split)), strict=True)
    }
    np.savez_compressed("set.npz", **content)
    assert_like_folders(prepare_path("set.npz"), ("0", "1", "2"))


def test_an_npz_file_for_each_split():
    Path("set").mkdir()
    for split in ("train", "test"):
        np.savez(f"set/{split}.npz", *arrays(split))
    assert_like_folders(prepared({}, "classes: [ant, bee, cat]"))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x, y: {"x": (x - 50.0) / 20, "y": y}, "before any normalisation"),
        (lambda x, y: {"x": x.reshape(len(x), -1), "y": y}, r"shape \(30, 768\)"),
        (lambda x, y: {"x": x, "y": y[1:]}, "30 images for 29 labels"),
        (lambda x, y: {"x": x, "y": np.ones((30, 4))}, "not one-hot"),
        (lambda x, y: {"x": x, "y": y - 1}, "row 0: -1 names no class"),
        (lambda x, y: {"x": x, "y": y.astype(object)}, "not readable"),
        (lambda x, y: {"x": x}, "has images only"),
        (lambda x, y: {"scans": x, "grades": y}, "has the arrays scans, grades"),
    ],
)
def test_arrays_that_cannot_be_read_rightly_are_refused(spoil, message):
    np.savez("set.npz", **spoil(*arrays("train")))
    with pytest.raises(UserError, match=rf"set\.npz.*{message}"):
        prepare_path("set.npz")
