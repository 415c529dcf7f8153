"""How much a difference owes to the sample of test images, which seeds do not vary."""

from collections import defaultdict
from functools import lru_cache

import numpy as np
import pandas as pd

from noisebench.comparison.statistics import ALPHA, RESAMPLES, bootstrap_means
from noisebench.errors import UserError
from noisebench.hashing import derive_seed
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.metrics import METRICS, Predictions
from noisebench.results.scores import per_image
from noisebench.results.stores import read_table
from noisebench.results.summaries import TEST, rows_of


def image_intervals(board: Leaderboard, metric: str) -> pd.DataFrame:
    """The 95% percentile interval of each row's difference from its baseline, over resampled
    clean test images: `images_low` and `images_high`. It needs both sides' predictions."""
    differences = _image_differences(board, metric)
    means = np.zeros((len(differences), RESAMPLES))
    # Tasks with one target share its images, and so its resamples.
    for images in next(iter(differences.values()), {}):
        values = np.array([each[images] for each in differences.values()])
        means += bootstrap_means(values, derive_seed("bootstrap", images))
    low, high = np.quantile(means, [ALPHA / 2, 1 - ALPHA / 2], axis=1)
    return pd.DataFrame({"images_low": low, "images_high": high}, index=list(differences))


def _image_differences(board: Leaderboard, metric: str) -> dict[str, Predictions]:
    """By setting and test set, each image's share of the mean difference over paired seeds."""
    results, benchmark = board.results, board.benchmark
    rows, function = rows_of(results, TEST), METRICS[metric].per_image or METRICS[metric].function
    assert function
    trial_ids = rows.groupby(["setting", "seed"])["trial"].agg(list)
    seeds = defaultdict(set)
    for setting, seed in board.by_seed()[metric].dropna().index:
        seeds[setting].add(seed)

    @lru_cache(maxsize=2)  # a row, and the baseline that the next row shares
    def shares(setting: str, paired: tuple[int, ...]) -> Predictions:
        totals: Predictions = {}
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
                terms = np.asarray(function(per_image(predictions)), np.float64)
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
        # ECE is no mean over images, and resampling would bias it upwards.
        if all(each.ndim for each in ours.values()):
            differences[setting] = {images: ours[images] - theirs[images] for images in ours}
    return differences
