"""Decoding an image file to upright 8-bit RGB."""

from io import BytesIO
from itertools import islice

import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageSequence, UnidentifiedImageError
from PIL.TiffImagePlugin import BITSPERSAMPLE, TiffImageFile

from noisebench.errors import UserError

MAX_PIXELS = 120_000_000
MAX_ASPECT_RATIO = 500
_NEARLY_WHITE = 224
# HEIC is here so that a phone's photos stop the run instead of being left out as stray files.
SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".avif", ".jp2", ".heic", ".heif"),
)
# Pillow would otherwise hand PostScript named .jpg to Ghostscript.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "PPM", "JPEG2000", "AVIF")


def is_image(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def decode(data: bytes, name: str) -> Image.Image:
    """Return the upright RGB image. Its `info["deep"]` says whether the file has 16-bit values."""
    try:
        image = Image.open(BytesIO(data), formats=_FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        _refuse_pages(image)
        # Pillow cuts 16-bit colour to 8 bits as it loads, and only the raw mode tells.
        deep = image.mode.startswith("I") or any(";16B" in str(tile.args) for tile in image.tile)
        rgb = upright_rgb(image)
    except Image.DecompressionBombError:
        raise UserError(f"{name}: over {MAX_PIXELS // 10**6} megapixels. Shrink it.") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        cause = "its format is unknown" if isinstance(error, UnidentifiedImageError) else error
        raise UserError(
            f"{name}: not a readable image ({cause}). Save it again as JPEG or PNG, or remove it."
        ) from None
    if max(rgb.size) > MAX_ASPECT_RATIO * min(rgb.size):
        raise UserError(f"{name}: at {rgb.width}x{rgb.height} px, too narrow to resize. Crop it.")
    rgb.info["deep"] = deep
    return rgb


def upright_rgb(image: Image.Image) -> Image.Image:
    _turn_upright(image)
    return _to_rgb(image)


def _refuse_pages(image: Image.Image) -> None:
    """Refuse a TIFF of channels, slices or pages. Smaller pages are only previews of the first."""
    if isinstance(image, TiffImageFile) and image.is_animated:
        width, height = image.size
        pages = islice(ImageSequence.Iterator(image), 1, None)
        if any(page.width >= width or page.height >= height for page in pages):
            raise ValueError(f"it has {image.n_frames} pages, and a model takes one")
        image.seek(0)


def _turn_upright(image: Image.Image) -> None:
    image.load()
    # Pillow writes the other tags back after turning, and fails on the bad ones of some cameras.
    exif = image.getexif()
    for tag in set(exif) - {ExifTags.Base.Orientation}:
        del exif[tag]
    ImageOps.exif_transpose(image, in_place=True)


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "F":
        raise ValueError("floating-point pixels have no fixed range")
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit grey at 255, which leaves a white image.
        values = np.asarray(image)
        if values.min() < 0 or values.max() > 0xFFFF:
            raise ValueError("its pixels do not fit in 16 bits")
        is_twelve = isinstance(image, TiffImageFile) and image.tag_v2.get(BITSPERSAMPLE) == (12,)
        image = Image.fromarray((values >> (4 if is_twelve else 8)).astype(np.uint8))
    if image.has_transparency_data:
        return _on_background(image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _on_background(image: Image.Image) -> Image.Image:
    """Composite the image on white, or on black if its visible pixels are all nearly white."""
    alpha, colours = image.getchannel("A"), image.convert("RGB")
    if alpha.getextrema() in ((0, 0), (255, 255)):  # some programs leave an unused alpha at 0
        return colours
    shown = np.asarray(colours)[np.asarray(alpha) > 0]
    background = Image.new("RGB", image.size, "black" if shown.min() >= _NEARLY_WHITE else "white")
    return Image.composite(colours, background, alpha)
