"""File locks on the host, which may lack noisebench and so its `files.lock`."""

import fcntl
from pathlib import Path
from typing import IO

from .screen import fail


def try_lock(file: IO[str], remedy: str) -> bool:
    """Returns False if another process holds the lock."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError as error:
        fail(
            f"the file system of {Path(file.name).parent} has no file locks ({error.strerror}). "
            f"{remedy}, or have it mounted with `flock`."
        )
    return True
