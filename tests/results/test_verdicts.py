"""The rule that gives intervals and verdicts, by itself."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from noisebench.comparison import looks_for
from noisebench.comparison.verdicts import Interval, Rule
from tests.results.simulation import decide, draw, false_verdicts


@pytest.mark.parametrize("tails", ["normal", "heavy"])
@pytest.mark.parametrize("methods", [1, 20])
@pytest.mark.parametrize(("seeds", "looks"), [(3, ()), (10, ()), (40, looks_for(40))])
def test_at_most_one_family_in_twenty_has_a_false_verdict(tails, methods, seeds, looks):
    better_or_worse, no_gain = false_verdicts(tails, methods, seeds, looks, families=5000)
    assert 0 < better_or_worse <= 0.05
    assert 0 < no_gain <= 0.05


def test_the_power_of_one_look_is_that_of_the_noncentral_t():
    verdicts, _ = decide(draw("normal", 2000, 6, 10, gain=1), margin=1)
    critical = stats.t.isf(0.04 / 6 / 2, 9)
    expected = stats.nct.sf(critical, 9, np.sqrt(10))
    assert (verdicts == "better").mean() == pytest.approx(expected, abs=0.02)


@given(st.integers(0, 999), st.integers(2, 12), st.integers(1, 20))
def test_an_interval_is_scipys_at_its_share_of_alpha(seed, seeds, methods):
    ours, baseline = np.random.default_rng(seed).normal(size=(2, seeds))
    interval = Rule(methods, 0.01).interval(ours - baseline)
    peer = stats.ttest_rel(ours, baseline).confidence_interval(1 - 0.04 / methods)
    assert (interval.low, interval.high) == pytest.approx(tuple(peer))


@given(st.integers(2, 500))
def test_the_looks_end_at_the_limit_and_spend_alpha_once(up_to):
    looks, spent = looks_for(up_to), 0
    assert list(looks) == sorted(set(looks)) and looks[-1] == up_to and looks[0] < 7
    for seeds in looks:
        differences = np.arange(seeds)
        high = Rule(1, 0.01, looks=looks).interval(differences).high
        spent += stats.ttest_1samp(differences, high).pvalue
    assert spent == pytest.approx(0.04)


@pytest.mark.parametrize(
    ("least", "most", "verdict"),
    [
        (0.1, 5, "better"),
        (0.1, 0.5, "better"),
        (-5, -0.1, "worse"),
        (-5, 0.9, "no gain"),
        (0, 0, "no gain"),
        (-0.1, 1, "unclear"),
    ],
)
def test_the_verdict_is_read_from_the_interval_of_the_gain(least, most, verdict):
    assert Rule(1, margin=1, sign=-1).verdict(Interval(0, least, most, 0)) == verdict
    assert Rule(1, margin=1, sign=1).verdict(Interval(0, -most, -least, 0)) == verdict


def test_counts_that_tie_by_chance_are_not_certain():
    rule = Rule(1, 0.005, sign=-1)
    one_image_more = np.array([0.81, 0.91]) - [0.8, 0.9]
    assert rule.verdict(rule.interval(one_image_more, resolution=0.01)) == "unclear"
    assert rule.verdict(rule.interval([-0.4] * 3, resolution=0.01)) == "worse"


@pytest.mark.parametrize(("gain", "margin", "verdict"), [(0.6, 0.1, "better"), (0, 0.6, "no gain")])
def test_the_seeds_needed_do_settle_most_such_comparisons(gain, margin, verdict):
    needed = Rule(6, margin).seeds_needed(Interval(-gain, -2, 2, sd=1), seeds=3)
    verdicts, _ = decide(draw("normal", 500, 6, int(needed), gain), margin)
    assert 0.75 < (verdicts == verdict).mean() < 0.9
