"""Reliability diagrams over confidence histograms, clean and under shift."""

from dataclasses import replace

from dashboard.blocks import ALL, Blocks, Figure, Note, as_is
from dashboard.charts import curves
from dashboard.selection import Selection
from noisebench.reporting import columns, tables
from noisebench.results import summaries
from noisebench.results.metrics import BINS, METRICS
from noisebench.results.summaries import TEST, View

CONFIDENCES = {"raw": "raw", "scaled": "after temperature scaling"}


def blocks(selection: Selection) -> Blocks:
    ask, views = selection.ask, [TEST]
    offered = CONFIDENCES if selection.board.selects else {"raw": "raw"}
    scaled = ask.one("confidence", "Confidence", offered) == "scaled"
    further = summaries.scored_views(selection.benchmark)[1:]
    if shifts := [view for view in further if not view.kind.is_unknown]:
        shifts.sort(key=lambda view: not view.kind.is_series)
        views.append(selection.view(shifts, "shift", "Shift"))
    for view in views:
        at = view
        if view.kind.is_series:
            conditions = summaries.conditions_in(selection.benchmark, view)
            levels = as_is(sorted({each.severity for each in conditions}))
            if (severity := ask.one("severity", "Severity", {ALL: "all"} | levels)) != ALL:
                at = replace(view, severity=int(severity))
        yield from _diagrams(selection, at, scaled, tables.view_title(selection.board, at))
        yield selection.listing(tables.ranking_table(selection.board, at), folded=True)
    if not shifts:
        yield Note("To see calibration under shift, add this to the suite:", "corruptions: all")


def _diagrams(selection: Selection, view: View, scaled: bool, title: str) -> Blocks:
    board, ece = selection.board, "ece_scaled" if scaled else "ece"
    rows = selection.shown(board.every_setting(view).loc[board.rows().index])
    rows["remark"] = [f"ECE {columns.number(value)}" for value in rows[ece]]
    bins = summaries.reliability(selection.results, view, scaled, rows.index)
    bins = rows[["name", "label", "remark"]].merge(bins, left_index=True, right_on="setting")
    if bins.empty:
        yield Note(f"No reliability bins are stored for the {title}. A large entry may omit them.")
        return
    bins = bins.assign(
        start=bins["bin"] / BINS,
        end=(bins["bin"] + 1) / BINS,
        share=bins["images"] / bins.groupby("setting")["images"].transform("sum"),
    )
    caption = (
        "The curve is accuracy in each bin of confidence: below the diagonal, a network is "
        "overconfident. Bars are each bin's share of the images, and the curve skips bins under "
        f"{curves.THIN_BIN:.1%}. Bins pool the seeds and conditions, while {METRICS[ece].title} is "
        "the mean of each one's own."
    )
    if missing := list(rows["name"][~rows.index.isin(bins["setting"])]):
        caption += f" No bins are stored for {'; '.join(missing)}."
    title = f"{title}, {'scaled' if scaled else 'raw'} confidence"
    name = "reliability_clean" if view == TEST else "reliability_shifted"
    yield (Figure(name, title, curves.reliability(bins, selection.palette), caption),)
