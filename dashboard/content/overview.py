"""The front page: every method against every benchmark, and each benchmark's answer."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from dashboard.blocks import Blocks, Controls, Listing, Note, link
from dashboard.library import Library, published_settings
from dashboard.palette import Palette
from noisebench.reporting import columns
from noisebench.reporting.matrix import group_by_matrix, matrix_table
from noisebench.reporting.paper import keep_methods
from noisebench.reporting.rendering import Cell, Column, Table
from noisebench.reporting.summary import answer
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.summaries import is_adaptation

KEPT = [
    *("measured_in", "setting", "algorithm", "label", "description", "set", "metric", "value"),
    *("against", "pairs", "difference", "low", "high", "verdict", "published", "credit"),
]
LEGEND = (
    "The number is the method minus the baseline, paired by seed, and each cell leads to its "
    "evidence. No gain: a gain worth having is ruled out. Unclear: the seeds cannot tell. The "
    "verdicts of one column hold all at once."
)


def blocks(library: Library, ask: Controls) -> Blocks:
    if not library.benchmarks:
        return
    titles = ask.some("benchmarks", "Benchmarks", list(library.benchmarks))
    boards = [library.boards[title] for title in titles or library.benchmarks]
    rows = comparisons(library, boards)
    if labels := ask.some("method", "Methods", list(dict.fromkeys(rows["label"]))):
        rows = rows[rows["label"].isin(labels)]
    for board in boards:
        title = board.results.title
        yield Note(answer(board), "", library.names[title], link("leaderboard", benchmark=title))
    colours: dict[str, str] = {}
    for board in boards:
        colours |= Palette.of(board.benchmark).colours
    # Adaptation has a column an algorithm, which would crowd out the other benchmarks.
    for adapts, part in rows.groupby("adapts"):
        yield Listing(_verdict_table(part, bool(adapts)), colours)
    for group in group_by_matrix([each for each in boards if each.benchmark.trials]):
        if group[1:]:
            table = matrix_table(group)
            table = keep_methods(table, [group[0].against, *labels]) if labels else table
            title = f"{table.benchmark}: {table.title}"
            yield Listing(replace(table, name=f"matrix_{table.benchmark}", title=title), colours)


def comparisons(library: Library, boards: Sequence[Leaderboard]) -> pd.DataFrame:
    """Return the rows of `verdicts_of` that have a baseline, for all these benchmarks."""
    frames = []
    for board in boards:
        if board.benchmark.trials:
            rows = library.verdicts(board).dropna(subset="pairs").reset_index(names="setting")
            published = rows["setting"].isin(published_settings(board.results))
            frames.append(
                rows.assign(
                    measured_in=board.results.title,
                    adapts=is_adaptation(board.benchmark),
                    published=published,
                    credit=pd.Series(library.credit(board.results), rows.index).where(published),
                    # Without validation data nothing is picked, and each setting has a line.
                    detail=rows["description"].where(
                        rows.groupby(["algorithm", "label"])["setting"].transform("nunique") > 1, ""
                    ),
                )
            )
    return pd.concat(frames) if frames else pd.DataFrame(columns=[*KEPT, "adapts"])


def credit(rows: pd.DataFrame) -> list[str]:
    entries = rows["credit"].dropna().unique()
    return [f"Published: {'; '.join(entries)}."] if len(entries) else []


def _verdict_table(rows: pd.DataFrame, adapts: bool) -> Table:
    if adapts:
        rows = rows.assign(measure=rows["algorithm"] + ", " + rows["measure"])
    lines = list(dict.fromkeys(zip(rows["label"], rows["detail"], strict=True)))
    methods = [
        Cell(label, detail=detail, style="method", link=link("method", name=label))
        for label, detail in lines
    ]
    shown = [Column("Method", methods, numeric=False, key=True)]
    for (title, measure), group in rows.groupby(["measured_in", "measure"], sort=False):
        cells = dict(_cells(group))
        column = [cells.get(line, Cell("")) for line in lines]
        shown.append(Column(str(measure), column, False, group=str(title)))
    name, title = "verdicts", "verdicts against the baseline"
    if adapts:
        name, title = "adaptation_verdicts", "in domain adaptation, against the algorithm alone"
    return Table("overview", name, title, shown, rows[KEPT], [LEGEND, *credit(rows)])


def _cells(rows: pd.DataFrame) -> Iterator[tuple[tuple[str, str], Cell]]:
    for row, interval in zip(rows.to_dict("records"), columns.interval(rows).cells, strict=True):
        verdict = row["verdict"] if pd.notna(row["verdict"]) else "no verdict"
        difference = columns.number(row["difference"], "+.3f").text
        tip = f"{row['pairs']} seeds. 95% interval: {interval.text}"
        style = verdict.replace(" ", "-")
        cell = Cell(verdict, f" {difference}", style=style, link=row["link"], tip=tip)
        yield (row["label"], row["detail"]), cell
