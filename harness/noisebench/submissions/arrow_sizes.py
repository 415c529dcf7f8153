"""How much memory an Arrow file asks for, read from its headers before anything is unpacked.

pyarrow sets no limit, and 300 kB of zstd can stand for 10 GB. The headers are FlatBuffers, laid
out by File.fbs and Message.fbs of the Arrow format.
"""

import struct
from collections.abc import Iterator

MAX_BLOCKS = 1000
_METADATA_V5 = 4
_DICTIONARY_BATCH = 2
_CONTINUATION = 0xFFFFFFFF
_BYTES_A_VALUE = 4  # even where a column has no buffer, as one of nulls has not


def unpacked_size(content: bytes) -> int:
    """Raises ValueError where the headers are not those of an Arrow IPC file."""
    if content[:6] != b"ARROW1" or content[-6:] != b"ARROW1":
        raise ValueError("it lacks Arrow's signature")
    try:
        end = len(content) - 10
        footer = _follow(content, end - _read(content, "<I", end))
        blocks = [*_structs(content, footer, 2, "<qi4xq"), *_structs(content, footer, 3, "<qi4xq")]
        if len(blocks) > MAX_BLOCKS:
            raise ValueError(f"it has over {MAX_BLOCKS} batches")
        return sum(_block_size(content, start, start + header) for start, header, _ in blocks)
    except (struct.error, OverflowError):
        raise ValueError("its headers point outside it") from None


def _block_size(content: bytes, start: int, body: int) -> int:
    if _read(content, "<I", start) != _CONTINUATION:
        raise ValueError("a batch has no header")
    message = _follow(content, start + 8)
    if _read(content, "<h", _required(content, message, 0)) != _METADATA_V5:
        raise ValueError("it is in another version of Arrow's format")
    batch = _follow(content, _required(content, message, 2))
    if _read(content, "<B", _required(content, message, 1)) == _DICTIONARY_BATCH:
        batch = _follow(content, _required(content, batch, 1))
    is_compressed = _field(content, batch, 3) is not None
    # A compressed buffer starts with its unpacked length.
    buffers = sum(
        max(length, _read(content, "<q", body + offset) if is_compressed else 0)
        for offset, length in _structs(content, batch, 2, "<qQ")
        if length
    )
    values = sum(length for length, _ in _structs(content, batch, 1, "<QQ"))
    return max(buffers, values * _BYTES_A_VALUE)


def _read(content: bytes, layout: str, place: int) -> int:
    if place < 0:
        raise struct.error
    return struct.unpack_from(layout, content, place)[0]


def _follow(content: bytes, place: int) -> int:
    return place + _read(content, "<I", place)


def _field(content: bytes, table: int, number: int) -> int | None:
    index = table - _read(content, "<i", table)
    slot = 4 + 2 * number
    offset = _read(content, "<H", index + slot) if slot < _read(content, "<H", index) else 0
    return table + offset if offset else None


def _required(content: bytes, table: int, number: int) -> int:
    if (place := _field(content, table, number)) is None:
        raise ValueError("a batch's header is incomplete")
    return place


def _structs(content: bytes, table: int, number: int, layout: str) -> Iterator[tuple[int, ...]]:
    if (place := _field(content, table, number)) is None:
        return iter(())
    start = _follow(content, place) + 4
    if (count := _read(content, "<I", start - 4)) > MAX_BLOCKS:
        raise ValueError(f"it lists over {MAX_BLOCKS} batches or buffers")
    return struct.iter_unpack(layout, content[start : start + count * struct.calcsize(layout)])
