"""Finding a positive number by halving its ratio, in a fixed number of steps."""

import math
from collections.abc import Callable


def bisect_ratio(is_too_low: Callable[[float], bool], low: float, high: float, steps: int) -> float:
    """Written here because importing scipy.optimize would slow the start of every job."""
    for _ in range(steps):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if is_too_low(middle) else (low, middle)
    return math.sqrt(low * high)
