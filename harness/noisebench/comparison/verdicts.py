"""One interval for each comparison, and the verdict that is read from it.

These are repeated confidence intervals (Jennison and Turnbull, 1989): paired t intervals whose
error rates add up to ALPHA over all comparisons and all planned looks. They hold all at once, so
it does not matter which look a comparison stops at, or why.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri, stdtrit  # scipy.stats takes a second longer to import

# We promise 5%. The rest is left for differences that are not quite normal.
ALPHA = 0.04
POWER = 0.8  # that `seeds_needed` aims for
# 0.81 - 0.80 and 0.91 - 0.90 differ by rounding alone, which is no variance.
_ROUNDING = 1e-12
_ROUND_COUNTS = np.array([*range(2, 20), *range(20, 100, 5), *range(100, 1000, 50)])


class Interval(NamedTuple):
    """A mean paired difference. Each field is a number, or an array over comparisons."""

    difference: Any
    low: Any
    high: Any
    sd: Any  # of the differences


@dataclass(frozen=True)
class Rule:
    comparisons: int  # that share ALPHA
    margin: float  # the least gain worth having
    sign: int = 1  # -1 where higher is better
    looks: tuple[int, ...] = ()

    def interval(
        self, differences: ArrayLike, resolution: float = 0, image_error: float = 0
    ) -> Interval:
        """The last axis of `differences` holds the seeds of one look: at least two.

        Where they all agree, `resolution` stands in for their deviation, since counts of images
        can tie by chance. `image_error` is the standard error from sampling the test images.
        """
        values = np.asarray(differences, np.float64)
        seeds, mean, sd = values.shape[-1], values.mean(-1), values.std(-1, ddof=1)
        sd = np.where(sd < _ROUNDING, resolution, sd)
        half = self._half_width(seeds, self._tail(seeds), sd, image_error)
        return Interval(mean, mean - half, mean + half, sd)

    def verdict(self, interval: Interval) -> NDArray[np.str_]:
        gains = -self.sign * np.array([interval.low, interval.high])
        least, most = gains.min(0), gains.max(0)
        holds = [least > 0, most < 0, most < self.margin]
        return np.select(holds, ["better", "worse", "no gain"], "unclear")

    def seeds_needed(self, interval: Interval, seeds: int, image_error: float = 0) -> float:
        """Return about how many seeds would settle one comparison, if its mean and deviation
        held. It is infinite from 1,000 on."""
        gain = -self.sign * interval.difference
        counts = _ROUND_COUNTS[seeds < _ROUND_COUNTS]
        tail = self._tail(max(self.looks, default=seeds))
        reach = self._half_width(counts, tail, interval.sd, image_error)
        reach += ndtri(POWER) * interval.sd / np.sqrt(counts)
        return float(min(counts[reach < max(gain, self.margin - gain)], default=np.inf))

    def _tail(self, seeds: int) -> float:
        """A look spends its share of ALPHA in proportion to its seeds."""
        share = seeds / sum(self.looks) if self.looks else 1
        return ALPHA * share / self.comparisons / 2

    @staticmethod
    def _half_width(seeds: Any, tail: float, sd: Any, image_error: float) -> Any:
        over_seeds = stdtrit(seeds - 1, 1 - tail) * sd / np.sqrt(seeds)
        return np.hypot(over_seeds, ndtri(1 - tail) * image_error)
