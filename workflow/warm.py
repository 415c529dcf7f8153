"""Starting and stopping the warm process, which noisebench/pipeline/server.py describes."""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from .screen import fail

# Short, as a socket's path must be, and seen by every container.
SOCKETS_PARENT = Path("/tmp")
# Those that Snakemake sets for each job.
THREAD_VARIABLES = (
    *("OMP_NUM_THREADS", "GOTO_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"),
    *("VECLIB_MAXIMUM_THREADS", "NUMEXPR_NUM_THREADS"),
)


class WarmProcess:
    """It reads orders from a pipe, and ends with all its jobs when that closes."""

    def __init__(self, python: str, folder: Path, threads: int, wrap: Callable[[str], str]) -> None:
        """`wrap` puts a shell command into the container, if there is one."""
        self.sockets = tempfile.mkdtemp(prefix="noisebench-", dir=SOCKETS_PARENT)  # mode 700
        command = [
            python,
            "-P",
            "-m",
            "noisebench",
            "step",
            "serve",
            "--",
            str(folder),
            self.sockets,
        ]
        self.process = subprocess.Popen(
            "trap '' INT TERM; " + wrap(f"trap '' INT TERM; exec {shlex.join(command)}"),
            shell=True,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | dict.fromkeys(THREAD_VARIABLES, str(threads)),
        )

    def wait_until_listening(self) -> None:
        assert self.process.stdout
        if b"listening\n" not in self.process.stdout:
            fail("noisebench did not start. Install it beside Snakemake, or add --use-singularity.")

    def stop_jobs(self, at_once: bool) -> None:
        """Otherwise they save their checkpoints first. No further job starts."""
        assert self.process.stdin
        with suppress(BrokenPipeError, ValueError):  # it has ended already
            self.process.stdin.write(b"k" if at_once else b"t")

    def close(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()
        self.process.wait()
        shutil.rmtree(self.sockets, ignore_errors=True)
