from fractions import Fraction
from math import ceil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from noisebench.results import metrics
from noisebench.suite.corruption_names import CORRUPTIONS

# ResNet-50's error on each corruption, in percent (Rusak et al., 2020, game-of-noise).
RESNET50 = [70.71, 72.97, 76.19, 61.25, 73.21, 61.33, 63.76, 67.47, 61.86, 54.17, 31.98, 60.94]
RESNET50 += [54.75, 55.21, 46.59]


def test_rule_7_full_confidence_shares_the_last_bin():
    assert metrics.expected_calibration_error([0.95, 1.0], [True, False]) == pytest.approx(0.475)


def test_rule_7_bins_are_closed_on_the_right():
    edges = np.arange(16) / 15
    bins = metrics.reliability_bins(edges, np.ones(16))
    assert bins.images.tolist() == [2] + [1] * 14
    assert metrics.reliability_bins([np.nextafter(0.2, 1)], [1]).images.argmax() == 3


def test_rule_7_sums_are_in_float64():
    confidence = np.full(300_000, 0.9, np.float32)
    error = metrics.expected_calibration_error(confidence, np.ones(300_000, bool))
    assert error == pytest.approx(1 - float(confidence[0]), abs=1e-10)


@given(st.lists(st.tuples(st.integers(1, 1024), st.booleans()), min_size=1), st.integers(1, 20))
def test_ece_agrees_with_exact_arithmetic(images, bins):
    gaps = [Fraction(0)] * bins
    for numerator, right in images:
        confidence = Fraction(numerator, 1024)
        gaps[ceil(confidence * bins) - 1] += right - confidence
    numerators, correct = zip(*images, strict=True)
    error = metrics.expected_calibration_error(np.array(numerators) / 1024, correct, bins)
    assert error == pytest.approx(float(sum(map(abs, gaps)) / len(images)))


@pytest.mark.parametrize(
    ("confidence", "correct", "cause"),
    [
        ([0.5, np.nan], [1, 1], "probabilities"),
        ([1.5], [1], "probabilities"),
        ([0.5], [3], "booleans"),
        ([0.5, 0.5], [1], "2 values"),
        ([], [], "one value an image"),
        ([[0.5, 0.5]], [1], "one value an image"),
    ],
)
def test_ece_refuses_what_is_not_one_probability_an_image(confidence, correct, cause):
    with pytest.raises(ValueError, match=cause):
        metrics.expected_calibration_error(confidence, correct)


def test_ece_takes_tensors_as_a_model_gives_them():
    import torch

    confidence = torch.tensor([0.75, 1.0], dtype=torch.bfloat16, requires_grad=True)
    assert metrics.expected_calibration_error(confidence, torch.tensor([True, False])) == 0.625


def test_mean_class_accuracy_leaves_out_classes_without_images():
    assert metrics.mean_class_accuracy([0, 0, 0, 3], [1, 0, 0, 1]) == pytest.approx((1 / 3 + 1) / 2)


def test_rule_8_mce_of_resnet50_is_the_published_value():
    errors = dict(zip(CORRUPTIONS, np.array(RESNET50) / 100, strict=True))
    assert metrics.mean_corruption_error(errors) == pytest.approx(0.767, abs=5e-5)
    del errors["fog"]
    with pytest.raises(ValueError, match="lacks fog"):
        metrics.mean_corruption_error(errors)
