from pathlib import Path

import numpy as np
import pytest
import torch
import torchvision.transforms.v2.functional as TF
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import stats
from timm.data import create_transform
from torchvision.transforms import RandomResizedCrop

from noisebench.data import augment, photos
from noisebench.data.batching import Images, TrainingImages
from noisebench.data.corrupted import generate
from noisebench.data.pack import Pack
from noisebench.data.prepare import prepare
from noisebench.seeding import CPU
from noisebench.suite.manifest import find_manifest
from noisebench.suite.specs import CorruptionSpec, Preprocessing
from tests import tiny


def preprocessing(size, crop=0.875, interpolation="bicubic", squash=False):
    colours = {"mean": (0.4, 0.5, 0.6), "std": (0.2, 0.3, 0.25)}
    return Preprocessing(
        size=size, crop=crop, interpolation=interpolation, squash=squash, **colours
    )


def random_image(width, height, seed=0):
    return Image.fromarray(
        np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)
    )


@given(
    width=st.integers(20, 150),
    height=st.integers(20, 150),
    crop=st.sampled_from([0.875, 0.95, 1.0]),
    interpolation=st.sampled_from(["bilinear", "bicubic"]),
    mode=st.sampled_from(["center", "squash", "border"]),
)
def test_the_test_view_is_timms(width, height, crop, interpolation, mode):
    image, ours = (
        random_image(width, height),
        preprocessing(48, crop, interpolation, mode == "squash"),
    )
    ours = ours.model_copy(update={"border": mode == "border"})
    timms = create_transform(
        48,
        crop_pct=crop,
        crop_mode=mode,
        interpolation=interpolation,
        mean=ours.mean,
        std=ours.std,
    )
    pixels = torch.tensor(np.array(photos.centre_view(image, ours)))[None]
    assert torch.allclose(augment.Normaliser(ours, CPU)(pixels)[0], timms(image), atol=1e-5)


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6), st.integers(0, 1)), min_size=1))
def test_shift_and_flip_is_torchvisions_pad_crop_flip(moves):
    pixels = torch.randint(1, 256, (len(moves), 12, 12, 3), dtype=torch.uint8)
    moved = augment.shift_and_flip(pixels, torch.tensor(moves), pad=3)
    for image, ours, (top, left, flip) in zip(pixels, moved, moves, strict=True):
        theirs = TF.crop(TF.pad(image.permute(2, 0, 1), [3]), top, left, 12, 12)
        assert torch.equal(ours.permute(2, 0, 1), TF.hflip(theirs) if flip else theirs)


@pytest.mark.parametrize("shape", [(500, 375), (900, 100)])
def test_random_crops_are_distributed_like_torchvisions(shape):
    torch.manual_seed(0)
    image, rng = Image.new("RGB", shape), np.random.default_rng(0)
    draws = [RandomResizedCrop.get_params(image, [0.08, 1], [3 / 4, 4 / 3]) for _ in range(600)]
    theirs = np.array([(width, height) for _, _, height, width in draws])
    ours = np.round([photos._random_sides(*shape, 0.08, rng) for _ in range(600)])
    assert min(stats.ks_2samp(ours, theirs).pvalue) > 0.01


def stream(rank=0, seed=0, **recipe):
    run = tiny.resolved(recipe=recipe).planned[0].run
    return TrainingImages(Images(run.train, run.model.preprocessing), run.recipe, seed, rank)


def test_an_epoch_meets_each_image_once_and_the_next_in_another_order():
    images = stream(batch_size=30)
    first, second = (np.concatenate([images.rows(15 * e + s) for s in range(15)]) for e in (0, 1))
    assert sorted(first) == sorted(second) == list(range(450))
    assert first.tolist() != second.tolist()


@pytest.mark.parametrize(
    "recipe",
    [{}, {"crop": "random_resized"}, {"crop": "resize_crop"}, {"rand_augment": "rand-m9-mstd0.5"}],
)
def test_rule_2_a_batch_is_a_function_of_seed_and_step(recipe):
    *_, in_turn = stream(**recipe).inputs(range(8))
    (resumed,) = stream(**recipe).inputs(range(7, 8))
    (other_seed,) = stream(seed=1, **recipe).inputs(range(7, 8))
    assert torch.equal(in_turn, resumed)
    assert not torch.equal(in_turn, other_seed)
    images = stream(**recipe)
    assert not torch.equal(in_turn, next(images.images.inputs([images.rows(7)])))


def test_the_batch_size_is_global():
    parts = [next(stream(rank, devices=3).inputs(range(1))) for rank in range(3)]
    assert torch.equal(torch.cat(parts), next(stream().inputs(range(1))))


def test_photos_are_corrupted_after_their_crop_and_saved_like_the_released_ones():
    for index in range(4):
        Path(f"photos/test/{index % 2}").mkdir(parents=True, exist_ok=True)
        random_image(130 + index, 100, index).save(f"photos/test/{index % 2}/{index}.png")
    clean, view = prepare(find_manifest("photos", Path())).splits["test"], preprocessing(80)
    generation = CorruptionSpec(clean=clean, preprocessing=view, corruption="contrast", severity=1)
    generate(generation)

    cropped = np.array(photos.centre_view(Pack(clean).image(3), view)) / 255
    mean = cropped.mean((0, 1))
    Image.fromarray(np.uint8((mean + 0.4 * (cropped - mean)) * 255)).save(
        "expected.jpg", quality=85
    )
    stored = np.array(Pack(generation.condition.data).image(3), int)
    assert np.abs(stored - np.array(Image.open("expected.jpg"))).mean() < 0.1
