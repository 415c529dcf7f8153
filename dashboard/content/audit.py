"""Batch-dependent methods: scored alone, in shuffled batches and in class-sorted ones."""

from dashboard.blocks import Blocks, Figure, Note
from dashboard.charts import comparisons
from dashboard.selection import Selection
from noisebench.reporting import tables
from noisebench.results import breakdowns
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.metrics import METRICS

WAYS = {"alone": "Alone (ranked)", "shuffled": "Shuffled", "class_sorted": "Class-sorted"}


def lack(board: Leaderboard) -> Note | None:
    if board.settings["batch_dependent"].any():
        return None
    return Note(
        "Every finished run was audited, and in none did other images move a prediction. To see "
        "one that fails the audit, add this to the suite's methods:",
        "- {name: linear_transform, active: both}",
    )


def blocks(selection: Selection) -> Blocks:
    board, metric = selection.board, selection.metric(selection.score)
    rows = selection.shown(breakdowns.audit(board, metric), settings=True)
    if rows.empty:
        yield Note("None of the chosen methods is batch-dependent.")
        return
    title = METRICS[metric].title
    caption = (
        "The same weights and the same images, batched in three ways. Bars are one standard "
        "deviation over seeds, and the dashed line is the network without noise."
    )
    chart = comparisons.side_by_side(rows, WAYS, title, selection.palette)
    yield (Figure("audit", f"{title} alone and in batches", chart, caption),)
    yield selection.listing(tables.audit_table(board, metric))
