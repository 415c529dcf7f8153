"""Checking a bundle. Nothing in it is imported, run or unpickled."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from noisebench import versions
from noisebench.errors import UserError
from noisebench.sources.source import Source
from noisebench.submissions.conformance import FREE_DATA_KEYS, check_against_suite
from noisebench.submissions.findings import Findings
from noisebench.submissions.recomputation import recompute
from noisebench.submissions.records import (
    BUNDLE_FILE,
    BundleRecord,
    ProvenanceSummary,
    summarise_provenance,
)
from noisebench.submissions.references import check_against_entries, find_suite_of
from noisebench.submissions.run_records import Records, read_records
from noisebench.submissions.snapshots import read_sources
from noisebench.submissions.structure import (
    check_nothing_else,
    read_checked_benchmark,
    read_previews,
)
from noisebench.submissions.untrusted import open_archive
from noisebench.suite.benchmark import Benchmark
from noisebench.suite.cards import Inputs
from noisebench.suite.loading import SuiteFile

CANNOT_PROVE = (
    "that this source and recipe made the predictions: --retrain SEED tests that.",
    "that no other settings or versions were tried, and judged on test data, before these.",
    "that the source plays fair, by not reading labels for example: read it.",
    "what predictions do not hold: provenance, failures, injected energy, output KL, previews, "
    "and an audit that found no dependence on batch mates.",
)


@dataclass(frozen=True)
class Checked:
    """A bundle or an entry in which nothing was found wrong."""

    record: BundleRecord
    benchmark: Benchmark
    file: SuiteFile
    records: Records  # an entry has only their stores
    sources: list[Source]
    data_checked: bool


@dataclass(frozen=True)
class Verified(Checked):
    """A bundle, whose stores have been recomputed."""

    sha256: str
    previews: pa.Table | None

    @property
    def provenance(self) -> ProvenanceSummary:
        runs, evaluations = self.records.runs.values(), self.records.evaluations.values()
        return summarise_provenance(list(runs), list(evaluations))


def verify_bundle(
    path: Path,
    suite: str | None,
    data_at_hand: Callable[[SuiteFile], Inputs | None],
    leaderboards: Sequence[Path] = (),
) -> tuple[Verified | None, Findings]:
    """By default `suite` is the shipped one of the benchmark's name. Entries already accepted in
    `leaderboards` stand in for data and published weights that this machine cannot look up."""
    findings = Findings()
    try:
        stream = path.open("rb")
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}.") from None
    with stream, ExitStack() as stack:
        try:
            files = stack.enter_context(open_archive(stream))
            record = files.record(BUNDLE_FILE, BundleRecord)
            benchmark = read_checked_benchmark(files)
        except UserError as error:
            findings.fault("format", str(error))
            return None, findings
        file = find_suite_of(benchmark, suite)
        data = comparable_data(benchmark, file, data_at_hand, findings)
        records = read_records(files, benchmark, findings)
        records.stores = recompute(files, benchmark, records, findings)
        check_against_suite(benchmark, record.methods, file, data, records, findings)
        check_against_entries(benchmark, file, data is not None, leaderboards, findings)
        sources = read_sources(files, benchmark, findings)
        previews = read_previews(files, findings)
        check_nothing_else(files, findings)
        if findings.faults:
            return None, findings
        stream.seek(0)
        sha256 = hashlib.file_digest(stream, "sha256").hexdigest()

    verified = Verified(
        record, benchmark, file, records, sources, data is not None, sha256, previews
    )
    _note_differences(verified, findings)
    return verified, findings


def comparable_data(
    benchmark: Benchmark,
    file: SuiteFile,
    data_at_hand: Callable[[SuiteFile], Inputs | None],
    findings: Findings,
) -> Inputs | None:
    """Return the data here, unless an earlier release drew other images from it."""
    if benchmark.dataset.version >= versions.DATA:
        return data_at_hand(file)
    differences = Findings()
    with differences.catching("data"):
        if not (data := data_at_hand(file)):
            return None
        differences.compare("data", "", benchmark.dataset, data.dataset, ignoring=FREE_DATA_KEYS)
        if not differences.faults:
            return data
    findings.unchecked.append("its images, which an earlier release drew by another rule.")
    return None


def _note_differences(verified: Verified, findings: Findings) -> None:
    made = verified.provenance
    findings.notes.append(
        f"made on {', '.join(made.devices)}, in {' and '.join(made.precisions)}, with torch "
        f"{', '.join(made.versions.get('torch', ['unknown']))}."
    )
    rows = verified.records.stores["metrics"].select(["trial", "status"]).to_pylist()
    if lost := len({row["trial"] for row in rows if row["status"] != "ok"}):
        findings.notes.append(f"{lost} trial(s) failed or diverged, and are shown as such.")
    if verified.benchmark.name != verified.file.name:
        findings.notes.append(
            f"it was run as '{verified.benchmark.name}', and counts as '{verified.file.name}'."
        )
