"""How much a difference owes to the sample of test images, which seeds do not vary."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from noisebench.errors import UserError
from noisebench.results.kinds import CLEAN
from noisebench.results.loading import BenchmarkResults
from noisebench.results.metrics import METRICS, Predictions
from noisebench.results.scores import per_image
from noisebench.results.stores import PREDICTIONS, read_table
from noisebench.results.summaries import View, rows_of


class Bootstrap:
    """Resamples the images of one clean test set. For a mean, that has a closed form."""

    def __init__(self, results: BenchmarkResults, view: View, metric: str) -> None:
        self.results, self.view, self.metric = results, view, METRICS[metric]
        self.rows = rows_of(results, view, ["setting", "seed", "trial"])
        self._shares = lru_cache(maxsize=2)(self._read)  # a row, and the baseline

    def standard_error(self, setting: str, baseline: str, seeds: Sequence[int]) -> float | None:
        """Return that of the mean difference. It is None without the predictions, and for a
        metric such as ECE, which is no mean over images."""
        if self.view.kind is not CLEAN:
            return None
        try:
            theirs, ours = (self._shares(each, tuple(seeds)) for each in (baseline, setting))
        except FileNotFoundError:
            return None
        if not all(each.ndim for each in ours.values()):
            return None
        variances = [(ours[key] - theirs[key]).var() / len(ours[key]) for key in ours]
        return float(np.sqrt(sum(variances)))

    def _read(self, setting: str, seeds: tuple[int, ...]) -> Predictions:
        """Return each image's share of the mean over seeds and tasks, by condition. Tasks with one
        target share its images."""
        benchmark, view = self.results.benchmark, self.view
        function = self.metric.per_image or self.metric.function
        assert function
        rows = self.rows[(self.rows["setting"] == setting) & self.rows["seed"].isin(seeds)]
        totals: Predictions = {}
        for trial_id in rows["trial"]:
            trial = self.results.trials[trial_id]
            key = next(
                each.key
                for each in benchmark.conditions_of(trial)
                if (each.split, each.origin) == (view.split, view.origin)
            )
            path = self.results.run_folder(trial_id).predictions_file(
                trial.eval_id, key, view.checkpoint or benchmark.ranked_checkpoint, view.batching
            )
            predictions = read_table(path, PREDICTIONS)
            try:
                values = np.asarray(function(per_image(predictions)), np.float64)
            except ValueError as error:
                raise UserError(f"{path}: {error}") from None
            totals[key] = totals.get(key, 0) + values / len(rows)
        return totals
