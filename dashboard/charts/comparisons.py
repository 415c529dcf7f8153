"""Charts with a line for each method."""

from typing import Any

import altair as alt
import pandas as pd

from dashboard.charts import parts
from dashboard.palette import Palette

ROW = alt.Step(22)


def _x(column: str, title: str | None, **options: Any) -> alt.X:
    axis = alt.Axis(
        title=title, format="~f", tickCount=4, grid=True, labelOverlap=True, labelSeparation=6
    )
    return alt.X(
        f"{column}:Q", scale=alt.Scale(zero=False, nice=False, padding=14), axis=axis, **options
    )


def _error_bars(
    chart: alt.Chart, title: str | None, style: dict[str, Any], tooltip: list[alt.Tooltip]
) -> list[alt.Chart]:
    """Draw a point at `value`, on a bar from `low` to `high`."""
    bars = chart.mark_rule(strokeWidth=2).encode(
        _x("low", title), x2="high:Q", color=style["color"]
    )
    points = chart.mark_point(filled=True, size=90, opacity=1)
    return [bars, points.encode(_x("value", title), tooltip=tooltip, **style)]


def forest(
    rows: pd.DataFrame, title: str, palette: Palette, margin: float = 0
) -> alt.TopLevelMixin:
    """Draw each row's `difference`, with its interval from `low` to `high`."""
    rows = rows.assign(value=rows["difference"], verdict=rows["verdict"].fillna("none").astype(str))
    chart = parts.source(rows, "name", "label", "value", "low", "high", "verdict")
    tooltip = parts.tips(name="Method", verdict="Verdict")
    tooltip += parts.number_tips(value="Difference", low="From", high="To")
    style = parts.by_label(rows, palette, has_legend=False)
    guides = [
        parts.source(pd.DataFrame({"x": [x]}), "x").mark_rule(color=parts.GUIDE, strokeDash=dash)
        for x, dash in ((0, []), (margin, [5, 4]))
    ]
    bars = _error_bars(chart.encode(y=parts.names_down(rows)), title, style, tooltip)
    layers = alt.layer(*(each.encode(_x("x", title)) for each in guides), *bars)
    return layers.properties(height=ROW)


def side_by_side(
    rows: pd.DataFrame, ways: dict[str, str], title: str, palette: Palette
) -> alt.TopLevelMixin:
    """Draw a panel a row, with a line for each of `ways` and a rule at `baseline`."""
    long = pd.concat(parts.with_band(rows, each).assign(way=name) for each, name in ways.items())
    chart = parts.source(long, "name", "label", "way", "baseline", *parts.BAND)
    placed = chart.encode(y=parts.names_down(long, "way"))
    tooltip = parts.tips(way="Scored")
    tooltip += parts.number_tips(value=title, sd="Deviation", baseline="Baseline")
    layers = alt.layer(
        chart.mark_rule(color=parts.GUIDE, strokeDash=[5, 4]).encode(
            _x("baseline", title, aggregate="min")
        ),
        *_error_bars(placed, title, parts.by_label(long, palette, has_legend=False), tooltip),
        placed.mark_text(dy=-14, color=parts.GUIDE, fontSize=12).encode(
            _x("value", title), text=alt.Text("value:Q", format=".3f")
        ),
    )
    layers = layers.properties(width=parts.WIDE_PANEL, height=alt.Step(42))
    return parts.panels(layers, rows, "name")


def reported_and_measured(rows: pd.DataFrame) -> alt.TopLevelMixin:
    """Draw the rows of `reproduction.compare`, in a panel for each of the paper's columns."""
    kinds = ["reported", "measured"]
    long = pd.concat(parts.with_band(rows, kind).assign(kind=kind) for kind in kinds)
    chart = parts.source(long, "row", "column", "kind", *parts.BAND)
    legend = alt.Legend(title=None, orient="top")
    colours = alt.Scale(domain=kinds, range=[parts.GUIDE, parts.BETTER])
    shapes = alt.Scale(domain=kinds, range=["diamond", "circle"])
    style = {
        "color": alt.Color("kind:N", scale=colours, legend=legend),
        "shape": alt.Shape("kind:N", scale=shapes, legend=legend),
    }
    tooltip = parts.tips(row="Row", kind="Source") + parts.number_tips(value="Value")
    bars = _error_bars(chart.encode(y=parts.names_down(long, "row")), None, style, tooltip)
    layers = alt.layer(*bars).properties(width=parts.WIDE_PANEL, height=ROW)
    return parts.panels(layers, rows, "column").resolve_scale(x="independent")
