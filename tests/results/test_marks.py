"""What a table must say where its numbers alone would mislead."""

import numpy as np
import pytest

from noisebench.results.aggregate import aggregate, write_benchmark
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.loading import load_benchmarks
from noisebench.results.metrics import (
    calibration_floor,
    expected_calibration_error,
    reliability_bins,
)
from noisebench.results.runs import NO_TEMPERATURE
from noisebench.results.summaries import View
from noisebench.suite.specs import Overlap
from tests import synthetic
from tests.results.reading import by_label, cells
from tests.synthetic import Entry, build_results, make_benchmark, make_split

SHIFTS = [("fog", 1, "generated"), ("snow", 1, "generated")]


def with_dataset(results, **changes):
    dataset = results.benchmark.dataset.model_copy(update=changes)
    folder = results.folders[0].parents[1]
    write_benchmark(folder, results.benchmark.model_copy(update={"dataset": dataset}))
    return Leaderboard(*load_benchmarks([folder]))


def test_a_tiny_validation_set_is_given_as_the_reason_that_nothing_is_picked(load):
    results = load([Entry(), Entry("gch")], validation=False)
    board = with_dataset(results, splits={"validation": make_split("validation", 6)})
    assert "only 6 of the 50 images it needs, so nothing is selected" in cells(board)[1].notes[1]


def test_a_temperature_at_its_bound_is_marked(load):
    shown, table = cells(
        Leaderboard(load([Entry(skill=2.2), Entry("a", temperature=NO_TEMPERATURE)]))
    )
    assert shown["Method"].tolist() == ["none", "a (unscaled)"]
    assert "ran to a bound" in table.marks["unscaled"]


def test_chance_on_a_small_validation_set_collapses_nothing(load):
    results = load([Entry(), Entry("unlucky"), Entry("dead")], images=50, seeds=(0,))
    rows = results.metrics
    # Fisher's exact test gives 25 against 30 of 50 a p of 0.42.
    rows["top1"] = rows["label"].map({"none": 0.6, "unlucky": 0.5, "dead": 0.12})
    assert Leaderboard(results).settings["collapsed"].tolist() == [False, False, True]


def test_an_imbalanced_test_set_shows_mean_class_accuracy_and_marks_a_constant_model(
    load, monkeypatch
):
    assert "Mean class accuracy" not in cells(Leaderboard(load([Entry()], seeds=(0,))))[0]

    def logits(entry, seed, condition, *way):
        answers = synthetic.labels_for(200) * (entry.method == "sound")
        return 3.0 * np.eye(8)[answers]

    monkeypatch.setattr(synthetic, "labels_for", lambda n: (np.arange(n) % 20 == 0).astype(int))
    monkeypatch.setattr(synthetic, "make_logits", logits)
    shown, _ = cells(Leaderboard(load([Entry(), Entry("sound")], seeds=(0,))))
    assert shown[["Method", "Top-1", "Mean class accuracy"]].values.tolist() == [
        ["sound", "1.000", "1.000"],
        ["none (majority class)", "0.950", "0.500"],
    ]


def test_a_half_run_sweep_has_no_rank_and_no_verdict(load):
    waiting = Entry("gch", 0.5, outcomes=dict.fromkeys(range(3), "pending"))
    rows = by_label(Leaderboard(load([Entry(), Entry("gch", skill=1.8), waiting])).rows())
    assert rows["incomplete"].to_dict() == {"none": False, "gch": True}
    assert rows.loc["gch", ["rank", "verdict", "low"]].isna().all()


def test_an_unfinished_baseline_allows_no_verdict(load):
    entries = [Entry(outcomes={3: "pending"}), Entry("gch", skill=4)]
    assert Leaderboard(load(entries, seeds=range(4))).rows()["verdict"].isna().all()


def test_a_method_that_lost_seeds_does_not_rank_on_the_rest(load):
    lucky = Entry("lucky", skill=4, outcomes={0: "diverged", 1: "diverged"})
    shown, _ = cells(Leaderboard(load([lucky, Entry()])))
    assert shown[["#", "Method"]].values.tolist() == [["1", "none"], ["-", "lucky (incomplete)"]]


def test_ties_share_a_rank(load):
    results = load([Entry(), Entry("a"), Entry("b")], seeds=(0, 1), validation=False)
    assert (0.1 + 0.2) / 2 != 0.15
    rows = results.metrics
    rows["top5"] = [0.1, 0.2, 0.15, 0.15, 0.1, 0.1]
    assert Leaderboard(results, "top5").rows()["rank"].tolist() == [1, 1, 3]


def test_a_row_trained_with_other_threads_than_its_baseline_is_marked(load):
    shown, table = cells(Leaderboard(load([Entry(), Entry("a", threads=4), Entry("b")])))
    assert set(shown["Method"]) == {"none", "a (other setup)", "b"}
    assert table.notes[-1].endswith(
        "a: only its own had threads 4; only the baseline's had threads 1."
    )


def test_copies_across_splits_are_shown(load):
    overlaps = (Overlap(split="test", other="train", images=3),)
    board = with_dataset(load([Entry()], seeds=(0,)), overlaps=overlaps)
    assert "3 image(s) of test have an exact copy in train." in cells(board)[1].notes


@pytest.mark.parametrize(
    ("name", "table"), [("snow", "test_generated_corruptions"), ("sketches", "sketches")]
)
def test_a_failed_condition_costs_only_its_own_table(tmp_path, name, table):
    entries = [Entry(), Entry("gch", skill=3, fails_on={1: name}, cause="NaN logits")]
    build_results(tmp_path, entries, corruptions=SHIFTS, extra_tests=["sketches"])
    [problem] = aggregate(tmp_path, "demo")
    assert (problem.status, problem.trial.seed) == ("diverged", 1) and name in problem.cause

    board = Leaderboard(*load_benchmarks([tmp_path]))
    for each in ("test", "sketches", "test_generated_corruptions"):
        shown, found = cells(board, each)
        line = shown[shown["Method"].str.startswith("gch")].iloc[0]
        expected = ["-", "gch (incomplete)", "2/3"] if each == table else ["1", "gch", "3"]
        assert line[["#", "Method", "Seeds"]].tolist() == expected
        assert any(name in note and "NaN logits" in note for note in found.notes) == (each == table)
    fog = View(origin="generated", corruptions=("fog",))
    assert by_label(board.rows(fog)).loc["gch", "verdict"] == "better"

    write_benchmark(tmp_path, make_benchmark(entries, name="other", corruptions=SHIFTS[:1]))
    assert aggregate(tmp_path, "other") == []


def test_the_floor_of_ece_is_what_a_calibrated_model_rarely_exceeds():
    generator = np.random.default_rng(0)
    confidence = generator.beta(5, 1.5, 1000)
    errors = [
        expected_calibration_error(confidence, generator.random(1000) < confidence)
        for _ in range(1000)
    ]
    bins = reliability_bins(confidence, np.ones(1000))
    floor = calibration_floor(bins.images, bins.confidence / np.maximum(bins.images, 1))
    assert floor == pytest.approx(np.quantile(errors, 0.95), rel=0.05)


@pytest.mark.parametrize(("sharpness", "at_floor"), [(1, True), (5, False)])
def test_an_ece_at_its_floor_is_said_to_show_no_gain(load, sharpness, at_floor):
    board = Leaderboard(load([Entry(sharpness=sharpness)], validation=False))
    assert ("at the floor for 200 images" in str(cells(board)[1].notes)) == at_floor


@pytest.mark.parametrize(("train_top1", "said"), [(0.85, True), (0.99, False), (None, False)])
def test_a_baseline_that_does_not_fit_its_training_data_is_pointed_out(load, train_top1, said):
    results = load([Entry(), Entry("gch")], seeds=(0,))
    results.metrics["train_top1"] = (
        results.metrics["label"].map({"none": train_top1, "gch": 0.5}).astype(float)
    )
    assert ("does not fit its training data" in str(cells(Leaderboard(results))[1].notes)) == said
