"""Accepted submissions: one folder each, which loads like any benchmark folder."""

from dataclasses import dataclass
from pathlib import Path

from noisebench.results.stores import read_record
from noisebench.submissions.records import ENTRY_FILE, Credit, EntryRecord

MAX_ENTRY_BYTES = 1_000_000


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
