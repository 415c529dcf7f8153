"""Each setting minus its baseline, paired by seed, with its interval and verdict."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from noisebench.comparison.looks import last_look
from noisebench.comparison.verdicts import Rule
from noisebench.results import summaries
from noisebench.results.bootstrap import Bootstrap
from noisebench.results.loading import BenchmarkResults
from noisebench.results.metrics import METRICS
from noisebench.results.summaries import TEST, View

_COLUMNS: dict[str, Any] = {
    "pairs": "Int64",
    **dict.fromkeys(["difference", "low", "high", "seeds_needed"], float),
    **dict.fromkeys(["verdict", "covers"], object),
}


class Pair(NamedTuple):
    setting: str
    baseline: str
    swept: int  # the pairs of settings that it was picked from, on these very seeds
    provisional: bool  # a pending run may yet pick another


def paired_differences(
    results: BenchmarkResults,
    pairs: Sequence[Pair],
    view: View,
    metric: str,
    margin: float,
    bootstrap: bool,
) -> pd.DataFrame:
    """Return a row for each pair, by its setting. Their intervals hold all at once."""
    benchmark, planned = results.benchmark, results.planned_seeds
    values = summaries.seed_metrics(results, view)[metric].dropna().to_dict()
    images = Bootstrap(results, view, metric) if bootstrap else None
    comparisons = max(benchmark.comparisons, len(pairs))

    def compare(pair: Pair) -> dict[str, Any]:
        ours, theirs = pair.setting, pair.baseline
        looks = () if results.derived & {ours, theirs} else benchmark.looks
        seeds = [each for each in planned[ours] if each in planned[theirs]]
        seeds = seeds[: last_look(looks, len(seeds))]
        differences = _paired(values, pair, seeds)
        found = {
            "pairs": len(differences),
            "difference": sum(differences) / len(differences) if differences else None,
        }
        # The seeds that are left may be the best ones.
        is_whole = len(differences) == len(seeds) > 1 and bool(np.isfinite(differences).all())
        is_whole &= all((ours, each) in values for each in planned[ours])
        if not is_whole or pair.provisional:
            return found

        rule = Rule(comparisons * pair.swept, margin, METRICS[metric].sign, looks)
        # Equal counts can be chance, unless the predictions are the same.
        is_same = not any(differences) and _has_same_nll(results, pair, seeds)
        resolution = 0 if is_same else 1 / summaries.conditions_in(benchmark, view)[0].data.n
        error = images.standard_error(ours, theirs, seeds) if images else None
        interval = rule.interval(differences, resolution, error or 0)
        verdict = rule.verdict(interval).item()
        if verdict == "unclear":
            found["seeds_needed"] = rule.seeds_needed(interval, len(seeds), error or 0)
        return found | {
            "low": interval.low,
            "high": interval.high,
            "verdict": verdict,
            "covers": "seeds" if error is None else "seeds and images",
        }

    index = pd.Index([pair.setting for pair in pairs])
    return pd.DataFrame(list(map(compare, pairs)), index, list(_COLUMNS)).astype(_COLUMNS)


def _paired(values: dict[Any, float], pair: Pair, seeds: Sequence[int]) -> list[float]:
    """`values` is by (setting, seed). A seed that either side lacks is left out."""
    keys = (((pair.setting, seed), (pair.baseline, seed)) for seed in seeds)
    return [
        values[ours] - values[theirs] for ours, theirs in keys if {ours, theirs} <= values.keys()
    ]


def _has_same_nll(results: BenchmarkResults, pair: Pair, seeds: Sequence[int]) -> bool:
    return not any(_paired(summaries.seed_metrics(results, TEST)["nll"].to_dict(), pair, seeds))
