"""The cache of prepared data. An entry is valid while its source and its packs are unchanged."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel, JsonValue, ValidationError

from noisebench import versions
from noisebench.files import lock, remove_partials, write_text
from noisebench.hashing import digest
from noisebench.locations import cache_folder

Value = TypeVar("Value", bound=BaseModel)


class _Stored(BaseModel):
    stamp: str
    sizes: dict[str, int]  # of the files in the cache that the value needs
    value: JsonValue


@dataclass
class CacheEntry(Generic[Value]):
    """A folder of packs. Its record is written last, so a killed job leaves it unfinished."""

    kind: type[Value]
    name: str
    settings: object
    stamp: str

    @property
    def folder(self) -> Path:
        key = digest(versions.DATA, self.settings)
        return cache_folder() / "packs" / f"{slug(self.name)}-{key}"

    def load(self) -> Value | None:
        try:
            stored = _Stored.model_validate_json((self.folder / "record.json").read_bytes())
            if stored.stamp == self.stamp and stored.sizes == _sizes(stored.sizes):
                return self.kind.model_validate(stored.value)
        except (OSError, ValidationError):
            pass
        return None

    def get(self, build: Callable[[Path], tuple[Value, set[str]]]) -> Value:
        """Load the value, or call `build`, which returns it and the files that it needs."""
        if value := self.load():
            return value
        with lock(self.folder):
            if value := self.load():
                return value
            self.folder.mkdir(exist_ok=True)
            (self.folder / "record.json").unlink(missing_ok=True)
            remove_partials(self.folder)
            value, files = build(self.folder)
            needed = {path for path in map(portable, files) if not path.startswith("/")}
            for older in self.folder.glob("*.arrow"):
                if portable(older) not in needed:
                    older.unlink()
            stored = _Stored(
                stamp=self.stamp, sizes=_sizes(needed), value=value.model_dump(mode="json")
            )
            write_text(self.folder / "record.json", stored.model_dump_json())
        return value


def invalidate(folder: Path) -> None:
    """Make the next command prepare the packs in this folder again."""
    with suppress(OSError):  # it is gone already, or the cache is read-only
        (folder / "record.json").unlink()


def was_prepared(name: str) -> bool:
    """Return whether a data set of this name was ever prepared, without reading any data."""
    return any((cache_folder() / "packs").glob(f"{slug(name)}-{'?' * 16}/record.json"))


def slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:60]


def _sizes(paths: Iterable[str]) -> dict[str, int]:
    cache = cache_folder()
    return {path: (cache / path).stat().st_size for path in paths}


def portable(path: str | Path) -> str:
    """Make a path inside the cache relative to it, so that the cache can be moved."""
    return str(path).removeprefix(f"{cache_folder()}/")
