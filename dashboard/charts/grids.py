"""Heat maps, for files. A web page shows a shaded table in their place."""

import altair as alt
import numpy as np
import pandas as pd

from dashboard.charts import parts

MOST_ACROSS = 20  # columns. More go down the page.


def heat_map(cells: pd.DataFrame, title: str, ends: tuple[float, float]) -> alt.TopLevelMixin:
    """Draw `value` by `name` and `column`. `ends` are the worst and the best that colours show."""
    colours = [parts.WORSE, parts.LEVEL, parts.BETTER][0 if min(ends) < 0 else 1 :]
    stops = np.linspace(*ends, len(colours))
    rising = stops.argsort()
    scale = alt.Scale(
        domain=list(stops[rising]),
        range=[colours[each] for each in rising],
        clamp=True,
        interpolate="lab",
    )
    axis = alt.Axis(
        orient="top", labelAngle=-90, labelLimit=140, ticks=False, domain=False, labelOverlap=False
    )
    across, down = ("column", "name")[:: 1 if cells["column"].nunique() <= MOST_ACROSS else -1]
    order = alt.Scale(domain=parts.in_order(cells[across]))
    legend = alt.Legend(title=title, orient="bottom", gradientLength=140, tickCount=3)
    return (
        parts.source(cells.dropna(subset="value"), "name", "column", "value")
        .mark_rect(stroke="#ffffff", strokeWidth=1)
        .encode(
            x=alt.X(f"{across}:N", title=None, scale=order, axis=axis),
            y=parts.names_down(cells, down),
            color=alt.Color("value:Q", scale=scale, legend=legend),
        )
        .properties(height=alt.Step(18))
    )
