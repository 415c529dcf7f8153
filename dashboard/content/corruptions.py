"""Each corruption against the baseline, and how metrics change with severity."""

from dataclasses import replace

import pandas as pd

from dashboard.blocks import ALL, Blocks, Figure, Note, as_is
from dashboard.charts import curves
from dashboard.maps import shaded
from dashboard.selection import Selection, left_out
from noisebench.reporting import tables
from noisebench.results import breakdowns
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.metrics import METRICS
from noisebench.results.summaries import View, conditions_in, scored_views


def _corrupted(board: Leaderboard) -> list[View]:
    return [view for view in scored_views(board.benchmark) if view.kind.is_series]


def lack(board: Leaderboard) -> Note | None:
    if _corrupted(board):
        return None
    return Note(
        "This benchmark has no corrupted test sets. Add this to its suite and run it again, "
        "which trains nothing:",
        "corruptions: all",
    )


def blocks(selection: Selection) -> Blocks:
    for view in selection.views(_corrupted(selection.board), "shift", "Corrupted sets"):
        yield from _view(selection, view)


def _view(selection: Selection, view: View) -> Blocks:
    board, ask = selection.board, selection.ask
    conditions = conditions_in(selection.benchmark, view)
    names = list(dict.fromkeys(each.corruption for each in conditions))
    severities = sorted({each.severity for each in conditions})
    # mCE spans all corruptions and severities, so it is in the table of their mean alone.
    metric = selection.metric(selection.score)
    severity = ask.one("severity", "Severity", {ALL: "mean"} | as_is(severities))
    at = view if severity == ALL else replace(view, severity=int(severity))
    if board.baselines:
        yield (_heat_map(selection, at, names, metric),)
    yield selection.listing(tables.ranking_table(board, at, metric=metric))
    corruption = ask.one("corruption", "Corruption", {ALL: "mean"} | as_is(names))
    one = view if corruption == ALL else replace(view, corruptions=(corruption,))
    yield from _severity_curves(selection, one, severities, metric)


def _heat_map(selection: Selection, view: View, names: list[str], metric: str) -> Figure:
    board = selection.board
    views = {"clean": View(view.split), "mean": view}
    views |= {name: replace(view, corruptions=(name,)) for name in names}
    rows = board.rows(view).dropna(subset="pairs")
    cells = pd.concat(
        rows.assign(
            column=name.replace("_", " "),
            value=found["difference"],
            low=found["low"],
            high=found["high"],
        )
        for name, each in views.items()
        for found in [board.differences(each, metric)]
    )
    severity = f"severity {view.severity}" if view.severity else "mean over severities"
    return shaded(
        selection,
        cells,
        metric,
        _named("corruptions", selection, view),
        f"{METRICS[metric].title} against {board.against}, {view.origin} corruptions, {severity}",
        "The method minus the baseline, paired by seed. Blue is better and orange is worse. One "
        "cell is no verdict: point at it for its interval, and see the next table for the mean's.",
    )


def _severity_curves(
    selection: Selection, view: View, severities: list[int], metric: str
) -> Blocks:
    board, title = selection.board, METRICS[metric].title
    views = {"0": View(view.split)} | {str(n): replace(view, severity=n) for n in severities}
    rows = selection.shown(breakdowns.breakdown(board, views, "x"))
    rows = rows.assign(x=rows["x"].astype(int), series=rows.index)
    hidden = selection.off_scale(rows[rows["x"] == 0])
    x = curves.linear("Severity (0 is clean)", [0, *severities])
    which = view.corruptions[0] if view.corruptions else "mean over corruptions"
    for algorithm in selection.algorithms():
        ours = rows[rows["algorithm"] == algorithm]
        caption = (
            "Each method at its leaderboard setting. Bands are one standard deviation over seeds. "
            f"The dashed line is the baseline.{left_out(ours, hidden)}"
        )
        ours = ours[~ours.index.isin(hidden)]
        is_baseline = ours.index.isin(board.baselines.values()) & (ours.index.nunique() > 1)
        chart = curves.curves(
            ours[~is_baseline], x, metric, title, selection.palette, ours[is_baseline]
        )
        name = _named("severity", selection, view)
        named = selection.of_algorithm(algorithm, name, f"{title} by severity, {which}")
        yield (Figure(*named, chart, caption),)


def _named(name: str, selection: Selection, view: View) -> str:
    return name if len(_corrupted(selection.board)) == 1 else f"{name}_{view.split}_{view.origin}"
