"""Several methods in one row."""

from pathlib import Path

import pytest

from noisebench.cli.submissions import submit, verify
from noisebench.errors import UserError
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.loading import load_benchmarks
from tests import tiny
from tests.submissions.support import faults_of
from tests.suite.test_rounds import Bowl, expanded, tried

GCH = {"name": "gch", "strengths": 1}


def test_a_method_adds_nothing_at_strength_0_and_its_row_is_submitted_with_both_sources():
    tiny.write_plugin(
        "shake", "def perturb(self, x): return x + self.strength * torch.randn_like(x)"
    )
    both = {"combine": [GCH, {"name": "shake", "strengths": [0, 0.5], "stages": "mid"}]}
    rows = tiny.run(methods=[GCH, both], recipe={"epochs": 1})
    alone, idle, shaken = rows.query(
        "split == 'test' and checkpoint == 'last' and label != 'none'"
    ).nll
    assert alone == idle != shaken
    settings = Leaderboard(*load_benchmarks([tiny.RESULTS])).settings
    assert list(settings["label"]) == ["none", "gch", "gch + shake", "gch + shake"]
    assert settings["description"].iloc[-1] == "1, late + shake 0.5, mid"

    submit("tiny", "Us", ["shake"])
    verify(Path("tiny-shake.noisebench.zip"), "tiny", retrain=0, accept=True)
    verify(Path("leaderboard"), "tiny")
    assert len([*Path("leaderboard").glob("*/sources/*/shake.py.txt")]) == 1
    tiny.write_suite(
        "larger", recipe={"epochs": 1}, methods=[{"name": "dropout", "strengths": [0.1, 0.2]}]
    )
    assert not faults_of("tiny-shake.noisebench.zip", "larger")
    tiny.write_suite("smaller", recipe={"epochs": 1}, methods=["dropout"])
    assert "tried at 2 settings" in faults_of("tiny-shake.noisebench.zip", "smaller")["settings"]


def test_a_combination_is_tuned_on_one_budget_and_each_strength_moves():
    methods = [{"label": "both", "combine": ["gch", {"name": "dropout", "stages": "mid"}]}]
    benchmark = expanded(Bowl(strength=0.7), methods=methods, tune={"budget": 8}).benchmark
    own = tried(benchmark, "both")
    assert len({trial.run_id for trial in own}) == len(tried(benchmark, "none")) == 8
    assert {trial.combined[0].stage for trial in own} == {"mid"} and len({t.stage for t in own}) > 1
    assert len({t.strength for t in own}) > 1 < len({t.combined[0].strength for t in own})


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"combine": ["gch"]}, "at least 2"),
        ({"combine": ["gch", "dropuot"]}, "Did you mean 'dropout'"),
        ({"combine": ["gch", "none"]}, "methods that inject noise"),
        ({"combine": ["gch", "dropout"], "strengths": 1}, "Move it inside `combine`"),
        ({"combine": ["gch", {"name": "dropout", "stages": "lat"}]}, "Did you mean 'late'"),
        ({"combine": ["rdrop", "rdrop"]}, "each have a `training_loss`"),
    ],
)
def test_a_mistake_is_named_before_training(entry, message):
    with pytest.raises(UserError, match=message):
        tiny.resolved(methods=[entry])
