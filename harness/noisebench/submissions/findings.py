"""What a verification found: faults by cause, and what it could not check."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel

from noisebench.errors import UserError
from noisebench.reporting.rendering import printable

Cause = Literal[
    "format",
    "size",
    "source",
    "ids",
    "data",
    "model",
    "recipe",
    "seeds",
    "conditions",
    "settings",
    "images",
    "labels",
    "rows",
    "figures",
    "retraining",
]

SHOWN_A_CAUSE = 4
LONGEST_LINE = 400


@dataclass
class Findings:
    faults: dict[Cause, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # differences that are allowed
    unchecked: list[str] = field(default_factory=list)

    def fault(self, cause: Cause, detail: str) -> None:
        self.faults.setdefault(cause, []).append(detail)

    @contextmanager
    def catching(self, cause: Cause) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self.fault(cause, str(error))

    def compare(
        self,
        cause: Cause,
        subject: str,
        found: BaseModel,
        wanted: BaseModel,
        authority: str = "the suite",
        ignoring: Collection[str] = (),
    ) -> None:
        """One fault, which lists each field that differs."""
        if found == wanted:
            return
        ours, theirs = (_flatten(each.model_dump(mode="json")) for each in (found, wanted))
        differing = [
            f"{key} is {json.dumps(ours.get(key))}, where {authority} has "
            f"{json.dumps(theirs.get(key))}"
            for key in ours | theirs
            if ours.get(key) != theirs.get(key) and key.rpartition(".")[2] not in ignoring
        ]
        if differing:
            self.fault(cause, f"{subject}: {'; '.join(differing)}.")

    def fault_lines(self) -> list[str]:
        lines = []
        for cause, details in self.faults.items():
            distinct = list(dict.fromkeys(details))
            lines += [f"{cause}: {detail}" for detail in distinct[:SHOWN_A_CAUSE]]
            if len(distinct) > SHOWN_A_CAUSE:
                lines.append(f"{cause}: and {len(distinct) - SHOWN_A_CAUSE:,} more.")
        return lines


def as_line(text: str) -> str:
    """A stranger's words can neither steer the terminal nor flood it."""
    return printable(text[:LONGEST_LINE]) + ("..." if len(text) > LONGEST_LINE else "")


def _flatten(fields: dict[str, object], prefix: str = "") -> dict[str, object]:
    flat: dict[str, object] = {}
    for key, value in fields.items():
        is_group = isinstance(value, dict) and value
        flat |= _flatten(value, f"{prefix}{key}.") if is_group else {prefix + key: value}  # type: ignore[arg-type]
    return flat
