"""Heat maps."""

import altair as alt
import numpy as np
import pandas as pd

from dashboard.charts import parts


def difference_map(
    cells: pd.DataFrame, across: str, title: str, higher_is_better: bool
) -> alt.TopLevelMixin:
    """`difference` by `name` and `across`. Collapsed rows do not set the scale, or no other cell
    would have a colour."""
    sizes = cells["difference"].abs().replace(np.inf, np.nan)
    reach = next(each for each in (sizes[~cells["collapsed"]].max(), sizes.max(), 1) if each > 0)
    ends = [parts.WORSE, parts.LEVEL, parts.BETTER][:: 1 if higher_is_better else -1]
    scale = alt.Scale(domain=[-reach, 0, reach], range=ends, clamp=True, interpolate="lab")
    tooltip = parts.number_tips(difference=title, low="95% from", high="95% to")
    return _grid(cells, across, "name", "difference", "+.3f", scale, title, tooltip)


def accuracy_map(cells: pd.DataFrame) -> alt.TopLevelMixin:
    """`accuracy` by `name` and `class_name`. Many classes go down the page."""
    scale = alt.Scale(domain=[0, 1], range=[parts.LEVEL, parts.BETTER], interpolate="lab")
    tooltip = parts.number_tips(accuracy="Accuracy", accuracy_sd="Deviation")
    across, down = ("class_name", "name")[:: 1 if cells["class_name"].nunique() <= 16 else -1]
    return _grid(cells, across, down, "accuracy", ".3f", scale, "Accuracy", tooltip)


def _grid(
    cells: pd.DataFrame,
    across: str,
    down: str,
    column: str,
    spec: str,
    scale: alt.Scale,
    title: str,
    tooltip: list[alt.Tooltip],
) -> alt.TopLevelMixin:
    fields = [each.shorthand.removesuffix(":Q") for each in tooltip]
    axis = alt.Axis(
        orient="top",
        labelAngle=-35,
        labelAlign="left",
        labelFlush=False,
        labelLimit=200,
        ticks=False,
        domain=False,
        labelOverlap=False,
    )
    chart = parts.source(cells.dropna(subset=column), across, down, *fields).encode(
        x=alt.X(
            f"{across}:N",
            title=None,
            scale=alt.Scale(domain=parts.in_order(cells[across])),
            axis=axis,
        ),
        y=parts.names_down(cells, down),
        tooltip=[*parts.tips(**{down: "Row", across: "Column"}), *tooltip],
    )
    legend = alt.Legend(title=title, format=spec, gradientLength=110)
    tiles = chart.mark_rect(stroke="#ffffff", strokeWidth=1).encode(
        color=alt.Color(f"{column}:Q", scale=scale, legend=legend)
    )
    text = chart.mark_text(color="#14181d", fontSize=11).encode(
        text=alt.Text(f"{column}:Q", format=spec)
    )
    return alt.layer(tiles, text).properties(width=alt.Step(58), height=alt.Step(28))
