"""Scoring rules 3 and 4: whether other images move an image's logits, and how strong noise is."""

import numpy as np
import torch
import torch.nn.functional as F

from noisebench.evaluation.predictor import Predictor
from noisebench.models.method_calls import per_batch
from noisebench.noise import Noise

LARGEST_BATCH = 32
# Relative to the logits. The two passes have equal shapes, so they round alike.
TOLERANCE = 1e-4


def depends_on_other_images(predictor: Predictor, pool: torch.Tensor, alone: bool) -> bool:
    """Score two sequences of batches that agree in a random half of their places, in float32.

    An image in such a place has the same seed in both, and other batch mates and predecessors.
    Each batch keeps other places, so that no position escapes.
    """
    size = max(2, min(predictor.spec.batch_size, LARGEST_BATCH))
    # A method may act on only some batches; a bare backbone does the same to each.
    count = 8 if predictor.spec.noise else 2
    rng = np.random.default_rng(0)
    first = rng.integers(len(pool), size=(count, size))
    kept = rng.permuted(np.tile(np.arange(size) % 2 == 0, (count, 1)), axis=1)
    others = (first + rng.integers(1, max(2, len(pool)), size=first.shape)) % len(pool)

    def score(sequence: np.ndarray) -> torch.Tensor:
        logits = []
        with predictor.restoring_state():
            for index, rows in enumerate(sequence):
                places = list(range(index * size, (index + 1) * size))
                logits.append(predictor.logits(pool[rows], places, alone))
        return torch.stack(logits).cpu()[kept]

    one, other = score(first), score(np.where(kept, first, others))
    return bool((one - other).abs().max() > TOLERANCE * one.abs().mean())


def measure_strength(predictor: Predictor, pool: torch.Tensor) -> tuple[float, float]:
    """Return the injected energy and output KL, in batches of the size that the method acts on."""
    network, recipe = predictor.network, predictor.network.run.recipe
    if not network.noises:
        return 0.0, 0.0
    in_training = network.run.noise is not None
    training_size = recipe.batch_size // (recipe.accumulate * recipe.devices)
    injected, clean_energy, kl = torch.zeros(3, dtype=torch.float64, device=pool.device)

    def apply(noise: Noise, features: torch.Tensor) -> torch.Tensor:
        noisy = per_batch(network.run.seed, "strength", index)(noise, features.clone())
        injected.add_((noisy - features).square().sum())
        clean_energy.add_(features.square().sum())
        return noisy

    batches = pool.split(training_size if in_training else predictor.spec.batch_size)
    with network.testing(), network.restoring_state():
        for index, inputs in enumerate(batches):  # noqa: B007 (`apply` reads it)
            clean = network.algorithm(inputs).double().log_softmax(1)
            with network.noise(apply, training=in_training):
                noisy = network.algorithm(inputs).double().log_softmax(1)
            kl += F.kl_div(noisy, clean, reduction="sum", log_target=True)
    return (injected / clean_energy).item(), kl.item() / len(pool)
