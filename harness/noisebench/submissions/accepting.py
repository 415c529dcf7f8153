"""Writing a verified bundle's entry."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

import pyarrow as pa

from noisebench.errors import UserError
from noisebench.results.aggregate import BENCHMARK_FILE, store_file
from noisebench.results.costs import TIMES, TIMES_FILE
from noisebench.results.previews import PREVIEWS_FILE
from noisebench.results.stores import write_record, write_table
from noisebench.submissions.compact import compact
from noisebench.submissions.records import (
    ENTRY_FILE,
    MAX_ENTRY_BYTES,
    Detail,
    Entry,
    EntryRecord,
    entry_name,
    read_entry,
)
from noisebench.submissions.snapshots import write_sources
from noisebench.submissions.verification import Verified

ZSTD_LEVEL = 19


def entry_folder(verified: Verified, leaderboard: Path, name: str | None = None) -> Path:
    """Only the same bundle may replace an entry."""
    if name is not None and name != entry_name(name, []):
        raise UserError(f"'{name}' cannot name an entry. Use letters, digits, - and _.")
    folder = leaderboard / (name or entry_name(verified.file.name, verified.record.methods))
    is_entry = (folder / ENTRY_FILE).is_file()
    if folder.exists() and not (is_entry and read_entry(folder).bundle_sha256 == verified.sha256):
        raise UserError(
            f"{folder} exists, and is not this bundle's entry. Choose another --name, or delete "
            "it first."
        )
    return folder


def accept(verified: Verified, folder: Path, retrained_seed: int | None = None) -> Entry:
    """The entry has as much detail as fits, and appears whole or not at all."""
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".", dir=folder.parent) as temporary:
            # Two levels down, readers of the leaderboard do not come upon it half written.
            staged = Path(temporary) / "staged" / folder.name
            _write_entry(verified, staged, retrained_seed)
            if folder.exists():
                shutil.rmtree(folder)
            staged.rename(folder)
    except OSError as error:
        raise UserError(f"{folder}: {error.strerror}.") from None
    return read_entry(folder)


def _write_entry(verified: Verified, folder: Path, retrained_seed: int | None) -> None:
    name, description = verified.file.name, verified.file.suite.description
    benchmark = verified.benchmark.model_copy(update={"name": name, "description": description})
    renamed = {
        store: table.set_column(0, "benchmark", pa.repeat(name, len(table)))
        for store, table in verified.records.stores.items()
        if "benchmark" in table.column_names
    }
    write_record(folder / BENCHMARK_FILE, benchmark)
    write_sources(folder, verified.sources)
    runs = verified.records.runs
    times = {"run_id": list(runs), "seconds": [run.provenance.seconds for run in runs.values()]}
    write_table(folder / TIMES_FILE, pa.table(times, TIMES), ZSTD_LEVEL)
    if verified.previews is not None:
        write_table(folder / PREVIEWS_FILE, verified.previews, ZSTD_LEVEL)
    for detail in get_args(Detail):
        record = EntryRecord(
            **dict(verified.record),
            bundle_sha256=verified.sha256,
            provenance=verified.provenance,
            data_checked=verified.data_checked,
            retrained_seed=retrained_seed,
            detail=detail,
        )
        write_record(folder / ENTRY_FILE, record)
        stores = compact(verified.records.stores | renamed, detail, benchmark.ranked_checkpoint)
        for store, table in stores.items():
            write_table(store_file(folder, store), table, ZSTD_LEVEL)
        size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
        if size <= MAX_ENTRY_BYTES:
            return
    raise UserError(
        f"the entry would take {size:,} bytes, and may take {MAX_ENTRY_BYTES:,}. Submit its "
        "methods in several bundles, with --method."
    )
