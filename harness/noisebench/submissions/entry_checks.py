"""Checking accepted entries, which have no predictions: size, format, consistency and suite."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from noisebench.errors import UserError
from noisebench.results.aggregate import (
    BENCHMARK_FILE,
    METRICS_SCHEMA,
    SEARCH_STORE,
    describe_trial,
    trials_by_id,
)
from noisebench.results.costs import TIMES, TIMES_FILE
from noisebench.results.kinds import KINDS, SERIES, ways_of
from noisebench.results.metrics import BINS, METRICS, STORED_METRICS, ReliabilityBins, bin_scores
from noisebench.results.naming import name_place, name_trial
from noisebench.submissions.compact import BIN_PRECISION, pools
from noisebench.submissions.conformance import check_against_suite
from noisebench.submissions.findings import Findings
from noisebench.submissions.recomputation import Stores, name_row, row_key
from noisebench.submissions.records import ENTRY_FILE, MAX_ENTRY_BYTES, Detail, EntryRecord
from noisebench.submissions.references import check_against_entries, find_suite_of
from noisebench.submissions.run_records import Records
from noisebench.submissions.snapshots import read_sources
from noisebench.submissions.structure import (
    check_nothing_else,
    read_checked_benchmark,
    read_entry_stores,
    read_previews,
)
from noisebench.submissions.untrusted import MB, Folder
from noisebench.submissions.verification import Checked, comparable_data
from noisebench.suite.benchmark import Benchmark
from noisebench.suite.cards import Inputs
from noisebench.suite.loading import SuiteFile

ROUNDING = 1e-6  # metrics are float32
# These are checked against each other. An older entry may lack any other metric.
_IN_EVERY_ENTRY = {"top1", "top5", "mean_class_accuracy", "brier"}
_IN_EVERY_ENTRY |= {"nll", "ece", "nll_scaled", "ece_scaled"}

Row = dict[str, Any]


def entry_folders(path: Path) -> list[Path]:
    """`path` itself, or every folder in it: the dashboard would load one without a record too."""
    if (path / ENTRY_FILE).exists() or (path / BENCHMARK_FILE).exists():
        return [path]
    return sorted(each for each in path.iterdir() if each.is_dir())


def verify_entry(
    folder: Path,
    suite: str | None = None,
    data_at_hand: Callable[[SuiteFile], Inputs | None] = lambda _: None,
) -> tuple[Checked | None, Findings]:
    findings, checked = Findings(), None
    with findings.catching("format"):
        if folder.is_symlink():
            raise UserError("it is a link, not a folder.")
        files = Folder(folder)
        if (size := sum(files.sizes.values())) > MAX_ENTRY_BYTES:
            findings.fault("size", f"it has {size:,} bytes, and may have {MAX_ENTRY_BYTES:,}.")
            return None, findings
        record, benchmark = files.record(ENTRY_FILE, EntryRecord), read_checked_benchmark(files)
        sources = read_sources(files, benchmark, findings)
        read_previews(files, findings)
        if TIMES_FILE in files.sizes:
            files.table(TIMES_FILE, TIMES, 20 * MB)
        records = Records(stores=read_entry_stores(files, benchmark))
        check_stores(benchmark, records.stores, record.detail, findings)
        file = find_suite_of(benchmark, suite)
        if file.name != benchmark.name:
            raise UserError(f"it is an entry of '{benchmark.name}', not of '{file.name}'.")
        # An entry that was accepted without its data may stand on a partial copy.
        was_checked = record.data_checked
        data = comparable_data(benchmark, file, data_at_hand, findings) if was_checked else None
        check_against_suite(benchmark, record.methods, file, data, records, findings)
        leaderboard, finished = folder.resolve().parent, record.provenance.finished
        check_against_entries(benchmark, file, was_checked, [leaderboard], findings, finished)
        check_nothing_else(files, findings)
        checked = Checked(record, benchmark, file, records, sources, data is not None)
    return None if findings.faults else checked, findings


def check_stores(benchmark: Benchmark, stores: Stores, detail: Detail, findings: Findings) -> None:
    trials = trials_by_id(benchmark)
    rows = stores["metrics"].to_pylist()
    _check_rows(benchmark, rows, findings)
    if benchmark.search:
        _check_rows(benchmark.search_benchmark(), stores[SEARCH_STORE].to_pylist(), findings)
    if findings.faults.keys() & {"figures", "conditions"}:
        return
    finished = [row for row in rows if row["status"] == "ok"]
    scored = {row_key(row): row for row in finished if bin_scores in KINDS[row["origin"]].scorers}
    clean = {key: [row] for key, row in scored.items() if row["origin"] not in SERIES}
    binned = {key: [row] for key, row in scored.items()} if detail == "full" else clean
    if detail == "pooled":
        binned = clean | pools(stores["metrics"])
    by_class = {
        key: [row]
        for key, (row,) in clean.items()
        if detail == "full"
        or (row["checkpoint"] == benchmark.ranked_checkpoint and row["split"] != "validation")
    }
    for store, wanted in (("reliability", binned), ("classes", by_class)):
        waiting = dict(wanted)
        for row in stores[store].to_pylist():
            if not (seeds := waiting.pop(row_key(row), None)):
                complaints = iter([f"{store}.arrow has a row too many."])
            elif store == "reliability":
                complaints = _bin_faults(row, seeds)
            else:
                complaints = _class_faults(row, seeds[0], len(benchmark.dataset.classes))
            if complaint := next(complaints, None):
                findings.fault("figures", f"{name_row(trials, row)}: {complaint}")
        for seeds in waiting.values():
            findings.fault("figures", f"{name_row(trials, seeds[0])}: {store}.arrow leaves it out.")


def _check_rows(benchmark: Benchmark, rows: list[Row], findings: Findings) -> None:
    """Each trial has the rows that the benchmark asks for, and they say what it says."""
    trials = trials_by_id(benchmark)
    by_trial: dict[str, list[Row]] = {trial_id: [] for trial_id in trials}
    for row in rows:
        if row["trial"] in trials:
            by_trial[row["trial"]].append(row)
        else:
            findings.fault("figures", f"metrics.arrow has a trial that {BENCHMARK_FILE} lacks.")
    for trial_id, trial in trials.items():
        own, name = by_trial[trial_id], name_trial(trial)
        described = describe_trial(benchmark, trial_id, trial)
        columns = [each for each in described if each in METRICS_SCHEMA.names]
        if wrong := [each for each in columns if any(row[each] != described[each] for row in own)]:
            findings.fault("figures", f"{name}: `{wrong[0]}` differs from {BENCHMARK_FILE}.")
        failed = [row for row in own if row["status"] in ("failed", "diverged")]
        if any(row[each] is not None for row in failed for each in STORED_METRICS):
            findings.fault("figures", f"{name}: it {failed[0]['status']}, and yet has metrics.")
        if failed == own and list(map(name_place, own)) == [
            "validation" if benchmark.is_search else "test"
        ]:
            continue
        sizes = {
            (trial_id, each.split, each.corruption, each.severity, each.origin, *way): each.data.n
            for each in benchmark.conditions_of(trial)
            for way in ways_of(benchmark, each)
        }
        # A further condition may fail by itself, and then has no other row.
        for row in failed:
            if sizes.get(row_key(row)) and name_place(row) not in ("validation", "test"):
                sizes = {key: n for key, n in sizes.items() if key[:5] != row_key(row)[:5]}
                own.remove(row)
        scaled = any(each.split == "validation" for each in benchmark.conditions_of(trial))
        for row in own:
            if row["status"] != "ok" or sizes.pop(row_key(row), -1) != row["n"]:
                findings.fault("conditions", f"{name_row(trials, row)}: its n or status is wrong.")
            elif not _is_possible(row, scaled):
                findings.fault("figures", f"{name_row(trials, row)}: its metrics are impossible.")
        if missing := sum(key[-1] == "alone" for key in sizes):
            findings.fault("conditions", f"{name}: {missing} of its rows are missing.")


def _is_possible(row: Row, scaled: bool) -> bool:
    own = KINDS[row["origin"]].metrics
    for name in STORED_METRICS:
        value, is_wanted = row[name], name in own and (scaled or not METRICS[name].scaled)
        if value is None and is_wanted and name in _IN_EVERY_ENTRY:
            return False
        most = min(METRICS[name].most, float(np.finfo(np.float32).max))
        if value is not None and not (is_wanted and 0 <= value <= most):
            return False
    if "top1" not in own:
        return row[own[0]] is not None
    # A wrong prediction leaves the label at most half of the probability.
    errors = 1 - row["top1"] - ROUNDING
    losses = [row[name] for name in ("nll", "nll_scaled") if row[name] is not None]
    least_loss = min(losses) >= errors * np.log(2) and row["brier"] >= errors / 2
    return row["top1"] <= row["top5"] and least_loss


def _bin_faults(row: Row, seeds: list[Row]) -> Iterator[str]:
    """`seeds` holds the metrics of the one row, or the several, that the bins are made of."""
    images = sum(seed["n"] for seed in seeds)
    for suffix in ("", "_scaled"):
        lists = [row[f"bin_{name}{suffix}"] for name in ReliabilityBins._fields]
        if seeds[0][f"ece{suffix}"] is None and lists == [None] * 3:
            continue
        if seeds[0][f"ece{suffix}"] is None or any(not each or None in each for each in lists):
            yield "its bins do not go with its metrics."
            return
        bins = ReliabilityBins(*map(np.array, lists))
        if bins.images.sum() != images:
            yield f"its bins hold {bins.images.sum():,} images, and n is {images:,}."
        lower = np.arange(BINS) / BINS * bins.images * (1 - BIN_PRECISION - ROUNDING)
        upper = np.arange(1, BINS + 1) / BINS * bins.images * (1 + ROUNDING)
        is_inside = (bins.confidence >= lower) & (bins.confidence <= upper)
        if not (is_inside & (bins.correct >= 0) & (bins.correct <= bins.images)).all():
            yield "a bin's totals are impossible."
        top1 = np.mean([seed["top1"] for seed in seeds])
        if abs(bins.correct.sum() / images - top1) > ROUNDING:
            yield f"top1 is {top1:.6g}, and its bins give {bins.correct.sum() / images:.6g}."
        # Pooling lets the seeds' gaps cancel, so it gives a lower bound alone.
        ece = np.mean([seed[f"ece{suffix}"] for seed in seeds])
        excess = bins.calibration_error - ece
        if (abs(excess) if len(seeds) == 1 else excess) > BIN_PRECISION + ROUNDING:
            yield f"ece{suffix} is {ece:.6g}, and its bins give {bins.calibration_error:.6g}."


def _class_faults(row: Row, metrics: Row, classes: int) -> Iterator[str]:
    lists = [row["class_images"] or [None], row["class_correct"] or [None]]
    if None in lists[0] + lists[1] or not len(lists[0]) == len(lists[1]) <= classes:
        yield "its class totals are not of the data's classes."
        return
    images, right = map(np.array, lists)
    if images.sum() != metrics["n"] or ((right < 0) | (right > images)).any():
        yield "its class totals do not add up to n."
        return
    accuracies = right[images > 0] / images[images > 0]
    found = {"top1": right.sum() / images.sum(), "mean_class_accuracy": accuracies.mean()}
    for name, value in found.items():
        if abs(value - metrics[name]) > ROUNDING:
            yield f"{name} is {metrics[name]:.6g}, and its classes give {value:.6g}."
