"""Charts with a curve or a point for each series."""

from collections.abc import Sequence

import altair as alt
import pandas as pd

from dashboard.charts import parts
from dashboard.palette import Palette
from noisebench.reporting.rendering import printable

HEIGHT = 340
THIN_BIN = 0.005  # of the images. The accuracy of a handful would throw the curve about.


def linear(title: str, ticks: Sequence[int] | None = None) -> alt.X:
    axis = alt.Axis(values=list(ticks), format="d") if ticks else alt.Axis(tickCount=8)
    return alt.X("x:Q", title=title, axis=axis, scale=alt.Scale(nice=False, padding=12))


def logarithmic(title: str) -> alt.X:
    scale = alt.Scale(type="log", nice=False, padding=16)
    return alt.X("x:Q", title=f"{title} (log scale)", scale=scale, axis=alt.Axis(format="~g"))


def ordered(title: str, order: Sequence[str]) -> alt.X:
    scale = alt.Scale(domain=list(map(printable, order)), type="point", padding=0.45)
    return alt.X("x:O", title=title, scale=scale, axis=alt.Axis(labelAngle=0))


def curves(
    rows: pd.DataFrame,
    x: alt.X,
    column: str,
    title: str,
    palette: Palette,
    baseline: pd.DataFrame | None = None,
) -> alt.TopLevelMixin:
    """`column` against the column `x`: a line for each `series`, in a band of one deviation.
    A row's `tag`, if any, is written beside it, and the row `baseline` is drawn across."""
    rows = parts.with_band(rows, column)
    chart = parts.source(rows, "name", "label", "series", "x", "value", "sd", "low", "high")
    style = parts.by_label(rows, palette)
    chart = chart.encode(x=x, color=style["color"], detail="series:N")

    def y(field: str) -> alt.Y:
        return alt.Y(f"{field}:Q", title=title, scale=alt.Scale(zero=False))

    layers = [
        chart.mark_area(opacity=0.13).encode(y=y("low"), y2="high:Q"),
        # A series of one point has no band.
        chart.mark_rule(opacity=0.55).encode(y=y("low"), y2="high:Q"),
        chart.mark_line(strokeWidth=1.8).encode(y=y("value")),
        chart.mark_point(filled=True, size=70, opacity=1).encode(
            y=y("value"),
            shape=style["shape"],
            tooltip=parts.tips(name="Method") + parts.number_tips(value=title, sd="Deviation"),
        ),
    ]
    if "tag" in rows and rows["tag"].notna().any():
        tags = parts.source(rows.dropna(subset="tag"), "x", "value", "tag")
        text = tags.mark_text(align="left", dx=9, color=parts.GUIDE, fontSize=12, limit=160)
        layers.append(text.encode(x=x, y=y("value"), text="tag:N"))
    if baseline is not None and len(baseline):
        level = parts.source(parts.with_band(baseline, column), "value", "low", "high")
        layers[:0] = [
            level.mark_rect(color=parts.GUIDE, opacity=0.16).encode(y=y("low"), y2="high:Q"),
            level.mark_rule(color=parts.GUIDE, strokeDash=[5, 4]).encode(y=y("value")),
        ]
    return alt.layer(*layers).properties(width=parts.WIDTH, height=HEIGHT)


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
            **parts.by_label(rows, palette, parts.BELOW),
        )
        .properties(width=parts.WIDTH, height=HEIGHT)
    )


def training(rows: pd.DataFrame, column: str, title: str, palette: Palette) -> alt.TopLevelMixin:
    """`column` against `step`, with a line for each `name` and `phase`."""
    rows = rows.dropna(subset=column)
    style = parts.by_label(rows, palette, parts.BELOW)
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
    return layers.properties(width=parts.WIDTH, height=HEIGHT)


def reliability(bins: pd.DataFrame, palette: Palette) -> alt.TopLevelMixin:
    """A panel for each `name`: `accuracy` against `confidence`, over each bin's `share` of the
    images. A bin runs from `start` to `end`, and `remark` is written in its panel."""
    fields = ("name", "label", "start", "end", "share", "images", "accuracy", "confidence")
    chart = parts.source(bins, *fields, "remark")
    colour = parts.by_label(bins, palette, legend=None)["color"]
    unit = alt.Scale(domain=[0, 1])
    axis = alt.Axis(values=[0, 0.5, 1], format=".1f", grid=True)

    def x(field: str) -> alt.X:
        return alt.X(f"{field}:Q", title="Confidence", scale=unit, axis=axis)

    def y(field: str) -> alt.Y:
        return alt.Y(f"{field}:Q", title="Accuracy; share of images", scale=unit, axis=axis)

    panel = chart.transform_aggregate(bins="count()", groupby=["remark"])
    diagonal = panel.mark_rule(color=parts.GUIDE, strokeDash=[4, 3])
    curve = chart.encode(x=x("confidence"), y=y("accuracy"), color=colour)
    layers = alt.layer(
        chart.mark_rect(color=parts.GUIDE, opacity=0.4).encode(
            x=x("start"), x2="end:Q", y=y("share"), y2=alt.Y2Datum(0)
        ),
        diagonal.encode(x=alt.XDatum(0), y=alt.YDatum(0), x2=alt.X2Datum(1), y2=alt.Y2Datum(1)),
        curve.transform_filter(alt.datum.share >= THIN_BIN).mark_line(strokeWidth=1.8),
        panel.mark_text(align="left", color=parts.GUIDE, fontSize=13).encode(
            x=alt.XDatum(0.03), y=alt.YDatum(0.93), text="remark:N"
        ),
        curve.mark_circle(opacity=1).encode(
            size=alt.Size(
                "share:Q", scale=alt.Scale(domain=[0, 0.2], range=[8, 70], clamp=True), legend=None
            ),
            tooltip=parts.tips(images="Predictions")
            + parts.number_tips(confidence="Confidence", accuracy="Accuracy"),
        ),
    ).properties(width=205, height=185)
    return parts.panels(layers, bins, "name", 5)
