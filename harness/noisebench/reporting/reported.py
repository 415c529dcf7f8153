"""The files that hold what papers report, laid out as their tables are."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, field_validator, model_validator

from noisebench.errors import suggest
from noisebench.locations import SUITES
from noisebench.results.metrics import METRICS
from noisebench.suite.corruption_names import CORRUPTIONS
from noisebench.suite.documents import Strict, validate
from noisebench.suite.specs import PLAIN_ALGORITHM, Active, Batching, Checkpoint, Options
from noisebench.suite.yaml_files import read_yaml

REPORTED = SUITES.parent / "reported"
_RATES = tuple(name for name, metric in METRICS.items() if metric.most < math.inf)


class Key(Strict):
    """Which value of ours stands for a reported one. Without a `label`, none does."""

    benchmark: str | None = None  # the file's name, unless given
    label: str | None = None
    algorithm: str = PLAIN_ALGORITHM
    strength: float | None = None
    stage: str | None = None
    active: Active | None = None
    options: Options | None = None
    metric: str | None = None
    split: str = "test"
    corruption: tuple[str, ...] = ()
    severity: Literal[1, 2, 3, 4, 5] | None = None
    checkpoint: Checkpoint | None = None
    batching: Batching = "alone"
    task: tuple[str, str] | None = None
    class_name: str | None = None

    @field_validator("corruption", mode="before")
    @classmethod
    def _one_or_all(cls, given: Any) -> Any:
        return CORRUPTIONS if given == "all" else [given] if isinstance(given, str) else given

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if self.metric is not None and self.metric not in METRICS:
            raise ValueError(f"unknown metric '{self.metric}'. {suggest(self.metric, METRICS)}")
        for name in self.corruption:
            if name not in CORRUPTIONS:
                raise ValueError(f"unknown corruption '{name}'. {suggest(name, CORRUPTIONS)}")
        return self

    def given(self) -> dict[str, Any]:
        return self.model_dump(include=set(Key.model_fields), exclude_unset=True)


class ReportedColumn(Key):
    name: str | None = None  # the metric's, unless given


class ReportedRow(Key):
    name: str
    values: tuple[NonNegativeFloat | None, ...]
    sd: tuple[NonNegativeFloat | None, ...] | None = None


class ReportedTable(Strict):
    paper: str
    table: str
    note: str | None = None
    percent: tuple[Literal[_RATES], ...] = ()  # type: ignore[valid-type]
    shared: Key = Key()
    columns: Annotated[tuple[ReportedColumn, ...], Field(min_length=1)]
    rows: Annotated[tuple[ReportedRow, ...], Field(min_length=1)]

    def cells(self) -> Iterator[tuple[int, int, Key, float, float | None]]:
        """Row, column, key, value and deviation of each value, with rates as fractions."""
        for down, row in enumerate(self.rows):
            deviations = row.sd or [None] * len(row.values)
            for across, (value, sd) in enumerate(zip(row.values, deviations, strict=True)):
                key = Key(**self.shared.given() | self.columns[across].given() | row.given())
                unit = 100 if key.metric in self.percent else 1
                if value is not None:
                    yield down, across, key, round(value / unit, 12), sd and round(sd / unit, 12)

    @model_validator(mode="after")
    def _check_cells(self) -> Self:
        for row in self.rows:
            if {len(row.values), len(row.sd or row.values)} != {len(self.columns)}:
                raise ValueError(
                    f"the row '{row.name}' needs {len(self.columns)} `values`, one a column, and "
                    "as many `sd` or none. Write null for a gap."
                )
        for down, _, key, value, _ in self.cells():
            name = self.rows[down].name
            if key.metric is None:
                raise ValueError(f"a value of the row '{name}' has no `metric`. Add one.")
            if value > METRICS[key.metric].most:
                raise ValueError(
                    f"the row '{name}' has {key.metric} {value:g}, which is no fraction. If the "
                    f"paper gives percentages, add `percent: [{key.metric}]`."
                )
        return self


class ReportedFile(Strict):
    tables: tuple[ReportedTable, ...]


@dataclass(frozen=True)
class Reported:
    """One table of a paper."""

    path: Path
    table: ReportedTable

    @property
    def suite(self) -> str:
        return self.path.stem

    @cached_property
    def benchmarks(self) -> set[str]:
        return {key.benchmark or self.suite for _, _, key, _, _ in self.table.cells()}


def load_reported(folder: Path | None = None) -> list[Reported]:
    """Every table of the shipped files, or of those in `folder`."""
    return [
        Reported(path, table)
        for path in sorted((folder or REPORTED).glob("*.yaml"))
        for table in validate(ReportedFile, read_yaml(path), path).tables
    ]
