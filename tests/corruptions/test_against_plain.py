"""Every corruption against its plain version, with the constants that the manual lists."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from noisebench.corruptions.blur import blur_along_ray
from noisebench.suite.corruption_names import CORRUPTIONS, SEVERITIES
from tests.corruptions import plain
from tests.corruptions.support import Replay, assert_same_levels, ours, picture

HERE = Path(__file__).parent
MANUAL = (HERE.parents[1] / "docs" / "corruptions.md").read_text(encoding="utf-8")
LISTED = {
    (name, int(size)): [[float(value) for value in cell.split(",")] for cell in cells.split("|")]
    for name, size, cells in re.findall(r"^\| `(\w+)` \| (\d+) \|(.+)\|$", MANUAL, re.MULTILINE)
}


def check(name, severity, height, width, size):
    image = picture(height, width)
    constants = list(LISTED[name, size][severity - 1])
    if name == "elastic_transform":
        constants[2] *= min(height, width) / size
    expected = getattr(plain, name)(image.astype(float), Replay(name, severity), *constants)
    strays = 0 if name in ("pixelate", "jpeg_compression", "impulse_noise") else 0.005
    assert_same_levels(ours(image, name, severity), expected, strays)


@pytest.mark.parametrize("name", CORRUPTIONS)
@pytest.mark.parametrize("size", [32, 64, 224])
def test_released_sizes(name, size):
    for severity in SEVERITIES:
        check(name, severity, size, size, size)


@pytest.mark.parametrize("name", CORRUPTIONS)
@pytest.mark.parametrize(
    ("height", "width", "size"),
    [(8, 8, 32), (28, 28, 32), (13, 41, 32), (75, 51, 64), (145, 163, 224)],
)
def test_other_sizes(name, height, width, size):
    for severity in (2, 5):
        check(name, severity, height, width, size)


@pytest.mark.parametrize(("side", "size"), [(48, 32), (49, 64), (144, 64), (145, 224)])
def test_the_shorter_side_picks_the_constants(side, size):
    check("gaussian_noise", 5, side, 300, size)
    check("gaussian_noise", 5, 300, side, size)


def test_motion_blur_is_imagemagicks():
    """The file is picture(40, 56) after `magick in.png -motion-blur 15x8-27 out.png`."""
    expected = np.array(Image.open(HERE / "imagemagick_motion_blur.png"))
    images = torch.from_numpy(picture(40, 56)).permute(2, 0, 1)[None]
    blurred = blur_along_ray(images, torch.tensor([[-27 / 45]]), radius=15, sigma=8)
    assert_same_levels(blurred[0].permute(1, 2, 0).numpy(), expected)
