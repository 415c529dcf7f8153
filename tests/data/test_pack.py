from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from torch.utils.data import DataLoader

from noisebench.data.pack import Pack, write_pack
from noisebench.errors import UserError
from noisebench.locations import cache_folder
from noisebench.suite.specs import Split
from tests.data.helpers import prepare_path, split_files
from tests.standins import encode, picture, write_files

SPLIT = Split(
    pack="x.arrow",
    n=0,
    fingerprint="",
    images_fingerprint="",
    labels_fingerprint="",
    thumbnail=None,
)


@given(st.lists(st.integers(1, 5), min_size=1, max_size=4), st.integers(1, 9), st.integers(1, 9))
def test_pixels_come_back_in_the_order_given(sizes, height, width):
    random = np.random.default_rng(0)
    batches = [random.integers(0, 256, (size, height, width, 3), np.uint8) for size in sizes]
    images = np.concatenate(batches)
    labels = random.permutation(len(images))
    write_pack(cache_folder() / "x.arrow", iter(batches), labels)

    pack, rows = Pack(SPLIT), random.integers(0, len(images), 7)
    assert len(pack) == len(images)
    assert pack.labels.dtype == np.int64 and (pack.labels == labels).all()
    assert (pack.take(rows) == images[rows]).all()
    assert (np.asarray(pack.image(rows[0])) == images[rows[0]]).all()


def test_a_pack_is_plain_arrow():
    images = np.stack([picture(0, n) for n in range(3)])
    write_pack(Path("x.arrow"), [images], np.array([2, 0, 1]))
    table = pa.ipc.open_file("x.arrow").read_all()
    table.validate(full=True)
    assert table["label"].to_pylist() == [2, 0, 1]
    assert table["pixels"][1].as_py() == images[1].tobytes()


def test_jpeg_rows_are_what_pillow_saves_at_that_quality(tmp_path):
    images = np.stack([picture(n, n, (70, 90)) for n in range(4)])
    write_pack(cache_folder() / "x.arrow", [images[:3], images[3:]], np.arange(4), jpeg_quality=85)
    for row, image in enumerate(images):
        (tmp_path / "x.jpg").write_bytes(encode(image, "JPEG", quality=85))
        assert (np.asarray(Pack(SPLIT).image(row)) == np.asarray(Image.open("x.jpg"))).all()
    with pytest.raises(TypeError, match="no pixels"):
        Pack(SPLIT).take(np.array([0]))


@pytest.mark.parametrize(
    "batches",
    [
        [np.zeros((1, 4, 4, 3), np.uint8)],
        [np.zeros((2, 4, 4, 3), np.float32)],
        [np.zeros((2, 3, 4, 4), np.uint8)],
        [np.zeros((1, 4, 6, 3), np.uint8), np.zeros((1, 6, 4, 3), np.uint8)],
    ],
)
def test_a_failed_write_leaves_nothing(batches, tmp_path):
    with pytest.raises(ValueError):
        write_pack(tmp_path / "out" / "x.arrow", batches, np.arange(2))
    assert not list((tmp_path / "out").iterdir())


def test_a_missing_pack_says_what_to_do():
    with pytest.raises(UserError, match=r"x\.arrow: missing"):
        Pack(SPLIT)


def test_threads_and_processes_read_the_same_images():
    split = prepare_path(write_files(Path("set.zip"), split_files((70, 70)))).splits["train"]
    pack, rows = Pack(split), list(range(split.n)) * 3
    expected = [pack.image(row).tobytes() for row in rows]
    with ThreadPoolExecutor(4) as pool:
        assert [image.tobytes() for image in pool.map(pack.image, rows)] == expected
    loader = DataLoader(
        rows, None, num_workers=2, multiprocessing_context="fork", collate_fn=pack.image
    )
    assert [image.tobytes() for image in loader] == expected
