"""The ranking, and each method's paired difference from the baseline."""

from dashboard import entries
from dashboard.blocks import Blocks, Figure, Note
from dashboard.charts.comparisons import forest
from dashboard.selection import Selection, titles
from dashboard.verdicts import main_metrics
from noisebench.reporting import columns, tables
from noisebench.reporting.rendering import Table
from noisebench.reporting.summary import answer
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.metrics import METRICS
from noisebench.results.summaries import TEST, View, scored_views

INTERVALS = {"seeds": "over seeds", "images": "over seeds and test images"}
MAIN = "main"


def blocks(selection: Selection) -> Blocks:
    for view in selection.views(scored_views(selection.benchmark)):
        yield from _view(selection, view)
    yield from entries.credit(selection)


def _view(selection: Selection, view: View) -> Blocks:
    board, ask = selection.board, selection.ask
    if not board.baselines:
        yield from [Note(answer(board))] if view == TEST else []
        yield selection.listing(tables.ranking_table(board, view))
        return
    offered = {MAIN: "the main metrics"} | titles(selection.metrics_of(view))
    metric = ask.one("metric", "Verdicts on", offered)
    if not view.kind.is_series and ask.one("intervals", "Intervals", INTERVALS) == "images":
        board = selection.library.board(selection.title, board.by, board.against, True)
    ranking = selection.listing(tables.ranking_table(board, view, verdicts=True))
    if metric != MAIN:
        yield selection.listing(tables.differences_table(board, metric, view))
        if len(selection.chosen) == 1:
            yield selection.listing(_each_seed(selection, view, metric))
        yield (differences(selection, board, view, metric),)
        yield ranking
        return
    if view == TEST:
        yield Note(answer(board))
    yield ranking
    metrics = main_metrics(board, view)
    yield tuple(differences(selection, board, view, each) for each in metrics[:2])
    for each in metrics:
        yield selection.listing(tables.differences_table(board, each, view), folded=True)


def differences(selection: Selection, board: Leaderboard, view: View, metric: str) -> Figure:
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
    name = tables.differences_name(metric, view)
    return Figure(name, f"{title} against {board.against}", chart, caption)


def _each_seed(selection: Selection, view: View, metric: str) -> Table:
    """Return the values that the chosen method's differences are made of."""
    board = selection.board
    values = board.by_seed(view)[metric].rename("value").reset_index()
    values["baseline_setting"] = values["setting"].map(board.baselines).astype(object)
    theirs = values[["setting", "seed", "value"]].set_axis(
        ["baseline_setting", "seed", "baseline"], axis=1
    )
    rows = values.merge(theirs).set_index("setting").join(board.settings, how="left")
    rows = rows.assign(difference=rows["value"] - rows["baseline"], metric=metric)
    title = METRICS[metric].title
    shown = [*columns.names(board, rows), columns.text("Seed", rows["seed"])]
    shown += [
        columns.plain(rows, "value", title, ".4f"),
        columns.plain(rows, "baseline", f"{title} of {board.against}", ".4f"),
        columns.plain(rows, "difference", "Δ", "+.4f"),
    ]
    return tables.make_table(board, "seeds", "each seed", shown, rows)
