"""Listing zip and tar files, so that their members can be read in place."""

import bz2
import gzip
import lzma
import posixpath
import re
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

import pyarrow as pa

from noisebench.data.cache import portable
from noisebench.errors import UserError
from noisebench.files import atomic_write, lock, remove_partials
from noisebench.hashing import digest
from noisebench.locations import cache_folder

MAX_BYTES = 1 << 30
# Beyond this allowance, no collection of images unpacks to so many times its packed size.
MAX_EXPANSION, EXPANSION_ALLOWANCE = 100, 1 << 28
_SUFFIX = re.compile(r"\.(zip|tar|tgz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7z": lzma.open,
}
_DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, lzma.LZMAError),
    *(zlib.error, struct.error, EOFError, OSError),
)
_ZIP_ENCRYPTED, _ZIP_UTF8 = 0x1, 0x800


class Blob(NamedTuple):
    """A range of bytes in a file, such as one image in the user's own archive."""

    file: str
    offset: int
    size: int
    inflated_size: int | None = None  # of a compressed member of a zip file
    crc: int | None = None

    @property
    def deflated(self) -> bool:
        return self.inflated_size is not None

    def read(self, name: str) -> bytes:
        """Read the bytes. Each call opens the file, so that threads share no file position."""
        if max(self.size, self.inflated_size or 0) > MAX_BYTES:
            raise UserError(f"{name}: over 1 GB, the limit for one image or label file.")
        check_expansion(name, self.size, self.inflated_size or 0)
        try:
            with Path(self.file).open("rb") as file:
                file.seek(self.offset)
                data = file.read(self.size)
            if self.inflated_size is not None:
                data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(data, self.inflated_size + 1)
        except (FileNotFoundError, PermissionError, zlib.error) as error:
            raise UserError(f"{name}: cannot be read ({error}). Restore it.") from None
        if self.crc is not None and zlib.crc32(data) != self.crc:
            raise UserError(f"{name}: damaged (wrong CRC in {self.file}). Get the archive again.")
        return data

    def mapped(self, name: str) -> pa.Buffer:
        """Return the bytes of a large file, without reading them unless they are compressed."""
        if self.deflated:
            return pa.py_buffer(self.read(name))
        return pa.memory_map(self.file).read_buffer().slice(self.offset, self.size)


def check_expansion(name: str | Path, packed: int, unpacked: int) -> None:
    if unpacked > EXPANSION_ALLOWANCE + MAX_EXPANSION * packed:
        raise UserError(
            f"{name}: unpacks to over {MAX_EXPANSION} times its size, which images do not. Remove "
            "what does not belong to the data, or store it uncompressed."
        )


def archive_stem(name: str) -> str | None:
    """Return `name` without its archive suffix, or None if it has none."""
    return name[: match.start()] if (match := _SUFFIX.search(name)) else None


def members(archive: Path) -> Iterator[tuple[str, Blob]]:
    """Yield each file. The content decides the format, since ImageNet-V2's suffix is wrong."""
    try:
        with archive.open("rb") as file:
            magic = file.read(4)
        if magic in (b"PK\x03\x04", b"PK\x05\x06"):
            yield from _zip_members(archive)
            return
        plain = archive
        if decompressor := _DECOMPRESSORS.get(magic[:3]):
            with archive.open("rb") as file:
                plain = unpack(archive, ".tar", partial(decompress, archive, file, decompressor))
        yield from _tar_members(archive, plain, 0)
    except PermissionError as error:
        raise UserError(f"{error.filename}: {error.strerror}.") from None
    except _DAMAGE as error:
        if getattr(error, "errno", None):
            raise  # an error of the disk, not of the archive
        raise UserError(
            f"{archive}: not a whole zip or tar file ({error}). Copy or download it again."
        ) from None


def unpack(source: Path, suffix: str, write: Callable[[IO[bytes]], None], member: str = "") -> Path:
    """Return a seekable form of `source`, or of one member, writing it to the cache if needed."""
    status = source.stat()
    key = digest(portable(source), member)
    folder = cache_folder() / "unpacked"
    path = folder / f"{key}-{digest(status.st_size, status.st_mtime_ns)}{suffix}"
    with lock(folder / key):
        if not path.exists():
            remove_partials(folder, f"{key}-*")
            for older in folder.glob(f"{key}-*"):
                older.unlink()
            with atomic_write(path) as temporary, temporary.open("wb") as file:
                write(file)
    return path


def decompress(
    name: str | Path, packed: IO[bytes], opener: Callable[[IO[bytes]], Any], out: IO[bytes]
) -> None:
    """Decompress a stream into `out`, and stop as soon as it exceeds the expansion limit."""
    with opener(packed) as stream:
        while chunk := stream.read(1 << 20):
            out.write(chunk)
            check_expansion(name, packed.tell(), out.tell())


def _inside(archive: Path, member: str, target: str | None = None) -> str:
    """Return the normalised path of a member, or of the `target` that it links to."""
    path = posixpath.normpath((target or member).replace("\\", "/"))
    if path.split("/")[0] in ("", "..") or path[1:3] == ":/":
        raise UserError(
            f"{archive}: its member '{member}' points outside the archive's folder. "
            "Do not use this archive; pack the data again."
        )
    return path


def _zip_members(archive: Path) -> Iterator[tuple[str, Blob]]:
    with archive.open("rb") as file, zipfile.ZipFile(file) as opened:
        for member in opened.infolist():
            name = member.filename
            if not member.flag_bits & _ZIP_UTF8:
                # macOS and Info-ZIP write UTF-8 names without setting the flag that says so.
                with suppress(UnicodeError):
                    name = name.encode("cp437").decode()
            path = _inside(archive, name)
            if name.endswith(("/", "\\")):
                continue
            if stat.S_ISLNK(member.external_attr >> 16):
                raise UserError(f"{archive}: '{name}' is a link. Zip the files themselves.")
            deflated = member.compress_type == zipfile.ZIP_DEFLATED
            if member.flag_bits & _ZIP_ENCRYPTED or (member.compress_type and not deflated):
                raise UserError(
                    f"{archive}: '{name}' is encrypted, or compressed by other means than "
                    "deflate. Unpack the archive and give the folder."
                )
            # zipfile does not say where the data starts: after a header, a name and an extra field.
            file.seek(member.header_offset)
            offset = member.header_offset + 30 + sum(struct.unpack("<26x2H", file.read(30)))
            inflated_size = member.file_size if deflated else None
            yield path, Blob(str(archive), offset, member.compress_size, inflated_size, member.CRC)


def _tar_members(archive: Path, plain: Path, start: int) -> Iterator[tuple[str, Blob]]:
    """Yield each file. A nested tar, such as ImageNet's for each class, counts as a folder."""
    location = str(plain)
    with plain.open("rb") as file:
        file.seek(start)
        with tarfile.open(fileobj=file, mode="r:") as opened:
            found: dict[str, Blob] = {}
            links: dict[str, str] = {}
            while member := opened.next():
                opened.members.clear()  # type: ignore[attr-defined]  # a million headers fill 1 GB
                path = _inside(archive, member.name)
                if member.issym() or member.islnk():
                    folder = posixpath.dirname(path) if member.issym() else ""
                    links[path] = _inside(archive, path, posixpath.join(folder, member.linkname))
                elif member.isfile() and path.lower().endswith(".tar") and not start:
                    if not posixpath.basename(path).startswith("."):
                        for inner, blob in _tar_members(archive, plain, member.offset_data):
                            found[f"{path[:-4]}/{inner}"] = blob
                elif member.isfile():
                    found[path] = Blob(location, member.offset_data, member.size)
            # tarfile takes a cut or a damaged header for the end of the archive.
            file.seek(opened.offset)
            if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise tarfile.ReadError("it breaks off")
    for path, target in links.items():
        if target not in found:
            raise UserError(f"{archive}: '{path}' links to no file in it. Pack it with `tar -h`.")
        found[path] = found[target]
    yield from found.items()
