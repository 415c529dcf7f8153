"""Against figures measured with timm and plain PyTorch, on subsets of public data."""

from pathlib import Path

import pytest

from noisebench import load_results
from tests import tiny
from tests.command import noisebench


@pytest.mark.slow
@pytest.mark.ci
def test_published_resnet18_gives_its_figures_on_imagenet_photos(real_data):
    Path("photos.yaml").write_text(
        f"dataset: {real_data / 'imagenet-photos.zip'}\n"
        "model: resnet18.tv_in1k\npretrained: true\nrecipe: {epochs: 0}\nmethods: [none]\n"
    )
    result = noisebench("run", "photos", "--threads", "1")
    assert result.returncode == 0, result.stderr
    row = tiny.ranked(load_results("results"))
    assert (row.n, row.top1, row.top5) == pytest.approx((400, 0.8050, 0.9425), abs=0.005)
    assert (row.nll, row.ece) == pytest.approx((0.8442, 0.1098), abs=0.01)


@pytest.mark.slow
def test_a_five_line_suite_learns_cifar10(real_data):
    Path("mine.yaml").write_text(
        f"dataset: {real_data / 'cifar10-subset'}\n"
        "recipe: {epochs: 3}\nseeds: [0]\nmethods: [gch]\ncorruptions: {names: [fog]}\n"
    )
    result = noisebench("run", "mine.yaml")
    assert result.returncode == 0, result.stderr
    row = tiny.ranked(load_results("results"), method="gch")
    assert row.n == 5000
    assert row.top1 > 0.4
    assert f"{row.top1:.3f}" in result.stdout


@pytest.mark.slow
def test_the_published_protocol_flatters_vit_b_in_sorted_batches_only(real_data):
    copy = real_data / "tiny-imagenet-subset.zip"
    assert not noisebench("data", "fetch", "tiny_imagenet", "--from", copy, "--partial").returncode
    result = noisebench("run", "vit_audit", timeout=7200)
    assert result.returncode == 0, result.stderr
    expected = {
        "vit_audit": (0.824, 0.824, 0.783, 0.967),
        "vit_audit_tiny": (0.61, 0.61, 0.518, 0.6),
    }
    for name, metrics in load_results("results").groupby("benchmark"):
        mixed = [
            tiny.ranked(metrics, method="linear_transform_optimal", batching=batching).top1
            for batching in ("alone", "shuffled", "class_sorted")
        ]
        measured = (tiny.ranked(metrics, method="none").top1, *mixed)
        # The shuffle is another one than behind these figures.
        assert measured == pytest.approx(expected.pop(name), abs=0.02)
    assert not expected
