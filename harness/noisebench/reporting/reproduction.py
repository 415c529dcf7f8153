"""A paper's values beside ours for the same settings. The two are never mixed."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from noisebench.errors import UserError
from noisebench.reporting import columns
from noisebench.reporting.counterparts import changed_keys, other_subject, stands_for
from noisebench.reporting.rendering import Cell, Column, Table
from noisebench.reporting.reported import Key, Reported
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.metrics import METRICS
from noisebench.results.summaries import View, class_accuracies
from noisebench.suite.corruption_names import SEVERITIES


def concerns(reported: Reported, board: Leaderboard) -> bool:
    """Return whether a benchmark stands for one of the table's, or has the name of one."""
    benchmark = board.benchmark
    return any(
        name == benchmark.name or stands_for(benchmark, name) for name in reported.benchmarks
    )


def compare(reported: Reported, boards: Sequence[Leaderboard]) -> pd.DataFrame:
    """A row a reported value, with the `measured` one if there is one. Where benchmarks of one
    name are kept apart, it has a row for each."""
    table, rows = reported.table, []
    counterparts = {
        name: [board for board in boards if stands_for(board.benchmark, name)]
        for name in reported.benchmarks
    }
    for down, across, key, value, sd in table.cells():
        for variant, board in enumerate(counterparts[key.benchmark or reported.suite] or [None]):
            setting = board and _setting_for(board, key, reported)
            seeds, status = pd.Series(dtype=float), "not run"
            if board and setting:
                seeds, status = _measure(board, key, setting), _status(board, setting)
            rows.append(
                {
                    "paper": table.paper,
                    "paper_table": table.table,
                    "row": table.rows[down].name,
                    "column": table.columns[across].name or METRICS[str(key.metric)].title,
                    "row_number": down,
                    "column_number": across,
                    "variant": variant,
                    "measured_in": board.results.title if board else None,
                    "metric": key.metric,
                    "reported": value,
                    "reported_sd": sd,
                    "has_counterpart": key.label is not None,
                    "measured": seeds.mean(),
                    "measured_sd": seeds.std(),
                    "seeds": len(seeds),
                    "status": status,
                }
            )
    return pd.DataFrame(rows).astype({"reported_sd": float})


def _setting_for(board: Leaderboard, key: Key, reported: Reported) -> str | None:
    """Return our setting for a reported value, if all that the paper averaged was asked for."""
    candidates = _matching(board.settings, key)
    if candidates.empty or not _has_corruptions(board, key):
        return None
    if len(candidates) > 1 and not board.selects:
        raise UserError(
            f"{reported.path}: {reported.table.table} matches several settings of '{key.label}', "
            "and there is no validation data to pick one. Give its strength, stage or options."
        )
    return board.choose(candidates)


def _status(board: Leaderboard, setting: str) -> str:
    """Say what became of the setting's runs that gave no result, or `ok`."""
    rows = board.results.metrics
    return (
        ", ".join(sorted(set(rows["status"][rows["setting"] == setting].unique()) - {"ok"})) or "ok"
    )


def _measure(board: Leaderboard, key: Key, setting: str) -> pd.Series:
    """Return our value for each seed."""
    view = View(
        split=key.split,
        origin="released" if key.corruption else "clean",
        corruptions=key.corruption or None,
        severity=key.severity,
        checkpoint=key.checkpoint,
        # Every batching gives the same predictions unless the method is batch-dependent.
        batching=key.batching if board.settings["batch_dependent"][setting] else "alone",
        task=key.task,
    )
    values = class_accuracies(board.results, view) if key.class_name else board.by_seed(view)
    if (name := key.class_name or key.metric) not in values:
        return pd.Series(dtype=float)
    return values[name][values.index.get_level_values("setting") == setting].dropna()


def _matching(settings: pd.DataFrame, key: Key) -> pd.DataFrame:
    candidates = settings[
        (settings["label"] == key.label) & (settings["algorithm"] == key.algorithm)
    ]
    noisy = candidates["stage"] != ""  # what a table's rows share does not apply to its baseline
    keep = pd.Series(True, candidates.index)
    for name, value in key.model_dump(include={"strength", "stage", "active"}).items():
        if value is not None:
            keep &= candidates[name] == value
    if key.options is not None:
        keep &= candidates["options"].map(lambda text: json.loads(text) == key.options).astype(bool)
    return candidates[keep | ~noisy]


def _has_corruptions(board: Leaderboard, key: Key) -> bool:
    released = {
        (each.corruption, each.severity)
        for task in board.benchmark.tasks
        for each in task.conditions
        if (each.split, each.origin) == (key.split, "released")
    }
    severities = [key.severity] if key.severity else SEVERITIES
    return all((name, level) in released for name in key.corruption for level in severities)


def reported_table(reported: Reported, boards: Sequence[Leaderboard]) -> Table:
    """The paper's table, with a column of ours beside each of its own."""
    data, table = compare(reported, boards), reported.table
    spec = ".3f" if data["reported"].round(3).equals(data["reported"]) else ".4f"
    place = ["row_number", "variant"]
    lines = data.drop_duplicates(place).set_index(place).sort_index()
    names = lines["row"]
    own_names = set(data["measured_in"].dropna()) - reported.benchmarks
    if data["variant"].any() or own_names:
        where = data.groupby(place)["measured_in"].agg(
            lambda each: ", ".join(each.dropna().unique())
        )
        names = names + " in " + where.replace("", reported.suite)
    shown = [columns.text("Row", names, key=True)]
    for _, group in data.groupby("column_number"):
        cells = group.set_index(place).reindex(lines.index).to_dict("records")
        theirs = [columns.number(each["reported"], spec, each["reported_sd"]) for each in cells]
        ours = [_measured_cell(each, spec) for each in cells]
        header = group["column"].iloc[0]
        shown.append(Column(f"{header} reported", theirs))
        shown.append(Column(f"{header} measured", ours, joined=True))
    notes = [
        "Reported values are the paper's, as fractions. Measured ones are ours: the mean ± the "
        "standard deviation, and in brackets the seeds. A dash: noisebench has no counterpart.",
        *([table.note] if table.note else []),
        *(note for board in boards for note in _departures(reported, board)),
    ]
    title = f"{table.paper}, {table.table}, reported and measured"
    data = data.drop(columns=[*place, "column_number"])
    return Table(reported.suite, "reported", title, shown, data, notes)


def _departures(reported: Reported, board: Leaderboard) -> Iterator[str]:
    """Say how what a benchmark ran differs from what the paper did."""
    benchmark, title = board.benchmark, board.results.title
    for name in sorted(reported.benchmarks):
        if stands_for(benchmark, name):
            if changed := changed_keys(benchmark, name):
                yield f"{title} differs from the paper's suite: {', '.join(changed)}."
            if not benchmark.dataset.complete:
                yield f"{title} was not measured on a complete published data set."
        elif benchmark.name == name:
            yield f"{title} is left out. It ran {other_subject(benchmark, name)}."


def _measured_cell(cell: dict[Any, Any], spec: str) -> Cell:
    if pd.isna(cell["reported"]) or not cell["has_counterpart"]:
        return columns.EMPTY
    if not cell["seeds"]:
        return Cell("not run" if cell["status"] == "ok" else cell["status"], style="absent")
    mean = columns.number(cell["measured"], spec, cell["measured_sd"])
    others = "" if cell["status"] == "ok" else f"; others {cell['status']}"
    return Cell(mean.text, f"{mean.spread} ({cell['seeds']:g}{others})")
