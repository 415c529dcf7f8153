"""Sentences about a benchmark, which the tables, the summary and the dashboard share."""

import numpy as np
import pandas as pd

from noisebench.reporting.paper import is_rate
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.metrics import METRICS, calibration_floor
from noisebench.results.summaries import (
    TEST,
    VALIDATION,
    View,
    conditions_in,
    is_adaptation,
    main_metric,
    reliability,
)
from noisebench.suite.benchmark import Benchmark
from noisebench.suite.specs import BASELINE, MIN_VALIDATION_IMAGES

FITS = 0.95  # the Top-1 on its training images at which a network has begun to overfit
COST = "Cost is training time over the baseline's. It varies with the machine's load."
DIFFERENCE = (
    "Δ is the method minus the baseline, paired by seed. The intervals hold for all rows at once, "
    "and each verdict is read from its interval. One seed gives none."
)


def selection(board: Leaderboard) -> str:
    """Say how settings were picked, or why they were not."""
    benchmark = board.benchmark
    if board.selects:
        data = "source validation data" if is_adaptation(benchmark) else "validation data"
        metric = main_metric(benchmark) if benchmark.search else board.metric_for(VALIDATION)
        seeds = ", on other seeds than these" if benchmark.search else ""
        return (
            f"Each method's setting is picked on {data}, by {METRICS[metric].title}{seeds}. "
            "Scaled metrics use a temperature fitted on the same data."
        )
    sources = {task.source for task in benchmark.tasks}
    splits = [benchmark.dataset.splits.get(VALIDATION.split)]
    splits += [
        each.validation for name, each in benchmark.dataset.domains.items() if name in sources
    ]
    reason = "There is no validation data that the weights have not seen"
    if 0 < (images := min((each.n for each in splits if each), default=0)) < MIN_VALIDATION_IMAGES:
        reason = f"Validation has only {images} of the {MIN_VALIDATION_IMAGES} images it needs"
    return (
        f"{reason}, so nothing is selected, scaled or marked as collapsed, and each setting has a "
        "row."
    )


def differences(board: Leaderboard, rows: pd.DataFrame, metric: str) -> list[str]:
    """Explain the columns of `columns.difference`."""
    return [DIFFERENCE, *verdicts(board, rows, metric), *coverage(board, rows)]


def verdicts(board: Leaderboard, rows: pd.DataFrame, metric: str) -> list[str]:
    margin = board.margin(metric)
    unit = "point" if 100 * margin == 1 else "points"
    points = f" ({100 * margin:g} {unit})" if is_rate(metric) else ""
    gain = f"{margin:g}{points} in {METRICS[metric].title}"
    meanings = {
        "no gain": f"No gain: a gain of {gain} is ruled out.",
        "unclear": "Unclear (n): about n seeds would settle it.",
    }
    return [meaning for verdict, meaning in meanings.items() if (rows["verdict"] == verdict).any()]


def coverage(board: Leaderboard, rows: pd.DataFrame) -> list[str]:
    if not board.bootstrap:
        return []
    if lacking := list(rows["label"][rows["covers"] == "seeds"]):
        return [
            f"The intervals of {', '.join(lacking)} cover seeds alone. To cover test images too, "
            "they need the predictions on a clean set, and a metric that is a mean over images."
        ]
    return ["The intervals cover both the seeds and the sampling of test images."]


def adjusted(rows: pd.DataFrame) -> list[str]:
    note = "Rows with fewer seeds than the baseline show its mean plus their own Δ."
    return [note] if rows["adjusted"].any() else []


def overlaps(benchmark: Benchmark) -> list[str]:
    return [
        f"{each.images:,} image(s) of {each.split} have an exact copy in {each.other}."
        for each in benchmark.dataset.overlaps
    ]


def other_photos(benchmark: Benchmark, view: View) -> list[str]:
    note = "Tiny-ImageNet-C was made from other photos than the clean test set."
    return [note] if (benchmark.dataset.name, view.origin) == ("tiny_imagenet", "released") else []


def label_noise(benchmark: Benchmark) -> list[str]:
    note = f"{100 * benchmark.label_noise:g}% of the training labels were moved to other classes."
    return [note] if benchmark.label_noise else []


def searching(benchmark: Benchmark) -> list[str]:
    done = {(trial.algorithm, trial.label) for trial in benchmark.trials}
    labels = [each.label for each in benchmark.search if (each.algorithm, each.label) not in done]
    note = (
        f"The search for the best setting has not finished for {', '.join(dict.fromkeys(labels))}."
    )
    return [note] if labels else []


def limits(board: Leaderboard) -> list[str]:
    """Say what this benchmark cannot tell, going by its baseline."""
    rows = board.every_setting().query("chosen")
    baselines = rows[rows["label"] == BASELINE]
    if baselines.empty or is_adaptation(board.benchmark):
        return []
    notes, baseline = [], baselines.sort_values("changed_recipe", kind="stable").iloc[0]
    if baseline["train_top1"] < FITS:
        notes.append(
            f"The baseline does not fit its training data (Top-1 {baseline['train_top1']:.3f}), so "
            "this benchmark cannot tell what noise does against overfitting. Train for longer."
        )
    ece = "ece_scaled" if board.selects and board.by != "ece" else "ece"
    bins = reliability(board.results, TEST, METRICS[ece].scaled, [str(baseline.name)])
    images = conditions_in(board.benchmark, TEST)[0].data.n
    shares = np.array(bins["images"] / bins["images"].sum(), float)
    if len(bins) and baseline[ece] <= calibration_floor(shares * images, bins["confidence"]):
        notes.append(
            f"{METRICS[ece].title} ({baseline[ece]:.3f}) is at the floor for {images:,} images, "
            "so it cannot show a gain."
        )
    return notes
