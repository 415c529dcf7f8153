"""Heat maps, for files. A web page shows a shaded table in their place."""

import altair as alt
import numpy as np
import pandas as pd

from dashboard.charts import parts


def heat_map(cells: pd.DataFrame, title: str, ends: tuple[float, float]) -> alt.TopLevelMixin:
    """Draw `value` by `name` and `column`. `ends` are the worst and the best that colours show."""
    colours = [parts.WORSE, parts.LEVEL, parts.BETTER][0 if min(ends) < 0 else 1 :]
    stops = np.linspace(*ends, len(colours))
    order = stops.argsort()
    scale = alt.Scale(
        domain=list(stops[order]),
        range=[colours[each] for each in order],
        clamp=True,
        interpolate="lab",
    )
    axis = alt.Axis(
        orient="top", labelAngle=-90, labelLimit=140, ticks=False, domain=False, labelOverlap=False
    )
    across = alt.Scale(domain=parts.in_order(cells["column"]))
    legend = alt.Legend(title=title, orient="bottom", gradientLength=140, tickCount=3)
    return (
        parts.source(cells.dropna(subset="value"), "name", "column", "value")
        .mark_rect(stroke="#ffffff", strokeWidth=1)
        .encode(
            x=alt.X("column:N", title=None, scale=across, axis=axis),
            y=parts.names_down(cells),
            color=alt.Color("value:Q", scale=scale, legend=legend),
        )
        .properties(height=alt.Step(18))
    )
