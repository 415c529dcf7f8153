"""`matrix`: one suite file that stands for a benchmark of each data set and model."""

import re
from collections.abc import Iterator
from itertools import product
from pathlib import PureWindowsPath
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from noisebench.suite.documents import Strict

Axis = Annotated[
    list[str],
    BeforeValidator(lambda given: given if isinstance(given, list) else [given]),
    Field(max_length=30),
]
_FILE_SUFFIX = re.compile(r"\.(py|ya?ml|zip|tgz|tar(\.\w+)?|parquet|npz)(?=:|$)", re.IGNORECASE)


def short_name(reference: str) -> str:
    """Return the name of a data set or model without its folders and file suffix."""
    name = PureWindowsPath(reference.removeprefix("hf:")).name
    return re.sub(r"[^\w.-]+", "_", _FILE_SUFFIX.sub("", name)).strip("._") or "data"


class Matrix(Strict):
    dataset: Axis = []
    model: Axis = []

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if not self.axes:
            raise ValueError("list values under `dataset`, `model` or both.")
        seen: dict[str, dict[str, str]] = {}
        for cell in self.cells():
            if (first := seen.setdefault(name := cell_name(cell), cell)) is not cell:
                one, other = (" with ".join(each.values()) for each in (first, cell))
                raise ValueError(f"{one} and {other} would both be named '{name}'. Rename one.")
        return self

    @property
    def axes(self) -> dict[str, list[str]]:
        return {key: values for key, values in self if values}

    def cells(self) -> Iterator[dict[str, str]]:
        """Yield the suite keys of each combination."""
        for values in product(*self.axes.values()):
            yield dict(zip(self.axes, values, strict=True))


def cell_name(cell: dict[str, str]) -> str:
    return "-".join(map(short_name, cell.values()))


def inherit(parent: dict[str, Any], child: dict[str, Any]) -> None:
    """Drop from the parent's keys the axes that the child gives a value, and the reverse."""
    if isinstance(child.get("matrix"), dict):
        for key in child["matrix"].keys() & Matrix.model_fields.keys():
            parent.pop(key, None)
    elif isinstance(parent.get("matrix"), dict):
        parent["matrix"] = {k: v for k, v in parent["matrix"].items() if k not in child} or None
