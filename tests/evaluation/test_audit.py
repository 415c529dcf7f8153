"""Scoring rules 3 and 4."""

from pathlib import Path

import pytest

from tests import tiny

LEAKS = {
    "batch_mean": """
        def perturb(self, features):
            return features + features.mean(0, keepdim=True)
    """,
    "last_place_only": """
        def perturb(self, features):
            return torch.cat([features[:-1], features[-1:] + features[:1]])
    """,
    "some_batches": """
        def perturb(self, features):
            return features + features.flip(0) if torch.rand(()) < 0.5 else features
    """,
}
MEMORY = """
    previous = None
    def perturb(self, features):
        before, self.previous = self.previous, features.mean(0, keepdim=True)
        return features if before is None else features + before
"""
BATCH_STATISTICS = """
from torch import nn

def build(classes):
    norm = nn.BatchNorm2d(4, track_running_stats=False)
    return nn.Sequential(nn.Conv2d(3, 4, 7, 7), norm, nn.Flatten(), nn.Linear(64, classes))
"""


def at_test(*names, **keys):
    return [{"name": name, "active": "test", **keys} for name in names]


def test_rule_3_leaks_are_marked_and_honest_noise_is_not():
    for name, body in LEAKS.items():
        tiny.write_plugin(name, body)
    leaky = [*LEAKS, "linear_transform", "linear_transform_optimal"]
    honest = [
        "dropout",
        "dropblock",
        "gch",
        "gaussian_iid",
        "gaussian_correlated",
        "salt_and_pepper",
    ]
    metrics = tiny.run(methods=at_test(*leaky, *honest))
    assert metrics.run_id.nunique() == 1  # nothing but the baseline was trained
    assert set(metrics[metrics.batch_dependent.astype(bool)].method) == set(leaky)
    assert set(metrics.query("batching != 'alone'").method) == set(leaky)


def test_rule_3_sorted_batches_leak_labels_to_mixing_and_alone_it_is_the_baseline():
    metrics = tiny.run(
        subset={"per_class": {"train": 60, "test": 40}},
        recipe={"epochs": 4},
        methods=at_test("linear_transform_optimal"),
        evaluation={"batch_size": 10},
    )
    baseline = tiny.ranked(metrics, method="none")
    alone, shuffled, class_sorted = (
        tiny.ranked(metrics, method="linear_transform_optimal", batching=batching)
        for batching in ("alone", "shuffled", "class_sorted")
    )
    assert alone.nll == pytest.approx(baseline.nll, abs=1e-6)
    assert class_sorted.top1 > baseline.top1 + 0.05
    assert shuffled.top1 < baseline.top1 - 0.05


def test_rule_3_a_method_that_remembers_is_marked_and_ranked_without_its_memory():
    tiny.write_plugin("memory", MEMORY)
    metrics = tiny.run(methods=at_test("memory"))
    alone = tiny.ranked(metrics, method="memory")
    assert alone.batch_dependent
    assert alone.nll == pytest.approx(tiny.ranked(metrics, method="none").nll, abs=1e-5)


def test_rule_3_a_backbone_that_mixes_its_batch_is_marked_and_ranked_image_by_image():
    Path("net.py").write_text(BATCH_STATISTICS)
    small, large = (
        tiny.run(model="net.py:build", evaluation={"batch_size": size}) for size in (4, 50)
    )
    assert tiny.ranked(small).batch_dependent
    assert tiny.ranked(small).nll == pytest.approx(tiny.ranked(large).nll, abs=1e-6)
    assert tiny.ranked(large, batching="shuffled").nll != pytest.approx(tiny.ranked(large).nll)


def test_averaging_more_samples_brings_dropout_closer_to_the_baseline():
    methods = [
        *at_test("dropout", strengths=0.8),
        *at_test("dropout", strengths=0.8, test_samples=16),
    ]
    metrics = tiny.run(methods=methods, recipe={"epochs": 6})
    plain = tiny.ranked(metrics, method="none").nll
    one, many = (tiny.ranked(metrics, method="dropout", test_samples=n).nll for n in (1, 16))
    assert abs(many - plain) < abs(one - plain) / 2


def test_rule_4_energy_and_kl_are_what_the_method_injects():
    tiny.write_plugin("scale", "def perturb(self, features): return features * (1 + self.strength)")
    metrics = tiny.run(
        subset={"per_class": {"train": 100, "test": 5}},
        recipe={"epochs": 1},
        methods=[
            {"name": "scale", "strengths": 0.5, "stages": "mid+late"},
            {"name": "dropout", "strengths": 0.2},
            *({"name": name, "strengths": 1} for name in ("gaussian_iid", "gaussian_correlated")),
        ],
    )
    row = {name: tiny.ranked(metrics, method=name) for name in set(metrics.method)}
    assert (row["none"].injected_energy, row["none"].output_kl) == (0, 0)
    assert row["scale"].injected_energy == pytest.approx(0.5**2)
    assert row["dropout"].injected_energy == pytest.approx(0.2 / 0.8, rel=0.05)
    iid, correlated = row["gaussian_iid"], row["gaussian_correlated"]
    assert correlated.injected_energy == pytest.approx(iid.injected_energy, rel=0.15)
    # Average pooling removes most of the independent noise, and little of the correlated.
    assert correlated.output_kl > iid.output_kl > 0
