import shutil
from pathlib import Path

import pandas as pd
import pytest

from noisebench.errors import UserError
from noisebench.results.aggregate import STORES, aggregate, write_benchmark
from noisebench.results.loading import load_benchmarks, load_results
from noisebench.results.runs import RunFolder
from noisebench.results.scores import update_scores
from noisebench.results.stores import read_table, write_table
from noisebench.suite.recipe import Recipe
from tests.synthetic import (
    Entry,
    build_results,
    make_benchmark,
    write_eval_record,
    write_trial,
)

HERE, THERE = Path("here"), Path("there")
FOG, SNOW = ("fog", 1, "generated"), ("snow", 3, "generated")
PAIR = [Entry(), Entry("gch")]


def stored(folder, name="demo"):
    return pd.read_feather(folder / "benchmarks" / name / "metrics.arrow")


def test_a_row_a_run_condition_checkpoint_and_batching():
    build_results(HERE, [Entry("mix", leak=1, options={"k": 2})], seeds=(4,), corruptions=[FOG])
    rows = stored(HERE)
    assert rows[["split", "corruption", "severity", "checkpoint", "batching"]].values.tolist() == [
        ["validation", "none", 0, "best", "alone"],
        ["validation", "none", 0, "last", "alone"],
        ["test", "none", 0, "best", "alone"],
        ["test", "none", 0, "best", "shuffled"],
        ["test", "none", 0, "best", "class_sorted"],
        ["test", "none", 0, "last", "alone"],
        ["test", "fog", 1, "best", "alone"],
    ]
    shared = rows[["benchmark", "status", "seed", "options", "n", "batch_dependent"]]
    assert shared.drop_duplicates().values.tolist() == [["demo", "ok", 4, '{"k": 2}', 200, True]]
    pd.testing.assert_frame_equal(load_results(HERE), rows)


def test_equal_runs_give_equal_stores_without_their_predictions():
    build_results(HERE, PAIR, seeds=(0,), corruptions=[FOG])
    # Evaluated for another benchmark first, on more conditions and in another order.
    build_results(THERE, PAIR[::-1], name="other", seeds=(0,), corruptions=[SNOW, FOG])
    for predictions in THERE.glob("runs/*/predictions"):
        shutil.rmtree(predictions)
    write_benchmark(THERE, make_benchmark(PAIR, seeds=(0,), corruptions=[FOG]))
    assert aggregate(THERE, "demo") == []
    for store in STORES:
        path = f"benchmarks/demo/{store}.arrow"
        assert (HERE / path).read_bytes() == (THERE / path).read_bytes()


def test_rule_10_every_trial_is_stored_with_its_status_and_cause():
    benchmark = build_results(
        HERE, [Entry("gch", outcomes={1: "diverged", 2: "pending"})], seeds=(0, 1, 2, 3)
    )
    last = benchmark.trials[3]
    write_eval_record(RunFolder(HERE, last.run_id), last, "failed", cause="KeyError: 'x'")
    problems = aggregate(HERE, "demo")
    expected = [
        (1, "diverged", "the loss became NaN at step 7"),
        (2, "pending", "training has not finished"),
        (3, "failed", "KeyError: 'x'"),
    ]
    assert [(each.trial.seed, each.status, each.cause) for each in problems] == expected
    assert [each.log.parent.name for each in problems] == ["train", "train", "evaluate"]
    unfinished = stored(HERE).query("seed > 0")
    assert list(unfinished[["seed", "status", "cause"]].itertuples(index=False)) == expected
    assert unfinished["top1"].isna().all()


def test_rule_9_predictions_that_stop_short_give_no_result():
    benchmark = build_results(HERE, [Entry()], seeds=(0,), validation=False)
    [trial], [task] = benchmark.trials, benchmark.tasks
    folder = RunFolder(HERE, trial.run_id)
    path = folder.predictions_file(trial.eval_id, task.conditions[0].key, "last", "alone")
    write_table(path, read_table(path).slice(0, 192))
    folder.scores_file(trial.eval_id).unlink()
    update_scores(folder, trial.eval_id)
    [problem] = aggregate(HERE, "demo")
    assert problem.status == "failed"
    assert "192 predictions for the 200 images" in problem.cause


def test_runs_that_finished_since_aggregation_are_shown():
    benchmark = build_results(HERE, [Entry(outcomes={1: "pending"})], seeds=(0, 1))
    write_trial(HERE, benchmark, Entry(), benchmark.trials[1])
    assert set(stored(HERE)["status"]) == {"ok", "pending"}
    [results] = load_benchmarks([HERE])
    aggregate(HERE, "demo")
    for store in STORES:
        assert results.store(store).equals(read_table(HERE / f"benchmarks/demo/{store}.arrow"))


@pytest.mark.parametrize(
    ("entry", "options", "cause"),
    [
        (Entry("gch", source="edited"), {}, "training has not finished"),
        (Entry("gch"), {"corruptions": [FOG]}, "1 of 3 conditions have not been evaluated"),
    ],
)
def test_a_changed_suite_never_shows_stale_results(entry, options, cause):
    build_results(HERE, [Entry("gch")], seeds=(0,))
    write_benchmark(HERE, make_benchmark([entry], seeds=(0,), **options))
    assert load_results(HERE)[["status", "cause"]].values.tolist() == [["pending", cause]]


def test_a_bare_benchmark_folder_loads_without_runs():
    build_results(HERE, [Entry(outcomes={1: "diverged"})], seeds=(0, 1))
    entry = shutil.copytree(HERE / "benchmarks/demo", "leaderboard/an entry")
    for folder in (entry, "leaderboard"):
        pd.testing.assert_frame_equal(load_results(folder), stored(HERE))


def test_folders_that_agree_are_merged_with_each_trial_once():
    build_results(HERE, [Entry(), Entry("gch", outcomes={1: "pending"})], seeds=(0, 1))
    build_results(THERE, [*PAIR, Entry("dropout")], seeds=(1, 2))
    [results] = load_benchmarks([HERE, THERE, HERE])
    rows = results.metrics.query("split == 'test' and checkpoint == 'best'")
    assert rows.groupby("label")["seed"].agg(sorted).to_dict() == {
        "none": [0, 1, 2],
        "gch": [0, 1, 2],
        "dropout": [1, 2],
    }
    assert set(rows["status"]) == {"ok"}
    assert len(results.store("reliability")) == len(results.metrics)
    assert all(results.run_folder(trial).record() for trial in results.trials)


@pytest.mark.parametrize(
    ("entries", "options"),
    [
        (PAIR, {"recipe": Recipe(epochs=3), "corruptions": [FOG]}),
        (PAIR, {"images": 100, "corruptions": [FOG]}),
        (PAIR, {"label_noise": 0.2, "corruptions": [FOG]}),
        (PAIR, {"corruptions": [("fog", 1, "released")]}),
        ([Entry(), Entry("gch", source="edited")], {"corruptions": [FOG]}),
    ],
)
def test_folders_that_disagree_are_kept_apart(entries, options):
    build_results(HERE, PAIR, seeds=(0,), corruptions=[FOG])
    build_results(THERE, entries, seeds=(1,), **options)
    here, there = load_benchmarks([HERE, THERE])
    assert (set(here.metrics["seed"]), set(there.metrics["seed"])) == ({0}, {1})
    assert there.title == f"demo ({THERE.name})"


def test_an_empty_folder_says_what_to_run():
    with pytest.raises(UserError, match=r"nowhere: no results here\. Run `noisebench run`"):
        load_results("nowhere")
