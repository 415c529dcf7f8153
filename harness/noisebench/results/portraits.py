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
from noisebench.suite.specs import Benchmark, Trial

PORTRAITS_FILE = "portraits.arrow"
SHAPE = (2, 14, 14)  # channels, height, width

_MAP = pa.list_(pa.float32(), math.prod(SHAPE))
PORTRAITS = pa.schema(
    [
        ("method", pa.string()),
        ("source", pa.string()),
        ("options", pa.string()),
        ("strength", pa.float64()),
        ("clean", _MAP),
        ("noisy", _MAP),
    ]
)


class Subject(NamedTuple):
    method: str
    source: str
    options: str  # JSON text


class Portrait(NamedTuple):
    strength: float
    clean: NDArray[np.float32]
    noisy: NDArray[np.float32]


def subject_of(benchmark: Benchmark, trial: Trial) -> Subject:
    source = benchmark.methods[trial.method].source
    return Subject(trial.method, source, json.dumps(trial.options, sort_keys=True))


def write_portraits(folder: Path, portraits: Mapping[Subject, Portrait]) -> None:
    rows = [
        subject._asdict() | {"strength": strength, "clean": clean.ravel(), "noisy": noisy.ravel()}
        for subject, (strength, clean, noisy) in portraits.items()
    ]
    write_table(folder / PORTRAITS_FILE, pa.Table.from_pylist(rows, PORTRAITS))


def read_portraits(folder: Path) -> dict[Subject, Portrait]:
    """Those in a benchmark's folder, which need not have any."""
    if not (path := folder / PORTRAITS_FILE).exists():
        return {}
    return {
        Subject(row["method"], row["source"], row["options"]): Portrait(
            row["strength"],
            *(np.array(row[name], np.float32).reshape(SHAPE) for name in ("clean", "noisy")),
        )
        for row in read_table(path, PORTRAITS).drop_null().to_pylist()
    }
