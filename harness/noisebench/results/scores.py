"""An evaluation's scores: one row for each of its predictions files."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noisebench.errors import UserError
from noisebench.files import lock
from noisebench.results.kinds import CLEAN, kind_of_predictions
from noisebench.results.metrics import LOWER_BINS, STORED_METRICS, Predictions, ReliabilityBins
from noisebench.results.runs import RunFolder
from noisebench.results.stores import PREDICTIONS, read_table, with_columns, write_table

BIN_FIELDS = [
    (f"bin_{total}{scaled}", pa.list_(pa.float64() if total == "confidence" else pa.int32()))
    for scaled in ("", "_scaled")
    for total in ReliabilityBins._fields
]
CLASS_FIELDS = [("class_images", pa.list_(pa.int32())), ("class_correct", pa.list_(pa.int32()))]

SCORES = pa.schema(
    [
        ("condition", pa.string()),
        ("checkpoint", pa.string()),
        ("batching", pa.string()),
        ("n", pa.int64()),
        *((name, pa.float64()) for name in STORED_METRICS),
        *BIN_FIELDS,
        *CLASS_FIELDS,
    ]
)
KEY = ("condition", "checkpoint", "batching")


def update_scores(folder: RunFolder, eval_id: str) -> None:
    """Score the predictions files of an evaluation that its scores file does not hold yet."""
    path = folder.scores_file(eval_id)
    predictions = folder.predictions_file(eval_id, "*", "last", "alone").parent
    with lock(path):
        rows = read_scores(folder, eval_id).to_pylist() if path.exists() else []
        scored = {tuple(row[name] for name in KEY) for row in rows}
        for file in predictions.glob("[!.]*.arrow"):
            if (key := tuple(file.stem.split("-"))) not in scored:
                rows.append(dict(zip(KEY, key, strict=True)) | _score_file(file))
        if len(rows) > len(scored):
            rows.sort(key=lambda row: [row[name] for name in KEY])
            write_table(path, pa.Table.from_pylist(rows, SCORES))


def read_scores(folder: RunFolder, eval_id: str, fill: bool = True) -> pa.Table:
    """With `fill`, columns that an older file lacks come from the predictions still there."""
    stored = read_table(path := folder.scores_file(eval_id))
    if not fill or set(stored.column_names) >= set(SCORES.names):
        return with_columns(stored, SCORES, path)
    rows = []
    for row in stored.to_pylist():
        file = folder.predictions_file(eval_id, *map(row.get, KEY))
        rows.append(_score_file(file) | row if file.exists() else row)
    return pa.Table.from_pylist(rows, SCORES)


def _score_file(path: Path) -> dict[str, Any]:
    def clean_test() -> pa.Table:
        for file in path.parent.glob(f"[!.]*-{path.name.partition('-')[2]}"):
            table = read_table(file, PREDICTIONS)
            if kind_of_predictions(table) is CLEAN and table["split"][0].as_py() == "test":
                return table
        raise ValueError("the predictions on the clean test set are missing.")

    predictions = read_table(path, PREDICTIONS)
    try:
        return score_predictions(predictions, clean_test)
    except ValueError as error:
        raise UserError(f"{path}: {error} Move it elsewhere and run the suite again.") from None


def score_predictions(
    predictions: pa.Table, clean_test: Callable[[], pa.Table] | None = None
) -> dict[str, Any]:
    """Return one condition's row of scores. An out-of-distribution set needs `clean_test`."""
    rows, known = per_image(predictions), lambda: per_image(clean_test()) if clean_test else {}
    try:
        scores = kind_of_predictions(predictions).score(rows, known)
    except KeyError as error:
        raise ValueError(f"scoring it needs the column {error}, also on the test set.") from None
    return {"n": len(predictions)} | scores


def per_image(predictions: pa.Table) -> Predictions:
    """The columns that vary, in the order of `sample_id`, which must count each image once."""
    names = ["sample_id", "label", "prediction", "confidence", "log_prob", "rank", "brier"]
    if predictions["log_prob_scaled"].null_count < len(predictions):
        names += ["confidence_scaled", "log_prob_scaled"]
    if predictions["log_odds"].null_count < len(predictions):
        names.append("log_odds")
    if not len(predictions):
        raise ValueError("holds no predictions.")
    if gaps := [name for name in names if predictions[name].null_count]:
        raise ValueError(f"some rows have no `{gaps[0]}`.")
    columns = {name: predictions[name].to_numpy() for name in names}
    columns["correct"] = columns["prediction"] == columns["label"]
    order = np.argsort(columns["sample_id"], kind="stable")
    ids = columns["sample_id"][order]
    if len(repeated := ids[1:][ids[1:] == ids[:-1]]):
        raise ValueError(f"sample_id {repeated[0]} is repeated, and an image must count once.")
    if len(missing := np.setdiff1d(np.arange(len(ids)), ids, assume_unique=True)):
        raise ValueError(f"sample_id {missing[0]} is missing, and every image must count.")
    columns = {name: values[order] for name, values in columns.items()}
    if len(others := pc.list_flatten(predictions["other_classes"]).to_numpy()):
        if len(others) % LOWER_BINS:
            raise ValueError(f"`other_classes` must hold {LOWER_BINS} sums for each class.")
        columns["other_classes"] = others.reshape(-1, LOWER_BINS)
    return columns
