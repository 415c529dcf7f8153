"""How much a difference owes to the sample of test images, which seeds do not vary."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisebench.comparison.statistics import ALPHA, RESAMPLES, bootstrap_means
from noisebench.errors import UserError
from noisebench.hashing import derive_seed
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.scores import per_image
from noisebench.results.stores import read_table
from noisebench.results.summaries import TEST, rows_of

Columns = dict[str, NDArray[Any]]


def _class_balanced(rows: Columns) -> NDArray[Any]:
    sizes = np.bincount(rows["label"])
    weights = len(rows["label"]) / np.count_nonzero(sizes) / sizes[rows["label"]]
    return weights * (rows["prediction"] == rows["label"])


# The metrics that are a mean over images. ECE is not one, and resampling biases it upwards.
TERMS: dict[str, Callable[[Columns], NDArray[Any]]] = {
    "top1": lambda rows: rows["prediction"] == rows["label"],
    "top5": lambda rows: rows["rank"] < 5,
    "mean_class_accuracy": _class_balanced,
    "nll": lambda rows: -rows["log_prob"],
    "nll_scaled": lambda rows: -rows["log_prob_scaled"],
    "brier": lambda rows: rows["brier"],
}


def image_intervals(board: Leaderboard, metric: str) -> pd.DataFrame:
    """The 95% percentile interval of each row's difference from its baseline, over resampled
    clean test images: `images_low` and `images_high`. It needs both sides' predictions."""
    differences = _image_differences(board, metric) if metric in TERMS else {}
    means = np.zeros((len(differences), RESAMPLES))
    # Tasks with one target share its images, and so its resamples.
    for images in next(iter(differences.values()), {}):
        values = np.array([each[images] for each in differences.values()])
        means += bootstrap_means(values, derive_seed("bootstrap", images))
    low, high = np.quantile(means, [ALPHA / 2, 1 - ALPHA / 2], axis=1)
    return pd.DataFrame({"images_low": low, "images_high": high}, index=list(differences))


def _image_differences(board: Leaderboard, metric: str) -> dict[str, Columns]:
    """By setting and test set, each image's share of the mean difference over paired seeds."""
    results, benchmark = board.results, board.benchmark
    rows = rows_of(results, TEST)
    trial_ids = rows.groupby(["setting", "seed"])["trial"].agg(list)
    seeds = defaultdict(set)
    for setting, seed in board.figures()[metric].dropna().index:
        seeds[setting].add(seed)

    @lru_cache(maxsize=2)  # a row, and the baseline that the next row shares
    def shares(setting: str, paired: tuple[int, ...]) -> Columns:
        totals: Columns = {}
        for trial_id in (each for seed in paired for each in trial_ids[setting, seed]):
            trial = results.trials[trial_id]
            test = next(
                each
                for each in benchmark.conditions_of(trial)
                if (each.split, each.origin) == (TEST.split, TEST.origin)
            )
            path = results.run_folder(trial_id).predictions_file(
                trial.eval_id, test.key, benchmark.ranked_checkpoint, "alone"
            )
            predictions = read_table(path)
            try:
                terms = TERMS[metric](per_image(predictions)).astype(np.float64)
            except ValueError as error:
                raise UserError(f"{path}: {error}") from None
            share = terms / (len(paired) * len(benchmark.tasks))
            totals[test.key] = totals.get(test.key, 0) + share
        return totals

    differences = {}
    for setting, baseline in board.baselines.items():
        if not (paired := tuple(sorted(seeds[setting] & seeds[baseline]))):
            continue
        try:
            theirs, ours = shares(baseline, paired), shares(setting, paired)
        except FileNotFoundError:
            continue
        differences[setting] = {images: ours[images] - theirs[images] for images in ours}
    return differences
