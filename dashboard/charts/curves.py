"""Charts with a curve or a point for each series."""

from collections.abc import Callable, Sequence
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from dashboard.charts import parts
from dashboard.palette import Palette
from noisebench.reporting.rendering import printable

HEIGHT, PANEL_HEIGHT = 300, 130
MOST_TOGETHER = 8  # curves that can be told apart in one chart
THIN_BIN = 0.005  # of the images. The accuracy of a handful would throw the curve about.


def linear(title: str, ticks: Sequence[int] | None = None) -> alt.X:
    axis = alt.Axis(values=list(ticks), format="d") if ticks else alt.Axis(tickCount=8)
    return alt.X("x:Q", title=title, axis=axis, scale=alt.Scale(nice=False, padding=12))


def logarithmic(title: str) -> alt.X:
    scale = alt.Scale(type="log", nice=False, padding=16)
    axis = alt.Axis(tickCount=4, format="~g", grid=False, labelOverlap="greedy", labelSeparation=8)
    return alt.X("x:Q", title=f"{title} (log scale)", scale=scale, axis=axis)


def ordered(title: str, order: Sequence[str]) -> alt.X:
    scale = alt.Scale(domain=list(map(printable, order)), type="point", padding=0.45)
    return alt.X("x:O", title=title, scale=scale, axis=alt.Axis(labelAngle=0))


def curves(
    rows: pd.DataFrame,
    x: alt.X,
    column: str,
    title: str,
    palette: Palette,
    baseline: pd.DataFrame,
    apart: bool = False,
) -> alt.TopLevelMixin:
    """`column` against the column `x`: a line for each `series`, in a band of one deviation.

    A row's `tag`, if any, is written beside it, and one that is `ringed` is. `baseline` is drawn
    across, or along its own `x`. Each label has a panel if they are many, or kept `apart`.
    """
    rows, baseline = parts.with_band(rows, column), parts.with_band(baseline, column)
    apart = apart or rows["label"].nunique() > MOST_TOGETHER
    rows = rows.assign(panel=rows["label"].map(palette.names))
    rows = rows.iloc[rows["label"].map(list(palette.names).index).argsort(kind="stable")]
    extras = [each for each in ("tag", "ringed") if each in rows and rows[each].any()]
    chart = parts.source(rows, "name", "label", "panel", "series", "x", *parts.BAND, *extras)
    style = parts.by_label(rows, palette, has_legend=not apart)
    placed = chart.encode(x=x, color=style["color"], detail="series:N")
    # Panels are drawn one by one on a screen, so their common scale is spelled out.
    ends = pd.concat([rows, baseline])[["value", "low", "high"]].to_numpy(float)
    ends = ends[np.isfinite(ends)]
    scale = alt.Scale(domain=[ends.min(), ends.max()] if ends.size else [0, 1], padding=8)

    def y(field: str) -> alt.Y:
        return alt.Y(f"{field}:Q", title=title, scale=scale, axis=alt.Axis(tickCount=5))

    bands = [
        placed.mark_area(opacity=0.13).encode(y=y("low"), y2="high:Q"),
        # A series of one point has no band.
        placed.mark_rule(opacity=0.55).encode(y=y("low"), y2="high:Q"),
    ]
    layers = [
        *(bands if rows["sd"].notna().any() else []),
        placed.mark_line(strokeWidth=1.8).encode(y=y("value")),
        placed.mark_point(filled=True, size=45 if apart else 70, opacity=1).encode(
            y=y("value"),
            shape=style["shape"],
            tooltip=parts.tips(name="Method") + parts.number_tips(value=title, sd="Deviation"),
        ),
    ]
    if "ringed" in extras:
        ring = placed.transform_filter("datum.ringed").mark_point(size=240, opacity=1)
        layers.append(ring.encode(y=y("value")))
    if "tag" in extras:
        text = chart.transform_filter("isValid(datum.tag)").mark_text(
            align="center" if apart else "right", dy=-15, color=parts.GUIDE, fontSize=11, limit=130
        )
        layers.append(text.encode(x=x, y=y("value"), text="tag:N"))
    if len(baseline):
        layers[:0] = _baseline(baseline, x, y)
    if not apart:
        return alt.layer(*layers).properties(height=HEIGHT)
    panel = alt.layer(*layers, data=chart.data).properties(width=parts.PANEL, height=PANEL_HEIGHT)
    for layer in panel.layer:
        if layer.data is chart.data:
            layer.data = alt.Undefined
    return parts.panels(panel, rows, "panel").resolve_scale(x="independent")


def _baseline(rows: pd.DataFrame, x: alt.X, y: Callable[[str], alt.Y]) -> list[alt.Chart]:
    band: dict[str, Any] = {"color": parts.GUIDE, "opacity": 0.16}
    dashed: dict[str, Any] = {"color": parts.GUIDE, "strokeDash": [5, 4]}
    if "x" in rows:
        chart = parts.source(rows, "x", *parts.BAND).encode(x=x)
        area, line = chart.mark_area(**band), chart.mark_line(**dashed)
    else:
        chart = parts.source(rows, *parts.BAND)
        area, line = chart.mark_rect(**band), chart.mark_rule(**dashed)
    return [area.encode(y=y("low"), y2="high:Q"), line.encode(y=y("value"))]


def gain_against_cost(rows: pd.DataFrame, title: str, palette: Palette) -> alt.TopLevelMixin:
    """Draw each row's `difference` and its interval against its `cost`."""
    fields = ("name", "label", "cost", "difference", "low", "high", "tag")
    x = alt.X(
        "cost:Q",
        title="Training time over the baseline's",
        scale=alt.Scale(zero=False, padding=24),
        axis=alt.Axis(tickCount=6),
    )
    chart, style = parts.source(rows, *fields).encode(x=x), parts.by_label(rows, palette)

    def y(field: str) -> alt.Y:
        return alt.Y(f"{field}:Q", title=title, scale=alt.Scale(padding=12))

    tooltip = parts.tips(name="Method") + parts.number_tips(cost="Cost", difference=title)
    return alt.layer(
        parts.source(pd.DataFrame({"y": [0]}), "y").mark_rule(color=parts.GUIDE).encode(y=y("y")),
        chart.mark_rule(opacity=0.6).encode(y=y("low"), y2="high:Q", color=style["color"]),
        chart.mark_point(filled=True, size=90, opacity=1).encode(
            y=y("difference"), tooltip=tooltip, **style
        ),
        chart.transform_filter("isValid(datum.tag)")
        .mark_text(align="left", dx=8, color=parts.GUIDE, fontSize=12, limit=110)
        .encode(y=y("difference"), text="tag:N"),
    ).properties(height=HEIGHT)


def scatter(
    rows: pd.DataFrame, x: tuple[str, str], y: tuple[str, str], palette: Palette
) -> alt.TopLevelMixin:
    """`x` and `y` are a column and its title. Rows that are `chosen` are larger."""
    scale = alt.Scale(zero=False, padding=12)
    chart = parts.source(rows, "name", "label", "chosen", x[0], y[0])
    return (
        chart.mark_point(filled=True, opacity=0.9)
        .encode(
            x=alt.X(f"{x[0]}:Q", title=x[1], scale=scale, axis=alt.Axis(tickCount=6)),
            y=alt.Y(f"{y[0]}:Q", title=y[1], scale=scale),
            size=alt.condition("datum.chosen", alt.value(150), alt.value(45)),
            tooltip=parts.tips(name="Method") + parts.number_tips(**dict([y, x])),
            **parts.by_label(rows, palette),
        )
        .properties(height=HEIGHT)
    )


def training(rows: pd.DataFrame, column: str, title: str, palette: Palette) -> alt.TopLevelMixin:
    """`column` against `step`, with a line for each `name` and `phase`."""
    rows = rows.dropna(subset=column)
    style = parts.by_label(rows, palette)
    chart = parts.source(rows, "name", "label", "phase", "step", column).encode(
        x=alt.X("step:Q", title="Step", axis=alt.Axis(tickCount=6)),
        y=alt.Y(f"{column}:Q", title=title, scale=alt.Scale(zero=False)),
        color=style["color"],
        detail=["name:N", "phase:N"],
    )
    points = chart.mark_point(filled=True, size=35, opacity=1).encode(
        shape=style["shape"],
        tooltip=parts.tips(name="Method", phase="Phase", step="Step")
        + parts.number_tips(**{column: title}),
    )
    layers = alt.layer(chart.mark_line(strokeWidth=1.5), points)
    return layers.properties(height=HEIGHT)


def reliability(bins: pd.DataFrame, palette: Palette) -> alt.TopLevelMixin:
    """A panel for each `name`: `accuracy` against `confidence`, over each bin's `share` of the
    images. A bin runs from `start` to `end`, and `remark` is written in its panel."""
    fields = ("name", "label", "start", "end", "share", "images", "accuracy", "confidence")
    chart = parts.source(bins, *fields, "remark")
    colour = parts.by_label(bins, palette, has_legend=False)["color"]
    unit = alt.Scale(domain=[0, 1])
    axis = alt.Axis(values=[0, 0.5, 1], format=".1f", grid=True)

    def x(field: str) -> alt.X:
        return alt.X(f"{field}:Q", title="Confidence", scale=unit, axis=axis)

    def y(field: str) -> alt.Y:
        return alt.Y(f"{field}:Q", title="Accuracy", scale=unit, axis=axis)

    panel = chart.transform_aggregate(bins="count()", groupby=["remark"])
    diagonal = panel.mark_rule(color=parts.GUIDE, strokeDash=[4, 3])
    curve = chart.encode(x=x("confidence"), y=y("accuracy"), color=colour)
    layers = alt.layer(
        chart.mark_rect(color=parts.GUIDE, opacity=0.4).encode(
            x=x("start"), x2="end:Q", y=y("share"), y2=alt.Y2Datum(0)
        ),
        diagonal.encode(x=alt.XDatum(0), y=alt.YDatum(0), x2=alt.X2Datum(1), y2=alt.Y2Datum(1)),
        curve.transform_filter(alt.datum.share >= THIN_BIN).mark_line(strokeWidth=1.8),
        panel.mark_text(align="left", color=parts.GUIDE, fontSize=12).encode(
            x=alt.XDatum(0.03), y=alt.YDatum(0.93), text="remark:N"
        ),
        curve.mark_circle(opacity=1).encode(
            size=alt.Size(
                "share:Q", scale=alt.Scale(domain=[0, 0.2], range=[8, 70], clamp=True), legend=None
            ),
            tooltip=parts.tips(images="Predictions")
            + parts.number_tips(confidence="Confidence", accuracy="Accuracy"),
        ),
    ).properties(width=parts.PANEL, height=PANEL_HEIGHT)
    return parts.panels(layers, bins, "name")
