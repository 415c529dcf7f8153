"""Resizing and cropping one image of any size to the model's input, with Pillow."""

import math

import numpy as np
from PIL import Image

from noisebench.suite.recipe import Recipe
from noisebench.suite.specs import Preprocessing

RESAMPLING = {"bilinear": Image.Resampling.BILINEAR, "bicubic": Image.Resampling.BICUBIC}
RESIZE_CROP_PART = 224 / 256
ASPECT_RATIOS = (3 / 4, 4 / 3)

Box = tuple[float, float, float, float]  # left, top, right, bottom


def centre_view(image: Image.Image, preprocessing: Preprocessing) -> Image.Image:
    """Resize and crop the centre, rounding as timm does to reproduce its published accuracy."""
    size = preprocessing.size
    short = math.floor(size / preprocessing.crop)
    if preprocessing.border:
        return _bordered(image, short, preprocessing)
    width, height = (
        short if preprocessing.squash else int(short * side / min(image.size))
        for side in image.size
    )
    left, top = round((width - size) / 2), round((height - size) / 2)
    resized = image.resize((width, height), RESAMPLING[preprocessing.interpolation])
    return resized.crop((left, top, left + size, top + size))


def _bordered(image: Image.Image, long: int, preprocessing: Preprocessing) -> Image.Image:
    """Resize the long side, and centre the image on the mean colour."""
    size, ratio = preprocessing.size, max(image.size) / long
    width, height = (max(1, round(side / ratio)) for side in image.size)
    left, top = (
        (size - side) // 2 if side < size else -round((side - size) / 2) for side in (width, height)
    )
    view = Image.new("RGB", (size, size), tuple(round(255 * mean) for mean in preprocessing.mean))
    view.paste(image.resize((width, height), RESAMPLING[preprocessing.interpolation]), (left, top))
    return view


def training_view(
    image: Image.Image, preprocessing: Preprocessing, recipe: Recipe, rng: np.random.Generator
) -> Image.Image:
    if recipe.crop == "random_resized":
        sides = _random_sides(*image.size, recipe.min_crop_area, rng)
    elif recipe.crop == "resize_crop":
        whole = image.size if preprocessing.squash else (min(image.size),) * 2
        sides = (whole[0] * RESIZE_CROP_PART, whole[1] * RESIZE_CROP_PART)
    else:
        return centre_view(image, preprocessing)
    left, top = rng.random(2) * np.subtract(image.size, sides)
    box: Box = (left, top, min(left + sides[0], image.width), min(top + sides[1], image.height))
    return image.resize((preprocessing.size,) * 2, RESAMPLING[preprocessing.interpolation], box)


def _random_sides(
    width: int, height: int, min_area: float, rng: np.random.Generator
) -> tuple[float, float]:
    """Draw Inception's crop (Szegedy et al. 2015). torchvision's uses the global generator."""
    narrowest, widest = ASPECT_RATIOS
    for _ in range(10):
        area = width * height * rng.uniform(min_area, 1)
        ratio = math.exp(rng.uniform(math.log(narrowest), math.log(widest)))
        sides = (math.sqrt(area * ratio), math.sqrt(area / ratio))
        if sides[0] <= width and sides[1] <= height:
            return sides
    return min(width, height * widest), min(height, width / narrowest)
