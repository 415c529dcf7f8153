"""Paired differences, Holm's correction and the bootstrap."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtr, stdtrit  # scipy.stats takes a second longer to import

ALPHA = 0.05
RESAMPLES = 2000
# 0.81 - 0.80 and 0.91 - 0.90 differ by rounding alone, which is no variance.
_ROUNDING = 1e-12
_DRAWS_AT_ONCE = 4_000_000


class Paired(NamedTuple):
    """A mean difference with its 95% t interval. What the pairs cannot give is NaN."""

    pairs: int
    difference: float = math.nan
    error: float = math.nan  # the standard error
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan


def paired_difference(ours: ArrayLike, baseline: ArrayLike) -> Paired:
    """Return `ours` minus `baseline`, pair by pair, where neither is NaN."""
    with np.errstate(invalid="ignore"):
        differences = np.asarray(ours, np.float64) - np.asarray(baseline, np.float64)
        differences = differences[~np.isnan(differences)]
        if not (pairs := len(differences)):
            return Paired(0)
        mean = float(differences.mean())
    if pairs < 2 or not math.isfinite(mean) or (sd := differences.std(ddof=1)) < _ROUNDING:
        return Paired(pairs, mean)
    error = float(sd) / math.sqrt(pairs)
    margin = half_interval(error, pairs, ALPHA)
    p = 2 * float(stdtr(pairs - 1, -abs(mean) / error))
    return Paired(pairs, mean, error, mean - margin, mean + margin, p)


def half_interval(error: float, pairs: int, alpha: float) -> float:
    return error * float(stdtrit(pairs - 1, 1 - alpha / 2))


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Adjusted p-values. A NaN stays one, and still counts as a comparison."""
    p = np.asarray(p_values, np.float64)
    order = np.argsort(p, kind="stable")
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def smallest_detectable(family: Sequence[Paired]) -> list[float]:
    """For each comparison, the least difference that would pass Holm's test, given its
    standard error and the other comparisons as they are."""
    p = np.array([each.p for each in family])
    smallest = []
    for place, each in enumerate(family):
        others = np.sort(np.delete(p, place))
        passed = np.cumprod(others * np.arange(len(p), 1, -1) <= ALPHA).sum()
        smallest.append(half_interval(each.error, each.pairs, ALPHA / (len(p) - passed)))
    return smallest


def compare(
    ours: NDArray[Any], baselines: NDArray[Any], complete: NDArray[Any], sign: int
) -> pd.DataFrame:
    """Test a family of comparisons: a row each, and a column a seed. `sign` makes lower better."""
    family = list(map(paired_difference, ours, baselines))
    family = [each if ok else Paired(*each[:2]) for each, ok in zip(family, complete, strict=True)]
    found = pd.DataFrame(family, columns=list(Paired._fields), dtype=float).drop(columns="error")
    found = found.assign(p_holm=holm(found["p"]), detectable=smallest_detectable(family))
    verdict = np.where(sign * found["difference"] < 0, "better", "worse").astype(object)
    verdict[found["p_holm"] > ALPHA] = "unclear"
    verdict[found["p_holm"].isna()] = None
    return found.astype({"pairs": "Int64"}).assign(verdict=pd.Series(verdict, dtype=object))


def bootstrap_means(values: NDArray[Any], seed: int) -> NDArray[np.float64]:
    """Means of `values` (comparison, image) over resampled images: (comparison, resample).

    Every comparison meets the same resamples, so that none depends on which others are there.
    """
    images = values.shape[1]
    generator = np.random.default_rng(seed)
    step = max(1, _DRAWS_AT_ONCE // images)
    means = []
    for start in range(0, RESAMPLES, step):
        draws = generator.integers(images, size=(min(step, RESAMPLES - start), images))
        counts = np.array([np.bincount(row, minlength=images) for row in draws], np.float64)
        means.append(values @ counts.T / images)
    return np.concatenate(means, axis=1)
