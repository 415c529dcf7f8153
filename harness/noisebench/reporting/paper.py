"""A table as a paper prints it: percentages, chosen columns, the best in bold, readable names."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal

import pandas as pd

from noisebench.reporting.rendering import Cell, Column, Table
from noisebench.results.metrics import METRICS

# The names that capitals and spaces alone do not make readable.
NAMES = {
    "none": "No noise",
    "gch": "GCh",
    "dropblock": "DropBlock",
    "dropconnect": "DropConnect",
    "gaussian_iid": "IID Gaussian",
    "gaussian_correlated": "Correlated Gaussian",
    "linear_transform_optimal": "Optimal linear transform",
    "patch_gaussian": "Patch Gaussian",
    "cutmix": "CutMix",
    "manifold_mixup": "Manifold Mixup",
    "noisy_feature_mixup": "Noisy Feature Mixup",
    "mixstyle": "MixStyle",
    "rdrop": "R-Drop",
    "minent": "MinEnt",
    **{name: name.upper() for name in ("dsu", "sam", "bnm", "cdan", "dann", "safn", "shot", "tvt")},
}
_UNRANKED = {"collapsed", "incomplete"}


@dataclass(frozen=True)
class Style:
    """It changes what people read. A table's `data` stays as it is."""

    percent: bool = False
    bold: bool = False
    readable: bool = False
    names: Mapping[str, str] = field(default_factory=dict)  # by label; these go first

    def name(self, label: str) -> str:
        if label in self.names or not self.readable:
            return self.names.get(label, label)
        method, space, rest = label.partition(" ")
        if not re.fullmatch("[a-z][a-z0-9_]*", method):
            return label
        return NAMES.get(method, method.replace("_", " ").capitalize()) + space + rest

    def apply(self, table: Table) -> Table:
        columns, notes = table.columns, list(table.notes)
        columns = [replace(each, cells=list(map(self._named, each.cells))) for each in columns]
        if self.bold and (rivals := _rivals(table)):
            columns = [_with_best_in_bold(each, rivals) for each in columns]
        if any(cell.bold for each in columns for cell in each.cells):
            notes.append("Bold marks the best mean, which need not be significantly better.")
        if self.percent:
            columns = [_in_percent(each) if is_rate(each.metric) else each for each in columns]
        title = re.sub(r"(?<=against ).*?(?= \((higher|lower) is|$)", self._name_in, table.title)
        return replace(table, title=title, columns=columns, notes=notes)

    def _name_in(self, match: re.Match[str]) -> str:
        return self.name(match[0])

    def _named(self, cell: Cell) -> Cell:
        is_name = cell.style in ("method", "algorithm")
        return replace(cell, text=self.name(cell.text)) if is_name else cell


def keep_methods(table: Table, labels: Collection[str]) -> Table:
    """Return the lines of these methods. No rank, interval or verdict changes."""
    kept = table.lines["label"].isin(labels).to_numpy().nonzero()[0]
    columns = [replace(each, cells=[each.cells[line] for line in kept]) for each in table.columns]
    marks = {mark for each in columns for cell in each.cells for mark in cell.marks}
    return replace(
        table,
        columns=columns,
        data=table.data[table.data["label"].isin(labels)],
        marks={mark: meaning for mark, meaning in table.marks.items() if mark in marks},
    )


def keep_columns(table: Table, headers: Collection[str]) -> Table:
    """Return the columns that name a row, and then those of `headers`, in that order."""
    names = [each for each in table.columns if each.key and not each.numeric]
    chosen = [each for header in headers for each in table.columns if each.title == header]
    kept = [*names, *(each for each in chosen if each not in names)]
    orphaned = {each.note for each in table.columns} - {each.note for each in kept}
    notes = [each for each in table.notes if each not in orphaned]
    return replace(table, columns=kept, notes=notes)


def is_rate(metric: str) -> bool:
    """mCE is a ratio of rates, which papers give in percent too."""
    return metric == "mce" or (metric in METRICS and METRICS[metric].most == 1)


def _in_percent(column: Column) -> Column:
    """Move the decimal point, so that nothing is rounded twice."""

    def moved(text: str) -> str:
        return re.sub(r"\d+\.\d+", lambda match: f"{Decimal(match[0]).scaleb(2):f}", text)

    cells = [
        replace(each, text=moved(each.text), spread=moved(each.spread)) for each in column.cells
    ]
    return replace(column, header=f"{column.header} (%)", cells=cells)


def _rivals(table: Table) -> list[int]:
    """Return the lines that may be best. A table that lists a setting twice ranks nothing."""
    if "setting" not in table.data or not table.lines["setting"].is_unique:
        return []
    lines = zip(*(each.cells for each in table.columns), strict=True)
    return [
        place
        for place, cells in enumerate(lines)
        if not any(_UNRANKED.intersection(cell.marks) for cell in cells)
    ]


def _with_best_in_bold(column: Column, rivals: list[int]) -> Column:
    """Values that are printed alike are bold alike."""
    if not column.ranks:
        return column
    printed = pd.to_numeric(pd.Series([cell.text for cell in column.cells]), errors="coerce")
    scores = METRICS[column.metric].sign * printed[rivals]
    best = scores.index[scores == scores.min()]
    cells = [replace(cell, bold=line in best) for line, cell in enumerate(column.cells)]
    return replace(column, cells=cells)
