"""A benchmark's main comparisons, which the front page and each method's page are made of."""

import pandas as pd

from dashboard.blocks import link
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.metrics import METRICS
from noisebench.results.summaries import TEST, View, has_mce, is_adaptation, scored_views


def view_key(view: View) -> str:
    return f"{view.split}.{view.origin}"


def main_metrics(board: Leaderboard, view: View) -> list[str]:
    """Return the metric that ranks, and then those of accuracy and calibration."""
    metrics = [board.metric_for(view)]
    if has_mce(board.benchmark, view):
        metrics.append("mce")
    elif not view.kind.is_unknown:
        metrics.append(board.benchmark.dataset.score)
    if view == TEST and not is_adaptation(board.benchmark):
        metrics.append("ece_scaled" if board.selects else "ece")
    return list(dict.fromkeys(metrics))


def verdicts_of(board: Leaderboard) -> pd.DataFrame:
    """Return the leaderboard's rows for each test `set` and main metric, with that metric's
    `value` and a `link` to the evidence."""
    frames = []
    for view in scored_views(board.benchmark):
        for metric in main_metrics(board, view):
            rows = board.rows(view, metric)
            where = {"benchmark": board.results.title, "set": view_key(view), "metric": metric}
            shift = f"{view.origin} corruptions" if view.kind.is_series else view.split
            frames.append(
                rows.assign(
                    value=rows[metric],
                    value_sd=rows[f"{metric}_sd"],
                    metric=metric,
                    set=view_key(view),
                    measure=METRICS[metric].title + ("" if view == TEST else f", {shift}"),
                    link=[link("leaderboard", **where, method=each) for each in rows["label"]],
                )
            )
    return pd.concat(frames)
