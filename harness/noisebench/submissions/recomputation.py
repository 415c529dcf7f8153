"""A bundle's metrics, computed again from its predictions and compared with its stores."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa

from noisebench.errors import UserError
from noisebench.results.aggregate import ROW_KEY, SEARCH_STORE, collect, trials_by_id
from noisebench.results.kinds import is_essential, ways_of
from noisebench.results.naming import name_condition, name_place, name_trial
from noisebench.results.runs import EvalRecord, RunFolder
from noisebench.results.scores import KEY, SCORES, score_predictions
from noisebench.results.stores import PREDICTIONS, write_record, write_table
from noisebench.submissions.findings import Cause, Findings
from noisebench.submissions.rows import first_fault
from noisebench.submissions.run_records import Records, in_bundle
from noisebench.submissions.untrusted import MB, Untrusted
from noisebench.suite.benchmark import Benchmark, Trial

_BYTES_A_ROW = 100

Stores = dict[str, pa.Table]


def recompute(
    files: Untrusted, benchmark: Benchmark, records: Records, findings: Findings
) -> Stores:
    """Return the stores of the trials whose predictions are valid, and check those claimed."""
    stores = _collect_valid(files, benchmark, records, findings)
    for store, table in stores.items():
        _check_claimed(files, benchmark, store, table, stores["metrics"], findings)
    if benchmark.search:
        search = benchmark.search_benchmark()
        table = stores[SEARCH_STORE] = _collect_valid(files, search, records, findings)["metrics"]
        _check_claimed(files, search, SEARCH_STORE, table, table, findings)
    return stores


def _collect_valid(
    files: Untrusted, benchmark: Benchmark, records: Records, findings: Findings
) -> Stores:
    with TemporaryDirectory() as scratch:
        valid = _score_into(Path(scratch), files, benchmark, records, findings)
        stores, problems = collect(Path(scratch), benchmark, valid)
    for problem in problems:
        if problem.status == "pending":
            findings.fault("conditions", f"{name_trial(problem.trial)}: {problem.cause}.")
    return stores


def _score_into(
    scratch: Path, files: Untrusted, benchmark: Benchmark, records: Records, findings: Findings
) -> dict[str, Trial]:
    """Write a results folder of records and fresh scores. Returns the trials that it holds."""
    valid = {}
    scored: dict[tuple[str, str], bool] = {}
    for trial_id, trial in trials_by_id(benchmark).items():
        run, evaluation = records.runs.get(trial.run_id), records.evaluations.get(trial.eval_id)
        if not run or (run.status == "ok" and not evaluation):
            continue
        if (ids := (trial.run_id, trial.eval_id)) not in scored:
            folder, scored[ids] = RunFolder(scratch, trial.run_id), True
            write_record(folder.record_file, run)
            if evaluation:
                write_record(folder.evaluation_file(trial.eval_id), evaluation)
            if evaluation and evaluation.status == "ok":
                scores = list(_scores(files, benchmark, trial, evaluation, findings))
                scored[ids] = all(scores)
                rows = pa.Table.from_pylist([row for row in scores if row], SCORES)
                write_table(folder.scores_file(trial.eval_id), rows)
        if scored[ids]:
            valid[trial_id] = trial
    return valid


def _scores(
    files: Untrusted, benchmark: Benchmark, trial: Trial, evaluation: EvalRecord, findings: Findings
) -> Iterator[dict[str, Any] | None]:
    """A row of scores for each predictions file, up to the first at fault, for which None."""
    ranked = benchmark.ranked_checkpoint
    clean_test: dict[tuple[str, str], pa.Table] = {}
    room = MB + _BYTES_A_ROW * benchmark.model.classes
    for condition in benchmark.conditions_of(trial):
        if condition.key in evaluation.failures:
            continue
        audited = evaluation.batch_dependent and condition.split == "test"
        for way in ways_of(benchmark, condition):
            name = in_bundle(trial).predictions_file(trial.eval_id, condition.key, *way).as_posix()
            where = f"{name_trial(trial)}, {name_condition(condition)}, {' '.join(way)}"
            fault: tuple[Cause, str] | None
            if name not in files.sizes:
                if way[1] != "alone" and not (audited and way[0] == ranked):
                    continue
                fault = ("conditions", "has no predictions.")
            else:
                try:
                    table = files.table(name, PREDICTIONS, room + _BYTES_A_ROW * condition.data.n)
                except UserError as error:
                    fault = ("format", str(error))
                else:
                    temperature = evaluation.temperatures.get(way[0])
                    fault = first_fault(table, condition, way, benchmark.model.classes, temperature)
            if not fault:
                if is_essential(condition) and condition.split == "test":
                    clean_test[way] = table
                try:
                    scores = score_predictions(table, partial(clean_test.__getitem__, way))
                except ValueError as error:
                    fault = ("rows", str(error))
            if fault:
                findings.fault(fault[0], f"{where}: {fault[1]}")
                yield None
                return
            yield dict(zip(KEY, (condition.key, *way), strict=True)) | scores


def _check_claimed(
    files: Untrusted,
    benchmark: Benchmark,
    store: str,
    table: pa.Table,
    metrics: pa.Table,
    findings: Findings,
) -> None:
    trials = trials_by_id(benchmark)
    # A trial whose predictions are at fault has nothing to be compared with.
    faulty = trials.keys() - set(metrics["trial"].to_pylist())
    with findings.catching("format"):
        claimed = files.table(f"{store}.arrow", table.schema, as_stored=True)
        if lacking := [name for name in ROW_KEY if name not in claimed.column_names]:
            raise UserError(f"{store}.arrow has no column `{lacking[0]}`.")
        if claimed.equals(table.select(claimed.column_names)):
            return
        if len(claimed) > 10 * len(metrics) + 100_000:
            raise UserError(f"{store}.arrow has far more rows than there are predictions.")
        found = {row_key(row): row for row in table.to_pylist()}
        for row in claimed.to_pylist():
            if row["trial"] not in faulty:
                for complaint in _differences(row, found.pop(row_key(row), None)):
                    findings.fault("figures", f"{name_row(trials, row)}: {complaint}")
        for row in found.values():
            findings.fault("figures", f"{name_row(trials, row)}: {store}.arrow leaves it out.")


def row_key(row: dict[str, Any]) -> tuple[Any, ...]:
    return tuple(row[name] for name in ROW_KEY)


def name_row(trials: dict[str, Trial], row: dict[str, Any]) -> str:
    trial = name_trial(trials[row["trial"]]) if row["trial"] in trials else "an unlisted trial"
    return f"{trial}, {name_place(row)}, {row['checkpoint']} {row['batching']}"


def _differences(claimed: dict[str, Any], found: dict[str, Any] | None) -> Iterator[str]:
    if found is None:
        yield "metrics are claimed that have no predictions."
        return
    for name, value in claimed.items():
        if value != found[name] and not _is_rounding(value, found[name]):
            if isinstance(value, list):
                yield f"`{name}` is not what the predictions give."
            else:
                yield f"{name} is claimed as {value}, and comes to {found[name]}."


def _is_rounding(claimed: object, found: object) -> bool:
    """Another NumPy may add in another order."""
    if not (isinstance(claimed, float | list) and isinstance(found, float | list)):
        return False
    ours, theirs = np.array(claimed, float), np.array(found, float)
    return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=1e-10, atol=1e-12)
