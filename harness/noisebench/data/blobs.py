"""A stretch of bytes in a file: how a pack points into the user's own copy."""

import struct
import zlib
from pathlib import Path
from typing import NamedTuple

from noisebench.errors import UserError
from noisebench.locations import cache_folder

MAX_BYTES = 1 << 30
# Beyond this allowance, no collection of images unpacks to so many times its packed size.
MAX_EXPANSION, EXPANSION_ALLOWANCE = 100, 1 << 28


class Blob(NamedTuple):
    file: str
    offset: int
    size: int
    inflated_size: int | None = None  # of a compressed member of a zip file
    crc: int | None = None

    @property
    def deflated(self) -> bool:
        return self.inflated_size is not None

    def read(self, name: str) -> bytes:
        """Opens the file each time, so that threads and processes share no position."""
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


def check_expansion(name: str | Path, packed: int, unpacked: int) -> None:
    if unpacked > EXPANSION_ALLOWANCE + MAX_EXPANSION * packed:
        raise UserError(
            f"{name}: unpacks to over {MAX_EXPANSION} times its size, which images do not. Remove "
            "what does not belong to the data, or store it uncompressed."
        )


def zip_data_offset(local_header: bytes) -> int:
    """How far a member's bytes lie behind its 30-byte header, which zipfile does not expose."""
    name_length, extra_length = struct.unpack("<26x2H", local_header)
    return 30 + name_length + extra_length


def portable(path: str | Path) -> str:
    """Relative if inside the cache, so that it can move. `cache_folder() / it` gives it back."""
    return str(path).removeprefix(f"{cache_folder()}/")
