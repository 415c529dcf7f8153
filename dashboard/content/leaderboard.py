"""The ranking, and each method's paired difference from the baseline."""

from dashboard import entries
from dashboard.blocks import Blocks, Figure, Note
from dashboard.charts.comparisons import forest
from dashboard.selection import Selection
from noisebench.reporting import tables
from noisebench.reporting.summary import answer
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.metrics import METRICS
from noisebench.results.summaries import TEST, View, scored_views

INTERVALS = {"seeds": "over seeds", "images": "over seeds and test images"}


def blocks(selection: Selection) -> Blocks:
    board = selection.board
    view = selection.view(scored_views(selection.benchmark))
    if board.baselines and not view.kind.is_series:
        images = selection.ask.one("intervals", "Intervals", INTERVALS, "seeds") == "images"
        board = selection.library.board(selection.results.title, board.by, board.against, images)
    if view == TEST:
        yield Note(answer(board))
    yield selection.listing(tables.ranking_table(board, view, verdicts=True))
    if board.baselines:
        metrics = dict.fromkeys([board.metric_for(view), selection.score])
        yield tuple(_differences(selection, board, view, metric) for metric in metrics)
        for metric in metrics if view == TEST else ():
            yield selection.listing(tables.differences_table(board, metric))
    yield from entries.credit(selection)


def _differences(selection: Selection, board: Leaderboard, view: View, metric: str) -> Figure:
    title = METRICS[metric].title
    rows = selection.shown(board.rows(view, metric)).dropna(subset="difference")
    caption = (
        "The mean difference, paired by seed, with the interval that its verdict is read from. "
        "The dashed line is the margin: an interval that stops short of it means no gain."
    )
    if rows["collapsed"].any() and not rows["collapsed"].all():
        rows = rows[~rows["collapsed"]]
        caption += " Collapsed methods are in the tables only."
    chart = forest(
        rows,
        f"Δ {title} ({METRICS[metric].direction})",
        selection.palette,
        -METRICS[metric].sign * board.margin(metric),
    )
    return Figure(f"differences_{metric}", f"{title} against {board.against}", chart, caption)
