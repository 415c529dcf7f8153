"""How far a retrained seed may lie from its claim."""

import math
import statistics

import pandas as pd
import pytest

from noisebench.submissions.agreement import spread_of_others

BASELINE = [0.60, 0.62, 0.61]


def claims(**settings):
    values = {
        (name, seed): value for name, row in settings.items() for seed, value in enumerate(row)
    }
    return pd.Series(values).rename_axis(["setting", "seed"])


@pytest.mark.parametrize("claim", [0.65, 0.99])
def test_a_claim_does_not_widen_its_own_leeway(claim):
    found = spread_of_others(claims(none=BASELINE, mine=[claim, 0.60, 0.70]), "mine", 0)
    assert found == pytest.approx(statistics.stdev([0.60, 0.70]))


@pytest.mark.parametrize("mine", [[0.9], [0.9, 0.6], [0.9, 0.6, 0.6]])
def test_seeds_that_are_few_or_agree_by_chance_borrow_the_median_spread(mine):
    table = claims(none=BASELINE, twin=BASELINE, wild=[0.1, 0.9], mine=mine)
    assert spread_of_others(table, "mine", 0) == pytest.approx(statistics.stdev(BASELINE))


def test_a_lone_claim_has_no_spread():
    assert math.isnan(spread_of_others(claims(none=[0.6]), "none", 0))
