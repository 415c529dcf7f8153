"""A tuned suite with seeds as needed, really run, and its bundle."""

import gzip
import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from noisebench import load_results
from noisebench.cli.submissions import submit, verify
from noisebench.errors import UserError
from noisebench.locations import MANIFESTS
from noisebench.results.aggregate import read_benchmark
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.loading import load_benchmarks
from noisebench.results.stores import read_table, write_table
from tests import tiny
from tests.in_process import plan_in_process, run_in_process
from tests.submissions.support import as_bytes, edited, faults_of, member_table, members, repack

pytestmark = pytest.mark.xdist_group("tuning")

LINEAR = """
from torch import nn
def build(classes):
    return nn.Sequential(nn.AvgPool2d(4), nn.Flatten(), nn.Linear(3 * 7 * 7, classes))
"""
SUITE = """
dataset: ./data
subset: {per_class: {train: 20, validation: 10}}
model: net.py:build
recipe: {epochs: 1, batch_size: 50, crop: none}
tune: {budget: 3, baseline_seeds: 2, recipe: {lr: [0.001, 0.01, 0.1]}}
seeds: {up_to: 8}
margin: {nll_scaled: 0.000001}
methods:
  - {name: faint, stages: input}
  - {name: negate, stages: input, strengths: [1, 2]}
"""
FAINT = """
search_strengths = (0.001, 0.01)
def perturb(self, x):
    return x + self.strength * torch.randn_like(x)
"""
BUNDLE = "tuned.noisebench.zip"


def write_inputs():
    shutil.copytree(MANIFESTS / "embedded" / "fashion_mnist_1k", "data")
    Path("net.py").write_text(LINEAR)
    Path("tuned.yaml").write_text(SUITE)
    tiny.write_plugin("faint", FAINT)
    tiny.write_plugin("negate", "def perturb(self, x): return -self.strength * x")


def benchmark():
    return read_benchmark(tiny.RESULTS / "benchmarks" / "tuned")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("tuned"))
        patch.delenv("NOISEBENCH_CACHE", raising=False)
        write_inputs()
        run_in_process("tuned", tiny.RESULTS)
        submit("tuned", "Us")
    return folder


@pytest.fixture
def copied(finished):
    shutil.copytree(finished, ".", dirs_exist_ok=True, symlinks=True)


def test_seeds_are_added_only_where_a_row_is_unclear_and_a_second_command_does_nothing(copied):
    rows = Leaderboard(*load_benchmarks([tiny.RESULTS])).rows().set_index("label")
    assert rows["seeds"].to_dict() == {"none": 8, "faint": 8, "negate": 4}
    assert rows["verdict"].dropna().to_dict() == {"faint": "unclear", "negate": "worse"}
    assert list(rows["tried"]) == [3, 3, 3]
    assert 1000 not in set(load_results(tiny.RESULTS).seed)
    for trial in benchmark().search:
        (scored,) = tiny.RESULTS.glob(f"runs/{trial.run_id}/predictions/*/*")
        assert scored.name.startswith(benchmark().tasks[0].conditions[0].key)
    assert not plan_in_process("tuned", tiny.RESULTS).plan.due("train")


def test_rule_1_scrambling_the_test_labels_changes_no_tuned_choice(copied):
    before, accuracy = benchmark(), load_results(tiny.RESULTS).query("split == 'test'").top1.max()
    shutil.rmtree(tiny.RESULTS)
    file = Path("data/t10k-labels-idx1-ubyte.gz")
    content = gzip.decompress(file.read_bytes())
    labels = np.random.default_rng(0).permutation(np.frombuffer(content[8:], np.uint8))
    file.write_bytes(gzip.compress(content[:8] + labels.tobytes()))
    Path("tuned.yaml").write_text(SUITE.replace("{up_to: 8}", "[0]"))
    run_in_process("tuned", tiny.RESULTS)
    assert load_results(tiny.RESULTS).query("split == 'test'").top1.max() < 0.13 < 0.3 < accuracy
    assert (benchmark().search, benchmark().choices) == (before.search, before.choices)
    assert {t.run_id for t in benchmark().trials} == {t.run_id for t in before.trials if not t.seed}


def test_its_bundle_and_a_part_of_it_verify_and_keep_their_search(copied):
    submit("tuned", "Us", ["negate"])
    for bundle in (BUNDLE, "tuned-negate.noisebench.zip"):
        verify(Path(bundle), "tuned", accept=True)
    verify(Path("leaderboard"), "tuned")
    (part,) = load_benchmarks([Path("leaderboard/tuned-negate")])
    assert list(Leaderboard(part).rows()["seeds"]) == [4, 4]
    assert Counter(trial.label for trial in part.benchmark.search) == {"none": 3 * 2, "negate": 3}
    Path("without.yaml").write_text("extends: tuned\nmethods: [gch]")
    submit("tuned", "A newcomer", ["faint"])
    assert not faults_of("tuned-faint.noisebench.zip", "without")


def without(part, keep):
    record = json.loads(members(BUNDLE)["benchmark.json"])
    record[part] = [trial for trial in record[part] if keep(trial)]
    repack({"benchmark.json": json.dumps(record)}, BUNDLE)


def test_a_hidden_tuning_seed_or_setting_is_refused(copied):
    first, second = (t for t in benchmark().search if (t.label, t.tuned) == ("none", {"lr": 0.001}))
    without("search", lambda trial: trial["run_id"] != second.run_id)
    assert "has the seeds [1000], where the suite" in faults_of(BUNDLE, "tuned")["seeds"]
    without("search", lambda trial: trial["run_id"] != first.run_id)
    assert (
        "the suite's tuning run none (lr=0.001) is missing"
        in faults_of(BUNDLE, "tuned")["settings"]
    )


def test_stopping_early_while_a_row_is_unclear_is_refused(copied):
    without("trials", lambda trial: trial["seed"] < 4)
    assert "has the seeds [0, 1, 2, 3], where the suite" in faults_of(BUNDLE, "tuned")["seeds"]


def test_a_larger_budget_or_margin_than_the_suites_is_refused(copied):
    Path("smaller.yaml").write_text(
        SUITE.replace("budget: 3", "budget: 2").replace("0.000001", "0.1")
    )
    faults = faults_of(BUNDLE, "smaller")
    assert "not among the suite's settings" in faults["settings"] and "margin" in faults["seeds"]


def test_a_winner_that_the_search_does_not_give_is_refused(copied):
    reversed_order = edited(
        member_table("search.arrow", BUNDLE), nll_scaled=lambda row: 9 - row["nll_scaled"]
    )
    verify(Path(BUNDLE), "tuned", accept=True)
    repack({"search.arrow": as_bytes(reversed_order)}, BUNDLE)
    assert "nll_scaled is claimed as" in faults_of(BUNDLE, "tuned")["figures"]
    file = Path("leaderboard/tuned/search.arrow")

    write_table(file, edited(read_table(file), nll_scaled=lambda row: 9 - row["nll_scaled"]))
    with pytest.raises(UserError, match="is not what its tuning runs give"):
        verify(Path("leaderboard"), "tuned")


def test_a_higher_limit_adds_only_the_next_look(copied):
    Path("tuned.yaml").write_text(SUITE.replace("up_to: 8", "up_to: 16"))
    planner = plan_in_process("tuned", tiny.RESULTS)
    with pytest.raises(UserError, match="Run the suite again first"):
        submit("tuned", "Us")
    assert len(planner.plan.due("train")) == 2 * 8
