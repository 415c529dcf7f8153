"""A source kept in a results folder or a bundle, as it was when its runs were planned."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from noisebench.errors import UserError
from noisebench.files import write_text
from noisebench.sources.source import Source

INDEX = "snapshot.json"


class _Index(BaseModel):
    entry: str
    files: list[str]
    alias: str | None


def write_snapshot(store: Path, source: Source, suffix: str = "") -> None:
    """Write `store/<id>/`. The index comes last, and without it there is no snapshot."""
    try:
        read_snapshot(store, source.id)
    except UserError:
        for path, text in source.texts.items():
            write_text(store / source.id / f"{path}{suffix}", text)
        index = _Index(entry=source.entry, files=sorted(source.texts), alias=source.alias)
        write_text(store / source.id / INDEX, index.model_dump_json())


def parse_snapshot(root: Path, index: bytes, read: Callable[[str], str]) -> Source:
    listed = _Index.model_validate_json(index)
    texts = {path: read(path) for path in dict.fromkeys([listed.entry, *listed.files])}
    return Source(root, listed.entry, texts, listed.alias)


def read_snapshot(store: Path, source: str) -> Source:
    root = store.absolute() / source
    with suppress(OSError, ValueError):
        index = (root / INDEX).read_bytes()
        found = parse_snapshot(root, index, lambda path: (root / path).read_text(encoding="utf-8"))
        if found.id == source:
            return found
    raise UserError(
        f"{root}: this snapshot is missing or was edited. Edit the original file instead, and "
        "run the suite again to take a new one."
    )
