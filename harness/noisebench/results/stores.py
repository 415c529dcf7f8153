"""The files that hold results: Arrow tables and JSON records, each with a format version."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
from pydantic import BaseModel

from noisebench.errors import UserError
from noisebench.files import atomic_write, write_text
from noisebench.suite.documents import validate

FORMAT_VERSION = 2
VERSION_KEY = "noisebench_format"
_CHECKSUM_KEY, _NO_CHECKSUM = b"noisebench_crc32", b"--------"

_NAME = pa.dictionary(pa.int8(), pa.string())

PREDICTIONS = pa.schema(
    [
        ("split", _NAME),
        ("corruption", _NAME),
        ("severity", pa.int8()),
        ("checkpoint", _NAME),
        ("batching", _NAME),
        ("sample_id", pa.int32()),
        ("label", pa.int32()),
        ("prediction", pa.int32()),
        ("confidence", pa.float32()),
        ("log_prob", pa.float32()),  # of the label
        ("rank", pa.int32()),  # of the label; 0 where it is the prediction
        ("brier", pa.float32()),
        ("confidence_scaled", pa.float32()),  # null without a temperature
        ("log_prob_scaled", pa.float32()),
        ("origin", _NAME),
        ("log_odds", pa.float32()),  # of the prediction; unlike `confidence`, it does not saturate
        # In one row, for the whole file: for each class and bin, the sum of its probabilities in
        # the images where it is neither the prediction nor the label.
        ("other_classes", pa.list_(pa.float32())),
    ]
)

CURVES = pa.schema(
    [
        ("phase", pa.string()),
        ("epoch", pa.float64()),
        ("step", pa.int64()),
        ("lr", pa.float64()),
        ("loss", pa.float64()),
        ("validation_top1", pa.float64()),
        ("validation_nll", pa.float64()),
        ("validation_ece", pa.float64()),
        ("validation_nll_scaled", pa.float64()),
    ]
)


class Damaged(UserError):
    """A file cannot be read back as it was written."""


@contextmanager
def skipping_damage(problems: list[str] | None) -> Iterator[None]:
    """Add what cannot be read to `problems`, and go on after the block. Without them, raise."""
    try:
        yield
    except (UserError, OSError) as error:
        if problems is None:
            raise
        if str(error) not in problems:
            problems.append(str(error))


def write_table(path: Path, table: pa.Table, level: int | None = None) -> None:
    table = table.replace_schema_metadata({VERSION_KEY: str(FORMAT_VERSION)})
    options = pa.ipc.IpcWriteOptions(compression=pa.Codec("zstd", level))
    sink, footer = pa.BufferOutputStream(), {_CHECKSUM_KEY: _NO_CHECKSUM}
    with pa.ipc.new_file(sink, table.schema, options=options, metadata=footer) as writer:
        writer.write_table(table)
    with atomic_write(path) as partial:
        partial.write_bytes(_with_checksum(sink.getvalue().to_pybytes(), _NO_CHECKSUM))


def _with_checksum(content: bytes, old: bytes) -> bytes:
    """Replace `old` in the footer by the CRC-32 of the rest. Arrow has no checksum of its own."""
    before, _, after = content.rpartition(old)
    return b"%b%08x%b" % (before, zlib.crc32(after, zlib.crc32(before)), after)


def read_table(path: Path, schema: pa.Schema | None = None) -> pa.Table:
    """With a `schema`, the table has exactly its columns: see `with_columns`."""
    with _suggesting_remedy(path):
        table = parse_table(path.read_bytes(), path)
        return table if schema is None else with_columns(table, schema, path)


def parse_table(content: bytes, path: Path) -> pa.Table:
    try:
        with pa.ipc.open_file(pa.BufferReader(content)) as reader:
            checksum = (reader.metadata or {}).get(_CHECKSUM_KEY)
            if checksum and _with_checksum(content, checksum) != content:
                raise ValueError("its checksum is wrong")
            table = reader.read_all()
        table.validate(full=True)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise Damaged(f"{path}: not a readable Arrow file ({error}).") from None
    _check_version(path, (table.schema.metadata or {}).get(VERSION_KEY.encode(), b"").decode())
    return table


def with_columns(table: pa.Table, schema: pa.Schema, path: Path) -> pa.Table:
    """Take columns by name. One that an older store lacks is empty."""
    present = set(table.column_names)
    try:
        columns = [
            table[each.name] if each.name in present else pa.nulls(len(table)) for each in schema
        ]
        return pa.table(columns, schema.names).cast(schema)
    except (pa.ArrowException, KeyError):
        raise Damaged(f"{path}: its columns are not those that noisebench writes.") from None


@contextmanager
def _suggesting_remedy(path: Path) -> Iterator[None]:
    """Only a file with runs beside it can be made again. An entry's may be the only copy."""
    try:
        yield
    except Damaged as error:
        remedy = "Restore it from a backup or from git."
        roots = [each.parent for each in path.parents[:4] if each.name in ("runs", "benchmarks")]
        if roots and (roots[0] / "runs").is_dir():
            moved = "it"
            if path.parent.parent.name == "predictions":
                moved += f" and {path.parents[2] / 'evaluations' / path.parent.name}.json"
            remedy = (
                f"Restore it from a backup, or move {moved} out of {roots[0]} and run the suite "
                "again, which repeats only the work that is missing."
            )
        raise Damaged(f"{error} {remedy}") from None


def write_record(path: Path, record: BaseModel) -> None:
    fields = {VERSION_KEY: FORMAT_VERSION, **record.model_dump(mode="json")}
    write_text(path, json.dumps(fields, ensure_ascii=False, separators=(",", ":")) + "\n")


Record = TypeVar("Record", bound=BaseModel)


def read_record(path: Path, schema: type[Record]) -> Record:
    with _suggesting_remedy(path):
        return parse_record(path.read_bytes(), schema, path)


def parse_record(content: bytes, schema: type[Record], path: Path) -> Record:
    try:
        fields = json.loads(content)
    except ValueError as error:
        raise Damaged(f"{path}: not readable JSON ({error}).") from None
    version = str(fields.pop(VERSION_KEY, "")) if isinstance(fields, dict) else ""
    _check_version(path, version)
    if int(version) == 1:
        _migrate_format_1(fields)
    return validate(schema, fields, path)


def _migrate_format_1(fields: dict[str, Any]) -> None:
    """Its recipes name no checkpoint rule: raw NLL picked, wherever anything did."""
    for owner in (fields, fields.get("spec")):
        if isinstance(owner, dict) and isinstance(owner.get("recipe"), dict):
            picks = owner.get("validation") or owner.get("ranked_checkpoint") == "best"
            owner["recipe"].setdefault("checkpoint", "nll" if picks else "last")


def _check_version(path: Path, version: str) -> None:
    if not version.isdecimal():
        raise Damaged(f"{path}: has no format version. It is damaged, or not from noisebench.")
    if int(version) > FORMAT_VERSION:
        raise UserError(
            f"{path}: written in format {version} by a newer noisebench, and this one reads up "
            f"to format {FORMAT_VERSION}. Upgrade noisebench to open it."
        )
