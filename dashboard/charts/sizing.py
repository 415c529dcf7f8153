"""One chart at the widths that it is read at: a screen, a phone, and a paper's column."""

import re
from collections.abc import Iterator
from typing import Any

import altair as alt
import vl_convert

from dashboard.charts import parts

Spec = dict[str, Any]

WIDE = 1200  # pixels: a page of the report
NARROW = 340  # a phone. Scaled to a column, its text has 8 points.
COLUMN = 3.25 * 72  # points: one of a paper's two
_STYLE = {
    "font": "Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "axis": {"labelFontSize": 12, "titleFontSize": 12, "titleFontWeight": "normal"}
    | {"gridColor": "#e8eaee"},
    "legend": {"labelFontSize": 12, "titleFontSize": 12},
}
# Only the neutral colours change, so that a method keeps its own. A PDF ignores the rule.
_DARK = (
    "<style>@media (prefers-color-scheme: dark) { svg > rect { fill: #12161c } "
    'text[fill="#000"] { fill: #e6e9ee } .role-axis-grid line { stroke: #2a303a } }</style>'
)
_FIT = {"type": "fit-x", "contains": "padding"}
_AXIS_ROOM = 50


def stretching(spec: Spec) -> Spec:
    """Return a chart whose `width` includes its axes and legend."""
    return spec | {"autosize": _FIT}


def panel_size(spec: Spec) -> str:
    """A panel with names beside it needs more room than one with numbers."""
    return "wide" if spec["spec"]["width"] > parts.PANEL else "narrow"


def panels_of(spec: Spec) -> Iterator[Spec]:
    """Yield each panel of a faceted chart as a chart of its own."""
    field, own = spec["facet"]["field"], spec["data"]["name"]
    for value in spec["facet"]["sort"]:
        rows = [row for row in spec["datasets"][own] if row[field] == value]
        yield stretching(spec["spec"]) | {
            "title": {
                "text": value,
                "fontSize": 13,
                "anchor": "middle",
                "offset": 4,
                "limit": {"expr": "width + 50"},
            },
            "config": {"axis": {"titlePadding": 4, "labelPadding": 4}},
            "data": spec["data"],
            "datasets": spec["datasets"] | {own: rows},
        }


def to_svg(spec: Spec, width: int) -> str:
    svg = vl_convert.vegalite_to_svg(_fitted(spec, width), config=_STYLE, allowed_base_urls=[])
    return svg.replace("</svg>", f"{_DARK}</svg>")


def to_pdf(chart: alt.TopLevelMixin) -> bytes:
    return svg_to_column(to_svg(parts.to_spec(chart), NARROW))


def svg_to_column(svg: str) -> bytes:
    """Return a PDF that is as wide as a paper's column."""

    def scaled(size: re.Match[str]) -> str:
        return f'width="{COLUMN}" height="{COLUMN * float(size[2]) / float(size[1])}"'

    return vl_convert.svg_to_pdf(
        re.sub(r'width="([\d.]+)" height="([\d.]+)"', scaled, svg, count=1)
    )


def _fitted(spec: Spec, width: int) -> Spec:
    if "facet" not in spec:
        return stretching(spec) | {"width": width}
    # Vega-Lite cannot fit panels to a width, so they are counted out.
    panel, gap = spec["spec"], parts.GAP
    room = width - (parts.NAME_ROOM if panel_size(spec) == "wide" else _AXIS_ROOM) + gap
    columns = max(round(room / (panel["width"] + gap)), 1)
    return spec | {"columns": columns, "spec": panel | {"width": room // columns - gap}}
