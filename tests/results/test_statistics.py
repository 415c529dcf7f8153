import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from noisebench.comparison.statistics import (
    bootstrap_means,
    holm,
    paired_difference,
    smallest_detectable,
)


@given(st.integers(0, 999), st.integers(2, 12))
def test_rule_6_paired_difference_agrees_with_scipy(seed, pairs):
    ours, baseline = np.random.default_rng(seed).normal(size=(2, pairs))
    result, peer = paired_difference(ours, baseline), stats.ttest_rel(ours, baseline)
    assert result.p == pytest.approx(peer.pvalue)
    assert (result.low, result.high) == pytest.approx(tuple(peer.confidence_interval()))


def test_rule_6_only_shared_seeds_are_paired():
    result = paired_difference([1, np.nan, 5, 9], [0, 7, 2, np.nan])
    assert (result.pairs, result.difference, result.error) == pytest.approx((2, 2, 1))


@pytest.mark.parametrize(
    ("ours", "baseline"),
    [([0.9], [0.1]), ([0.81, 0.91, 0.31], [0.8, 0.9, 0.3]), ([np.inf, 1], [0, 0])],
)
def test_rule_6_one_seed_or_no_variance_gives_no_p_value(ours, baseline):
    result = paired_difference(ours, baseline)
    assert result.difference > 0
    assert np.isnan([result.p, result.low, result.high]).all()


def test_rule_6_holm_steps_down():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.7]) == pytest.approx([1, 1])


def test_rule_6_a_comparison_without_results_does_not_ease_the_others():
    assert holm([np.nan, 0.03]) == pytest.approx([np.nan, 0.06], nan_ok=True)


def test_rule_6_smallest_detectable_of_one_comparison_is_the_tabulated_t():
    [smallest] = smallest_detectable([paired_difference([1, 2, 3], [0, 0, 0])])
    assert smallest == pytest.approx(4.303 / np.sqrt(3), rel=1e-3)


@given(st.integers(0, 999))
def test_rule_6_smallest_detectable_is_where_the_verdict_changes(seed):
    generator = np.random.default_rng(seed)
    samples = generator.normal(generator.uniform(0, 5, (6, 1)), size=(6, 4))
    family = [paired_difference(each, np.zeros(4)) for each in samples]
    for factor, detected in ((1.001, True), (0.999, False)):
        samples[0] += factor * smallest_detectable(family)[0] - samples[0].mean()
        adjusted = holm(stats.ttest_1samp(samples, 0, axis=1).pvalue)
        assert (adjusted[0] <= 0.05) == detected


def test_bootstrap_has_the_standard_error_and_is_seeded():
    values = np.random.default_rng(0).normal(3, 2, (2, 2500))
    means = bootstrap_means(values, seed=1)
    assert means.shape == (2, 2000)
    assert means.std(axis=1) == pytest.approx(stats.sem(values, axis=1), rel=0.06)
    assert bootstrap_means(values[1:], seed=1) == pytest.approx(means[1:])
