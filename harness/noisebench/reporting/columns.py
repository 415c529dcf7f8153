"""The columns that tables share, from the frames of a leaderboard."""

import pandas as pd

from noisebench.reporting.rendering import Column
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.settings import COLLAPSE
from noisebench.results.summaries import METRICS, is_adaptation

EMPTY = "-"

MARK_NAMES = {
    "collapsed": "collapsed",
    "batch_dependent": "batch-dependent",
    "incomplete": "incomplete",
    "changed_recipe": "changed recipe",
    "unscaled": "unscaled",
    "majority_class": "majority class",
    "other_setup": "other setup",
}
MARK_MEANINGS = {
    "collapsed": f"its validation Top-1 is under {COLLAPSE} of the baseline's, so it has no rank.",
    "batch_dependent": "other images in a batch move its predictions, so it is ranked on "
    "images scored alone. The batch audit shows by how much.",
    "incomplete": "some of its runs diverged, failed or have not finished. It has no rank, and no "
    "comparison with it has a verdict.",
    "unscaled": "on some seeds the temperature fit ran to a bound, as it does when no validation "
    "image is wrong. Their scaled values are the raw ones.",
    "majority_class": "its Top-1 is no better than always predicting the commonest class.",
    "other_setup": "it was trained on another device, or with other threads, precision or "
    "libraries, than its baseline. Rounding then differs, so its seeds are not exactly paired.",
    "changed_recipe": "it was not trained with the benchmark's recipe.",
}


def number(value: float, spec: str = ".3f") -> str:
    return EMPTY if pd.isna(value) else format(value, spec)


def mean_and_sd(mean: float, sd: float, spec: str = ".3f") -> str:
    return number(mean, spec) + ("" if pd.isna(sd) else f"±{sd:{spec.lstrip('+')}}")


def figure(rows: pd.DataFrame, name: str, header: str = "", spec: str = ".3f") -> Column:
    cells = [mean_and_sd(*pair, spec) for pair in zip(rows[name], rows[f"{name}_sd"], strict=True)]
    return Column(header or METRICS[name].title, cells)


def plain(rows: pd.DataFrame, name: str, header: str, spec: str, joined: bool = False) -> Column:
    return Column(header, [number(value, spec) for value in rows[name]], joined=joined)


def text(rows: pd.DataFrame, name: str, header: str, key: bool = False) -> Column:
    return Column(header, list(rows[name]), figure=False, key=key)


def names(board: Leaderboard, rows: pd.DataFrame, settings: bool = False) -> list[Column]:
    """What each row is. The setting is part of that wherever a label may have several rows."""
    labels = []
    for label, flags in zip(rows["label"], _flags(rows).to_dict("records"), strict=True):
        marks = [MARK_NAMES[str(mark)] for mark, flag in flags.items() if flag]
        labels.append(f"{label} ({', '.join(marks)})" if marks else label)
    columns = [Column("Method", labels, figure=False, key=True)]
    if is_adaptation(board.benchmark):
        columns.insert(0, text(rows, "algorithm", "Algorithm", key=True))
    if settings or not board.selects:
        columns.append(text(rows, "description", "Setting", key=True))
    return columns


def seeds(rows: pd.DataFrame) -> Column:
    counts = zip(rows["seeds"], rows["planned"], strict=True)
    return Column("Seeds", [f"{n}/{planned}" if n < planned else str(n) for n, planned in counts])


def interval(rows: pd.DataFrame, low: str, high: str, header: str) -> Column:
    ends = zip(rows[low], rows[high], strict=True)
    cells = [EMPTY if pd.isna(start) else f"{start:+.4f} to {end:+.4f}" for start, end in ends]
    return Column(header, cells, joined=True)


def difference(rows: pd.DataFrame, metric: str) -> list[Column]:
    """The paired difference, its interval and its verdict, which stay together."""
    verdicts = [
        "baseline" if pd.isna(pairs) else verdict if isinstance(verdict, str) else EMPTY
        for pairs, verdict in zip(rows["pairs"], rows["verdict"], strict=True)
    ]
    return [
        plain(rows, "difference", f"Δ {METRICS[metric].title}", "+.4f"),
        interval(rows, "low", "high", "95% over seeds"),
        Column("Verdict", verdicts, figure=False, joined=True),
    ]


def mark_notes(rows: pd.DataFrame) -> list[str]:
    flags = _flags(rows)
    notes = [
        f"{MARK_NAMES[mark]}: {MARK_MEANINGS[mark]}" for mark in MARK_NAMES if flags[mark].any()
    ]
    if flags["other_setup"].any():
        setups = rows[["label", "other_setup"]].dropna().drop_duplicates().to_numpy()
        notes += [f"The setup of {label}: {changes}." for label, changes in setups]
    return notes


def causes(unfinished: pd.DataFrame) -> list[str]:
    return [
        f"seed {row['struck_seeds'].strip('[]')} {row['status']}"
        + (f" on {row['conditions']}" if row["conditions"] else "")
        + f": {row['cause']}"
        for row in unfinished.to_dict("records")
    ]


def _flags(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.reindex(columns=list(MARK_NAMES)).astype(object).fillna(False).astype(bool)
