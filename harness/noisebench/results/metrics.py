"""The table of metrics, and their definitions: in float64, and with NumPy alone."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

BINS = 15

# No class but the predicted one has a probability over a half, so these bins hold all the others.
LOWER_BINS = BINS // 2 + 1

# The columns that a predictions file has, and `correct`. For an out-of-distribution set, the
# `log_odds` of its images are `unknown`, and those of the clean test set `known`.
Predictions = dict[str, NDArray[Any]]


class Metric(NamedTuple):
    title: str
    # Gives a number, or a value an image, whose mean is the metric. None: it spans conditions.
    function: Callable[[Predictions], ArrayLike] | None
    higher_is_better: bool = False
    most: float = 1  # it ranges from 0 to this
    margin: float = 0.005  # the least gain worth having, unless the suite says otherwise
    needs: str = "correct"  # a column, without which it is empty
    per_image: Callable[[Predictions], ArrayLike] | None = None  # if `function` gives a number

    @property
    def scaled(self) -> bool:
        return self.needs.endswith("_scaled")

    @property
    def sign(self) -> int:
        """Multiplied by this, lower is better."""
        return -1 if self.higher_is_better else 1

    @property
    def direction(self) -> str:
        return "higher is better" if self.higher_is_better else "lower is better"


# The stores' columns, `--by`, the tables, the dashboard and `verify` all follow from this table.
METRICS = {
    "top1": Metric("Top-1", lambda p: p["correct"], higher_is_better=True),
    "top5": Metric("Top-5", lambda p: p["rank"] < 5, higher_is_better=True),
    "mean_class_accuracy": Metric(
        "Mean class accuracy",
        lambda p: mean_class_accuracy(p["label"], p["correct"]),
        higher_is_better=True,
        per_image=lambda p: p["correct"] * _class_weights(p["label"]),
    ),
    "nll": Metric(
        "NLL raw", lambda p: -p["log_prob"].astype(np.float64), most=math.inf, margin=0.01
    ),
    "ece": Metric("ECE raw", lambda p: expected_calibration_error(p["confidence"], p["correct"])),
    "brier": Metric("Brier", lambda p: p["brier"], most=2),
    "nll_scaled": Metric(
        "NLL scaled",
        lambda p: -p["log_prob_scaled"].astype(np.float64),
        most=math.inf,
        margin=0.01,
        needs="log_prob_scaled",
    ),
    "ece_scaled": Metric(
        "ECE scaled",
        lambda p: expected_calibration_error(p["confidence_scaled"], p["correct"]),
        needs="log_prob_scaled",
    ),
    "ece_adaptive": Metric(
        "ECE adaptive", lambda p: adaptive_calibration_error(p["confidence"], p["correct"])
    ),
    "ece_classwise": Metric(
        "ECE classwise",
        lambda p: _classwise_calibration_error(p),
        margin=0.001,
        needs="other_classes",
    ),
    "aurc": Metric(
        "AURC",
        lambda p: area_under_risk_coverage(p["log_odds"], p["correct"]),
        margin=0.002,
        needs="log_odds",
    ),
    "failure_auroc": Metric(
        "Failure AUROC",
        lambda p: auroc(p["log_odds"][p["correct"]], p["log_odds"][~p["correct"]]),
        higher_is_better=True,
        needs="log_odds",
    ),
    "ood_auroc": Metric(
        "OOD AUROC",
        lambda p: auroc(p["known"], p["unknown"]),
        higher_is_better=True,
        needs="unknown",
    ),
    "ood_fpr95": Metric(
        "OOD FPR95",
        lambda p: false_positive_rate(p["known"], p["unknown"]),
        margin=0.01,
        needs="unknown",
    ),
    "mce": Metric("mCE", None, most=2),
}
STORED_METRICS = tuple(name for name, metric in METRICS.items() if metric.function)

# AlexNet's mean error over five severities (Hendrycks and Dietterich, 2019): mCE's unit.
ALEXNET_ERRORS = {
    "gaussian_noise": 0.886428,
    "shot_noise": 0.894468,
    "impulse_noise": 0.922640,
    "defocus_blur": 0.819880,
    "glass_blur": 0.826268,
    "motion_blur": 0.785948,
    "zoom_blur": 0.798360,
    "snow": 0.866816,
    "frost": 0.826572,
    "fog": 0.819324,
    "brightness": 0.564592,
    "contrast": 0.853204,
    "elastic_transform": 0.646056,
    "pixelate": 0.717840,
    "jpeg_compression": 0.606500,
}


class ReliabilityBins(NamedTuple):
    """Totals for each bin of confidence, so that the bins of several sets can be added up."""

    images: NDArray[np.int64]
    correct: NDArray[np.int64]
    confidence: NDArray[np.float64]

    @property
    def calibration_error(self) -> float:
        return float(np.abs(self.correct - self.confidence).sum() / self.images.sum())


def reliability_bins(
    confidence: ArrayLike, correct: ArrayLike, bins: int = BINS
) -> ReliabilityBins:
    """Bins of equal width, closed on the right: 1.0 is in the last, and 0.0 in the first."""
    confidences, right = _per_image(confidence, "confidence"), _per_image(correct, "correct")
    if bins < 1:
        raise ValueError(f"`bins` must be at least 1, not {bins}.")
    if len(confidences) != len(right):
        raise ValueError(
            f"`confidence` has {len(confidences)} values and `correct` has {len(right)}."
        )
    if not ((confidences >= 0) & (confidences <= 1)).all():
        raise ValueError("`confidence` must hold probabilities, from 0 to 1, and no NaN.")
    if not ((right == 0) | (right == 1)).all():
        raise ValueError("`correct` must hold booleans, such as `prediction == label`.")
    index = _bin_of(confidences, bins)
    return ReliabilityBins(
        np.bincount(index, minlength=bins),
        np.bincount(index[right == 1], minlength=bins),
        np.bincount(index, confidences, minlength=bins).astype(np.float64),
    )


def expected_calibration_error(
    confidence: ArrayLike, correct: ArrayLike, bins: int = BINS
) -> float:
    """The gap between confidence and accuracy in each bin, weighted by its share of images."""
    return reliability_bins(confidence, correct, bins).calibration_error


def adaptive_calibration_error(
    confidence: ArrayLike, correct: ArrayLike, bins: int = BINS
) -> float:
    """Return the ECE over bins with equal numbers of images. Equal confidences share a bin."""
    confidences = _per_image(confidence, "confidence")
    parts = np.array_split(np.sort(confidences), min(bins, len(confidences)))
    index = np.searchsorted([part[-1] for part in parts], confidences)
    gaps = np.bincount(index, _per_image(correct, "correct") - confidences)
    return float(np.abs(gaps).sum() / len(confidences))


def _classwise_calibration_error(rows: Predictions) -> float:
    """Return the mean over classes of the ECE of each class's probability."""
    others, confidence = rows["other_classes"], rows["confidence"].astype(np.float64)
    gaps = np.pad(others.astype(np.float64), ((0, 0), (0, BINS - LOWER_BINS)))
    np.add.at(gaps, (rows["prediction"], _bin_of(confidence)), confidence - rows["correct"])
    of_label, wrong = np.exp(rows["log_prob"].astype(np.float64)), ~rows["correct"]
    # Rounding must not part equal probabilities at a bin's edge.
    of_label = np.where(np.isclose(of_label, confidence, 1e-6, 0), confidence, of_label)[wrong]
    np.add.at(gaps, (rows["label"][wrong], _bin_of(of_label)), of_label - 1)
    return float(np.abs(gaps).sum() / len(confidence) / len(gaps))


def area_under_risk_coverage(score: ArrayLike, correct: ArrayLike) -> float:
    """Return the mean over i of the error among the i highest scores. Ties share their errors."""
    _, group, sizes = np.unique(
        -_per_image(score, "score"), return_inverse=True, return_counts=True
    )
    errors = np.repeat(np.bincount(group, 1 - _per_image(correct, "correct")) / sizes, sizes)
    return float(np.mean(errors.cumsum() / np.arange(1, len(errors) + 1)))


def auroc(positives: ArrayLike, negatives: ArrayLike) -> float:
    """Return the chance that a positive scores higher than a negative, with ties as a half. It is
    NaN if either is missing."""
    ours, theirs = np.asarray(positives), np.sort(np.asarray(negatives))
    if not (ours.size and theirs.size):
        return math.nan
    below = np.searchsorted(theirs, ours, "left") + np.searchsorted(theirs, ours, "right")
    return float(below.mean() / 2 / theirs.size)


def false_positive_rate(positives: ArrayLike, negatives: ArrayLike) -> float:
    """Return the share of negatives that pass the highest threshold that 95% of positives pass."""
    ours = np.sort(_per_image(positives, "positives"))
    return float((_per_image(negatives, "negatives") >= ours[len(ours) // 20]).mean())


def calibration_floor(images: ArrayLike, confidence: ArrayLike) -> float:
    """Return the ECE that a perfectly calibrated model stays under about 19 times in 20, from each
    bin's number of images and mean confidence. Each bin's gap is taken to be half-normal."""
    counts, probability = np.asarray(images, np.float64), np.asarray(confidence, np.float64)
    variance = counts * probability * (1 - probability)
    mean = np.sqrt(2 / np.pi * variance).sum()
    return float((mean + 1.75 * np.sqrt((1 - 2 / np.pi) * variance.sum())) / counts.sum())


def class_totals(
    label: ArrayLike, correct: ArrayLike
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """How many images each class has, and how many of them are right."""
    labels = np.asarray(label)
    images = np.bincount(labels)
    return images, np.bincount(labels[np.asarray(correct, bool)], minlength=len(images))


def mean_class_accuracy(label: ArrayLike, correct: ArrayLike) -> float:
    """Over the classes that have an image."""
    images, right = class_totals(label, correct)
    return float((right[images > 0] / images[images > 0]).mean())


def mean_corruption_error(errors: Mapping[str, float]) -> float:
    """ImageNet-C's mCE as a fraction, from each corruption's mean error over five severities."""
    if missing := [name for name in ALEXNET_ERRORS if name not in errors]:
        raise ValueError(f"mCE needs all 15 corruptions, and lacks {', '.join(missing)}.")
    return float(np.mean([errors[name] / unit for name, unit in ALEXNET_ERRORS.items()]))


def metric_scores(predictions: Predictions) -> dict[str, Any]:
    values = {
        name: float(np.asarray(metric.function(predictions)).mean(dtype=np.float64))
        for name, metric in METRICS.items()
        if metric.function and metric.needs in predictions
    }
    return {name: value for name, value in values.items() if not math.isnan(value)}


def bin_scores(predictions: Predictions) -> dict[str, Any]:
    scores: dict[str, Any] = {}
    for suffix in ("", "_scaled") if "log_prob_scaled" in predictions else ("",):
        bins = reliability_bins(predictions[f"confidence{suffix}"], predictions["correct"])
        scores |= {f"bin_{name}{suffix}": each.tolist() for name, each in bins._asdict().items()}
    return scores


def class_scores(predictions: Predictions) -> dict[str, Any]:
    images, right = class_totals(predictions["label"], predictions["correct"])
    return {"class_images": images.tolist(), "class_correct": right.tolist()}


def _bin_of(probabilities: NDArray[np.float64], bins: int = BINS) -> NDArray[np.intp]:
    return np.searchsorted(np.arange(1, bins) / bins, probabilities, side="left")


def _class_weights(labels: NDArray[Any]) -> NDArray[np.float64]:
    sizes = np.bincount(labels)
    return len(labels) / np.count_nonzero(sizes) / sizes[labels]


def _per_image(values: ArrayLike, name: str) -> NDArray[np.float64]:
    if hasattr(values, "detach"):  # a tensor, which may have a gradient or be bfloat16
        values = values.detach().cpu().double().numpy()
    array = np.asarray(values, np.float64)
    if array.ndim != 1 or not array.size:
        raise ValueError(f"`{name}` must hold one value an image, and has shape {array.shape}.")
    return array
