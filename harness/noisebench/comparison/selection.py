"""Which setting stands for a method, which ones have collapsed, and how rows are ranked.

Scores are signed so that lower is better.
"""

import numpy as np
import pandas as pd

COLLAPSE = 0.9  # of the baseline's validation Top-1
COLLAPSE_ERRORS = 3  # standard errors of the gap, so that chance marks nothing
TIE = 1e-10  # means that are closer differ by rounding alone


def has_collapsed(top1: pd.Series, baseline: pd.Series, images: int) -> pd.Series:
    error = np.sqrt((top1 * (1 - top1) + baseline * (1 - baseline)) / images)
    return (top1 < COLLAPSE * baseline) & (baseline - top1 > COLLAPSE_ERRORS * error)


def pick(scores: pd.DataFrame, collapsed: pd.Series) -> str:
    """Return the best setting, from validation scores with a row a setting and a column a seed."""
    finished = scores.count(axis=1)
    if (usable := ~collapsed & (finished > 0)).any():
        scores, finished = scores[usable], finished[usable]
    # The seed that diverged may have been the worst, so fewer seeds never beat more.
    scores = scores[finished == finished.max()]
    if not (shared := scores.dropna(axis=1)).empty:
        scores = shared
    means = scores.mean(axis=1).fillna(np.inf)
    return str((means <= means.min() + TIE).idxmax())


def ranks(scores: pd.Series) -> pd.Series:
    """Ties share a rank, and NaN has none."""
    rank = scores.map(lambda score: 1 + (scores < score - TIE).sum(), na_action="ignore")
    return rank.astype("Int64")
