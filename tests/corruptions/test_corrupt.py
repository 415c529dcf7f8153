"""What `corrupt` promises, whichever the corruption."""

import json
import zlib
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from noisebench.corruptions import VERSION, batches, corrupt
from noisebench.errors import UserError
from noisebench.suite.corruption_names import CORRUPTIONS, SEVERITIES
from tests.corruptions.support import pictures

GOLDEN = Path(__file__).with_name("golden.json")
FIXED = {"defocus_blur", "zoom_blur", "brightness", "contrast", "pixelate", "jpeg_compression"}
every_corruption = pytest.mark.parametrize("name", CORRUPTIONS)


@every_corruption
@settings(max_examples=12)
@given(
    height=st.integers(1, 70),
    width=st.integers(1, 70),
    severity=st.sampled_from(SEVERITIES),
    ids=st.lists(st.integers(-(2**63), 2**63 - 1), min_size=5, max_size=5),
    order=st.permutations(range(5)),
    cut=st.integers(0, 5),
)
def test_batching_and_order_change_no_bit(name, height, width, severity, ids, order, cut):
    images, ids = pictures(5, height, width), torch.tensor(ids)
    together = corrupt(images, name, severity, 7, ids)
    assert (together.shape, together.dtype) == (images.shape, torch.uint8)
    for part in (order[:cut], order[cut:]):
        assert torch.equal(corrupt(images[part], name, severity, 7, ids[part]), together[part])


@every_corruption
@pytest.mark.parametrize(("count", "side"), [(40, 33), (3, 211)])
def test_threads_and_chunks_change_no_bit(name, count, side, monkeypatch):
    images = pictures(count, side, side)
    threads = torch.get_num_threads()
    try:
        torch.set_num_threads(3)
        threaded = corrupt(images, name, 4)
        torch.set_num_threads(1)
        monkeypatch.setattr(batches, "_CPU_CHUNK", 1)
        assert torch.equal(corrupt(images, name, 4), threaded)
    finally:
        torch.set_num_threads(threads)


@every_corruption
def test_seed_and_sample_id_decide_the_draws(name):
    copies = pictures(1, 32, 32).expand(2, -1, -1, -1)
    first, second = corrupt(copies, name, 3)
    assert torch.equal(first, second) == (name in FIXED)
    assert torch.equal(first, corrupt(copies, name, 3, seed=1)[0]) == (name in FIXED)
    assert torch.equal(second, corrupt(copies[:1], name, 3, sample_ids=[1])[0])


@every_corruption
def test_global_state_is_neither_changed_nor_used(name):
    images = pictures(2, 32, 32)
    original, state = images.clone(), torch.get_rng_state()
    expected = corrupt(images, name, 1)
    assert torch.equal(images, original)
    assert torch.equal(torch.get_rng_state(), state)
    with torch.random.fork_rng([]), torch.inference_mode(), torch.autocast("cpu"):
        torch.manual_seed(99)
        actual = corrupt(images.contiguous(memory_format=torch.channels_last), name, 1)
    assert torch.equal(actual, expected)


@pytest.mark.parametrize(
    "name",
    ["defocus_blur", "glass_blur", "motion_blur", "zoom_blur", "contrast", "elastic_transform"],
)
@pytest.mark.parametrize("shape", [(20, 20), (50, 50)])
def test_rounding_never_darkens_a_flat_image(name, shape):
    flat = torch.arange(3, 258).clamp(max=255).byte().view(85, 3, 1, 1).expand(-1, -1, *shape)
    for severity in SEVERITIES:
        assert torch.equal(corrupt(flat, name, severity), flat)


@every_corruption
def test_no_step_reads_a_value_on_the_host(name):
    """Meta tensors have no values, so they fail on a host read or a tensor left on the CPU."""
    images = torch.empty(2, 3, 150, 160, dtype=torch.uint8, device="meta")
    if name == "jpeg_compression":
        with pytest.raises(NotImplementedError, match="meta"):
            corrupt(images, name, 5)
    else:
        assert corrupt(images, name, 5).is_meta


@pytest.mark.gpu
@every_corruption
@pytest.mark.parametrize("side", [32, 64, 224])
def test_cuda_agrees_with_the_cpu(name, side):
    images = pictures(4, side, side)
    for severity in SEVERITIES:
        on_gpu = corrupt(images.cuda(), name, severity)
        assert on_gpu.is_cuda
        assert torch.equal(corrupt(images[2:3].cuda(), name, severity, 0, [2]), on_gpu[2:3])
        errors = (on_gpu.cpu().int() - corrupt(images, name, severity)).abs()
        assert errors.max() <= 1
        assert errors.float().mean() < 0.005


def test_sample_ids_come_in_any_integer_form():
    images = pictures(2, 8, 8)
    expected = corrupt(images, "fog", 2, 0, [5, 6])
    for ids in range(5, 7), (5, 6), np.uint32([5, 6]), torch.tensor([5, 6], dtype=torch.int16):
        assert torch.equal(corrupt(images, "fog", np.int64(2), np.int64(0), ids), expected)
    assert corrupt(images[:0], "fog", 2, 0, []).shape == (0, 3, 8, 8)


BLACK = torch.zeros(2, 3, 8, 9, dtype=torch.uint8)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"name": "gausian-noise"}, "Did you mean 'gaussian_noise'"),
        ({"severity": 0}, "no severity 0"),
        ({"severity": 6}, "no severity 6"),
        ({"severity": "3"}, "severity must be an integer"),
        ({"seed": None}, "seed must be an integer"),
        ({"images": BLACK.numpy()}, "torch.from_numpy"),
        ({"images": BLACK.float()}, "must be uint8, not torch.float32"),
        ({"images": BLACK[0]}, r"image\[None\]"),
        ({"images": BLACK[:, :1]}, "grey images"),
        ({"images": BLACK.permute(0, 2, 3, 1)}, "channels last"),
        ({"images": BLACK[:, :, :0]}, r"not \(2, 3, 0, 9\)"),
        ({"sample_ids": [1]}, "each of the 2 images"),
        ({"sample_ids": [0.5, 1.5]}, "holds torch.float32"),
        ({"sample_ids": ["a.png", "b.png"]}, "position in the data set"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(UserError, match=message):
        corrupt(**{"images": BLACK, "name": "fog", "severity": 1} | mistake)


def signature(name):
    """Mean, mean change, and a randomly signed mean that moves with any change of the draws."""
    rows = []
    for side in (32, 64, 150):
        images = pictures(2, side, side)
        results = torch.stack([corrupt(images, name, level) for level in SEVERITIES]).double()
        signs = torch.from_numpy(np.random.RandomState(0).choice([-1, 1], results.shape))
        means = results.mean(), (results - images).abs().mean(), (results * signs).mean() * 10
        rows += [round(mean.item(), 4) for mean in means]
    return rows


@every_corruption
def test_a_change_of_output_raises_the_version(name):
    golden = json.loads(GOLDEN.read_text())
    remedy = "Raise versions.CORRUPTIONS, then run: python -m tests.corruptions.test_corrupt"
    assert golden["version"] == VERSION, remedy
    assert signature(name) == pytest.approx(golden[name], abs=0.005), remedy


@pytest.mark.parametrize(
    ("name", "checksum"),
    [
        ("shot_noise", 2595763546),
        ("defocus_blur", 2908392729),
        ("glass_blur", 503160641),
        ("motion_blur", 2576320364),
        ("zoom_blur", 2755763648),
        ("snow", 2586449214),
    ],
)
def test_tuned_corruptions_keep_every_bit_of_release_0_1_0(name, checksum):
    noise = np.random.RandomState(0).randint(0, 256, (2, 3, 150, 161), np.uint8)
    results = [corrupt(torch.from_numpy(noise), name, severity) for severity in SEVERITIES]
    assert zlib.crc32(torch.stack(results).numpy()) == checksum


if __name__ == "__main__":
    if GOLDEN.exists() and json.loads(GOLDEN.read_text())["version"] >= VERSION:
        raise SystemExit("Raise versions.CORRUPTIONS first, or cached sets would go stale.")
    record = {"version": VERSION} | {name: signature(name) for name in CORRUPTIONS}
    lines = ",\n".join(f'  "{key}": {value}' for key, value in record.items())
    GOLDEN.write_text(f"{{\n{lines}\n}}\n")
