"""Reading a stranger's zip or folder. Nothing is extracted, and every size has a limit."""

import json
import stat
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import pyarrow as pa
import pyarrow.compute as pc

from noisebench.errors import UserError
from noisebench.results.stores import Record, parse_record, parse_table, with_columns
from noisebench.submissions.arrow_sizes import unpacked_size

MB = 1_000_000
MAX_TEXT = 50 * MB
MAX_TABLE = 500 * MB
# Honest bundles come nowhere near: their tables are stored compressed.
MAX_ZIP_RATIO = 20
MAX_TABLE_RATIO = 300


class Untrusted(ABC):
    """Files by their relative names. `unread` holds those that nothing has asked for."""

    def __init__(self, sizes: dict[str, int]) -> None:
        self.sizes = sizes
        self.unread = set(sizes)

    @abstractmethod
    def _content(self, name: str) -> bytes: ...

    def read(self, name: str, limit: int = MAX_TEXT) -> bytes:
        if name not in self.sizes:
            raise UserError(f"{name} is missing.")
        self.unread.discard(name)
        if self.sizes[name] > limit:
            raise UserError(f"{name} has {self.sizes[name]:,} bytes, and may have {limit:,}.")
        return self._content(name)

    def record(self, name: str, schema: type[Record]) -> Record:
        content = self.read(name)
        try:
            # Python reads NaN and half a surrogate pair, which nothing downstream can store.
            json.dumps(json.loads(content), ensure_ascii=False, allow_nan=False).encode()
        except (ValueError, RecursionError) as error:
            raise UserError(f"{name}: not readable JSON ({error}).") from None
        return parse_record(content, schema, Path(name))

    def table(
        self, name: str, schema: pa.Schema, limit: int = MAX_TABLE, as_stored: bool = False
    ) -> pa.Table:
        """The columns of `schema` that the file lacks are empty, or left out if `as_stored`."""
        content = self.read(name, limit)
        limit = min(limit, MB + MAX_TABLE_RATIO * len(content))
        try:
            _refuse_bomb(name, unpacked_size(content), limit)
            table = parse_table(content, Path(name))
            # An older store lacks some columns, and has no others.
            known, names = set(schema), table.column_names
            if not known.issuperset(table.schema) or not 0 < len(set(names)) == len(names):
                raise UserError(f"{name}: its columns are not those that noisebench writes.")
            _refuse_bomb(name, sum(map(_spelled_out_size, table.columns)), limit)
        except UserError:
            raise
        except (ValueError, OSError, pa.ArrowException) as error:
            raise UserError(f"{name}: not a readable Arrow file ({error}).") from None
        return table if as_stored else with_columns(table, schema, Path(name))


def _refuse_bomb(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise UserError(f"{name} would unpack to {size:,} bytes, and may take {limit:,}.")


def _spelled_out_size(column: pa.ChunkedArray) -> int:
    """One long word in a dictionary can stand in every row."""
    if not pa.types.is_dictionary(column.type):
        return 0
    lengths = (pc.binary_length(chunk.dictionary).take(chunk.indices) for chunk in column.chunks)
    return sum(pc.sum(each).as_py() or 0 for each in lengths)


def is_plain_path(name: str) -> bool:
    """Relative, and inside its folder on every system."""
    parts = name.split("/")
    return name.isprintable() and not {"\\", ":"} & set(name) and not {"", ".", ".."} & set(parts)


class Archive(Untrusted):
    def __init__(self, archive: ZipFile, size: int) -> None:
        self._archive = archive
        members = archive.infolist()
        seen = set()
        for member in members:
            _check_member(member)
            if member.filename.casefold() in seen:
                raise UserError(f"{member.filename} is in it twice.")
            seen.add(member.filename.casefold())
        unpacked = sum(member.file_size for member in members)
        _refuse_bomb("it", unpacked, 10 * MB + MAX_ZIP_RATIO * size)
        super().__init__({each.filename: each.file_size for each in members if not each.is_dir()})

    def _content(self, name: str) -> bytes:
        try:
            with self._archive.open(name) as member:
                # Without a count, zipfile unpacks up to 1 GB before it looks at the declared size.
                return member.read(self.sizes[name] + 1)
        except (
            BadZipFile,
            zlib.error,
            EOFError,
            OSError,
            ValueError,
            NotImplementedError,
        ) as error:
            raise UserError(f"{name} is damaged ({error}).") from None


def _check_member(member: ZipInfo) -> None:
    name = member.orig_filename
    if not is_plain_path(name.removesuffix("/")):
        raise UserError(f"the path '{name}' could lead outside the bundle.")
    if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
        raise UserError(f"{name} is a link or a device, not a file.")
    if member.flag_bits & 1 or member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise UserError(f"{name} is encrypted, or compressed by another method than deflate.")


@contextmanager
def open_archive(file: BinaryIO) -> Iterator[Archive]:
    try:
        archive = ZipFile(file)
    except (BadZipFile, OSError, ValueError, NotImplementedError) as error:
        raise UserError(f"not a readable zip file ({error}). Was all of it copied?") from None
    with archive:
        yield Archive(archive, file.seek(0, 2))


class Folder(Untrusted):
    def __init__(self, path: Path) -> None:
        self._path = path
        sizes = {}
        for file in path.rglob("*"):
            name, status = file.relative_to(path).as_posix(), file.lstat()
            if stat.S_ISREG(status.st_mode):
                sizes[name] = status.st_size
            elif not stat.S_ISDIR(status.st_mode):
                raise UserError(f"{name} is a link or a device, not a file.")
        super().__init__(sizes)

    def _content(self, name: str) -> bytes:
        return (self._path / name).read_bytes()
