"""`tune` and `seeds: {up_to}`: what is tried and added, given what the runs say."""

import math
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from noisebench.errors import UserError
from noisebench.pipeline.resolve import outline, read_cards
from noisebench.pipeline.work import Request
from noisebench.suite.expand import expand
from noisebench.suite.loading import load_suites
from tests import tiny

REQUEST = Request(suite="", results=tiny.RESULTS)
RATES = {"lr": [0.03, 0.1, 0.3], "weight_decay": [0.0005, 0.005]}


class Bowl:
    """Evidence from a smooth validation loss, with its lowest point at `best`."""

    def __init__(self, pending=(), seeds=None, **best):
        self.best, self.pending, self.seeds = best, pending, seeds or {}

    def loss(self, trial):
        values = trial.tuned | ({"strength": trial.strength} if trial.strength else {})
        return sum(
            math.log(values[key] / best) ** 2 for key, best in self.best.items() if key in values
        )

    def winners(self, benchmark):
        worst_first = sorted(benchmark.search or benchmark.trials, key=self.loss, reverse=True)
        return {(t.algorithm, t.label): t for t in worst_first if t.label not in self.pending}

    def seeds_wanted(self, benchmark):
        return {(t.algorithm, t.label): self.seeds.get(t.label, 0) for t in benchmark.trials}


def expanded(evidence=None, **keys):
    (file,) = load_suites(tiny.write_suite(**keys))
    return expand(file.name, file.suite, read_cards(file, REQUEST)[0], evidence)


def tried(benchmark, label):
    return [trial for trial in benchmark.search if trial.label == label]


@given(
    budget=st.integers(1, 12),
    lr=st.floats(0.01, 1),
    strength=st.floats(0.01, 2),
    recipe=st.sampled_from([RATES, None, {"lr": [0.1, 0.2], "nesterov": [False, True]}]),
)
def test_every_row_tries_the_same_number_of_distinct_settings(budget, lr, strength, recipe):
    methods = ["gch", {"name": "dropout", "strengths": [0.1, 0.3], "stages": "mid"}]
    methods += [{"name": "none", "label": "smooth", "recipe": {"label_smoothing": 0.1}}]
    tune = {"budget": budget, "recipe": recipe}
    first = expanded(methods=methods, tune=tune)
    done = expanded(Bowl(lr=lr, strength=strength), methods=methods, tune=tune)
    benchmark = done.benchmark
    assert Counter(t.label for t in benchmark.search) == dict.fromkeys(
        ["none", "gch", "dropout", "smooth"], budget
    )
    assert len({trial.run_id for trial in benchmark.search}) == 4 * budget
    assert {choice.tried for choice in benchmark.choices} == {budget}
    assert {(t.strength, t.stage) for t in tried(benchmark, "dropout")} <= {
        (0.1, "mid"),
        (0.3, "mid"),
    }
    assert first.most_trials == done.most_trials == len(done.planned) == 4 * budget + 4
    assert first.benchmark.growing and not benchmark.growing
    assert set(map(repr, first.benchmark.search)) <= set(map(repr, benchmark.search))


def test_tuning_runs_have_their_own_seeds_and_no_test_set_and_only_winners_are_reported():
    evidence = Bowl(lr=0.1, weight_decay=0.005, strength=0.7)
    keys = {"methods": ["gch"], "seeds": [0, 1], "corruptions": "fog"}
    found = expanded(evidence, tune={"seeds": [7, 8], "recipe": RATES}, **keys)
    for each in found.planned:
        splits = {condition.split for condition in each.data.task.conditions}
        if each.trial.seed in (7, 8):
            assert splits == {"validation"} and each.evaluation.test is None
        else:
            best = min(map(evidence.loss, tried(found.benchmark, each.trial.label)))
            assert "test" in splits and evidence.loss(each.trial) == best
            assert (each.run.recipe.lr, each.run.recipe.weight_decay) == (0.1, 0.005)
    assert [trial.seed for trial in found.benchmark.trials] == [0, 1, 0, 1]
    assert len({trial.stage for trial in tried(found.benchmark, "gch")}) == 3


@pytest.mark.parametrize(
    ("seeds", "tune", "baselines", "methods"),
    [
        ([0, 1, 2], {}, [1000], [1000]),
        ({"up_to": 12}, {}, [1000, 1001, 1002], [1000]),
        ({"up_to": 100}, {}, list(range(1000, 1008)), [1000]),
        ({"up_to": 12, "start": 1002}, {}, [1000, 1001, 1014], [1000]),
        ({"up_to": 12}, {"baseline_seeds": 1}, [1000], [1000]),
        ([0], {"seeds": [8, 7], "baseline_seeds": 3}, [8, 7, 9], [8, 7]),
        ([0], {"seeds": [8, 7], "baseline_seeds": 1}, [8, 7], [8, 7]),
    ],
)
def test_the_baseline_chooses_on_more_seeds_where_more_are_reported(
    seeds, tune, baselines, methods
):
    found = expanded(Bowl(), methods=["gch"], seeds=seeds, tune={"budget": 3} | tune).benchmark
    assert [trial.seed for trial in tried(found, "none")] == baselines * 3
    assert [trial.seed for trial in tried(found, "gch")] == methods * 3
    assert {choice.tried for choice in found.choices} == {3}


def test_a_winner_at_an_end_of_its_range_is_marked_unless_nothing_lies_beyond():
    tune = {"budget": 27, "recipe": {"lr": [0.03, 0.1, 0.3]}}
    methods = [{"name": "salt_and_pepper", "strengths": [0.1, 0.5, 1], "stages": "late"}]

    def edges(**best):
        return [
            each.edges
            for each in expanded(Bowl(**best), tune=tune, methods=methods).benchmark.choices
        ]

    assert edges(lr=0.1, strength=0.5) == [(), ()]
    assert edges(lr=9, strength=0.01) == [("lr",), ("strength", "lr")]
    assert edges(lr=0.1, strength=9) == [(), ()]  # a rate cannot exceed 1


def test_a_row_waits_for_its_baseline_and_for_no_other_row():
    keys = {"methods": ["gch", "dropout"], "tune": {"budget": 4}}
    early = expanded(Bowl(pending={"none"}), **keys).benchmark
    assert {trial.label for trial in early.search} == {"none"} and not early.trials
    later = expanded(Bowl(pending={"gch"}), **keys).benchmark
    assert {trial.label for trial in later.trials} == {"none", "dropout"}
    assert later.growing == ("gch",) and later.comparisons == 2


def test_only_the_picked_setting_of_a_sweep_gets_more_seeds():
    evidence = Bowl(strength=1, seeds={"gch": 8, "none": 8})
    methods = [{"name": "gch", "strengths": [0.1, 1]}, "dropout"]
    benchmark = expanded(evidence, methods=methods, seeds={"up_to": 16, "start": 20}).benchmark
    counts = Counter((trial.label, trial.strength) for trial in benchmark.trials)
    assert counts == {("none", 0): 8, ("gch", 0.1): 4, ("gch", 1): 8, ("dropout", 0.1): 4}
    assert {trial.seed for trial in benchmark.trials} == set(range(20, 28))


def test_a_declared_stage_that_the_model_lacks_is_not_searched():
    Path("net.py").write_text(
        "from torch import nn\n"
        "def build(n): return nn.Sequential(nn.Conv2d(3, 4, 7, 7), nn.Flatten(), nn.Linear(64, n))"
    )
    keys = {"model": "net.py:build", "methods": ["dropout"], "tune": True}
    found = expanded(Bowl(), sites={"late": "0"}, **keys).benchmark
    assert {trial.stage for trial in tried(found, "dropout")} == {"late"}
    with pytest.raises(UserError, match=r"does not say where stage.*give the entry `stages`"):
        expanded(**keys)


def test_plan_counts_all_rounds_before_the_data_is_there():
    keys = {"dataset": "cifar10", "subset": None, "methods": ["gch"], "seeds": {"up_to": 40}}
    (file,) = load_suites(tiny.write_suite(tune={"budget": 8, "seeds": [50, 51]}, **keys))
    assert outline(file, REQUEST).most_trials == (8 * 8 + 40) + (8 * 2 + 40)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"tune": {"seeds": [0]}}, "seed 0 would both choose a setting and be reported"),
        ({"tune": {"recipe": {"lrr": [1]}}}, "Did you mean 'lr'"),
        ({"tune": {"recipe": {"lr": [-1]}}}, "tune: lr: input should be greater than 0"),
        ({"tune": {"recipe": {"image_size": [8, 16]}}}, "the same for all rows"),
        ({"tune": True, "subset": {"per_class": {"train": 9}}}, "at least 50 validation images"),
        ({"seeds": {"upto": 9}}, "seeds: unknown key 'upto'. Did you mean 'up_to'"),
        ({"seeds": [1, -1]}, r"seeds: \[1\]: input should be greater"),
        ({"margin": {"top_1": 0.01}}, "Did you mean 'top1'"),
    ],
)
def test_a_mistake_is_named(keys, message):
    with pytest.raises(UserError, match=message):
        expanded(**keys)
