"""The ranking, and each method's paired difference from the baseline."""

from dataclasses import replace

from dashboard import entries
from dashboard.blocks import Blocks, Figure
from dashboard.charts.comparisons import forest
from dashboard.selection import Selection
from noisebench.reporting import columns, tables
from noisebench.results.metrics import METRICS
from noisebench.results.summaries import TEST, View, scored_views

INTERVALS = {"seeds": "over seeds", "images": "over seeds and test images"}


def blocks(selection: Selection) -> Blocks:
    board = selection.board
    view = selection.view(scored_views(selection.benchmark))
    ranking = tables.ranking_table(board, view)
    metrics = list(dict.fromkeys([board.metric_for(view), selection.score]))
    if view == TEST and board.baselines:
        # A terminal has no room for the verdict beside the metrics. A page has.
        ranking = replace(
            ranking,
            title=f"{ranking.title}, against {board.against}",
            columns=[*ranking.columns, *columns.difference(ranking.data, metrics[0])],
            notes=[tables.DIFFERENCE_NOTE, *ranking.notes],
        )
    yield selection.listing(ranking)
    if board.baselines:
        yield from _comparisons(selection, view, metrics)
    yield from entries.credit(selection)


def _comparisons(selection: Selection, view: View, metrics: list[str]) -> Blocks:
    board = selection.board
    yield tuple(_differences(selection, view, metric) for metric in metrics)
    if view == TEST:
        bootstrap = selection.ask.one("intervals", "Intervals", INTERVALS, "seeds") == "images"
        for metric in metrics:
            yield selection.listing(tables.differences_table(board, metric, bootstrap))


def _differences(selection: Selection, view: View, metric: str) -> Figure:
    board, title = selection.board, METRICS[metric].title
    rows = selection.shown(board.rows(view, metric)).dropna(subset="difference")
    caption = (
        "The mean difference, paired by seed, with its 95% interval. An interval can miss zero "
        "and still be unclear, since verdicts are corrected for the number of methods."
    )
    if rows["collapsed"].any() and not rows["collapsed"].all():
        rows = rows[~rows["collapsed"]]
        caption += " Collapsed methods are in the tables only."
    chart = forest(rows, f"Δ {title} ({METRICS[metric].direction})", selection.palette)
    return Figure(f"differences_{metric}", f"{title} against {board.against}", chart, caption)
