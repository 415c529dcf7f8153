"""One method, across all the benchmarks that it was run on."""

from dataclasses import replace

import pandas as pd

from dashboard.blocks import Blocks, Controls, Figure, Listing, Note, as_is
from dashboard.charts.comparisons import forest
from dashboard.content import methods, overview
from dashboard.library import Library
from dashboard.palette import Palette
from dashboard.selection import titles
from noisebench.reporting import columns
from noisebench.reporting.rendering import Cell, Column, Table
from noisebench.results.leaderboard import labels_of
from noisebench.results.metrics import METRICS


def labels_in(library: Library) -> list[str]:
    return list(dict.fromkeys(x for each in library.benchmarks.values() for x in labels_of(each)))


def blocks(library: Library, ask: Controls) -> Blocks:
    if not (labels := labels_in(library)):
        return
    label = ask.one("name", "Method", as_is(labels), labels[min(1, len(labels) - 1)])
    boards = [each for each in library.boards.values() if label in labels_of(each.results)]
    [card] = methods.cards(library, boards[0], [label])
    yield [replace(card, facts={"As run on": boards[0].results.title, **card.facts})]
    rows = overview.comparisons(library, boards).query("label == @label")
    if rows.empty:
        yield Note(f"No finished benchmark compares {label} with a baseline.")
        return
    rows = rows.assign(name=_places(rows))
    counts = rows["verdict"].fillna("without a verdict").value_counts()
    tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    yield Note(
        f"In {len(rows)} comparisons on {rows['measured_in'].nunique()} benchmark(s): {tally}."
    )
    yield Listing(_table(rows, label))

    clean = rows[rows["set"] == "test.clean"]
    metric = ask.one("metric", "Metric", titles(clean["metric"]), clean["metric"].mode()[0])
    about, clean = METRICS[metric], clean[clean["metric"] == metric]
    chart = forest(clean, f"Δ {about.title} ({about.direction})", Palette.of(boards[0].benchmark))
    caption = "On clean test sets: the mean difference, with the interval of its verdict."
    yield (Figure("benchmarks", f"{about.title} against the baseline", chart, caption),)


def _places(rows: pd.DataFrame) -> pd.Series:
    """Return what tells a method's rows apart."""
    parts = [rows["measured_in"], rows["algorithm"].where(rows["adapts"], ""), rows["detail"]]
    return pd.Series(
        [" · ".join(filter(None, each)) for each in zip(*parts, strict=True)], rows.index
    )


def _table(rows: pd.DataFrame, label: str) -> Table:
    verdicts = columns.verdicts(rows)
    places = [
        Cell(row["name"], marks=columns.marks_of(row), link=row["link"])
        for row in rows.to_dict("records")
    ]
    linked = [
        replace(cell, link=place.link) for cell, place in zip(verdicts.cells, places, strict=True)
    ]
    shown = [
        Column("Benchmark", places, numeric=False, key=True),
        columns.text("Metric", rows["measure"]),
        replace(verdicts, cells=linked),
        columns.plain(rows, "difference", "Δ", "+.4f"),
        columns.interval(rows),
        columns.mean_and_sd(rows, "value", "Value"),
        columns.seeds(rows),
        columns.text("Setting", rows["description"]),
    ]
    marks = {mark: columns.MARKS[mark] for cell in places for mark in cell.marks}
    notes = ["Δ is the method minus its baseline, paired by seed.", *overview.credit(rows)]
    return Table(label, "benchmarks", "on each benchmark", shown, rows[overview.KEPT], notes, marks)
