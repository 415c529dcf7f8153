"""The papers' tables, with our measurements in columns of their own."""

from dataclasses import replace
from functools import cache

from dashboard.blocks import Blocks, Controls, Figure, Listing, Note
from dashboard.charts import comparisons
from dashboard.library import Library
from noisebench.reporting.reported import Reported, load_reported
from noisebench.reporting.reproduction import concerns, reported_table
from noisebench.results.leaderboard import Leaderboard

_reported = cache(load_reported)


def tables_of(board: Leaderboard) -> list[Reported]:
    """Return the tables that a benchmark measures, or that it has the name of."""
    return [each for each in _reported() if concerns(each, board)]


def blocks(library: Library, ask: Controls) -> Blocks:
    by_suite: dict[str, list[Reported]] = {}
    # Table 10 follows table 9.
    for each in sorted(_reported(), key=lambda each: (each.table.paper, len(each.suite))):
        by_suite.setdefault(each.suite, []).append(each)
    here = {each.suite for board in library.boards.values() for each in tables_of(board)}
    measured = [suite for suite in by_suite if suite in here]
    names = {suite: suite if suite in measured else f"{suite} (not run)" for suite in by_suite}
    suite = ask.one("suite", "Suite", names, next(iter(measured), ""))
    if suite not in measured:
        yield Note(
            "These are the paper's results alone. To see what measuring them would take:",
            f"noisebench plan {suite}",
        )
    yield from table_blocks(library, by_suite[suite])


def table_blocks(library: Library, tables: list[Reported]) -> Blocks:
    boards = list(library.boards.values())
    for place, reported in enumerate(tables, 1):
        name = f"reported_{place}"
        table = replace(reported_table(reported, boards), name=name)
        yield Listing(table)
        if table.data["seeds"].any():
            chart = comparisons.reported_and_measured(table.data)
            caption = "Bars are one standard deviation, where one is known."
            yield (Figure(name, f"{reported.table.table}, drawn", chart, caption),)
