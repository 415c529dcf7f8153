"""One table across the benchmarks of a `matrix`."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from noisebench.reporting import columns
from noisebench.reporting.rendering import Column, Table
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.metrics import METRICS
from noisebench.results.summaries import TEST, is_adaptation


def group_by_matrix(boards: Sequence[Leaderboard]) -> list[list[Leaderboard]]:
    """Return the benchmarks of each matrix together, and every other one by itself."""
    groups: dict[object, list[Leaderboard]] = {}
    for board in boards:
        groups.setdefault(board.benchmark.matrix or board, []).append(board)
    return list(groups.values())


def cell_name(board: Leaderboard) -> str:
    """Benchmarks of one name that could not be merged keep the title that tells them apart."""
    is_apart = board.results.title != board.benchmark.name
    return board.results.title if is_apart else ", ".join(board.benchmark.matrix_cell.values())


def matrix_table(boards: Sequence[Leaderboard], spread: bool = True) -> Table:
    """Return a line a method, with its mean and verdict in each benchmark. `spread` adds ± sd."""
    # Each benchmark picks its own setting, so a setting names a row only where one picks nothing.
    by_setting = not all(board.selects for board in boards)
    found = {
        board: rows.assign(
            measured_in=board.results.title,
            name=rows["description"] if by_setting else "",
            metric=board.metric_for(TEST),
        ).set_index(["algorithm", "label", "name"])
        for board in boards
        for rows in [board.rows().reset_index(names="setting")]
    }
    data = pd.concat(found.values())
    lines = data.index.unique().to_frame()
    shown = [columns.text("Method", lines["label"], key=True, style="method")]
    if any(is_adaptation(board.benchmark) for board in boards):
        shown.insert(0, columns.text("Algorithm", lines["algorithm"], key=True, style="algorithm"))
    if by_setting:
        shown.append(columns.text("Setting", lines["name"], key=True))
    metrics = dict.fromkeys(METRICS[board.metric_for(TEST)].title for board in boards)
    for board, rows in found.items():
        metric = board.metric_for(TEST)
        header = cell_name(board) + (f", {METRICS[metric].title}" if len(metrics) > 1 else "")
        own = [columns.plain(rows, metric, header, ".3f"), _verdicts(board, rows.reset_index())]
        if spread:
            own[0] = columns.mean_and_sd(rows, metric, header)
        for column in own:
            cells = dict(zip(rows.index, column.cells, strict=True))
            shown.append(
                replace(column, cells=[cells.get(at, columns.EMPTY) for at in lines.index])
            )
    # The last rows of a table's data stand for its lines.
    wins = data["verdict"].eq("better").groupby(level=lines.index.names, sort=False).sum()
    data = pd.concat([data, wins.to_frame("times_better").assign(measured_in="all")])
    present = {mark for column in shown for cell in column.cells for mark in cell.marks}
    return Table(
        str(boards[0].benchmark.matrix),
        "matrix",
        f"{' or '.join(metrics)} on each clean test set, against {boards[0].against}",
        shown,
        data.reset_index().drop(columns="name"),
        ["Each benchmark picks its own settings, and its verdicts hold at 95% by themselves."],
        {mark: meaning for mark, meaning in columns.MARKS.items() if mark in present},
    )


def _verdicts(board: Leaderboard, rows: pd.DataFrame) -> Column:
    """A row's marks differ between benchmarks, so they stand by its verdict."""
    [methods] = [each for each in columns.names(board, rows) if each.header == "Method"]
    verdicts = columns.verdicts(rows)
    pairs = zip(verdicts.cells, methods.cells, strict=True)
    return replace(verdicts, cells=[replace(cell, marks=named.marks) for cell, named in pairs])
