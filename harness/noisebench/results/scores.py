"""An evaluation's scores: one row for each of its predictions files."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from noisebench.errors import UserError
from noisebench.files import lock
from noisebench.results import metrics
from noisebench.results.runs import RunFolder
from noisebench.results.stores import PREDICTIONS, read_table, table_from_rows, write_table

FIGURES = (
    "top1",
    "top5",
    "mean_class_accuracy",
    "nll",
    "ece",
    "brier",
    "nll_scaled",
    "ece_scaled",
)
BIN_FIELDS = [
    (f"bin_{total}{scaled}", pa.list_(pa.float64() if total == "confidence" else pa.int32()))
    for scaled in ("", "_scaled")
    for total in metrics.ReliabilityBins._fields
]
CLASS_FIELDS = [("class_images", pa.list_(pa.int32())), ("class_correct", pa.list_(pa.int32()))]

SCORES = pa.schema(
    [
        ("condition", pa.string()),
        ("checkpoint", pa.string()),
        ("batching", pa.string()),
        ("n", pa.int64()),
        *((figure, pa.float64()) for figure in FIGURES),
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
        rows = read_table(path, SCORES).to_pylist() if path.exists() else []
        scored = {tuple(row[name] for name in KEY) for row in rows}
        for file in predictions.glob("[!.]*.arrow"):
            if (key := tuple(file.stem.split("-"))) not in scored:
                rows.append(dict(zip(KEY, key, strict=True)) | _score_file(file))
        if len(rows) > len(scored):
            rows.sort(key=lambda row: [row[name] for name in KEY])
            write_table(path, table_from_rows(rows, SCORES))


def _score_file(path: Path) -> dict[str, Any]:
    predictions = read_table(path, PREDICTIONS)
    try:
        return score_predictions(predictions)
    except ValueError as error:
        raise UserError(
            f"{path}: {error} Move this file elsewhere and run the suite again."
        ) from None


def score_predictions(predictions: pa.Table) -> dict[str, Any]:
    """The figures, reliability bins and class totals of one condition's rows."""
    columns = per_image(predictions)
    correct = columns["prediction"] == columns["label"]
    scores: dict[str, Any] = {
        "n": len(correct),
        "top1": float(correct.mean()),
        "top5": metrics.top_k_accuracy(columns["rank"], 5),
        "mean_class_accuracy": metrics.mean_class_accuracy(columns["label"], correct),
        "brier": float(columns["brier"].mean(dtype=np.float64)),
    }
    for scaled in ("", "_scaled") if "log_prob_scaled" in columns else ("",):
        bins = metrics.reliability_bins(columns[f"confidence{scaled}"], correct)
        scores[f"nll{scaled}"] = metrics.negative_log_likelihood(columns[f"log_prob{scaled}"])
        scores[f"ece{scaled}"] = bins.calibration_error
        scores |= {f"bin_{name}{scaled}": each.tolist() for name, each in bins._asdict().items()}
    if predictions["corruption"][0].as_py() == "none":
        images, right = metrics.class_totals(columns["label"], correct)
        scores |= {"class_images": images.tolist(), "class_correct": right.tolist()}
    return scores


def per_image(predictions: pa.Table) -> dict[str, NDArray[Any]]:
    """The columns that vary, in the order of `sample_id`, which must count each image once."""
    names = ["sample_id", "label", "prediction", "confidence", "log_prob", "rank", "brier"]
    if predictions["log_prob_scaled"].null_count < len(predictions):
        names += ["confidence_scaled", "log_prob_scaled"]
    if not len(predictions):
        raise ValueError("holds no predictions.")
    if gaps := [name for name in names if predictions[name].null_count]:
        raise ValueError(f"some rows have no `{gaps[0]}`.")
    # `to_numpy` imports pandas too.
    columns = {name: np.from_dlpack(predictions[name].combine_chunks()) for name in names}
    order = np.argsort(columns["sample_id"], kind="stable")
    ids = columns["sample_id"][order]
    if len(repeated := ids[1:][ids[1:] == ids[:-1]]):
        raise ValueError(f"sample_id {repeated[0]} is repeated, and an image must count once.")
    if len(missing := np.setdiff1d(np.arange(len(ids)), ids, assume_unique=True)):
        raise ValueError(f"sample_id {missing[0]} is missing, and every image must count.")
    return {name: values[order] for name, values in columns.items()}
