"""A leaderboard's rows by task, corruption, class and batching, and those without results."""

from dataclasses import replace
from typing import get_args

import pandas as pd

from noisebench.results import summaries
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.naming import name_place
from noisebench.results.summaries import TEST, View, summarise
from noisebench.suite.specs import Batching

BATCHINGS: tuple[Batching, ...] = get_args(Batching)


def breakdown(board: Leaderboard, views: dict[str, View], name: str) -> pd.DataFrame:
    """The leaderboard's rows in each of several views, whose keys go in the column `name`."""
    order = board.rows().index
    frames = [
        board.every_setting(view).loc[order].assign(**{name: key}) for key, view in views.items()
    ]
    return pd.concat(frames)


def by_task(board: Leaderboard) -> pd.DataFrame:
    tasks = [(task.source, task.target) for task in board.benchmark.tasks]
    return breakdown(
        board, {f"{task[0]} → {task[1]}": View(task=task) for task in tasks}, name="task"
    )


def by_corruption(board: Leaderboard, view: View) -> pd.DataFrame:
    """Means over severities. `view` gives the origin."""
    conditions = summaries.conditions_in(board.benchmark, view)
    names = dict.fromkeys(each.corruption for each in conditions)
    views = {name: replace(view, corruptions=(name,)) for name in names}
    return breakdown(board, views, name="corruption")


def by_class(board: Leaderboard, view: View = TEST) -> pd.DataFrame:
    """A row a leaderboard row and `class_name`, with `accuracy` and `accuracy_sd`."""
    rows = _marked(board).loc[board.rows().index]
    seeds = summaries.class_accuracies(board.results, view).groupby("setting")
    means, deviations = seeds.mean(), seeds.std()
    return pd.concat(
        rows.assign(class_name=name, accuracy=means[name], accuracy_sd=deviations[name])
        for name in board.benchmark.dataset.classes
    )


def audit(board: Leaderboard, metric: str | None = None) -> pd.DataFrame:
    """Every batch-dependent setting, chosen or not, in each batching and beside the plain
    `baseline`. `label_leakage` is class-sorted minus alone, paired by seed."""
    metric = metric or board.benchmark.dataset.score
    ways = pd.DataFrame({way: board.by_seed(View(batching=way))[metric] for way in BATCHINGS})
    ways["label_leakage"] = ways["class_sorted"] - ways["alone"]
    summary = summarise(ways).drop(columns="seeds")
    plain = board.settings.loc[list(board.plain.values())]
    baseline = plain.join(summary).set_index("algorithm")
    baseline = baseline[["alone", "alone_sd"]].set_axis(["baseline", "baseline_sd"], axis=1)
    dependent = _marked(board)[board.settings["batch_dependent"]]
    return dependent.join(baseline, on="algorithm").join(summary).assign(metric=metric)


def _marked(board: Leaderboard) -> pd.DataFrame:
    """Return `settings`, with how far each has got on the clean test set."""
    return board.settings.join(board.every_setting()[["seeds", "incomplete"]])


def unfinished(board: Leaderboard, view: View | None = None) -> pd.DataFrame:
    """A row a setting, status and cause, with the seeds and conditions that it affects."""
    rows = board.results.metrics.query("status != 'ok'")
    if view:
        rows = summaries.rows_of(board.results, view, failed=True)
    where = map(name_place, rows.to_dict("records"))
    rows = rows.assign(condition=["" if each == TEST.split else each for each in where])
    affected = rows.groupby(["setting", "status", "cause"], sort=False).agg(
        affected_seeds=("seed", lambda seeds: ", ".join(map(str, sorted(set(seeds))))),
        trials=("trial", "nunique"),
        conditions=("condition", lambda names: ", ".join(filter(None, dict.fromkeys(names)))),
    )
    return affected.reset_index(["status", "cause"]).join(board.settings, how="left")
