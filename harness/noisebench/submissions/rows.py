"""Whether one file of predictions could have come from logits, on the images that it names."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from noisebench.hashing import digest
from noisebench.results.kinds import kind_of
from noisebench.results.scores import per_image
from noisebench.submissions.findings import Cause
from noisebench.suite.specs import Condition

SLACK = 1e-5  # rows are worked out in float64 and stored in float32

Columns = dict[str, NDArray[Any]]
Rules = Iterator[tuple[str, NDArray[np.bool_]]]


def first_fault(
    predictions: pa.Table,
    condition: Condition,
    way: tuple[str, str],
    outputs: int,
    temperature: float | None,
) -> tuple[Cause, str] | None:
    """`way` is the checkpoint and batching, and `outputs` the number of logits."""
    try:
        rows = per_image(predictions)
    except ValueError as error:
        return "images", str(error)
    if len(predictions) != condition.data.n:
        return "images", f"has {len(predictions):,} rows for {condition.data.n:,} images."
    constants = condition.model_dump(include={"split", "corruption", "severity"})
    for name, value in (constants | {"checkpoint": way[0], "batching": way[1]}).items():
        if predictions[name].unique().to_pylist() != [value]:
            return "rows", f"its column `{name}` does not hold {value} throughout."
    is_older = predictions["origin"].null_count == len(predictions) and "log_odds" not in rows
    origins = predictions["origin"].unique().to_pylist()
    if origins != [condition.origin] and (not is_older or kind_of(condition).is_unknown):
        return "rows", f"its column `origin` does not hold {condition.origin} throughout."
    if digest(rows["label"].tolist()) != condition.data.labels_fingerprint:
        return "labels", "its labels are not those of the data."
    if ("log_prob_scaled" in rows) != (temperature is not None):
        return "rows", "it must have scaled columns if its run has a temperature, and only then."
    with np.errstate(all="ignore"):  # NaN breaks every rule, since each says what must hold
        for complaint, holds in _rules(rows, outputs, temperature):
            if len(broken := np.flatnonzero(~holds)):
                return "rows", f"{complaint} in {len(broken):,} row(s), from sample_id {broken[0]}."
    if "other_classes" in rows and not _adds_up(rows, outputs):
        return "rows", "`other_classes` contradicts the probabilities."
    return None


def _adds_up(rows: Columns, outputs: int) -> bool:
    """The other classes have all the probability that the prediction and the label have not."""
    others = rows["other_classes"].astype(np.float64)
    of_label = np.exp(rows["log_prob"].astype(np.float64)) * ~rows["correct"]
    gap = others.sum() - (1 - rows["confidence"].astype(np.float64) - of_label).sum()
    return bool(
        len(others) == outputs and others.min() >= -SLACK and abs(gap) <= SLACK * len(of_label)
    )


def _rules(rows: Columns, outputs: int, temperature: float | None) -> Rules:
    for name in ("label", "prediction", "rank"):
        yield f"`{name}` is out of range", (rows[name] >= 0) & (rows[name] < outputs)
    right = rows["prediction"] == rows["label"]
    yield "`rank` contradicts `prediction` and `label`", (rows["rank"] == 0) == right

    confidence, log_prob = (rows[name].astype(np.float64) for name in ("confidence", "log_prob"))
    yield from _probability_rules("", confidence, log_prob, rows["rank"], outputs)
    # The squared probabilities add up to at least the two known ones, and at most the largest.
    squares = rows["brier"] + 2 * np.exp(log_prob) - 1
    least = confidence**2 + np.where(right, 0, np.exp(2 * log_prob))
    is_possible = (squares >= least - SLACK) & (squares <= confidence + SLACK)
    yield "`brier` contradicts the probabilities", is_possible

    if "log_odds" in rows:
        odds = rows["log_odds"].astype(np.float64)
        log_top, log_rest = -np.logaddexp(0, -odds), -np.logaddexp(0, odds)
        # Where `confidence` has saturated, `log_prob` has not.
        fits = np.where(
            right,
            np.isclose(log_top, log_prob, 1e-3, 1e-12),
            log_prob <= log_rest * (1 - 1e-4) + SLACK,
        )
        yield (
            "`log_odds` contradicts the probabilities",
            fits & np.isclose(np.exp(log_top), confidence, 0, SLACK),
        )

    if temperature is not None:
        scaled = rows["confidence_scaled"].astype(np.float64)
        log_scaled = rows["log_prob_scaled"].astype(np.float64)
        yield from _probability_rules("_scaled", scaled, log_scaled, rows["rank"], outputs)
        # Scaling divides the gap between two logits by the temperature.
        gap, scaled_gap = np.log(confidence) - log_prob, np.log(scaled) - log_scaled
        follows = np.isclose(scaled_gap, gap / temperature, rtol=1e-4, atol=1e-4)
        moves_the_right_way = np.sign(temperature - 1) * (confidence - scaled) >= -SLACK
        yield "the scaled columns contradict the temperature", follows & moves_the_right_way


def _probability_rules(
    suffix: str, confidence: NDArray[Any], log_prob: NDArray[Any], rank: NDArray[Any], outputs: int
) -> Rules:
    yield f"`confidence{suffix}` is no probability", (confidence > 0) & (confidence <= 1)
    yield f"`log_prob{suffix}` is no log-probability", np.isfinite(log_prob) & (log_prob <= 0)
    of_label = np.exp(log_prob)
    # `rank` classes are at least as likely as the label, and none is likelier than the prediction.
    possible = np.where(
        rank == 0,
        np.abs(of_label - confidence) <= SLACK,
        (of_label <= confidence + SLACK) & (confidence + rank * of_label <= 1 + SLACK),
    )
    possible &= rank * confidence + (outputs - rank) * of_label >= 1 - SLACK
    yield f"`confidence{suffix}` contradicts `log_prob{suffix}` and `rank`", possible
