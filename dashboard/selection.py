"""The choices that pages share: a benchmark, its ranking, and the methods on show."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from dashboard.blocks import Controls, Heading, Listing, as_is
from dashboard.library import Library
from dashboard.palette import Palette
from noisebench.reporting import notes
from noisebench.reporting.rendering import Cell, Table
from noisebench.reporting.tables import view_title
from noisebench.results.leaderboard import available_metrics, labels_of
from noisebench.results.metrics import METRICS
from noisebench.results.summaries import View, is_adaptation
from noisebench.suite.specs import BASELINE

PUBLISHED = {"published": "some or all of its runs come from an accepted entry, not your folder."}


class Selection:
    """Filters apply to what the leaderboard returns, so they change no rank and no verdict."""

    def __init__(self, library: Library, title: str, ask: Controls, ranks: bool = True) -> None:
        self.library, self.ask = library, ask
        self.results = library.benchmarks[title]
        self.benchmark = self.results.benchmark
        self.score = self.benchmark.dataset.score
        self.metrics = available_metrics(self.results)
        labels = labels_of(self.results)
        self.board = library.board(title)
        if ranks:
            by = ask.one("by", "Pick settings and rank by", _titles(self.metrics), self.board.by)
            against = ask.one("against", "Baseline", as_is(labels), BASELINE)
            self.board = library.board(title, by, against)
        chosen = ask.some("method", "Methods", labels)
        self.labels = [self.board.against, *chosen] if chosen else labels
        self.palette = Palette.of(self.benchmark)
        self.published = library.published_settings(self.results)

    def metric(self, default: str, mce: bool = False) -> str:
        offered = [name for name in self.metrics if mce or name != "mce"]
        return self.ask.one("metric", "Metric", _titles(offered), default)

    def view(self, views: Iterable[View], key: str = "set", label: str = "Test set") -> View:
        by_name = {f"{view.split}.{view.origin}": view for view in views}
        titles = {name: view_title(self.board, view) for name, view in by_name.items()}
        return by_name[self.ask.one(key, label, titles)]

    def algorithm(self) -> str:
        trials = (*self.benchmark.search, *self.benchmark.trials)
        return self.ask.one("algorithm", "Algorithm", as_is(each.algorithm for each in trials))

    def shown(self, rows: pd.DataFrame, settings: bool = False) -> pd.DataFrame:
        """The rows of the chosen methods, each with a `name` that tells it from the others.
        `settings` says that a label may have several rows."""
        rows = rows[rows["label"].isin(self.labels)]
        name = rows["label"]
        if settings or not self.board.selects:
            name = self.setting_names(rows)
        if is_adaptation(self.benchmark):
            name = rows["algorithm"] + " · " + name
        return rows.assign(name=name)

    @staticmethod
    def setting_names(rows: pd.DataFrame) -> pd.Series:
        named = zip(rows["label"], rows["description"], strict=True)
        names = [f"{label}, {setting}" if setting else label for label, setting in named]
        return pd.Series(names, rows.index, str)

    def listing(self, table: Table, folded: bool = False) -> Listing:
        """Keep the lines of the chosen methods, and mark those that were published."""
        kept = table.lines["label"].isin(self.labels).to_numpy().nonzero()[0]
        published = table.lines["setting"].isin(self.published).to_numpy()

        def marked(cell: Cell, line: int) -> Cell:
            has_mark = cell.style == "method" and published[line]
            return replace(cell, marks=(*cell.marks, *PUBLISHED)) if has_mark else cell

        shown = [
            replace(each, cells=[marked(each.cells[line], line) for line in kept])
            for each in table.columns
        ]
        data = table.data[table.data["label"].isin(self.labels)]
        marks = table.marks | (PUBLISHED if published[kept].any() else {})
        table = replace(table, columns=shown, data=data, marks=marks)
        return Listing(table, self.palette.colours, folded)

    def heading(self) -> Heading:
        benchmark = self.benchmark
        model = benchmark.model
        start = "pretrained" if model.pretrained or model.weights else "from scratch"
        facts = {
            "Data": f"{benchmark.dataset.name}, {len(benchmark.dataset.classes):,} classes",
            "Model": f"{model.name}, {start}",
            "Seeds": f"up to {max(benchmark.looks)}"
            if benchmark.looks
            else str(len(benchmark.seeds)),
            "Trials finished": f"{self.statuses.get('ok', 0):,} of {len(benchmark.trials):,}",
        }
        if overlaps := notes.overlaps(benchmark):
            facts["Copies"] = " ".join(overlaps)
        return Heading(self.library.names[self.results.title], benchmark.description, facts)

    @property
    def statuses(self) -> pd.Series:
        return self.results.metrics.drop_duplicates("trial")["status"].value_counts()


def _titles(metrics: Iterable[str]) -> dict[str, str]:
    return {name: METRICS[name].title for name in metrics}
