"""Fetching data sets, preparing them as packs, and reading packs in batches."""

import sys

from tqdm import tqdm


def progress_bar(description: str, total: int | None, unit: str) -> tqdm:
    """Return a bar that appears after two seconds, and is rarely redrawn if it goes to a log."""
    interval = 0.2 if sys.stderr.isatty() else 30
    return tqdm(None, description, total, unit=unit, unit_scale=True, delay=2, mininterval=interval)
