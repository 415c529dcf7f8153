"""Pictures of what methods do, stored so that showing them needs neither torch nor a plugin."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from noisebench.results.stores import read_table, write_table
from noisebench.suite.benchmark import Benchmark, Trial

PREVIEWS_FILE = "portraits.arrow"
SHAPE = (2, 14, 14)  # channels, height, width

_MAP = pa.list_(pa.float32(), math.prod(SHAPE))
PREVIEWS = pa.schema(
    [
        ("method", pa.string()),
        ("source", pa.string()),
        ("options", pa.string()),
        ("strength", pa.float64()),
        ("clean", _MAP),
        ("noisy", _MAP),
    ]
)


class PreviewKey(NamedTuple):
    method: str
    source: str
    options: str  # JSON text


class Preview(NamedTuple):
    strength: float
    clean: NDArray[np.float32]
    noisy: NDArray[np.float32]


def preview_key(benchmark: Benchmark, trial: Trial) -> PreviewKey:
    source = benchmark.methods[trial.method].source
    return PreviewKey(trial.method, source, json.dumps(trial.options, sort_keys=True))


def write_previews(folder: Path, previews: Mapping[PreviewKey, Preview]) -> None:
    rows = [
        key._asdict() | {"strength": strength, "clean": clean.ravel(), "noisy": noisy.ravel()}
        for key, (strength, clean, noisy) in previews.items()
    ]
    write_table(folder / PREVIEWS_FILE, pa.Table.from_pylist(rows, PREVIEWS))


def read_previews(folder: Path) -> dict[PreviewKey, Preview]:
    """Those in a benchmark's folder, which need not have any."""
    if not (path := folder / PREVIEWS_FILE).exists():
        return {}
    return {
        PreviewKey(row["method"], row["source"], row["options"]): Preview(
            row["strength"],
            *(np.array(row[name], np.float32).reshape(SHAPE) for name in ("clean", "noisy")),
        )
        for row in read_table(path, PREVIEWS).drop_null().to_pylist()
    }
