import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import log_softmax

from noisebench.errors import UserError
from noisebench.reporting.summary import summarise
from noisebench.reporting.tables import benchmark_tables
from noisebench.results import breakdowns
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.metrics import ALEXNET_ERRORS
from noisebench.results.summaries import View, reliability
from noisebench.suite.corruption_names import CORRUPTIONS, SEVERITIES
from tests.results.reading import by_label, cells
from tests.synthetic import CLASSES, Entry, change_provenance, labels_for, make_logits

TASKS = [("photo", "art"), ("art", "photo")]


def ranked(results, split="test", **where):
    rows = results.metrics
    where = {"split": split, "checkpoint": results.benchmark.ranked_checkpoint} | where
    for name, value in ({"corruption": "none", "batching": "alone"} | where).items():
        rows = rows[rows[name] == value]
    return rows


@pytest.mark.parametrize("by", [None, "top1"])
def test_rule_1_settings_are_picked_on_validation_data(load, by):
    lucky = Entry("gch", 0.1, skill=4, validation_skill=2.1)
    steady = Entry("gch", 0.5, skill=2.2, validation_skill=2.8)
    board = Leaderboard(load([Entry(), lucky, steady]), by)
    row = by_label(board.rows()).loc["gch"]
    assert (row["strength"], row["tried"]) == (0.5, 2)
    assert cells(board, "test")[0].loc[0, ["Setting", "Tried"]].tolist() == ["0.5, late", "2"]


def test_rule_1_no_test_value_changes_a_choice_or_a_collapse(demo):
    results = replace(demo.results)
    rows = results.metrics
    for name in ("top1", "nll", "nll_scaled", "ece", "ece_scaled"):
        rows.loc[rows["split"] != "validation", name] *= -1
    marks = ["chosen", "collapsed"]
    pd.testing.assert_frame_equal(Leaderboard(results).settings[marks], demo.settings[marks])


def test_rule_1_a_setting_does_not_win_by_losing_seeds(load):
    fragile = Entry("gch", 2, skill=3, outcomes={1: "diverged"})
    board = Leaderboard(load([Entry(), fragile, Entry("gch", 0.1)]))
    assert by_label(board.rows()).loc["gch", "strength"] == 0.1


def test_rule_1_settings_that_lost_different_seeds_meet_on_those_they_share(load):
    entries = [Entry("gch", 1, outcomes={1: "failed"}), Entry("gch", 2, outcomes={2: "failed"})]
    results = load(entries)
    rows = results.metrics
    # Seed 2 is an easy one. On seed 0, which both finished, strength 2 is ahead.
    rows["nll_scaled"] = rows["seed"].map({0: 1.0, 1: 1.0, 2: 0.1}) - 0.01 * rows["strength"]
    assert Leaderboard(results).rows()["strength"].tolist() == [2]


def test_rule_1_without_validation_data_nothing_is_selected_or_scaled(load):
    entries = [Entry(), Entry("gch", 0.1, skill=1), Entry("gch", 0.5, skill=3)]
    board = Leaderboard(load(entries, validation=False))
    assert board.by == "nll"
    assert board.rows()["strength"].tolist() == [0.5, 0, 0.1]
    assert board.rows()["nll_scaled"].isna().all()
    shown, table = cells(board, "test", settings=True)
    assert shown["Setting"].tolist() == ["0.5, late", "", "0.1, late"]
    assert "nothing is selected" in table.notes[1]
    with pytest.raises(UserError, match="several settings of 'gch'"):
        Leaderboard(board.results, against="gch").rows()


@pytest.mark.parametrize(("label", "strength", "swept"), [("dropout", 0.1, 1), ("gch", 0.5, 4)])
def test_rule_6_alpha_is_shared_by_all_rows_and_then_by_a_rows_settings(
    demo, label, strength, swept
):
    def scores(**where):
        return ranked(demo.results, **where).sort_values("seed")["nll_scaled"].to_numpy()

    ours, baseline = scores(label=label, strength=strength, stage="late"), scores(label="none")
    interval = stats.ttest_rel(ours, baseline).confidence_interval(1 - 0.04 / 6 / swept)
    names = ["nll_scaled", "nll_scaled_sd", "seeds", "difference", "low", "high"]
    expected = [ours.mean(), stats.tstd(ours), 3, ours.mean() - baseline.mean(), *interval]
    assert by_label(demo.rows()).loc[label, names].tolist() == pytest.approx(expected)


def test_rule_6_one_seed_gives_no_verdict(load):
    board = Leaderboard(load([Entry(), Entry("gch", skill=5)], seeds=(0,)))
    shown, _ = cells(board, "differences_nll_scaled")
    assert shown.loc[0, ["95% interval", "Verdict"]].tolist() == ["-", "-"]


def test_rule_6_the_baselines_own_predictions_are_no_gain(load):
    board = Leaderboard(load([Entry(), Entry(label="again")], images=16))
    for metric in ("nll_scaled", "top1"):
        row = by_label(board.rows(metric=metric)).loc["again"]
        assert row[["low", "high", "verdict"]].tolist() == [0, 0, "no gain"]


def test_rule_6_another_method_can_be_the_baseline(demo):
    against = by_label(Leaderboard(demo.results, against="gch").rows())
    assert against.loc["none", "difference"] == -by_label(demo.rows()).loc["gch", "difference"]
    assert against.loc["none", "verdict"] == "worse"


@pytest.mark.parametrize("metric", ["top1", "nll", "mean_class_accuracy"])
def test_rule_6_the_bootstrap_widens_the_one_interval_by_the_images_share(load, metric):
    baseline, method = Entry(), Entry("gch", skill=2.3)
    results = load([baseline, method], images=800, validation=False)
    [test], labels = results.benchmark.tasks[0].conditions, labels_for(800)

    def per_image(entry):
        logits = np.array([make_logits(entry, seed, test, "last") for seed in range(3)])
        if metric == "nll":
            return -log_softmax(logits, axis=2)[:, np.arange(800), labels].mean(0)
        return (logits.argmax(2) == labels).mean(0)

    def half_width(bootstrap, metric=metric):
        row = by_label(Leaderboard(results, metric, bootstrap=bootstrap).rows()).loc["gch"]
        return row["high"] - row["difference"], row["covers"]

    differences = per_image(method) - per_image(baseline)
    peer = stats.bootstrap([differences], np.mean, n_resamples=2000, confidence_level=0.96, rng=0)
    (seeds, _), (both, covers) = half_width(False), half_width(True)
    images = np.ptp(peer.confidence_interval) / 2
    assert (np.sqrt(both**2 - seeds**2), covers) == (
        pytest.approx(images, rel=0.1),
        "seeds and images",
    )

    assert half_width(True, "ece") == half_width(False, "ece")
    shutil.rmtree(results.folders[0].parents[1] / "runs")
    assert half_width(True) == (seeds, "seeds")


def test_rule_7_a_disguised_temperature_wins_nothing(load):
    # Every network is overconfident, and `cooled` only scales its logits back.
    entries = [Entry(sharpness=3), Entry("cooled"), Entry("gch", skill=2.4, sharpness=3)]
    entries.append(Entry("gch", 0.2, skill=2.1))
    results = load(entries)
    rows = Leaderboard(results).rows()
    assert rows.iloc[0][["label", "strength"]].tolist() == ["gch", 0.1]
    assert by_label(rows).loc["cooled", "verdict"] == "unclear"
    raw = by_label(Leaderboard(results, by="nll").rows())
    assert (raw.loc["cooled", "verdict"], raw.loc["gch", "strength"]) == ("better", 0.2)
    headers = list(cells(Leaderboard(results), "test")[0])
    assert headers[-5:-1] == ["NLL scaled", "NLL raw", "ECE scaled", "ECE raw"]


def test_rule_7_a_collapsed_setting_is_never_best(load):
    results = load(
        [Entry(), Entry("gch", 0.1), Entry("gch", 4), Entry("dead", 4)], seeds=(0,), images=1000
    )
    rows = results.metrics
    rows["top1"] = rows["strength"].map({0: 0.8, 0.1: 0.73, 4: 0.71})
    rows["ece"] = rows["strength"].map({0: 0.2, 0.1: 0.1, 4: 0.001})
    board = Leaderboard(results, by="ece")
    assert board.settings["collapsed"].tolist() == [False, False, True, True]
    assert board.rows()["strength"].tolist() == [0.1, 0, 4]
    shown, _ = cells(board, "test")
    assert shown.loc[2, ["#", "Method"]].tolist() == ["-", "dead (collapsed)"]


def test_rule_8_severities_are_averaged_before_corruptions_and_origins_stay_apart(load):
    corruptions = [("fog", level, "generated") for level in (1, 2, 3)]
    corruptions += [("snow", 5, "generated"), ("fog", 1, "released")]
    board = Leaderboard(load([Entry()], seeds=(0,), corruptions=corruptions))
    fog1, fog2, fog3, snow, released = board.results.metrics.query("severity > 0")["ece"]
    tables = {each.name: each for each in benchmark_tables(board)}
    generated = tables["test_generated_corruptions"]
    assert generated.data["ece"].item() == pytest.approx(((fog1 + fog2 + fog3) / 3 + snow) / 2)
    assert generated.title.startswith("generated corruptions")
    assert tables["test_released_corruptions"].data["ece"].item() == released
    assert not any("mce" in each.data for each in tables.values())


def test_only_tiny_imagenets_released_corruptions_are_said_to_show_other_photos(load):
    results = load(
        [Entry()], seeds=(0,), corruptions=[("fog", 1, "released"), ("snow", 1, "generated")]
    )

    def noted(name):
        dataset = results.benchmark.dataset.model_copy(update={"name": name})
        benchmark = results.benchmark.model_copy(update={"dataset": dataset})
        tables = benchmark_tables(Leaderboard(replace(results, benchmark=benchmark)))
        return [table.name for table in tables if "other photos" in " ".join(table.notes)]

    assert (noted("tiny_imagenet"), noted("cifar10")) == (["test_released_corruptions"], [])


def test_rule_8_mce_needs_imagenet_with_every_corruption_and_severity(load):
    corruptions = [(name, level, "released") for name in CORRUPTIONS for level in SEVERITIES]
    results = load([Entry()], seeds=(0,), corruptions=corruptions, images=16, mce=True)
    rows, view = results.metrics, View(origin="released")
    errors = rows["corruption"].map(ALEXNET_ERRORS) * rows["severity"] / 6
    rows["top1"] = 1 - errors.fillna(0)
    board = Leaderboard(results, by="mce")
    assert cells(board, "test_released_corruptions")[0]["mCE"].tolist() == ["0.500"]
    assert "mce" not in board.rows(replace(view, severity=5))
    assert "mce" not in board.rows(replace(view, corruptions=("fog",)))
    other = replace(results, benchmark=results.benchmark.model_copy(update={"mce": False}))
    assert "mce" not in Leaderboard(other).rows(view)


def test_rule_10_tables_show_lost_seeds_and_their_cause(load):
    broken = Entry("broken", outcomes=dict.fromkeys(range(3), "failed"), cause="no such layer")
    board = Leaderboard(load([broken, Entry(), Entry("gch", skill=3, outcomes={1: "diverged"})]))
    shown, _ = cells(board, "test", settings=True)
    assert shown[["#", "Method", "Seeds"]].values.tolist() == [
        ["1", "none", "3"],
        ["-", "gch (incomplete)", "2/3"],
        ["-", "broken (incomplete)", "0/3"],
    ]
    assert cells(board, "unfinished")[0]["Cause"].tolist() == [
        "seed 0, 1, 2 failed: no such layer",
        "seed 1 diverged: the loss became NaN at step 7",
    ]


@pytest.mark.parametrize(
    "options",
    [
        {"corruptions": [(name, 1, "released") for name in CORRUPTIONS], "mce": True},
        {"validation": False},
        {"tasks": TASKS, "score": "mean_class_accuracy"},
    ],
)
def test_rule_10_a_benchmark_that_has_not_begun_shows_empty_rows(load, options):
    entries = [Entry(method, outcomes={0: "pending"}) for method in ("none", "gch")]
    board = Leaderboard(load(entries, seeds=(0,), **options))
    shown, _ = cells(board, "test", settings=True)
    assert shown[["Seeds", "NLL raw"]].values.tolist() == [["0/1", "-"]] * 2
    assert reliability(board.results).empty


def test_an_ood_set_has_its_own_metrics_and_verdicts_and_picks_nothing(load):
    entries = [Entry(), Entry("gch", 1, skill=3), Entry("gch", 2, skill=5, validation_skill=2)]
    results = load(entries, ood_tests=["digits"], seeds=range(5))
    shown, _ = cells(Leaderboard(results), "ood_digits", settings=True)
    assert list(shown)[3:6] == ["OOD AUROC", "OOD FPR95", "Δ OOD AUROC"]
    assert shown[["Method", "Verdict"]].values.tolist() == [["gch", "better"], ["none", "baseline"]]
    board = Leaderboard(results, "ood_fpr95", bootstrap=True)
    row = by_label(board.rows(View("digits", "ood"))).loc["gch"]
    assert row[["strength", "metric", "verdict"]].tolist() == [1, "ood_fpr95", "better"]
    assert cells(board)[1].title.endswith("by NLL scaled")


def test_cost_is_the_median_ratio_of_paired_training_times(load):
    results = load([Entry(), Entry("sam")])
    for trial_id, seconds in zip(results.trials, [9, 2, 4, 2, 4, 10], strict=True):
        change_provenance(results.run_folder(trial_id), seconds=seconds)
    board = Leaderboard(results)
    assert cells(board)[0].set_index("Method")["Cost"].to_dict() == {"none": "1.0", "sam": "2.0"}
    assert "Training time over the baseline's: sam 2.0." in summarise(board).lines
    shutil.rmtree(results.folders[0].parents[1] / "runs")
    assert "Cost" not in cells(Leaderboard(results))[0]


@pytest.mark.parametrize(("moved", "shown"), [({0, 1}, "2.0"), ({0, 1, 2}, "-")])
@pytest.mark.parametrize("tasks", [{}, {"tasks": TASKS}])
def test_cost_leaves_out_seeds_that_were_timed_on_another_setup(load, tasks, moved, shown):
    results = load([Entry(), Entry("sam", seconds=2)], **tasks)
    for trial_id, trial in results.trials.items():
        if trial.method == "sam" and trial.seed in moved and trial.target != "art":
            change_provenance(results.run_folder(trial_id), seconds=0.5, threads=8)
    costs = cells(Leaderboard(results))[0].set_index("Method")["Cost"]
    assert costs.to_dict() == {"none": "1.0", "sam": shown}


def test_the_audit_covers_settings_that_were_not_chosen(load):
    results = load([Entry(), Entry("mix", 0.1, skill=3), Entry("mix", 0.5, leak=2)])
    [row] = breakdowns.audit(Leaderboard(results)).to_dict("records")
    assert (row["strength"], row["chosen"]) == (0.5, False)
    for way in ("alone", "shuffled", "class_sorted"):
        assert row[way] == pytest.approx(ranked(results, strength=0.5, batching=way)["top1"].mean())
    assert row["baseline"] == pytest.approx(ranked(results, label="none")["top1"].mean())
    assert row["label_leakage"] == pytest.approx(row["class_sorted"] - row["alone"])


def test_adaptation_compares_noise_with_its_own_algorithm(load):
    entries = [Entry(skill=1), Entry(algorithm="bnm", skill=3)]
    entries.append(Entry("gch", algorithm="bnm", skill=2.9, outcomes={(2, "art"): "diverged"}))
    board = Leaderboard(load(entries, tasks=TASKS))
    top1 = ranked(board.results, algorithm="bnm", status="ok")
    row = by_label(board.rows(metric="top1")).loc["gch"]
    means = top1.query("seed < 2").groupby("label")["top1"].mean()
    assert row["top1"] == pytest.approx(means["gch"])
    assert row["difference"] == pytest.approx(means["gch"] - means["none"])

    shown, table = cells(board, "tasks")
    assert list(shown)[-3:] == ["photo → art", "art → photo", "Average"]
    art = top1.query("label == 'gch' and target == 'art'")["top1"]
    line = shown.set_index("Method").loc["gch (incomplete)"]
    assert line["photo → art"] == f"{art.mean():.3f}±{art.std():.3f}"
    assert "source validation data" in table.notes[1]


def test_adaptation_is_ordered_by_accuracy_and_picked_on_the_source(load):
    entries = [Entry(), Entry(algorithm="bnm", skill=3, sharpness=20, temperature=1.1)]
    entries += [
        Entry("gch", 1, skill=1, validation_skill=3),
        Entry("gch", 2, skill=4, validation_skill=2),
    ]
    rows = Leaderboard(load(entries, tasks=TASKS, seeds=(0,))).rows()
    assert rows[["algorithm", "strength"]].values.tolist() == [
        ["bnm", 0],
        ["source_only", 0],
        ["source_only", 1],
    ]
    assert rows["nll_scaled"].iloc[0] > rows["nll_scaled"].iloc[1]


def test_a_data_set_scored_by_class_has_a_column_a_class(load):
    options = {"tasks": TASKS[:1], "score": "mean_class_accuracy", "seeds": (0,), "images": 83}
    board = Leaderboard(load([Entry()], **options))
    test = board.benchmark.tasks[0].conditions[1]
    right = pd.Series(make_logits(Entry(), 0, test, "last").argmax(1) == labels_for(83))
    accuracy = right.groupby(labels_for(83)).mean()
    shown, _ = cells(board, "classes")
    expected = [f"{value:.3f}" for value in [*accuracy, accuracy.mean()]]
    assert shown.loc[0, [*CLASSES, "Average"]].tolist() == expected


def test_reliability_bins_are_pooled_over_seeds(demo):
    bins = reliability(demo.results, scaled=True).set_index("setting").loc[demo.settings.index[0]]
    assert bins["images"].sum() == 3 * 200
    accuracy = np.average(bins["accuracy"], weights=bins["images"])
    assert accuracy == pytest.approx(ranked(demo.results, label="none")["top1"].mean())
    assert (np.ceil(bins["confidence"] * 15) - 1 == bins["bin"]).all()
