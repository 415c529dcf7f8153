"""One table, set up for a paper."""

from collections.abc import Callable
from functools import partial

from dashboard.blocks import Blocks, Listing, Source, as_is
from dashboard.selection import Selection
from noisebench.reporting import tables
from noisebench.reporting.paper import Style, keep_columns
from noisebench.reporting.rendering import Table, to_latex
from noisebench.results.summaries import is_adaptation, scored_views

RATES = {"percent": "in percent", "fractions": "as fractions"}
BEST = {"bold": "in bold", "plain": "plain"}
NAMES = {"readable": "readable", "labels": "as in the suite"}


def blocks(selection: Selection) -> Blocks:
    ask, offered = selection.ask, _tables(selection)
    listing = selection.listing(offered[ask.one("table", "Table", as_is(offered))]())
    table = listing.table
    headers = [each.title for each in table.columns if each.numeric or not each.key]
    if chosen := ask.some("column", "Columns", headers):
        table = keep_columns(table, chosen)
    style = Style(
        percent=ask.one("rates", "Rates", RATES) == "percent",
        bold=ask.one("best", "The best", BEST) == "bold",
        readable=ask.one("names", "Names", NAMES) == "readable",
    )
    table = style.apply(table)
    yield Listing(table)
    yield Source(to_latex([table]))


def _tables(selection: Selection) -> dict[str, Callable[[], Table]]:
    """Return how to make each table, since making them all takes too long."""
    board = selection.board
    offered: dict[str, Callable[[], Table]] = {}
    if is_adaptation(selection.benchmark):
        offered["each task or class"] = partial(tables.adaptation_table, board)
    for view in scored_views(selection.benchmark):
        title = tables.view_title(board, view)
        offered[title] = partial(tables.ranking_table, board, view, verdicts=True)
    offered["other metrics"] = partial(tables.other_metrics_table, board)
    offered["every setting"] = partial(tables.settings_table, board)
    if board.settings["batch_dependent"].any():
        offered["batch audit"] = partial(tables.audit_table, board)
    return offered
