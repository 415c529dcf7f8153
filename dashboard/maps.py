"""Methods against corruptions, tasks or classes: a shaded table, and the same as a heat map."""

import numpy as np
import pandas as pd

from dashboard.blocks import Figure
from dashboard.charts.grids import heat_map
from dashboard.selection import Selection
from noisebench.reporting import columns
from noisebench.reporting.rendering import Cell, Column
from noisebench.reporting.tables import make_table
from noisebench.results.metrics import METRICS

_KEPT = ["algorithm", "label", "description", "column", "value", "value_sd", "low", "high"]


def shaded(
    selection: Selection,
    cells: pd.DataFrame,
    metric: str,
    name: str,
    title: str,
    note: str,
    differences: bool = True,
) -> Figure:
    """`cells` has the same settings for each `column`, with a `value` in the unit of `metric`.
    Collapsed rows do not set the scale of `differences`, or no other cell would have a colour."""
    cells, about = selection.shown(cells), METRICS[metric]
    best, spec = 1.0, ".3f"
    if differences:
        sizes = cells["value"].abs().replace(np.inf, np.nan)
        reaches = (sizes[~cells["collapsed"]].max(), sizes.max(), 1)
        best, spec = -about.sign * next(each for each in reaches if each > 0), "+.3f"
    data = cells.reindex(columns=_KEPT).assign(metric=metric)

    def cell(value: float, low: float, high: float) -> Cell:
        if pd.isna(value):
            return columns.EMPTY
        tip = "" if pd.isna(low) else f"95% interval: {low:+.4f} to {high:+.4f}"
        return Cell(format(value, spec), tip=tip, shade=min(max(value / best, -1), 1))

    shown = columns.names(selection.board, cells[~cells.index.duplicated()])
    for header, group in data.groupby("column", sort=False):
        values = [cell(*each) for each in group[["value", "low", "high"]].to_numpy(float)]
        shown.append(Column(str(header), values, metric=metric))
    table = make_table(selection.board, name, title, shown, data, [note])
    legend = f"Δ {about.title}" if differences else "Accuracy"
    chart = heat_map(cells, legend, (-best if differences else 0, best))
    return Figure(name, title, chart, listing=selection.listing(table))
