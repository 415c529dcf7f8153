"""What a bundle and an entry say about themselves."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from noisebench.results.runs import EvalRecord, RunRecord
from noisebench.results.stores import read_record
from noisebench.suite.specs import Spec

BUNDLE_SUFFIX = ".noisebench.zip"
BUNDLE_FILE = "bundle.json"
ENTRY_FILE = "entry.json"
MAX_ENTRY_BYTES = 1_000_000

Line = Annotated[str, Field(min_length=1, max_length=300)]
# Under corruption, reliability bins are kept for each seed, summed over seeds, or not at all.
Detail = Literal["full", "pooled", "clean"]


class Credit(Spec):
    """The submitter's own words. Show them as plain text."""

    author: Line
    link: Line | None = None  # a paper or a repository


class BundleRecord(Spec):
    credit: Credit
    methods: tuple[str, ...]  # what it is about; none, for a whole benchmark


class ProvenanceSummary(Spec):
    """The distinct values over an entry's runs and evaluations."""

    runs: int
    versions: dict[str, tuple[str, ...]]
    commits: tuple[str, ...]
    devices: tuple[str, ...]
    precisions: tuple[str, ...]
    finished: str  # of the last one
    training_seconds: float


class EntryRecord(BundleRecord):
    bundle_sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    provenance: ProvenanceSummary
    data_checked: bool  # whether the verifier had the data to compare fingerprints with
    retrained_seed: int | None = None
    detail: Detail = "full"


@dataclass(frozen=True)
class Entry:
    name: str
    folder: Path
    record: EntryRecord

    @property
    def credit(self) -> Credit:
        return self.record.credit

    @property
    def bundle_sha256(self) -> str:
        return self.record.bundle_sha256


def read_entry(folder: Path) -> Entry:
    return Entry(folder.resolve().name, folder, read_record(folder / ENTRY_FILE, EntryRecord))


def summarise_provenance(
    runs: Sequence[RunRecord], evaluations: Sequence[EvalRecord]
) -> ProvenanceSummary:
    made = [run.provenance for run in runs] + [each.provenance for each in evaluations]
    versions: dict[str, set[str]] = {}
    for each in made:
        for library, version in each.versions.items():
            versions.setdefault(library, set()).add(version)
    devices = {f"{m.processes} x {m.device}" if m.processes > 1 else m.device for m in made}
    return ProvenanceSummary(
        runs=len(runs),
        versions={library: tuple(sorted(found)) for library, found in versions.items()},
        commits=tuple(sorted({each.commit for each in made if each.commit})),
        devices=tuple(sorted(devices)),
        precisions=tuple(sorted({run.spec.recipe.precision for run in runs})),
        finished=max(each.finished for each in made),
        training_seconds=round(sum(run.provenance.seconds for run in runs), 1),
    )


def entry_name(benchmark: str, methods: Sequence[str]) -> str:
    """Safe as a file name, whatever a bundle calls itself."""
    return re.sub(r"[^A-Za-z0-9_-]+", "_", "-".join([benchmark, *methods])).lstrip("-")[:100] or "_"
