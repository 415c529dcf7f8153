"""From runs to a benchmark's stores. It needs their records and scores, not their predictions."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

from noisebench.hashing import digest
from noisebench.results import setups
from noisebench.results.kinds import is_essential, kind_of
from noisebench.results.metrics import STORED_METRICS
from noisebench.results.naming import name_condition
from noisebench.results.runs import Failure, RunFolder
from noisebench.results.scores import BIN_FIELDS, CLASS_FIELDS, KEY, SCORES, read_scores
from noisebench.results.stores import read_record, skipping_damage, write_record, write_table
from noisebench.suite.benchmark import Benchmark, Trial
from noisebench.suite.specs import Checkpoint, Condition

BENCHMARK_FILE = "benchmark.json"
SEARCH_STORE = "search"  # the metrics of the tuning runs

Unfinished = Literal["diverged", "failed", "pending"]


def _text(*names: str) -> list[tuple[str, pa.DataType]]:
    return [(name, pa.string()) for name in names]


METRICS_SCHEMA = pa.schema(
    [
        *_text("benchmark", "run_id", "eval_id", "status", "model", "method", "label", "options"),
        ("strength", pa.float64()),
        *_text("stage", "active"),
        ("seed", pa.int64()),
        *_text("algorithm", "source", "target", "split", "corruption"),
        ("severity", pa.int64()),
        *_text("checkpoint", "batching"),
        ("n", pa.int64()),
        *((name, pa.float64()) for name in (*STORED_METRICS, "injected_energy", "output_kl")),
        ("batch_dependent", pa.bool_()),
        *_text("origin"),
        ("test_samples", pa.int64()),
        *_text("recipe_changes", "cause"),
        ("temperature", pa.float64()),
        *_text("setting", "trial", "provenance", "tuned", "combined"),
        ("train_top1", pa.float64()),
    ]
)
ROW_KEY = ("trial", "split", "corruption", "severity", "origin", "checkpoint", "batching")
_KEY_FIELDS = [METRICS_SCHEMA.field(name) for name in ROW_KEY]
STORES = {
    "metrics": METRICS_SCHEMA,
    "reliability": pa.schema([*_KEY_FIELDS, *BIN_FIELDS]),
    "classes": pa.schema([*_KEY_FIELDS, *CLASS_FIELDS]),
}
# The columns that vary within a trial, apart from its scores.
_ROW_COLUMNS = (*ROW_KEY[1:], "temperature", "status", "cause")
_NO_SCORES = pa.table([pa.nulls(1, field.type) for field in SCORES], SCORES)


@dataclass(frozen=True)
class Problem:
    """A trial without metrics, or without those of some further conditions."""

    trial: Trial
    status: Unfinished
    cause: str
    log: Path


@dataclass(frozen=True)
class _TrialRows:
    shared: dict[str, Any]  # columns with one value for the whole trial
    scores: pa.Table
    rows: list[tuple[Any, ...]]  # _ROW_COLUMNS, for each row of `scores`
    problem: Problem | None


def benchmark_folder(results: Path, name: str) -> Path:
    return results / "benchmarks" / name


def results_folder(benchmark: Path) -> Path:
    """Where a benchmark folder's runs are. A bare one has none, so what it lacks is pending."""
    resolved = benchmark.resolve()
    return resolved.parents[1] if resolved.parent.name == "benchmarks" else resolved


def store_file(folder: Path, store: str) -> Path:
    return folder / f"{store}.arrow"


def write_benchmark(results: Path, benchmark: Benchmark) -> None:
    write_record(benchmark_folder(results, benchmark.name) / BENCHMARK_FILE, benchmark)


def read_benchmark(folder: Path) -> Benchmark:
    return read_record(folder / BENCHMARK_FILE, Benchmark)


def aggregate(results: Path, name: str) -> list[Problem]:
    """Write the stores of a benchmark from the runs that exist, and list those that do not."""
    folder = benchmark_folder(results, name)
    benchmark = read_benchmark(folder)
    stores, problems = collect(results, benchmark, trials_by_id(benchmark))
    # metrics.arrow goes last, because readers take from it which trials the others hold.
    for store in reversed(STORES):
        write_table(store_file(folder, store), stores[store])
    if not benchmark.search:
        store_file(folder, SEARCH_STORE).unlink(missing_ok=True)
        return problems
    search = benchmark.search_benchmark()
    stores, unfinished = collect(results, search, trials_by_id(search))
    write_table(store_file(folder, SEARCH_STORE), stores["metrics"])
    # A search is meant to try settings that are too strong.
    return [each for each in unfinished if each.status != "diverged"] + problems


def setting_id(trial: Trial) -> str:
    """Return the id that a trial shares with its other seeds and tasks."""
    varying = {"run_id", "eval_id", "seed", "source", "target"}
    return digest(trial.model_dump(exclude=varying, exclude_defaults=True))


def trials_by_id(benchmark: Benchmark) -> dict[str, Trial]:
    """An id covers all that decides a trial's rows, so that stale rows match no trial."""
    wanted = {
        (task.source, task.target): digest(
            sorted(each.key for each in task.conditions), benchmark.ranked_checkpoint
        )
        for task in benchmark.tasks
    }
    return {
        digest(trial.model_dump(exclude_defaults=True), wanted[trial.source, trial.target]): trial
        for trial in benchmark.trials
    }


def collect(
    results: Path,
    benchmark: Benchmark,
    trials: Mapping[str, Trial],
    fill: bool = True,
    damaged: list[str] | None = None,
) -> tuple[dict[str, pa.Table], list[Problem]]:
    """The rows that each store has for `trials`. What is unfinished has a row without metrics.
    `fill` is that of `read_scores`, and `damaged` the list of `skipping_damage`."""
    ranked = benchmark.ranked_checkpoint
    problems, scores, described = [], [SCORES.empty_table()], []
    owners: list[int] = []
    varying: list[tuple[Any, ...]] = []
    for owner, (trial_id, trial) in enumerate(trials.items()):
        log = RunFolder(results, trial.run_id).log_file("train")
        found: Problem | _TrialRows = Problem(trial, "pending", "one of its files is damaged", log)
        with skipping_damage(damaged):
            found = _read_trial(results, trial, benchmark.conditions_of(trial), ranked, fill)
        if isinstance(found, Problem):
            splits = {each.split for each in benchmark.conditions_of(trial)}
            split = "test" if "test" in splits else "validation"  # a search has no test set
            row = (split, "none", 0, "clean", ranked, "alone", None, found.status, found.cause)
            found = _TrialRows({}, _NO_SCORES, [row], found)
        problems += [found.problem] if found.problem else []
        described.append(describe_trial(benchmark, trial_id, trial) | found.shared)
        scores.append(found.scores)
        varying += found.rows
        owners += [owner] * len(found.rows)

    merged = pa.concat_tables(scores).combine_chunks()
    by_trial = pa.Table.from_pylist(described, METRICS_SCHEMA).take(pa.array(owners, pa.int64()))
    arrays = {name: table[name] for table in (by_trial, merged) for name in table.column_names}
    for place, name in enumerate(_ROW_COLUMNS):
        arrays[name] = pa.array([row[place] for row in varying], METRICS_SCHEMA.field(name).type)
    stores = {
        store: pa.table([arrays[name] for name in schema.names], schema)
        for store, schema in STORES.items()
    }
    for store, column in (("reliability", "bin_images"), ("classes", "class_images")):
        stores[store] = stores[store].filter(arrays[column].is_valid())
    return stores, problems


def describe_trial(benchmark: Benchmark, trial_id: str, trial: Trial) -> dict[str, Any]:
    return trial.model_dump() | {
        "benchmark": benchmark.name,
        "model": benchmark.model.name,
        "options": json.dumps(trial.options, sort_keys=True, ensure_ascii=False),
        "recipe_changes": json.dumps(trial.recipe_changes, sort_keys=True, ensure_ascii=False),
        "tuned": json.dumps(trial.tuned, sort_keys=True, ensure_ascii=False)
        if trial.tuned
        else None,
        "combined": json.dumps([p.model_dump() for p in trial.combined], ensure_ascii=False)
        if trial.combined
        else None,
        "setting": setting_id(trial),
        "trial": trial_id,
    }


def _read_trial(
    results: Path, trial: Trial, conditions: Collection[Condition], ranked: Checkpoint, fill: bool
) -> Problem | _TrialRows:
    """The rows that the benchmark wants of a trial, or why it has none."""
    folder = RunFolder(results, trial.run_id)
    run, log = folder.record(), folder.log_file("train")
    if run is None:
        return Problem(trial, "pending", "training has not finished", log)
    if run.status != "ok":
        return Problem(trial, run.status, run.cause or f"training {run.status}", log)
    record, log = folder.evaluation(trial.eval_id), folder.log_file("evaluate")
    if record is not None and record.status != "ok":
        return Problem(trial, record.status, record.cause or f"evaluation {record.status}", log)
    if record is None or not folder.scores_file(trial.eval_id).exists():
        return Problem(trial, "pending", "evaluation has not finished", log)

    scores = read_scores(folder, trial.eval_id, fill)
    keys = zip(*(scores[name].to_pylist() for name in KEY), strict=True)
    places = {key: place for place, key in enumerate(keys)}
    finished = {key for key in record.conditions if (key, ranked, "alone") in places}
    if missing := len({each.key for each in conditions} - finished - record.failures.keys()):
        cause = f"{missing} of {len(conditions)} conditions have not been evaluated"
        return Problem(trial, "pending", cause, log)

    sizes = scores["n"].to_pylist()
    taken: list[int | None] = []
    rows: list[tuple[Any, ...]] = []
    problem = None
    for condition in conditions:
        about = (condition.split, condition.corruption, condition.severity, condition.origin)
        ways = kind_of(condition).ways(ranked)
        found = {way: places[key] for way in ways if (key := (condition.key, *way)) in places}
        failure = record.failures.get(condition.key)
        if not failure and (wrong := {sizes[each] for each in found.values()} - {condition.data.n}):
            cause = f"{min(wrong)} predictions for the {condition.data.n} images"
            failure = Failure(status="failed", cause=cause)
        if not failure:
            taken += found.values()
            rows += [(*about, *way, record.temperatures.get(way[0]), "ok", None) for way in found]
            continue
        cause = f"on {name_condition(condition)}: {failure.cause}"
        if is_essential(condition):
            return Problem(trial, failure.status, cause, log)
        problem = problem or Problem(trial, failure.status, cause, log)
        taken.append(None)
        rows.append((*about, ranked, "alone", None, failure.status, failure.cause))
    shared = record.model_dump(
        include={"injected_energy", "output_kl", "batch_dependent", "train_top1"}
    )
    shared["provenance"] = setups.describe(run.provenance)
    return _TrialRows(shared, scores.take(pa.array(taken, pa.int64())), rows, problem)
