"""A source kept in a results folder, so that jobs run it as it was when they were planned."""

import json
from pathlib import Path

from noisebench.errors import UserError
from noisebench.files import write_text
from noisebench.sources.source import Source

INDEX = "snapshot.json"


def write_snapshot(store: Path, source: Source) -> None:
    """Write `store/<id>/`. The index comes last, and without it there is no snapshot."""
    try:
        read_snapshot(store, source.id)
    except UserError:
        for path, text in source.texts.items():
            write_text(store / source.id / path, text)
        index = {"entry": source.entry, "files": sorted(source.texts), "alias": source.alias}
        write_text(store / source.id / INDEX, json.dumps(index))


def read_snapshot(store: Path, source: str) -> Source:
    root = store.absolute() / source
    try:
        index = json.loads((root / INDEX).read_bytes())
        texts = {path: (root / path).read_text(encoding="utf-8") for path in index["files"]}
        found = Source(root, index["entry"], texts, index["alias"])
        if found.id == source:
            return found
    except (OSError, ValueError, KeyError):
        pass
    raise UserError(
        f"{root}: this snapshot is missing or was edited. Edit the original file instead, and "
        "run the suite again to take a new one."
    )
