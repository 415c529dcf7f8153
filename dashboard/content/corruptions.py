"""Each corruption against the baseline, and how metrics change with severity."""

from dataclasses import replace

import pandas as pd

from dashboard.blocks import ALL, Blocks, Figure, Note, as_is
from dashboard.charts import curves, grids
from dashboard.selection import Selection
from noisebench.reporting import tables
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
    board, ask = selection.board, selection.ask
    view = selection.view(_corrupted(board), "shift", "Corrupted sets")
    conditions = conditions_in(selection.benchmark, view)
    names = list(dict.fromkeys(each.corruption for each in conditions))
    severities = sorted({each.severity for each in conditions})
    metric = selection.metric(selection.score)
    severity = ask.one("severity", "Severity", {ALL: "mean"} | as_is(severities))
    if board.baselines:
        at = view if severity == ALL else replace(view, severity=int(severity))
        yield (_heat_map(selection, at, names, metric),)
    corruption = ask.one("corruption", "Corruption", {ALL: "mean"} | as_is(names))
    one = view if corruption == ALL else replace(view, corruptions=(corruption,))
    yield (_severity_curves(selection, one, severities, metric),)
    yield selection.listing(tables.ranking_table(board, view))


def _heat_map(selection: Selection, view: View, names: list[str], metric: str) -> Figure:
    board, about = selection.board, METRICS[metric]
    views = {"clean": View(view.split), "mean": view}
    views |= {name: replace(view, corruptions=(name,)) for name in names}
    rows = selection.shown(board.rows(view)).dropna(subset="pairs")[["name", "collapsed"]]
    cells = pd.concat(
        rows.join(board.differences(each, metric)).assign(corruption=name)
        for name, each in views.items()
    )
    severity = f"severity {view.severity}" if view.severity else "mean over severities"
    return Figure(
        "corruptions",
        f"{about.title} against {board.against}, {severity}",
        grids.difference_map(cells, "corruption", f"Δ {about.title}", about.higher_is_better),
        "The method minus the baseline, paired by seed. Blue is better and orange is worse. One "
        "cell is no verdict: point at it for its interval, and see the table for the mean's.",
    )


def _severity_curves(
    selection: Selection, view: View, severities: list[int], metric: str
) -> Figure:
    title = METRICS[metric].title
    views = {"0": View(view.split)} | {str(n): replace(view, severity=n) for n in severities}
    rows = selection.shown(selection.board.breakdown(views, "x"))
    rows = rows[rows["algorithm"] == selection.algorithm()]
    rows = rows.assign(x=rows["x"].astype(int), series=rows.index)
    x = curves.linear("Severity (0 is clean)", [0, *severities])
    which = view.corruptions[0] if view.corruptions else "mean over corruptions"
    return Figure(
        "severity",
        f"{title} by severity, {which}",
        curves.curves(rows, x, metric, f"{title} ({METRICS[metric].direction})", selection.palette),
        "Each method at its leaderboard setting. Bands are one standard deviation over seeds.",
    )
