"""From a benchmark's rows to the metrics of each setting and seed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from noisebench.results.aggregate import ROW_KEY
from noisebench.results.kinds import KINDS, Kind
from noisebench.results.loading import BenchmarkResults
from noisebench.results.metrics import ALEXNET_ERRORS, STORED_METRICS, mean_corruption_error
from noisebench.suite.benchmark import Benchmark
from noisebench.suite.specs import Batching, Checkpoint, Condition

IMBALANCE = 1.5  # the largest class over the smallest

TaskName = tuple[str | None, str | None]


@dataclass(frozen=True)
class View:
    """The rows that a value is the mean of. The default is the clean test set, as ranked."""

    split: str = "test"
    origin: str = "clean"  # or generated, or released: a view never holds two
    corruptions: tuple[str, ...] | None = None  # None: all that there are
    severity: int | None = None
    checkpoint: Checkpoint | None = None  # None: the ranked one
    batching: Batching = "alone"
    task: TaskName | None = None  # None: the mean over tasks

    @property
    def kind(self) -> Kind:
        return KINDS[self.origin]


TEST = View()
VALIDATION = View(split="validation")


def scored_views(benchmark: Benchmark) -> list[View]:
    """The clean test set, further test sets, then the corruptions of each origin."""
    found = dict.fromkeys(
        View(each.split, each.origin)
        for task in benchmark.tasks
        for each in task.conditions
        if each.split != VALIDATION.split
    )
    return sorted(found, key=lambda view: (view.kind.is_series, view.kind.is_unknown, view != TEST))


def conditions_in(benchmark: Benchmark, view: View) -> list[Condition]:
    """Those of the view's split and origin, over all tasks."""
    return [
        each
        for task in benchmark.tasks
        for each in task.conditions
        if (each.split, each.origin) == (view.split, view.origin)
    ]


def has_validation(benchmark: Benchmark) -> bool:
    return all(
        any(each.split == VALIDATION.split for each in task.conditions) for task in benchmark.tasks
    )


def is_adaptation(benchmark: Benchmark) -> bool:
    return any(task.target is not None for task in benchmark.tasks)


def main_metric(benchmark: Benchmark) -> str:
    """Return the metric that picks, ranks and stops by default. No result can change it."""
    if is_adaptation(benchmark):  # a temperature from the source does not hold on the target
        return benchmark.dataset.score
    return "nll_scaled" if has_validation(benchmark) else "nll"


def selection_seeds(benchmark: Benchmark) -> tuple[int, ...]:
    """Return the seeds that settings are picked on: those of the first look."""
    return benchmark.seeds[: min(benchmark.looks, default=None)]


def has_mce(benchmark: Benchmark, view: View) -> bool:
    whole = view.severity is None and set(view.corruptions or ALEXNET_ERRORS) == set(ALEXNET_ERRORS)
    return benchmark.mce and whole and (view.split, view.origin) == ("test", "released")


def is_imbalanced(results: BenchmarkResults, view: View) -> bool:
    """Whether one class of the view's test set is far larger than another."""
    counts = _class_sizes(results, view)
    return any(each.max() > IMBALANCE * each[each > 0].min() for each in counts)


def majority_top1(results: BenchmarkResults, view: View) -> float:
    """The Top-1 of always predicting the commonest class, plus its standard error."""
    shares = [(each.max() / each.sum(), each.sum()) for each in _class_sizes(results, view)]
    limits = [share + np.sqrt(share * (1 - share) / images) for share, images in shares]
    return float(np.mean(limits)) if limits else np.nan


def _class_sizes(results: BenchmarkResults, view: View) -> list[NDArray[np.int64]]:
    return [
        np.array(sizes)
        for (split, target), sizes in results.class_sizes.items()
        if split == view.split and (view.task is None or view.task[1] == target)
    ]


def rows_of(
    results: BenchmarkResults, view: View, columns: Sequence[str] = (), failed: bool = False
) -> pd.DataFrame:
    """The finished, or else the `failed`, rows that are in `view`: these columns, or all."""
    checkpoint = view.checkpoint or results.benchmark.ranked_checkpoint
    wanted = [view.split, view.origin, checkpoint, view.batching]
    found = [
        places
        for (status, *key, corruption, severity), places in results.places.items()
        if key == wanted
        and (status in ("failed", "diverged") if failed else status == "ok")
        and view.severity in (None, severity)
        and (view.corruptions is None or corruption in view.corruptions)
    ]
    rows = results.metrics
    places = np.sort(np.concatenate([np.empty(0, np.intp), *found]))
    for name, domain in zip(("source", "target"), view.task or (None, None), strict=True):
        if domain is not None:
            places = places[(rows[name].take(places) == domain).to_numpy()]
    return (rows[list(columns)] if columns else rows).take(places)


def seed_metrics(results: BenchmarkResults, view: View = TEST) -> pd.DataFrame:
    """Return a row a (setting, seed): the mean over severities, then corruptions, then tasks."""
    if view in results.metrics_by_view:
        return results.metrics_by_view[view]
    trial = ["setting", "seed", "trial"]
    key = [*trial, "corruption"]
    rows = rows_of(results, view, [*key, *STORED_METRICS])
    # A trial that failed on one condition has no mean, or the failure would raise it.
    rows = rows[~rows["trial"].isin(rows_of(results, view, ["trial"], failed=True)["trial"])]
    by_corruption = rows.groupby(key).mean()
    by_trial = by_corruption.groupby(trial).mean()
    if has_mce(results.benchmark, view):
        errors = 1 - by_corruption["top1"].unstack("corruption")
        named = (dict(zip(errors.columns, row, strict=True)) for row in errors.to_numpy())
        by_trial["mce"] = np.fromiter(map(mean_corruption_error, named), np.float64)
    results.metrics_by_view[view] = _mean_over_tasks(results.benchmark, view, by_trial)
    return results.metrics_by_view[view]


def selection_metrics(results: BenchmarkResults) -> pd.DataFrame:
    """Return the rows of `seed_metrics` that settings are picked on."""
    rows = seed_metrics(results, VALIDATION)
    return rows[rows.index.get_level_values("seed").isin(selection_seeds(results.benchmark))]


def class_accuracies(results: BenchmarkResults, view: View = TEST) -> pd.DataFrame:
    """A row a (setting, seed) and a column a class: its accuracy, or NaN if it has no image."""
    key = ["trial", "split", "checkpoint", "batching"]
    stored = results.store("classes").to_pandas()
    rows = rows_of(results, view)[["setting", "seed", *key]].merge(stored, on=key)
    classes = results.benchmark.dataset.classes
    accuracy = np.full((len(rows), len(classes)), np.nan)
    for row, images, right in zip(
        accuracy, rows["class_images"], rows["class_correct"], strict=True
    ):
        np.divide(right, images, out=row[: len(images)], where=images > 0)
    index = pd.MultiIndex.from_frame(rows[["setting", "seed", "trial"]])
    return _mean_over_tasks(results.benchmark, view, pd.DataFrame(accuracy, index, classes))


def _mean_over_tasks(benchmark: Benchmark, view: View, by_trial: pd.DataFrame) -> pd.DataFrame:
    """A seed that lacks a task is left out, or losing a hard task would raise its mean."""
    tasks = sum(
        any((each.split, each.origin) == (view.split, view.origin) for each in task.conditions)
        for task in benchmark.tasks
        if view.task in (None, (task.source, task.target))
    )
    seeds = by_trial.groupby(["setting", "seed"])
    return seeds.mean()[seeds.size() == tasks]


def summarise(by_seed: pd.DataFrame) -> pd.DataFrame:
    """A row a setting: each column's mean over seeds, its sample deviation (`_sd`), and `seeds`."""
    groups = by_seed.groupby("setting")
    return groups.mean().join(groups.std().add_suffix("_sd")).assign(seeds=groups.size())


def reliability(
    results: BenchmarkResults,
    view: View = TEST,
    scaled: bool = False,
    settings: Collection[str] | None = None,
) -> pd.DataFrame:
    """A row a setting and bin that holds images, pooled over the seeds and conditions in view."""
    key = list(ROW_KEY)
    suffix = "_scaled" if scaled else ""
    totals = {f"bin_{name}{suffix}": name for name in ("images", "correct", "confidence")}
    rows = rows_of(results, view, ["setting", *key])
    if settings is not None:
        rows = rows[rows["setting"].isin(settings)]
    in_view = pc.and_(
        pc.is_in(results.bins["trial"], pa.array(rows["trial"].unique(), pa.string())),
        pc.equal(results.bins["origin"], view.origin),
    )
    stored = results.bins.select([*key, *totals]).filter(in_view).drop_null().to_pandas()
    rows = rows.merge(stored.rename(columns=totals), on=key)
    pooled = [
        (setting, place, int(images), right / images, confidence / images)
        for setting, group in rows.groupby("setting")
        for place, (images, right, confidence) in enumerate(
            zip(*(np.sum(group[name].tolist(), axis=0) for name in totals.values()), strict=True)
        )
        if images
    ]
    return pd.DataFrame(pooled, columns=["setting", "bin", "images", "accuracy", "confidence"])
