"""Scoring rule 1: validation data picks the checkpoint and the temperature."""

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist

import numpy as np
import torch
import torch.nn.functional as F

from noisebench.bisection import bisect_ratio
from noisebench.data.batching import Images, in_batches
from noisebench.results.metrics import expected_calibration_error
from noisebench.results.runs import NO_TEMPERATURE
from noisebench.suite.recipe import CheckpointRule
from noisebench.training.devices import Devices
from noisebench.training.failures import Diverged
from noisebench.training.network import Network

NEAR_TIE = 1e-3  # of NLL, in nats
# The chance that an earlier checkpoint replaces the last although none of them is better.
FALSE_ALARMS = 0.05
# Plenty for one number, and their logits must all be held at once.
TEMPERATURE_IMAGES = 50_000
LOWEST, HIGHEST, BISECTIONS = 0.05, 20.0, 24

# One row of the curves.
Point = Mapping[str, float]


def fit_temperature(batches: Sequence[tuple[torch.Tensor, torch.Tensor]]) -> float:
    """Return the temperature of lowest NLL (Guo et al. 2017), for batches of logits and labels.

    NLL is convex in 1/T, so its slope changes sign once and bisection cannot miss. It never
    changes sign if no image is wrong, or if the model only guesses, and then there is no fit.
    """

    def is_too_low(temperature: float) -> bool:
        slope = 0.0
        for logits, labels in batches:
            # Measured from the label's logit, so that rounding cannot turn a tiny slope around.
            margins = logits.double() - logits.gather(1, labels[:, None])
            slope += float(((margins / temperature).softmax(1) * margins).sum())
        return slope > 0

    if not is_too_low(LOWEST) or is_too_low(HIGHEST):
        return NO_TEMPERATURE
    return bisect_ratio(is_too_low, LOWEST, HIGHEST, BISECTIONS)


def validate(network: Network, images: Images, devices: Devices) -> tuple[Point, torch.Tensor]:
    """Return the validation metrics, and the scaled NLL of each image that set the temperature.

    Noise is off, so that one trained model serves `active: train` and `active: both`.
    """
    recipe = network.run.recipe
    size = recipe.batch_size // (recipe.accumulate * devices.count)
    batches = in_batches(np.arange(len(images)), size)[devices.rank :: devices.count]
    parts = [torch.empty(3, 0, dtype=torch.float64, device=devices.device)]
    kept = []
    with network.testing(), devices.autocast(recipe.precision):
        for rows, inputs in zip(batches, images.inputs(batches), strict=True):
            labels, logits = images.labels(rows), network.algorithm(inputs)
            log_probs = logits.double().log_softmax(1)
            highest, prediction = log_probs.max(1)
            of_label = log_probs.gather(1, labels[:, None])[:, 0]
            parts.append(torch.stack([prediction == labels, highest.exp(), of_label]))
            if rows[0] < TEMPERATURE_IMAGES:
                kept.append((logits.cpu(), labels.cpu()))
    correct, confidence, log_prob = torch.cat(devices.gather(torch.cat(parts, 1).cpu()), 1)
    if not log_prob.isfinite().all():
        raise Diverged("the logits of validation images are not finite")

    # Joined into a few large batches, since the fit passes over them many times.
    columns = zip(*(batch for share in devices.gather(kept) for batch in share), strict=True)
    joined = list(zip(*(torch.cat(c).to(devices.device).split(4096) for c in columns), strict=True))
    temperature = fit_temperature(joined)
    losses = torch.cat(
        [F.cross_entropy(x.double() / temperature, y, reduction="none") for x, y in joined]
    )
    metrics = {
        "validation_top1": correct.mean().item(),
        "validation_nll": -log_prob.mean().item(),
        "validation_ece": expected_calibration_error(confidence, correct.bool()),
        "validation_nll_scaled": losses.mean().item(),
    }
    return metrics, losses.cpu()


def replaces_best(rule: CheckpointRule | None, curves: Sequence[Point], best: Point | None) -> bool:
    """Return whether the newest checkpoint is the best so far. The later one wins a tie."""
    newest = curves[-1]
    if best is None:
        return True
    if rule == "top1":
        return newest["validation_top1"] >= best["validation_top1"]
    if rule == "nll_scaled":
        return newest["validation_nll_scaled"] <= best["validation_nll_scaled"]
    # ECE breaks near-ties. They are measured from the lowest NLL, so that they cannot drift up.
    limit = min(point["validation_nll"] for point in curves) + NEAR_TIE
    return newest["validation_nll"] <= limit and (
        best["validation_nll"] > limit or newest["validation_ece"] < best["validation_ece"]
    )


def is_surely_better(losses: torch.Tensor, last_losses: torch.Tensor, candidates: int) -> bool:
    """Return whether the best of `candidates` earlier checkpoints beats the last beyond chance.

    The lowest of many noisy means is low partly by chance, so this is a one-sided test, paired by
    image, with Bonferroni's correction.
    """
    gains = last_losses - losses
    standard_error = gains.std() / math.sqrt(len(gains))
    return bool(gains.mean() > NormalDist().inv_cdf(1 - FALSE_ALARMS / candidates) * standard_error)
