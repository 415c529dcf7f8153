"""What the charts share."""

import json
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from dashboard.palette import Palette
from noisebench.reporting.rendering import printable

alt.data_transformers.disable_max_rows()
# The tests check charts against Vega-Lite's schema, which is too slow to do at every filter.
alt.utils.schemapi.disable_debug_mode()

GUIDE = "#8a919c"  # legible on white and on black
# In pixels. `sizing` fits a chart to the place where it is shown.
PANEL, WIDE_PANEL, GAP, NAME_ROOM = 170, 240, 22, 170
HEADER = alt.Header(
    labelFontSize=12, labelFontWeight="bold", labelPadding=6, labelBaseline="bottom"
)
BAND = ("value", "sd", "low", "high")  # the columns of `with_band`
# Blue and orange, which no common colour blindness confuses.
WORSE, LEVEL, BETTER = "#e08214", "#f4f4f2", "#4393c3"


def source(rows: pd.DataFrame, *columns: str) -> alt.Chart:
    """A chart of these columns alone. JSON has no infinity, and SVG no control characters."""
    data = rows[list(dict.fromkeys(columns))].replace([np.inf, -np.inf], np.nan)
    for name in data.select_dtypes(exclude=["number", "bool"]):
        data[name] = data[name].map(printable, na_action="ignore")
    return alt.Chart(data.reset_index(drop=True))


def in_order(names: pd.Series) -> list[str]:
    return list(dict.fromkeys(map(printable, names)))


def with_band(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """`value`, with `low` and `high` one standard deviation either side."""
    value, sd = rows[column], rows[f"{column}_sd"]
    return rows.assign(value=value, sd=sd, low=value - sd, high=value + sd)


def by_label(rows: pd.DataFrame, palette: Palette, has_legend: bool = True) -> dict[str, Any]:
    """The channels `color` and `shape`, which share one legend."""
    present = set(rows["label"])
    labels = [label for label in palette.colours if label in present]
    domain = list(map(printable, labels))
    colours = alt.Scale(domain=domain, range=[palette.colours[label] for label in labels])
    shapes = alt.Scale(domain=domain, range=[palette.shapes[label] for label in labels])
    names = json.dumps([printable(palette.names[label]) for label in labels])
    legend = has_legend and alt.Legend(
        title=None,
        orient="bottom",
        columns=alt.ExprRef("max(2, floor(width / 165))"),
        labelExpr=f"{names}[datum.index]",
        labelLimit=135,
        symbolOpacity=1,
        symbolStrokeWidth=0,
        symbolLimit=0,
    )
    return {
        "color": alt.Color("label:N", scale=colours, legend=legend or None),
        "shape": alt.Shape("label:N", scale=shapes, legend=legend or None),
    }


def names_down(rows: pd.DataFrame, field: str = "name") -> alt.Y:
    axis = alt.Axis(
        labelLimit=NAME_ROOM,
        ticks=False,
        domain=False,
        labelPadding=8,
        labelFlush=False,
        maxExtent=400,
    )
    return alt.Y(f"{field}:N", title=None, scale=alt.Scale(domain=in_order(rows[field])), axis=axis)


def panels(layers: Any, rows: pd.DataFrame, field: str) -> alt.FacetChart:
    facet = alt.Facet(f"{field}:N", title=None, sort=in_order(rows[field]), header=HEADER)
    return layers.facet(facet, spacing=GAP)


def tips(**titles: str) -> list[alt.Tooltip]:
    return [alt.Tooltip(f"{field}:N", title=title) for field, title in titles.items()]


def number_tips(**titles: str) -> list[alt.Tooltip]:
    return [
        alt.Tooltip(f"{field}:Q", title=title, format=".4~f") for field, title in titles.items()
    ]


def to_spec(chart: alt.TopLevelMixin) -> dict[str, Any]:
    return chart.to_dict(validate=False)
