"""Listing zip and tar files, so that their members can be read where they lie."""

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
from typing import IO, Any

from noisebench.data.blobs import Blob, check_expansion, portable, zip_data_offset
from noisebench.errors import UserError
from noisebench.files import atomic_write, lock, remove_partials
from noisebench.hashing import digest
from noisebench.locations import cache_folder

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


def archive_stem(name: str) -> str | None:
    """`name` without its suffix, if it is an archive's."""
    return name[: match.start()] if (match := _SUFFIX.search(name)) else None


def members(archive: Path) -> Iterator[tuple[str, Blob]]:
    """Each file in the archive. The format is told by content: ImageNet-V2's name misleads."""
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
            raise  # a fault of the disk, not of the archive
        raise UserError(
            f"{archive}: not a whole zip or tar file ({error}). Copy or download it again."
        ) from None


def unpack(source: Path, suffix: str, write: Callable[[IO[bytes]], None], member: str = "") -> Path:
    """A seekable form of `source`, or of one member, in the cache, which replaces any older one."""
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
    """Copy a compressed stream, and stop as soon as it grows out of all proportion."""
    with opener(packed) as stream:
        while chunk := stream.read(1 << 20):
            out.write(chunk)
            check_expansion(name, packed.tell(), out.tell())


def _inside(archive: Path, member: str, target: str | None = None) -> str:
    """The tidy path of a member, or of the `target` that it links to."""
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
            file.seek(member.header_offset)
            offset = member.header_offset + zip_data_offset(file.read(30))
            inflated_size = member.file_size if deflated else None
            yield path, Blob(str(archive), offset, member.compress_size, inflated_size, member.CRC)


def _tar_members(archive: Path, plain: Path, start: int) -> Iterator[tuple[str, Blob]]:
    """A tar in the tar, as ImageNet has one for each class, stands for a folder."""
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
