"""The columns that tables share, from the frames of a leaderboard."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

import pandas as pd

from noisebench.comparison.selection import COLLAPSE
from noisebench.reporting.notes import DIFFERENCE
from noisebench.reporting.rendering import Cell, Column
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.metrics import METRICS
from noisebench.results.summaries import is_adaptation

EMPTY = Cell("-")

# A mark's column in a leaderboard's frames is its name with underscores.
MARKS = {
    "collapsed": f"its validation Top-1 is under {COLLAPSE} of the baseline's, so it has no rank.",
    "batch-dependent": "other images in a batch move its predictions, so it is ranked on "
    "images scored alone. The batch audit shows by how much.",
    "incomplete": "some of its runs diverged, failed or have not finished. It has no rank, and a "
    "comparison that needs them has no verdict.",
    "changed recipe": "it was not trained with the benchmark's recipe.",
    "edge of range": "the search chose the end of a range, so a better setting may lie beyond.",
    "unscaled": "on some seeds the temperature fit ran to a bound, as it does when no validation "
    "image is wrong. Their scaled values are the raw ones.",
    "majority class": "its Top-1 is no better than always predicting the commonest class.",
    "other setup": "it was trained on another device, or with other threads, precision or "
    "libraries, than its baseline. Rounding then differs, so its seeds are not exactly paired.",
}


def number(value: float, spec: str = ".3f", sd: float | None = None) -> Cell:
    spread = "" if pd.isna(sd) else f"±{sd:{spec.lstrip('+')}}"
    return EMPTY if pd.isna(value) else Cell(format(value, spec), spread)


def mean_and_sd(
    rows: pd.DataFrame, name: str, header: str = "", spec: str = ".3f", unit: str = ""
) -> Column:
    """`unit` is the metric that the values are in, if `name` is none itself."""
    cells = [number(mean, spec, sd) for mean, sd in rows[[name, f"{name}_sd"]].to_numpy(float)]
    return Column(header or METRICS[name].title, cells, metric=unit or name, ranks=name in METRICS)


def plain(rows: pd.DataFrame, name: str, header: str, spec: str, joined: bool = False) -> Column:
    cells = [number(value, spec) for value in rows[name]]
    return Column(header, cells, joined=joined, metric=name.removeprefix("validation_"))


def text(header: str, values: Iterable[object], key: bool = False, style: str = "") -> Column:
    cells = [Cell(str(value), style=style) for value in values]
    return Column(header, cells, numeric=False, key=key)


def names(
    board: Leaderboard, rows: pd.DataFrame, settings: bool = False, narrow: bool = False
) -> list[Column]:
    """Say what each row is. That includes its setting wherever a label may have several rows,
    and with `narrow` the setting shares the method's column."""
    settings = settings or not board.selects
    methods = [
        Cell(
            row["label"],
            marks=marks_of(row),
            detail=row["description"] if settings and narrow else "",
            style="method",
        )
        for row in rows.to_dict("records")
    ]
    columns = [Column("Method", methods, numeric=False, key=True)]
    if is_adaptation(board.benchmark):
        columns.insert(0, text("Algorithm", rows["algorithm"], key=True, style="algorithm"))
    if settings and not narrow:
        columns.append(text("Setting", rows["description"], key=True))
    return columns


def marks_of(row: dict[Hashable, Any]) -> tuple[str, ...]:
    values = {mark: row.get(mark.replace(" ", "_").replace("-", "_")) for mark in MARKS}
    return tuple(mark for mark, value in values.items() if pd.notna(value) and value)


def seeds(rows: pd.DataFrame) -> Column:
    counts = rows[["seeds", "planned"]].to_numpy()
    return Column("Seeds", [Cell(f"{n}/{most}" if n < most else str(n)) for n, most in counts])


def interval(rows: pd.DataFrame, header: str = "95% interval", spec: str = "+.4f") -> Column:
    ends = rows[["low", "high"]].to_numpy(float)
    cells = [
        EMPTY if pd.isna(low) else Cell(f"{low:{spec}} to {high:{spec}}") for low, high in ends
    ]
    return Column(header, cells, joined=True)


def verdicts(rows: pd.DataFrame) -> Column:
    words = rows["verdict"].mask(rows["pairs"].isna(), "baseline")
    needed = rows["seeds_needed"].map(
        lambda n: f" ({n:.0f})" if n < math.inf else " (999+)", "ignore"
    )
    cells = [
        EMPTY
        if pd.isna(word)
        else Cell(word, "" if pd.isna(seeds) else seeds, style=word.replace(" ", "-"))
        for word, seeds in zip(words, needed, strict=True)
    ]
    return Column("Verdict", cells, numeric=False, joined=True)


def difference(rows: pd.DataFrame, metric: str) -> list[Column]:
    """Return the paired difference, its interval and its verdict, which stay together."""
    header = f"Δ {METRICS[metric].title}"
    numbers = [replace(plain(rows, "difference", header, "+.4f"), note=DIFFERENCE), interval(rows)]
    return [*(replace(each, metric=metric) for each in numbers), verdicts(rows)]


def causes(unfinished: pd.DataFrame) -> list[str]:
    return [
        f"seed {row['affected_seeds']} {row['status']}"
        f"{row['conditions'] and ' on '}{row['conditions']}: {row['cause']}"
        for row in unfinished.to_dict("records")
    ]
