"""The batch audit: can other images move an image's logits?"""

import numpy as np
import torch

from noisebench.evaluation.predictor import Predictor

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
        with predictor.network.forgetting():
            for index, rows in enumerate(sequence):
                places = list(range(index * size, (index + 1) * size))
                logits.append(predictor.logits(pool[rows], places, alone))
        return torch.stack(logits).cpu()[kept]

    one, other = score(first), score(np.where(kept, first, others))
    return bool((one - other).abs().max() > TOLERANCE * one.abs().mean())
