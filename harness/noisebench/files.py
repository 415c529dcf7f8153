"""Writing files so that a crash or a second process never leaves half of one."""

import errno
import fcntl
import os
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from noisebench.errors import UserError
from noisebench.locations import cache_folder


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary name, which becomes `path` once the block has finished."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield partial
        # Without this a power cut can leave the new name on an empty file.
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as partial:
        partial.write_text(text, encoding="utf-8")


def remove_partials(folder: Path, name: str = "*") -> None:
    """Delete what killed writers left of `name`. Call it only while holding their lock."""
    for partial in folder.glob(f".{name}.*.partial"):
        partial.unlink()


@contextmanager
def lock(path: Path) -> Iterator[None]:
    """An operating-system lock on `path`, which a killed process gives up by itself."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(f".{path.name}.lock").open("w") as file:
        if not try_lock(file):
            waiting = f"Waiting for another process that is writing {path}."
            print(waiting, file=sys.stderr, flush=True)
            fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)  # a forked loader may still have it open


def try_lock(file: IO[str]) -> bool:
    """Returns False if another process holds the lock. Closing the file gives it up."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError as error:
        raise UserError(
            f"the file system of {Path(file.name).parent} has no file locks ({error.strerror}). "
            "Put the results (--out) and NOISEBENCH_CACHE on another, or have it mounted with "
            "`flock`."
        ) from None
    return True


@contextmanager
def explaining_file_errors() -> Iterator[None]:
    """Raises UserError for a full disk, or for a file that may not be read or written."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise UserError(
                "the disk of the results or the cache is full. Make room, and repeat the command."
            ) from None
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise
        raise UserError(_describe_refusal(error)) from None


def _describe_refusal(error: OSError) -> str:
    if error.filename is None:  # pyarrow names the file in its text
        return f"{error.strerror}."
    path = Path(os.fsdecode(error.filename)).absolute()
    # What does not exist could not be made, and its folder is at fault.
    place = next(each for each in (path, *path.parents) if os.path.lexists(each))
    verb = "write to" if os.access(place, os.R_OK) else "read"
    message = f"cannot {verb} {place}: {os.strerror(error.errno or 0)}."
    if path.is_relative_to(cache_folder()):
        message += " Set NOISEBENCH_CACHE to a folder that you may write to."
    return message


def is_locked(path: Path) -> bool:
    """Whether a process holds `lock(path)`. It writes nothing, and delays nobody for long."""
    try:
        with path.with_name(f".{path.name}.lock").open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
