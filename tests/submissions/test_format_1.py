"""format_1_bundle.zip is a bundle as release 0.1.0 wrote it. Never write it again."""

from pathlib import Path

import pytest

from noisebench import load_results
from noisebench.cli.submissions import verify
from noisebench.results.stores import parse_record
from noisebench.submissions.references import find_suite_of
from noisebench.suite.benchmark import Benchmark
from tests.submissions.support import faults_of, member_table, members

BUNDLE = Path(__file__).with_name("format_1_bundle.zip")
# Today this would give another subset, checkpoint rule and ids, and its warm-up would be refused.
SUITE = """
dataset: fashion_mnist_small
subset: {per_class: {train: 20, test: 3}}
sites: {middle: layer3, unused: layer2}
recipe: {epochs: 1, batch_size: 32, warmup_epochs: 2}
seeds: [0, 1]
methods: [{name: speckle, stages: [middle]}]
corruptions: {names: [fog], severities: [3]}
"""


@pytest.fixture(autouse=True)
def suite(own_folder):
    Path("stored.yaml").write_text(SUITE)


def test_it_verifies_and_is_accepted_with_its_own_metrics():
    verify(BUNDLE, "stored", accept=True)
    verify(Path("leaderboard"), "stored")
    claimed = member_table("metrics.arrow", BUNDLE)["nll_scaled"].to_pylist()
    assert list(load_results("leaderboard")["nll_scaled"]) == pytest.approx(claimed, rel=1e-6)


def test_a_bundle_of_the_first_quick_is_compared_with_what_that_suite_was():
    stored = parse_record(members(BUNDLE)["benchmark.json"], Benchmark, BUNDLE)
    first, latest = (
        find_suite_of(stored.model_copy(update={"name": "quick", "version": version}), None)
        for version in (1, 2)
    )
    assert first.name == latest.name == "quick" and latest.suite.tune
    assert (first.suite.dataset, first.suite.recipe.epochs) == ("fashion_mnist_small", 3)


def test_it_is_still_checked_against_its_suite():
    Path("stored.yaml").write_text(SUITE.replace("epochs: 1,", "epochs: 3,"))
    assert "epochs is 1, where the suite has 3" in faults_of(BUNDLE, "stored")["recipe"]
