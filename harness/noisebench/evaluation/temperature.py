"""Temperature scaling (Guo et al. 2017)."""

from collections.abc import Sequence

import torch

from noisebench.bisection import bisect_ratio

# Without a mistake among the validation images, the best temperature would be 0.
LOWEST, HIGHEST = 0.05, 20.0
BISECTIONS = 24


def fit_temperature(batches: Sequence[tuple[torch.Tensor, torch.Tensor]]) -> float:
    """The temperature of lowest NLL, for batches of logits and labels.

    NLL is convex in 1/T, so its slope changes sign once and bisection cannot miss.
    """

    def is_too_low(temperature: float) -> bool:
        slope = 0.0
        for logits, labels in batches:
            exact = logits.double()
            expected = ((exact / temperature).softmax(1) * exact).sum()
            slope += float(expected - exact.gather(1, labels[:, None]).sum())
        return slope > 0

    return bisect_ratio(is_too_low, LOWEST, HIGHEST, BISECTIONS)
