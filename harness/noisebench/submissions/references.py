"""What a submission is checked against: its suite, and for the rest a reference entry."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from noisebench.errors import UserError, suggest
from noisebench.results.naming import name_condition
from noisebench.submissions.conformance import FREE_DATA_KEYS, check_against_suite
from noisebench.submissions.findings import Findings, as_line
from noisebench.submissions.records import ENTRY_FILE, EntryRecord
from noisebench.submissions.run_records import Records
from noisebench.submissions.structure import read_checked_benchmark, read_entry_stores
from noisebench.submissions.untrusted import Folder
from noisebench.suite.benchmark import Benchmark
from noisebench.suite.loading import SuiteFile, find_suite, load_suites, shipped_suites

# What these names meant in release 0.1.0 is shipped under other names now.
RENAMED = {"quick": "tour", "quick_adaptation": "tour_adaptation"}


def find_suite_of(benchmark: Benchmark, reference: str | None) -> SuiteFile:
    """A bundle's name never picks a file of the working folder, which could be its author's."""
    shipped = shipped_suites()
    if reference is None:
        if benchmark.name not in shipped:
            raise UserError(
                f"no shipped suite is named '{as_line(benchmark.name)}'. "
                f"{suggest(benchmark.name[:100], shipped)} Name its suite with --suite."
            )
        reference = str(shipped[benchmark.name])
    files, named = load_suites(reference), find_suite(reference, Path.cwd())
    matching = [file for file in files if file.name == benchmark.name]
    if not (found := matching or [file for file in files if file.path == named]):
        raise UserError(
            f"{named}: includes no benchmark '{as_line(benchmark.name)}'. Give --suite one of "
            f"{', '.join(file.name for file in files)}."
        )
    file = found[0]
    if benchmark.version == 1 and file.name in RENAMED and file.path == shipped[file.name]:
        return replace(load_suites(str(shipped[RENAMED[file.name]]))[0], path=file.path)
    return file


def check_against_entries(
    benchmark: Benchmark,
    file: SuiteFile,
    has_data: bool,
    leaderboards: Sequence[Path],
    findings: Findings,
    before: str | None = None,
) -> None:
    """An earlier entry stands in for the data, and for published weights, which are not read.

    For an entry, `before` is when its own runs finished.
    """
    pretrained = file.suite.pretrained
    if has_data and not pretrained:
        return
    name, earlier = _reference_entry(file, leaderboards, before)
    authority = f"the entry '{name}'"
    if earlier and pretrained:
        findings.compare("model", "its model", benchmark.model, earlier.model, authority)
    if earlier and not has_data:
        findings.compare(
            "data", "its data", benchmark.dataset, earlier.dataset, authority, FREE_DATA_KEYS
        )
        known = {each.key for task in earlier.tasks for each in task.conditions}
        for condition in (each for task in benchmark.tasks for each in task.conditions):
            if condition.origin != "generated" and condition.key not in known:
                findings.fault("data", f"{name_condition(condition)} differs from {authority}.")
    but = f" They were compared with {authority}." if earlier else ""
    if not has_data:
        findings.unchecked.append(
            f"the data's fingerprints and labels: no whole copy of {file.suite.dataset} is here."
            + but
        )
    if pretrained:
        findings.unchecked.append(
            f"the published weights of {file.suite.model}, which --retrain looks up.{but}"
        )


def _reference_entry(
    file: SuiteFile, leaderboards: Sequence[Path], before: str | None
) -> tuple[str, Benchmark] | tuple[None, None]:
    """One whose data was checked goes first, since the others may stand on a partial copy."""
    entries = [
        (not record.data_checked, record.provenance.finished, name, benchmark)
        for name, record, benchmark in _entries_of(file, leaderboards)
        if before is None or record.provenance.finished < before
    ]
    return min(entries, key=lambda entry: entry[:3])[2:] if entries else (None, None)


def _entries_of(
    file: SuiteFile, leaderboards: Sequence[Path]
) -> Iterator[tuple[str, EntryRecord, Benchmark]]:
    """Those that fit the suite as it is now."""
    for leaderboard in leaderboards:
        for folder in (each.parent for each in leaderboard.glob(f"[!.]*/{ENTRY_FILE}")):
            with suppress(UserError):
                files, own = Folder(folder), Findings()
                if (benchmark := read_checked_benchmark(files)).name == file.name:
                    record = files.record(ENTRY_FILE, EntryRecord)
                    records = Records(stores=read_entry_stores(files, benchmark))
                    check_against_suite(benchmark, record.methods, file, None, records, own)
                    if not own.faults:
                        yield folder.name, record, benchmark
