"""Every setting: against its strength, against its depth, and accuracy against calibration."""

from dataclasses import dataclass

import altair as alt
import pandas as pd

from dashboard.blocks import Blocks, Figure, Note
from dashboard.charts import curves
from dashboard.selection import Selection, left_out
from noisebench.reporting import tables
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.metrics import METRICS
from noisebench.results.summaries import TEST, VALIDATION, scored_views

AXES = {"strength": "Strength", "injected_energy": "Injected energy", "output_kl": "Output KL"}
AXIS_NOTES = {
    "strength": "Each method has its own unit of strength; injected energy and output KL are "
    "the same for all.",
    "injected_energy": "Injected energy is E|noisy - clean|² / E|clean|² at the site.",
    "output_kl": "Output KL is the mean divergence from the clean to the noisy prediction.",
}
DEPTHS = ("input", "early", "mid", "last_block", "late")
_BANDS = "Bands are one standard deviation over seeds. The dashed line is the baseline."
# With the strength and the stage, these make a setting.
_SERIES = ["method", "options", "active", "test_samples", "recipe_changes", "tuned"]


def lack(board: Leaderboard) -> Note | None:
    if any(trial.stage for trial in (*board.benchmark.search, *board.benchmark.trials)):
        return None
    return Note(
        "This benchmark has no noise to sweep. Add an entry like this to its suite's methods:",
        "- {name: gch, strengths: [0.1, 1, 4], stages: [mid, late]}",
    )


def blocks(selection: Selection) -> Blocks:
    ask, search = selection.ask, selection.board.search
    board = search or selection.board
    view = VALIDATION if search else selection.view(scored_views(selection.benchmark))
    metric = selection.metric(board.metric_for(view), view)
    axis = ask.one("x", "Horizontal axis", AXES)
    algorithms = selection.algorithms()
    hidden = selection.off_scale(
        selection.shown(board.every_setting(VALIDATION if search else TEST))
    )
    rows = selection.shown(board.every_setting(view)).dropna(subset=metric)
    rows = rows.assign(name=selection.setting_names(rows))
    if search:
        rows["ringed"] = rows["chosen"] & ~rows["provisional"]
        yield Note("These are the runs of the search, on validation data. None scored test data.")
    for algorithm in algorithms:
        ours = rows[rows["algorithm"] == algorithm]
        if ours.empty:
            yield Note("No run of these methods has finished with results yet.")
            continue
        sweep = _Sweep(selection, board, algorithm, ours[~ours.index.isin(hidden)], metric)
        yield from sweep.by_strength(axis, left_out(ours, hidden))
        if figures := (*sweep.by_depth(), *sweep.trade_off()):
            yield figures
    if search:
        yield selection.listing(tables.search_table(search, metric))
    else:
        yield selection.listing(tables.settings_table(board, view, metric))


@dataclass(frozen=True)
class _Sweep:
    """The finished settings of one algorithm."""

    selection: Selection
    board: Leaderboard
    algorithm: str
    rows: pd.DataFrame
    metric: str

    def by_strength(self, axis: str, remark: str) -> Blocks:
        swept = self.rows[(self.rows["stage"] != "") & (self.rows[axis] > 0)]
        if swept.empty:
            yield Note(f"No finished setting of these methods has {axis} above 0.{remark}")
            return
        swept = swept.assign(x=swept[axis], series=_series(swept, "label", "stage")).sort_values(
            "x"
        )
        caption = f"{_BANDS} {AXIS_NOTES[axis]}{remark}"
        if is_search := "ringed" in swept:
            tags = swept["stage"].where(swept["ringed"])
            # Its settings differ in more than strength, so no line joins them.
            swept = swept.assign(tag=tags, series=swept.index)
            caption = f"The winner is ringed. Point at a setting for its other values. {caption}"
        else:
            # Lines of one label look alike, so each ends in what sets it apart.
            several = swept.groupby("label")["series"].transform("nunique") > 1
            swept = _tagged(swept, swept["description"].str.partition(", ")[2].where(several))
        title = f"by {axis.replace('_', ' ').replace('kl', 'KL')}"
        x = curves.logarithmic(AXES[axis])
        yield (self._figure("strength", title, swept, x, caption, apart=is_search),)

    def by_depth(self) -> list[Figure]:
        trials = self.board.results.trials_by_setting
        plain = [
            key for key, (each, *_) in trials.items() if not (each.combined or each.is_derived)
        ]
        rows = self.rows[self.rows["stage"].isin(DEPTHS) & self.rows.index.isin(plain)]
        deep = rows.assign(x=rows["stage"], series=_series(rows, "strength"))
        # A suite may give each stage a label of its own. The line then takes the first one's.
        deep = deep.drop_duplicates(["series", "stage"])
        deep = deep[deep.duplicated("series", keep=False)]
        if deep.empty:
            return []
        deep = deep.assign(label=deep.groupby("series")["label"].transform("first"))
        deep = deep.sort_values("stage", key=lambda stages: stages.map(DEPTHS.index))
        deep = _tagged(deep, deep["strength"].map("strength {:g}".format))
        x = curves.ordered("Stage", list(deep["stage"].unique()))
        caption = f"A line joins the stages at which one strength was run. {_BANDS}"
        return [self._figure("depth", "by depth of injection", deep, x, caption)]

    def trade_off(self) -> list[Figure]:
        selection = self.selection
        scaled = selection.board.selects and f"{self.metric}_scaled" not in METRICS
        axes = [
            (name, METRICS[name].title)
            for name in ("ece_scaled" if scaled else "ece", selection.score)
        ]
        if self.rows[selection.score].isna().all():
            return []
        caption = "A point a setting; large ones stand on the leaderboard. Up and left is better."
        chart = curves.scatter(self.rows, axes[0], axes[1], selection.palette)
        named = ("accuracy_and_calibration", "Accuracy against calibration")
        return [Figure(*selection.of_algorithm(self.algorithm, *named), chart, caption)]

    def _figure(
        self, name: str, by: str, rows: pd.DataFrame, x: alt.X, caption: str, apart: bool = False
    ) -> Figure:
        about, selection = METRICS[self.metric], self.selection
        baseline = self.rows[self.rows.index.isin(self.board.baselines.values())]
        chart = curves.curves(rows, x, self.metric, about.title, selection.palette, baseline, apart)
        title = f"{about.title} {by} ({about.direction})"
        return Figure(*selection.of_algorithm(self.algorithm, name, title), chart, caption)


def _series(rows: pd.DataFrame, *fixed: str) -> pd.Series:
    return rows.groupby([*_SERIES, *fixed], dropna=False).ngroup()


def _tagged(rows: pd.DataFrame, tags: pd.Series) -> pd.DataFrame:
    return rows.assign(tag=tags.reindex(rows.index).mask(rows.duplicated("series", keep="last")))
