"""Each method's gain against the time that it takes to train."""

from dashboard.blocks import Blocks, Figure, Note
from dashboard.charts.curves import gain_against_cost
from dashboard.selection import Selection
from noisebench.reporting import columns, notes, tables
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.metrics import METRICS
from noisebench.results.summaries import TEST


def lack(board: Leaderboard) -> Note | None:
    if board.baselines and len(board.costs):
        return None
    return Note(
        "This benchmark has no training times to compare. Weights that were only evaluated have "
        "none, and nor has an entry in format 1."
    )


def blocks(selection: Selection) -> Blocks:
    board = selection.board
    metric = selection.metric(board.metric_for(TEST))
    about = METRICS[metric]
    rows = board.rows(TEST, metric).assign(cost=board.costs).dropna(subset="pairs")
    rows = rows.sort_values("cost", kind="stable")
    drawn = selection.shown(rows).dropna(subset=["cost", "difference"])
    drawn = drawn[~drawn["collapsed"]]
    loss = about.sign * drawn["difference"]
    drawn["tag"] = drawn["name"].where((loss == loss.cummin()) & (loss < 0))
    caption = (
        "Bars are the intervals of the verdicts. A point is named if it gains, and no cheaper one "
        "gains more. Collapsed methods are in the table only."
    )
    chart = gain_against_cost(drawn, f"Δ {about.title} ({about.direction})", selection.palette)
    title = f"{about.title} against {board.against}, by training cost"
    yield (Figure("cost", title, chart, caption),)
    shown = [*columns.names(board, rows), columns.plain(rows, "cost", "Cost", ".2f")]
    shown += columns.difference(rows, metric)
    said = [notes.COST, *notes.differences(board, rows, metric)]
    yield selection.listing(
        tables.make_table(board, "cost", "the cheapest first", shown, rows, said)
    )
