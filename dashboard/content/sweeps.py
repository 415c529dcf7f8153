"""Every setting: against its strength, against its depth, and accuracy against calibration."""

import pandas as pd

from dashboard.blocks import Blocks, Figure, Note, as_is
from dashboard.charts import curves
from dashboard.selection import Selection
from noisebench.reporting import tables
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.metrics import METRICS
from noisebench.results.summaries import VALIDATION, View, has_mce, scored_views

AXES = {"strength": "Strength", "injected_energy": "Injected energy", "output_kl": "Output KL"}
AXIS_NOTES = {
    "strength": "Each method has its own unit of strength; injected energy and output KL are "
    "the same for all.",
    "injected_energy": "Injected energy is E|noisy - clean|² / E|clean|² at the site.",
    "output_kl": "Output KL is the mean divergence from the clean to the noisy prediction.",
}
DEPTHS = ("input", "early", "mid", "last_block", "late")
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
    if search := selection.board.search:
        yield Note("These are the runs of the search, on validation data. None scored test data.")
        yield from _charts(selection, search, VALIDATION)
        yield selection.listing(tables.search_table(search))
    else:
        view = selection.view(scored_views(selection.benchmark))
        yield from _charts(selection, selection.board, view)
        yield selection.listing(tables.settings_table(selection.board, view))


def _charts(selection: Selection, board: Leaderboard, view: View) -> Blocks:
    ask = selection.ask
    metric = selection.metric(board.metric_for(view), has_mce(selection.benchmark, view))
    axis = ask.one("x", "Horizontal axis", AXES)
    algorithm = selection.algorithm()
    stages = board.settings["stage"][board.settings["stage"] != ""]
    order = sorted(set(stages), key=lambda each: ((*DEPTHS, each).index(each), each))
    stage = ask.one("stage", "Stage", as_is(order), stages.mode()[0])
    collapsed = "shown"
    if board.settings["collapsed"].any():
        collapsed = ask.one("collapsed", "Collapsed settings", as_is(["shown", "hidden"]))

    rows = selection.shown(board.every_setting(view)).dropna(subset=metric)
    rows = rows[(rows["algorithm"] == algorithm) & ~(rows["collapsed"] & (collapsed == "hidden"))]
    rows = rows.assign(name=selection.setting_names(rows))
    if rows.empty:
        yield Note("No run of these methods has finished with results yet.")
        return
    baseline = rows[rows.index.isin(board.baselines.values())]
    about = METRICS[metric].title
    y = (metric, f"{about} ({METRICS[metric].direction})")
    bands = "Bands are one standard deviation over seeds. The dashed line is the baseline."

    swept = rows[(rows["stage"] == stage) & (rows[axis] > 0)]
    if len(swept):
        swept = swept.assign(x=swept[axis], series=_series(swept, "label", "stage"))
        # Lines of one label look alike, so each ends in what sets it apart.
        several = swept.groupby("label")["series"].transform("nunique") > 1
        swept = _tagged(swept.sort_values("x"), swept["description"].where(several))
        chart = curves.curves(
            swept, curves.logarithmic(AXES[axis]), *y, selection.palette, baseline
        )
        title = f"{about} by {axis.replace('_', ' ').replace('kl', 'KL')}, at stage {stage}"
        yield (Figure("strength", title, chart, f"{bands} {AXIS_NOTES[axis]}"),)
    else:
        yield Note(f"No finished setting of these methods at stage {stage} has {axis} above 0.")

    figures = []
    deep = rows.assign(x=rows["stage"], series=_series(rows, "strength"))
    # A suite may give each stage a label of its own. The line then takes the first one's.
    deep = deep.drop_duplicates(["series", "stage"])
    deep = deep[deep.duplicated("series", keep=False)]
    if len(deep):
        deep = deep.assign(label=deep.groupby("series")["label"].transform("first"))
        deep = deep.sort_values("stage", key=lambda stages: stages.map(order.index))
        deep = _tagged(deep, deep["strength"].map("strength {:g}".format))
        x = curves.ordered("Stage", [each for each in order if each in set(deep["stage"])])
        chart = curves.curves(deep, x, *y, selection.palette, baseline)
        caption = f"A line joins the stages at which one strength was run. {bands}"
        figures.append(Figure("depth", f"{about} by depth of injection", chart, caption))
    yield (*figures, _trade_off(selection, rows, metric))
    if not figures:
        yield Note("To compare depths, run one strength at several stages:", "stages: [mid, late]")


def _series(rows: pd.DataFrame, *fixed: str) -> pd.Series:
    return rows.groupby([*_SERIES, *fixed], dropna=False).ngroup()


def _tagged(rows: pd.DataFrame, tags: pd.Series) -> pd.DataFrame:
    return rows.assign(tag=tags.reindex(rows.index).mask(rows.duplicated("series", keep="last")))


def _trade_off(selection: Selection, rows: pd.DataFrame, metric: str) -> Figure:
    scaled = selection.board.selects and f"{metric}_scaled" not in METRICS
    ece, score = "ece_scaled" if scaled else "ece", selection.score
    caption = (
        "A point a setting; large ones stand on the leaderboard. Up and to the left is better."
    )
    if rows["collapsed"].any():
        caption += " Collapsed settings are left out."
    axes = [(name, METRICS[name].title) for name in (ece, score)]
    chart = curves.scatter(rows[~rows["collapsed"]], axes[0], axes[1], selection.palette)
    return Figure("accuracy_and_calibration", "Accuracy against calibration", chart, caption)
