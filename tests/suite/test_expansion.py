"""From a suite to its runs."""

import shutil
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from noisebench.errors import UserError
from noisebench.locations import MANIFESTS
from noisebench.pipeline.resolve import outline, resolve
from noisebench.pipeline.work import Request
from noisebench.submissions.conformance import check_against_suite
from noisebench.submissions.findings import Findings
from noisebench.submissions.run_records import Records
from noisebench.suite.loading import load_suites
from tests import tiny
from tests.in_process import run_in_process


def run_ids(**keys):
    return {(t.label, t.stage): t.run_id for t in tiny.resolved(**keys).benchmark.trials}


def some_of(**keys):
    return st.fixed_dictionaries({}, optional={k: st.sampled_from(v) for k, v in keys.items()})


# Several of these spell out a default, or change what decides no weights.
ENTRIES = st.builds(
    lambda name, keys: {"name": name} | keys,
    st.sampled_from(["dropout", "gaussian_iid"]),
    some_of(
        strengths=[0.1, [0.1, 0.2]],
        stages=["late", ["mid", "mine"]],
        options=[{"per_channel": True}, {"per_channel": False}],
        active=["train", "test", "both"],
        recipe=[{"epochs": 2}, {"lr": 0.1}],
    ),
)
SUITES = st.builds(
    lambda methods, keys: {"methods": methods, "sites": {"mine": "layer2"}} | keys,
    st.lists(ENTRIES, min_size=1, max_size=2),
    some_of(
        subset=[{"per_class": {"train": n, "test": m}} for n in (20, 60) for m in (5, 6)],
        recipe=[{"crop": "pad"}, {"weight_decay": 0.0005}, {"checkpoint": "last"}, {"steps": 5}],
        seeds=[[0], [1, 0]],
        sites=[{"mine": "layer1"}, {"mine": "layer2", "unused": "layer3"}],
        corruptions=["fog"],
    ),
)


def sharing(ids):
    """For each trial, the place of the first trial with the same run."""
    return [ids.index(each) for each in ids]


@settings(max_examples=20)
@given(st.lists(SUITES, min_size=2, max_size=3))
def test_plan_without_data_run_and_verify_come_to_the_same_runs(suites):
    embedded = MANIFESTS / "embedded"
    manifest = yaml.safe_load((embedded / "fashion_mnist_small.yaml").read_text())
    manifest |= {"path": str(embedded / manifest["path"]), "thumbnail_side": 28}
    Path("data.yaml").write_text(yaml.safe_dump(manifest))
    request = Request(suite="", results=tiny.RESULTS)
    planned, run, verified = [], [], []
    for index, suite in enumerate(suites):
        Path(f"s{index}.yaml").write_text(yaml.safe_dump(suite | {"dataset": "data.yaml"}))
        (file,) = load_suites(f"s{index}")
        benchmark, findings = resolve(file, request).benchmark, Findings()
        pairs = check_against_suite(benchmark, [], file, None, Records(), findings)
        assert not findings.faults
        run += benchmark.trials
        verified += [each.trial for _, each in pairs]
        planned += outline(file, request, prepares=False).benchmark.trials
    assert verified == run
    assert sharing([each.run_id for each in planned]) == sharing([each.run_id for each in run])
    for stand_in, real in zip(planned, run, strict=True):
        assert real == stand_in.model_copy(update=real.model_dump(include={"run_id", "eval_id"}))


def test_a_site_counts_only_for_the_runs_that_use_it():
    methods = [{"name": "dropout", "stages": ["late", "mine"]}]
    before = run_ids(methods=methods, sites={"mine": "layer2"})
    assert run_ids(methods=methods, sites={"mine": "layer2", "unused": "layer1"}) == before
    moved = run_ids(methods=methods, sites={"mine": "layer3"})
    assert [key for key in before if moved[key] != before[key]] == [("dropout", "mine")]


def test_noise_at_test_alone_reaches_its_own_site():
    method = {"name": "dropout", "strengths": 0.5, "active": "test", "stages": ["mine", "layer2"]}
    rows = tiny.run(methods=[method], sites={"mine": "layer2"})
    named, direct, plain = (tiny.ranked(rows, stage=stage) for stage in ("mine", "layer2", ""))
    assert named.run_id == plain.run_id and named.nll == direct.nll != plain.nll


# 450 training images make 14 steps an epoch, and the suite trains for two.
@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ({"warmup_epochs": 5}, "70 steps and training only 28.*`warmup_epochs`"),
        ({"warmup_steps": 29}, "29 steps and training only 28.*`warmup_steps`"),
        ({"steps": 10, "warmup_epochs": 1}, "14 steps and training only 10"),
        ({"schedule": "multistep", "milestones": [2, 3]}, "after 2 epochs, before any"),
    ],
)
def test_a_schedule_that_training_never_reaches_is_refused(recipe, message):
    with pytest.raises(UserError, match=message):
        tiny.resolved(recipe=recipe)


@pytest.mark.parametrize(("images", "rule"), [(40, "last"), (50, "nll_scaled")])
def test_rule_1_under_fifty_validation_images_decide_nothing(images, rule):
    benchmark = tiny.resolved(subset={"per_class": {"train": images, "test": 5}}).benchmark
    assert benchmark.dataset.splits["validation"].n == images
    assert benchmark.recipe.checkpoint == rule
    assert ("validation" in [c.split for c in benchmark.tasks[0].conditions]) == (rule != "last")


def test_the_gch_suites_keep_their_papers_checkpoint_rule():
    assert {file.suite.recipe.checkpoint for file in load_suites("gch")} == {"nll"}


def test_a_benchmark_is_not_replaced_by_another_file_of_its_name():
    for folder in "ab":
        Path(folder).mkdir()
        tiny.write_suite(f"{folder}/suite", recipe={"steps": 1})
    run_in_process("a/suite", tiny.RESULTS)
    with pytest.raises(UserError, match=r"is the benchmark of .*a/suite\.yaml"):
        run_in_process("b/suite", tiny.RESULTS)
    shutil.move("a", "moved")
    assert not run_in_process("moved/suite", tiny.RESULTS).plan.due("train", "evaluate")
