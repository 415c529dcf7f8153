"""Running users' code in a child process, so that a crash is explained and a hang can be ended."""

import ctypes
import faulthandler
import os
import re
import signal
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import IO

from noisebench.errors import UserError
from noisebench.locations import PACKAGE

PR_SET_PDEATHSIG = 1  # from Linux's prctl.h
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
FRAME = re.compile(r'^  File "(.+)", line (\d+) in ', re.MULTILINE)


class Child:
    """A fork that ends when its parent does. `pid` is 0 in the fork itself."""

    def __init__(self) -> None:
        self._traceback: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115
        self._was_killed, parent = False, os.getpid()
        sys.stdout.flush()
        sys.stderr.flush()
        self.pid = os.fork()
        if not self.pid:
            end_with(parent)
            faulthandler.enable(os.dup(self._traceback.fileno()), all_threads=False)

    def has_ended(self) -> bool:
        return os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None

    def kill(self) -> None:
        self._was_killed = True
        os.kill(self.pid, signal.SIGKILL)

    def wait(self) -> int:
        """Returns the status as a shell gives it. Raises UserError if the child crashed."""
        status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        with self._traceback as file:
            file.seek(0)
            # faulthandler writes ASCII, with Python's escapes for the rest.
            traceback = file.read().decode("unicode_escape", "replace")
        asked = (*STOP_SIGNALS, signal.SIGPIPE, *([signal.SIGKILL] if self._was_killed else []))
        if status < 0 and -status not in asked:
            raise UserError(describe_crash(-status, traceback))
        return 128 - status if status < 0 else status


def end_with(parent: int) -> None:
    """Have the system kill this process when its parent ends, however that ends."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os.kill(os.getpid(), signal.SIGKILL)


def supervise() -> None:
    """Returns in a child. This process waits for it, and ends with its status.

    The first stop signal is passed on, and the second kills the child.
    """
    stops: list[int] = []

    def stop(number: int, _: object) -> None:
        stops.append(number)
        if len(stops) > 1 and number == signal.SIGINT:
            child.kill()
        elif number == signal.SIGTERM:  # the terminal gives Ctrl-C to the child itself
            os.kill(child.pid, number)

    child = Child()
    if not child.pid:
        return
    for number in STOP_SIGNALS:
        signal.signal(number, stop)
    status = child.wait()
    sys.exit(128 + stops[0] if stops and status == 128 + signal.SIGKILL else status)


def describe_crash(number: int, traceback: str) -> str:
    """Names the signal and the innermost line of the user's code, or else of a library."""
    what = f"the process was ended by {signal.Signals(number).name} ({signal.strsignal(number)})"
    if number == signal.SIGKILL:
        return f"{what}. Check memory and time limits."
    frames = [(Path(file), line) for file, line in FRAME.findall(traceback) if file[0] != "<"]
    others: tuple[Path | str, ...] = (
        PACKAGE,
        *map(sysconfig.get_path, ("stdlib", "purelib", "platlib", "scripts")),
    )
    users = [frame for frame in frames if not any(map(frame[0].is_relative_to, others))]
    return next((f"{file}, line {line}: {what}." for file, line in users or frames), f"{what}.")
