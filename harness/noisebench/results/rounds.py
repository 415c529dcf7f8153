"""What to run next, as pure functions of stored rows, so that `verify` can replay them.

`metrics` may hold rows of other trials, and a trial without rows counts as pending. Each row of
the leaderboard is answered for by itself, and is left out while it waits for runs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from noisebench.comparison.looks import next_look
from noisebench.results.aggregate import METRICS_SCHEMA, collect, setting_id, trials_by_id
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.loading import BenchmarkResults
from noisebench.results.summaries import TEST
from noisebench.suite.benchmark import Benchmark, Trial
from noisebench.suite.specs import RowName


@dataclass(frozen=True)
class StoredEvidence:
    """Answers `expand` from stored rows."""

    rows_of: Callable[[Benchmark], pa.Table]
    # A submission's trials have the ids of the machine that made them.
    as_stored: Callable[[Benchmark], Benchmark] = lambda benchmark: benchmark

    def winners(self, benchmark: Benchmark) -> dict[RowName, Trial]:
        stored = self.as_stored(benchmark)
        candidates = stored.search_benchmark() if stored.search else stored
        planned = benchmark.search or benchmark.trials
        trials = dict(zip(map(setting_id, candidates.trials), planned, strict=True))
        return {
            row: trials[each]
            for row, each in pick_winners(stored, self.rows_of(candidates)).items()
        }

    def seeds_wanted(self, benchmark: Benchmark) -> dict[RowName, int]:
        stored = self.as_stored(benchmark)
        return seeds_wanted(stored, self.rows_of(stored))


def evidence_in(results: Path) -> StoredEvidence:
    """Return what the runs of a results folder say now. Each trial is read once."""
    tables, read = [METRICS_SCHEMA.empty_table()], set[str]()

    def rows_of(benchmark: Benchmark) -> pa.Table:
        if new := {key: t for key, t in trials_by_id(benchmark).items() if key not in read}:
            tables.append(collect(results, benchmark, new)[0]["metrics"])
            read.update(new)
        return pa.concat_tables(tables)

    return StoredEvidence(rows_of)


def pick_winners(benchmark: Benchmark, metrics: pa.Table) -> dict[RowName, str]:
    """Return the id of each row's setting, from the rows of the search. Without a search, they
    are those of the benchmark's first look. Without validation data, nothing is picked."""
    candidates = benchmark.search_benchmark() if benchmark.search else benchmark
    board = Leaderboard(BenchmarkResults.from_metrics(candidates, metrics))
    if not board.selects:
        return {}
    winners = board.settings.query("chosen and not provisional")
    return dict(
        zip(zip(winners["algorithm"], winners["label"], strict=True), winners.index, strict=True)
    )


def seeds_wanted(benchmark: Benchmark, metrics: pa.Table) -> dict[RowName, int]:
    """Return how many of the benchmark's seeds each row should have: the next look where it is
    unclear on the main metric, as many for its baseline, and otherwise those that it has."""
    board = Leaderboard(BenchmarkResults.from_metrics(benchmark, metrics))
    rows, seeds = board.settings.query("chosen"), board.results.planned_seeds
    verdicts = board.differences(TEST, board.metric_for(TEST))["verdict"]
    names = {setting: (row["algorithm"], row["label"]) for setting, row in rows.iterrows()}
    wanted: dict[RowName, int] = {}
    waiting = set()
    for setting, name in names.items():
        pair = (str(setting), board.baselines.get(str(setting), str(setting)))
        runs = {(each, seed) for each in pair for seed in seeds[pair[0]]}
        if rows["provisional"][list(pair)].any() or runs & board.results.pending:
            waiting.add(name)
            continue
        count = len(seeds[pair[0]])
        if verdicts.get(setting) == "unclear":
            count = next_look(benchmark.looks, count)
        for each in pair:
            wanted[names[each]] = max(wanted.get(names[each], len(seeds[each])), count)
    # A baseline that is ahead, for the sake of one row, must still keep up with the others.
    baselines = {names[each] for each in board.baselines.values()}
    return {name: count for name, count in wanted.items() if name not in waiting - baselines}
