import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from noisebench.data.images import decode
from noisebench.errors import UserError
from tests.data.helpers import prepare_path
from tests.standins import encode, write_files

COLOURS = np.random.default_rng(0).integers(0, 256, (6, 9, 3), np.uint8)
GREY = COLOURS[..., 0]
GREY_AS_RGB = np.stack([GREY] * 3, axis=2)
WHITE_CORNER = COLOURS.copy()
WHITE_CORNER[0, 0] = 255


def palette():
    image = Image.fromarray(np.arange(54, dtype=np.uint8).reshape(6, 9))
    image.putpalette(COLOURS.tobytes())
    return image


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


def pages(first, *others):
    return encode(first, "TIFF", save_all=True, append_images=list(map(Image.fromarray, others)))


def twelve_bit_tiff():
    """Pillow writes none, so an 8-bit file of the same bytes gets another width and depth."""
    packed = bytes.fromhex("".join(f"{value:02x}0" for value in GREY[:, :8].flat))
    tiff = encode(np.frombuffer(packed, np.uint8).reshape(6, 12), "TIFF")
    for tag, kind, old, new in ((256, 4, 12, 8), (258, 3, 8, 12)):
        tiff = tiff.replace(*(struct.pack("<2H2I", tag, kind, 1, value) for value in (old, new)))
    return tiff


def colour_png(values):
    """Pillow writes no 16-bit colour."""
    header = struct.pack(">2I5B", values.shape[1], values.shape[0], 16, 2, 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND")
    framed = (struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def cmyk():
    inks = np.dstack([255 - COLOURS, np.zeros_like(GREY)])
    return Image.frombytes("CMYK", (9, 6), inks.tobytes())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("data", "expected"),
    [
        pytest.param(encode(GREY), GREY_AS_RGB, id="grey"),
        pytest.param(encode(np.dstack([GREY, 255 | GREY])), GREY_AS_RGB, id="grey with alpha"),
        pytest.param(encode(GREY.astype(np.uint16) * 257), GREY_AS_RGB, id="16-bit PNG"),
        pytest.param(encode(GREY.astype(">u2") * 257, "TIFF"), GREY_AS_RGB, id="16-bit TIFF"),
        pytest.param(encode(GREY.astype(np.uint16) * 257, "PPM"), GREY_AS_RGB, id="16-bit PGM"),
        pytest.param(encode(np.dstack([COLOURS, np.full_like(GREY, 255)])), COLOURS, id="RGBA"),
        pytest.param(encode(cmyk(), "TIFF"), COLOURS, id="CMYK"),
        pytest.param(encode(palette()), COLOURS, id="palette"),
        pytest.param(encode(np.dstack([COLOURS, 0 * GREY])), COLOURS, id="unused alpha"),
        pytest.param(encode(np.dstack([0 * COLOURS, GREY])), 255 - GREY_AS_RGB, id="black ink"),
        pytest.param(encode(np.dstack([255 | COLOURS, GREY])), GREY_AS_RGB, id="white ink"),
        pytest.param(encode(palette(), transparency=0), WHITE_CORNER, id="palette, alpha"),
        pytest.param(pages(COLOURS, COLOURS[::2, ::2]), COLOURS, id="TIFF with a preview"),
        pytest.param(twelve_bit_tiff(), GREY_AS_RGB[:, :8], id="12-bit TIFF"),
        pytest.param(encode(palette(), "GIF"), COLOURS, id="GIF"),
        pytest.param(encode(np.rot90(COLOURS), exif=exif(6)), COLOURS, id="turned left"),
        pytest.param(encode(np.rot90(COLOURS, 2), exif=exif(3)), COLOURS, id="upside down"),
        pytest.param(encode(np.rot90(COLOURS), "TIFF", exif=exif(6)), COLOURS, id="turned TIFF"),
    ],
)
def test_every_kind_of_file_gives_the_clean_pixels(data, expected):
    assert np.array_equal(decode(data, "x.jpg"), expected)


def test_a_bad_tag_beside_the_orientation_does_no_harm():
    tags = exif(6)
    tags[0x010F] = "maker"
    # The text now stands under the tag of a number, XResolution.
    damaged = tags.tobytes().replace(b"\x01\x0f\x00\x02", b"\x01\x1a\x00\x02")
    assert damaged != tags.tobytes()
    assert np.array_equal(decode(encode(np.rot90(COLOURS), exif=damaged), "x.png"), COLOURS)


def test_cmyk_jpeg_keeps_its_colour():
    red = Image.new("CMYK", (16, 16), (0, 255, 255, 0))
    pixels = np.asarray(decode(encode(red, "JPEG"), "x.jpg")).astype(int)
    assert np.abs(pixels - [255, 0, 0]).max() <= 2


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"<html>404</html>",
        b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n",
        encode(np.tile(COLOURS, (9, 9, 1)), "JPEG")[:-900],
        encode(COLOURS)[:-60],
        encode(GREY.astype(np.float32), "TIFF"),
    ],
    ids=["empty", "page", "PostScript", "cut JPEG", "cut PNG", "float"],
)
def test_an_unreadable_file_is_named(data):
    with pytest.raises(UserError, match=r"cats/x\.jpg: not a readable image"):
        decode(data, "cats/x.jpg")


@pytest.mark.parametrize(
    ("data", "cause"),
    [(pages(GREY, GREY, GREY), "3 pages"), (encode(np.zeros((1, 300_000), np.uint8)), "300000x1")],
    ids=["pages", "strip"],
)
def test_an_image_that_no_model_can_take_whole_is_refused(data, cause):
    with pytest.raises(UserError, match=rf"x\.tif: .*{cause}"):
        decode(data, "x.tif")


@pytest.mark.parametrize(("save", "values"), [(encode, GREY), (colour_png, COLOURS)])
def test_twelve_bit_data_in_16_bit_files_is_refused_but_one_dark_image_is_not(save, values):
    full, dark = (save(values.astype(np.uint16) * scale) for scale in (257, 16))
    names = ["test/a/0.png", "test/a/1.png", "test/b/0.png"]
    mixed = write_files(Path("mixed"), dict(zip(names, [full, full, dark], strict=True)))
    assert prepare_path(mixed).splits["test"].n == 3
    with pytest.raises(UserError, match=r"test/a/0\.png: .*12-"):
        prepare_path(write_files(Path("dark"), dict.fromkeys(names, dark)))


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [11_000, 60_000])
def test_a_huge_image_is_refused_by_its_header(side):
    png = encode(COLOURS)
    header = b"IHDR" + struct.pack(">2I", side, side) + png[24:29]
    with pytest.raises(UserError, match="over 120 megapixels"):
        decode(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:], "x.png")
