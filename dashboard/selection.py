"""The choices that pages share: a benchmark, its ranking, and the methods on show."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import pandas as pd

from dashboard.blocks import Controls, Heading, Listing, as_is, link
from dashboard.library import Library, is_published, published_settings
from dashboard.palette import Palette
from dashboard.verdicts import view_key
from noisebench.comparison.selection import COLLAPSE
from noisebench.reporting import notes
from noisebench.reporting.paper import keep_methods
from noisebench.reporting.rendering import Cell, Table
from noisebench.reporting.tables import view_title
from noisebench.results.leaderboard import available_metrics, labels_of
from noisebench.results.metrics import METRICS
from noisebench.results.summaries import TEST, View, has_mce, is_adaptation
from noisebench.suite.specs import BASELINE

PUBLISHED = {"published": "its runs, or some of them, are in an accepted entry."}


class Selection:
    """Filters apply to what the leaderboard returns, so they change no rank and no verdict."""

    def __init__(self, library: Library, title: str, ask: Controls, ranks: bool = True) -> None:
        self.library, self.ask, self.title = library, ask, title
        self.results = library.benchmarks[title]
        self.benchmark = self.results.benchmark
        self.score = self.benchmark.dataset.score
        self.metrics = available_metrics(self.results)
        labels = labels_of(self.results)
        self.board = library.boards[title]
        if ranks:
            by = ask.one("by", "Pick settings and rank by", titles(self.metrics), self.board.by)
            against = ask.one("against", "Baseline", as_is(labels), self.board.against)
            self.board = library.board(title, by, against)
        self.chosen = ask.some("method", "Methods", labels)
        self.labels = [self.board.against, *self.chosen] if self.chosen else labels
        self.palette = Palette.of(self.benchmark, ask.style.name)
        self.credit = library.credit(self.results)
        self.published = published_settings(self.results)

    def metrics_of(self, view: View) -> list[str]:
        offered = [name for name in self.metrics if name in view.kind.metrics]
        return [name for name in offered if name != "mce" or has_mce(self.benchmark, view)]

    def metric(self, default: str, view: View = TEST) -> str:
        return self.ask.one("metric", "Metric", titles(self.metrics_of(view)), default)

    def view(self, views: Iterable[View], key: str = "set", label: str = "Test set") -> View:
        return self.views(views, key, label)[0]

    def views(self, views: Iterable[View], key: str = "set", label: str = "Test set") -> list[View]:
        by_key = {view_key(view): view for view in views}
        named = {name: view_title(self.board, view) for name, view in by_key.items()}
        return [by_key[each] for each in self.ask.each(key, label, named)]

    def algorithms(self) -> list[str]:
        trials = (*self.benchmark.search, *self.benchmark.trials)
        return self.ask.each("algorithm", "Algorithm", as_is(each.algorithm for each in trials))

    def of_algorithm(self, algorithm: str, name: str, title: str) -> tuple[str, str]:
        """Return a figure's name and title, which in adaptation say whose it is."""
        if is_adaptation(self.benchmark):
            return f"{name}_{algorithm}", f"{title}, with {algorithm}"
        return name, title

    def shown(self, rows: pd.DataFrame, settings: bool = False) -> pd.DataFrame:
        """The rows of the chosen methods, each with a `name` that tells it from the others.
        `settings` says that a label may have several rows."""
        rows = rows[rows["label"].isin(self.labels)]
        name = rows["label"].map(self.ask.style.name).astype(str)
        if settings or not self.board.selects:
            name = self.setting_names(rows)
        if is_adaptation(self.benchmark):
            name = rows["algorithm"].map(self.ask.style.name).astype(str) + " · " + name
        return rows.assign(name=name)

    def setting_names(self, rows: pd.DataFrame) -> pd.Series:
        named = zip(map(self.ask.style.name, rows["label"]), rows["description"], strict=True)
        names = [f"{label}, {setting}" if setting else label for label, setting in named]
        return pd.Series(names, rows.index, str)

    def off_scale(self, rows: pd.DataFrame) -> Sequence[str]:
        """Return the settings that would squeeze the others into a strip of a chart, unless the
        reader wants them. Without validation data none has `collapsed`, so Top-1 says."""
        is_low = rows["collapsed"]
        if not self.board.selects:
            baselines = rows[rows["label"] == BASELINE].groupby("algorithm")["top1"].max()
            is_low = rows["top1"] < COLLAPSE * rows["algorithm"].map(baselines).astype(float)
        if not is_low.any() or (is_low | (rows["label"] == self.board.against)).all():
            return []
        choice = self.ask.one("collapsed", "Collapsed settings", as_is(["hidden", "shown"]))
        return list(rows.index[is_low]) if choice == "hidden" else []

    def listing(self, table: Table, folded: bool = False, whole: bool = False) -> Listing:
        """Keep the lines of the chosen methods, unless it must be `whole`, and credit entries."""
        table = table if whole else keep_methods(table, self.labels)
        published = table.lines["setting"].isin(self.published).to_numpy()
        has_mark = published & (not is_published(self.results))

        def named(cell: Cell, is_marked: bool) -> Cell:
            if cell.style != "method":
                return cell
            marks = (*cell.marks, *PUBLISHED) if is_marked else cell.marks
            return replace(cell, marks=marks, link=link("method", name=cell.text))

        table = replace(
            table,
            columns=[
                replace(each, cells=list(map(named, each.cells, has_mark)))
                for each in table.columns
            ],
            marks=table.marks | (PUBLISHED if has_mark.any() else {}),
        )
        if published.any():
            data = table.data.assign(published=table.data["setting"].isin(self.published))
            data["credit"] = pd.Series(self.credit, data.index).where(data["published"])
            table = replace(table, data=data, notes=[*table.notes, f"Published: {self.credit}."])
        return Listing(table, self.palette.colours, folded, leading=("Verdict", "Average"))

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
        if noise := notes.label_noise(benchmark):
            facts["Label noise"] = " ".join(noise)
        if overlaps := notes.overlaps(benchmark):
            facts["Copies"] = " ".join(overlaps)
        return Heading(self.library.names[self.title], benchmark.description, facts)

    @property
    def statuses(self) -> pd.Series:
        return self.results.metrics.drop_duplicates("trial")["status"].value_counts()


def left_out(rows: pd.DataFrame, hidden: Sequence[str]) -> str:
    """Return the sentence that tells a chart's reader which of `rows` it lacks."""
    names = rows["name"][rows.index.isin(hidden)].unique()
    listed = "; ".join(names) if len(names) <= 4 else f"{len(names)} settings that the table lists"
    return f" Left out as collapsed: {listed}." if listed else ""


def titles(metrics: Iterable[str]) -> dict[str, str]:
    return {name: METRICS[name].title for name in metrics}
