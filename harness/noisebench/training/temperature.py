"""Temperature scaling (Guo et al. 2017)."""

from collections.abc import Sequence

import torch

from noisebench.bisection import bisect_ratio
from noisebench.results.runs import NO_TEMPERATURE

# Plenty for one number, and their logits must all be held at once.
TEMPERATURE_IMAGES = 50_000
LOWEST, HIGHEST = 0.05, 20.0
BISECTIONS = 24


def fit_temperature(batches: Sequence[tuple[torch.Tensor, torch.Tensor]]) -> float:
    """Return the temperature of lowest NLL, for batches of logits and labels.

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
