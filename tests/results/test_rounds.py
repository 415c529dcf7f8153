"""Searches and looks: what they store, what is run next, and what the tables say meanwhile."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from noisebench.comparison import looks_for
from noisebench.results.aggregate import (
    METRICS_SCHEMA,
    aggregate,
    describe_trial,
    setting_id,
    trials_by_id,
    write_benchmark,
)
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.loading import BenchmarkResults, load_benchmarks
from noisebench.results.rounds import pick_winners, seeds_wanted
from noisebench.results.stores import read_table
from noisebench.results.summaries import VALIDATION
from noisebench.suite.benchmark import Choice
from noisebench.suite.specs import PLAIN_ALGORITHM
from tests.results.reading import by_label, cells
from tests.results.simulation import decide
from tests.synthetic import Entry, build_results, make_benchmark

LOOKS = {"seeds": tuple(range(16)), "looks": (4, 8, 16)}
WOBBLE = np.tile([1.0, -1.0], 8)
RESULTS = Path("results")
SEARCH = [
    Entry(tuned={"lr": 0.1}),
    Entry(tuned={"lr": 0.3}, skill=2.3),
    Entry("gch", 1, tuned={"lr": 0.1}, skill=2.8),
    Entry("gch", 2, tuned={"lr": 0.3}, skill=2.2),
    Entry("gch", 4, tuned={"lr": 0.3}, outcomes={1000: "diverged"}),
]


def table_of(benchmark, test, validation=lambda trial: 1.0):
    """Rows whose NLL is a function of the trial. Where `test` gives None, the trial has none."""
    rows = [
        describe_trial(benchmark, trial_id, trial)
        | {"split": split, "corruption": "none", "severity": 0, "origin": "clean", "status": "ok"}
        | {
            "checkpoint": "best",
            "batching": "alone",
            "top1": 0.9,
            "nll": value,
            "nll_scaled": value,
        }
        for trial_id, trial in trials_by_id(benchmark).items()
        if test(trial) is not None
        for split, value in (("validation", validation(trial)), ("test", test(trial)))
    ]
    return pa.Table.from_pylist(rows, METRICS_SCHEMA)


def planned(counts, **options):
    return make_benchmark([Entry(name, seeds=n) for name, n in counts.items()], **LOOKS | options)


def wanted(benchmark, test):
    return {name[1]: n for name, n in seeds_wanted(benchmark, table_of(benchmark, test)).items()}


def rows_of(benchmark, test):
    results = BenchmarkResults.from_metrics(benchmark, table_of(benchmark, test))
    return by_label(Leaderboard(results).rows())


def nll(trial):
    gain, spread = {"none": (0, 0), "good": (0.5, 0.01), "vague": (0, 0.1)}[trial.label]
    return 1 - gain + spread * WOBBLE[trial.seed]


@pytest.mark.parametrize("seed", range(3))
def test_rounds_on_stored_rows_stop_where_the_simulated_rule_does(seed):
    gains = np.array([0, 0, 0.7, 1.5, 3, -2])[:, None]
    differences = 0.01 * (np.random.default_rng(seed).standard_normal((6, 40)) - gains)
    values = {"none": np.ones(40)} | {f"m{n}": 1 + each for n, each in enumerate(differences)}

    def test(trial):
        return values[trial.label][trial.seed]

    counts, before = dict.fromkeys(values, 5), None
    while counts != before:
        benchmark = planned(counts, seeds=tuple(range(40)), looks=looks_for(40))
        before, counts = counts, wanted(benchmark, test)
    verdicts, used = decide(differences, 0.01, looks_for(40))
    rows = rows_of(benchmark, test).loc[list(values)[1:]]
    assert (list(rows["verdict"]), list(rows["seeds"])) == (list(verdicts), list(used))
    assert counts["none"] == used.max() > used.min()


def test_only_an_unclear_row_and_its_baseline_get_more_seeds_up_to_the_limit():
    assert wanted(planned({"none": 4, "good": 4, "vague": 4}), nll) == {
        "none": 8,
        "good": 4,
        "vague": 8,
    }
    last = {"none": 16, "good": 4, "vague": 16}
    assert wanted(planned(last), nll) == last


def test_a_row_advances_while_another_waits():
    benchmark = planned({"none": 4, "good": 4, "vague": 4})
    found = wanted(benchmark, lambda trial: None if trial.label == "good" else nll(trial))
    assert found == {"none": 8, "vague": 8}
    assert not wanted(benchmark, lambda trial: None if trial.label == "none" else nll(trial))


def test_a_half_finished_look_gives_no_new_verdict_and_keeps_the_others():
    benchmark = planned({"none": 8, "good": 4, "vague": 8})
    rows = rows_of(benchmark, lambda trial: nll(trial) if trial.seed < 7 else None)
    assert rows["verdict"].dropna().to_dict() == {"good": "better"}


def test_seeds_between_two_looks_count_for_no_verdict():
    at_look, beyond = (rows_of(planned({"none": n, "vague": n}), nll).loc["vague"] for n in (4, 7))
    assert beyond[["pairs", "low", "high"]].equals(at_look[["pairs", "low", "high"]])


def test_a_row_does_not_rank_by_how_easy_its_seeds_were():
    def test(trial):
        return (1 if trial.seed < 4 else 2) + {"none": 0, "good": -0.1, "bad": 0.1}[trial.label]

    rows = rows_of(planned({"none": 8, "bad": 4, "good": 8}), test)
    assert rows["nll_scaled"].to_dict() == pytest.approx({"good": 1.4, "none": 1.5, "bad": 1.6})
    assert list(rows.index) == ["good", "none", "bad"]


def test_a_part_of_a_suite_keeps_its_intervals():
    whole = rows_of(planned({"none": 4, "good": 4, "vague": 4}), nll)
    part = rows_of(planned({"none": 4, "vague": 4}, comparisons=2), nll)
    assert part.loc["vague", "high"] == whole.loc["vague", "high"]


def test_the_suites_margin_decides_no_gain():
    counts = {"none": 16, "vague": 16}
    assert rows_of(planned(counts), nll).loc["vague", "verdict"] == "unclear"
    wide = planned(counts, margin={"nll_scaled": 0.1})
    assert rows_of(wide, nll).loc["vague", "verdict"] == "no gain"


def test_a_sweep_is_picked_at_the_first_look_for_good():
    entries = [Entry(seeds=8), Entry("gch", 1, seeds=4), Entry("gch", 2, seeds=8)]
    benchmark = make_benchmark(entries, **LOOKS)

    def validation(trial):
        return 9 if trial.seed >= 4 else 1 - 0.01 * trial.strength

    winners = pick_winners(benchmark, table_of(benchmark, lambda trial: 1, validation))
    assert winners[PLAIN_ALGORITHM, "gch"] == setting_id(benchmark.trials[-1])


def test_a_search_is_stored_without_test_rows_and_picks_each_rows_best():
    benchmark = build_results(RESULTS, [], search=SEARCH)
    assert aggregate(RESULTS, "demo") == []
    stored = read_table(RESULTS / "benchmarks/demo/search.arrow")
    assert set(stored["split"].to_pylist()) == {"validation"}
    assert pick_winners(benchmark, stored) == {
        (PLAIN_ALGORITHM, trial.label): setting_id(trial) for trial in benchmark.search[1:3]
    }
    without_one = stored.filter([each != 2 for each in stored["strength"].to_pylist()])
    assert list(pick_winners(benchmark, without_one)) == [(PLAIN_ALGORITHM, "none")]


def test_one_lucky_seed_does_not_choose_the_baseline_or_move_a_methods_value():
    plain = make_benchmark([], search=SEARCH[:3])
    again = [
        t.model_copy(update={"seed": 1001, "eval_id": f"again{t.eval_id}"}) for t in plain.search
    ]
    benchmark = plain.model_copy(update={"search": (*plain.search, *again[:2])})
    losses = {("none", 0.1): [1.0, 1.4], ("none", 0.3): [1.2, 1.0], ("gch", 0.1): [0.9]}

    def loss(trial):
        return losses[trial.label, trial.tuned["lr"]][trial.seed - 1000]

    search = benchmark.search_benchmark()
    metrics = table_of(search, loss, loss)
    assert pick_winners(benchmark, metrics)[PLAIN_ALGORITHM, "none"] == setting_id(plain.search[1])
    rows = Leaderboard(BenchmarkResults.from_metrics(search, metrics)).every_setting(VALIDATION)
    assert list(rows["nll_scaled"]) == pytest.approx([1.2, 1.1, 0.9])
    assert not rows["incomplete"].any()


def test_the_winners_show_their_tries_and_edges_and_no_changed_recipe():
    choices = [
        Choice(algorithm=PLAIN_ALGORITHM, label="none", tried=2),
        Choice(algorithm=PLAIN_ALGORITHM, label="gch", tried=3, edges=("strength", "lr")),
    ]
    build_results(RESULTS, SEARCH[1:3], search=SEARCH, choices=choices)
    shutil.rmtree(RESULTS / "runs")
    board = Leaderboard(*load_benchmarks([RESULTS]))
    shown, table = cells(board)
    assert shown[["Method", "Setting", "Tried"]].values.tolist() == [
        ["gch (edge of range)", "1, late, lr=0.1", "3"],
        ["none", "lr=0.3", "2"],
    ]
    assert "At an edge for gch: strength, lr." in table.notes
    shown, table = cells(board, "search", settings=True)
    assert shown["Chosen"].tolist() == ["", "yes", "yes", "", ""]
    assert "seed 1000 diverged" in table.notes[1]


def test_tuning_runs_that_are_pending_are_reported():
    waiting = [replace(each, outcomes={1000: "pending"}) for each in SEARCH]
    write_benchmark(RESULTS, make_benchmark([], search=waiting))
    assert [each.status for each in aggregate(RESULTS, "demo")] == ["pending"] * 5
