"""A paper's figures beside ours for the same settings. The two are never mixed."""

import json
from collections.abc import Sequence
from typing import Any

import pandas as pd

from noisebench.errors import UserError
from noisebench.reporting import columns
from noisebench.reporting.rendering import Column, Table
from noisebench.reporting.reported import Key, Reported
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.summaries import METRICS, View, class_figures
from noisebench.suite.corruption_names import SEVERITIES

NOT_RUN = "not run"


def compare(reported: Reported, boards: Sequence[Leaderboard]) -> pd.DataFrame:
    """A row a reported figure, with the `measured` one if there is one. Where benchmarks of one
    name are kept apart, it has a row for each."""
    table, rows = reported.table, []
    for down, across, key, value, sd in table.figures():
        name = key.benchmark or reported.suite
        ours = [board for board in boards if board.benchmark.name == name]
        for variant, board in enumerate(ours or [None]):
            seeds = pd.Series(dtype=float) if board is None else _measure(board, key, reported)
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
                }
            )
    return pd.DataFrame(rows).astype({"reported_sd": float})


def _measure(board: Leaderboard, key: Key, reported: Reported) -> pd.Series:
    """Our figure for each seed. It is empty unless all that the paper averaged was run."""
    nothing = pd.Series(dtype=float)
    rivals = _matching(board.settings, key)
    if rivals.empty or not _has_corruptions(board, key):
        return nothing
    if len(rivals) > 1 and not board.selects:
        raise UserError(
            f"{reported.path}: {reported.table.table} matches several settings of '{key.label}', "
            "and there is no validation data to pick one. Give its strength, stage or options."
        )
    setting = board.choose(rivals)
    view = View(
        split=key.split,
        origin="released" if key.corruption else "clean",
        corruptions=key.corruption or None,
        severity=key.severity,
        checkpoint=key.checkpoint,
        # Every batching gives the same predictions unless the method is batch-dependent.
        batching=key.batching if rivals["batch_dependent"][setting] else "alone",
        task=key.task,
    )
    figures = class_figures(board.results, view) if key.class_name else board.figures(view)
    if (name := key.class_name or key.metric) not in figures:
        return nothing
    return figures[name][figures.index.get_level_values("setting") == setting].dropna()


def _matching(settings: pd.DataFrame, key: Key) -> pd.DataFrame:
    rivals = settings[(settings["label"] == key.label) & (settings["algorithm"] == key.algorithm)]
    noisy = rivals["stage"] != ""  # what a table's rows share does not apply to its baseline
    keep = pd.Series(True, rivals.index)
    for name, value in key.model_dump(include={"strength", "stage", "active"}).items():
        if value is not None:
            keep &= rivals[name] == value
    if key.options is not None:
        keep &= rivals["options"].map(lambda text: json.loads(text) == key.options).astype(bool)
    return rivals[keep | ~noisy]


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
    if data["variant"].any():
        names = names + " in " + lines["measured_in"].fillna(reported.suite)
    shown = [Column("Row", list(names), figure=False, key=True)]
    for _, group in data.groupby("column_number"):
        cells = group.set_index(place).reindex(lines.index).to_dict("records")
        theirs = [
            columns.mean_and_sd(each["reported"], each["reported_sd"], spec) for each in cells
        ]
        ours = [_measured_cell(each, spec) for each in cells]
        header = group["column"].iloc[0]
        shown.append(Column(f"{header} reported", theirs))
        shown.append(Column(f"{header} measured", ours, joined=True))
    notes = [
        "Reported figures are the paper's, as fractions. Measured ones are ours: the mean ± the "
        "standard deviation, and in brackets the seeds. A dash: noisebench has no counterpart.",
        *([table.note] if table.note else []),
        *(
            f"{board.results.title} was not measured on a complete published data set."
            for board in boards
            if board.benchmark.name in reported.benchmarks and not board.benchmark.dataset.complete
        ),
    ]
    title = f"{table.paper}, {table.table}, reported and measured"
    data = data.drop(columns=[*place, "column_number"])
    return Table(reported.suite, "reported", title, shown, data, notes)


def _measured_cell(cell: dict[Any, Any], spec: str) -> str:
    if pd.isna(cell["reported"]) or not cell["has_counterpart"]:
        return columns.EMPTY
    if not cell["seeds"]:
        return NOT_RUN
    return f"{columns.mean_and_sd(cell['measured'], cell['measured_sd'], spec)} ({cell['seeds']:g})"
