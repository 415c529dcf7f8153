"""The files that hold results: Arrow tables and JSON records, each with a format version."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.json
from pydantic import BaseModel

from noisebench.errors import UserError
from noisebench.files import atomic_write, write_text
from noisebench.suite.documents import validate

FORMAT_VERSION = 2
VERSION_KEY = "noisebench_format"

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


def table_from_rows(rows: Sequence[Mapping[str, Any]], schema: pa.Schema) -> pa.Table:
    """`Table.from_pylist` imports pandas, which would cost every job half a second."""
    if not rows:
        return pa.Table.from_batches([], schema)
    lines = pa.BufferReader("\n".join(map(json.dumps, rows)).encode())
    options = pyarrow.json.ParseOptions(explicit_schema=schema)
    return pyarrow.json.read_json(lines, parse_options=options)


def write_table(path: Path, table: pa.Table, level: int | None = None) -> None:
    table = table.replace_schema_metadata({VERSION_KEY: str(FORMAT_VERSION)})
    options = pa.ipc.IpcWriteOptions(compression=pa.Codec("zstd", level))
    with (
        atomic_write(path) as partial,
        pa.ipc.new_file(str(partial), table.schema, options=options) as writer,
    ):
        writer.write_table(table)


def read_table(path: Path) -> pa.Table:
    return parse_table(path.read_bytes(), path)


def parse_table(content: bytes, path: Path) -> pa.Table:
    try:
        with pa.ipc.open_file(pa.BufferReader(content)) as reader:
            table = reader.read_all()
    except pa.ArrowException as error:
        raise UserError(f"{path}: not a readable Arrow file ({error}).") from None
    _check_version(path, (table.schema.metadata or {}).get(VERSION_KEY.encode(), b"").decode())
    return table


def write_record(path: Path, record: BaseModel) -> None:
    fields = {VERSION_KEY: FORMAT_VERSION, **record.model_dump(mode="json")}
    write_text(path, json.dumps(fields, ensure_ascii=False, separators=(",", ":")) + "\n")


Record = TypeVar("Record", bound=BaseModel)


def read_record(path: Path, schema: type[Record]) -> Record:
    return parse_record(path.read_bytes(), schema, path)


def parse_record(content: bytes, schema: type[Record], path: Path) -> Record:
    try:
        fields = json.loads(content)
    except ValueError as error:
        raise UserError(f"{path}: not readable JSON ({error}).") from None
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
        raise UserError(f"{path}: has no format version, so noisebench did not write it.")
    if int(version) > FORMAT_VERSION:
        raise UserError(
            f"{path}: written in format {version} by a newer noisebench, and this one reads up "
            f"to format {FORMAT_VERSION}. Upgrade noisebench to open it."
        )
