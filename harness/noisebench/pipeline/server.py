"""The warm process: it imports PyTorch once, and forks for each job that Snakemake starts.

It schedules nothing. A job's command (workflow/client.py) connects, lends its output, and waits for
a status. This process never runs users' code, computes, or uses a GPU, so every fork starts from
the same clean state: neither OpenMP's threads nor CUDA would survive a fork.

One fork, the planner, lives on and does in turn the steps that are not a run's own.
"""

import gc
import json
import os
import select
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import NoReturn, Self

from noisebench.errors import UserError
from noisebench.files import explaining_file_errors
from noisebench.pipeline.work import Invocation
from noisebench.supervision import Child

ORDERS = 0  # the pipe from Snakemake's process (workflow/warm.py), as standard input
FOR_ALL = ("noisebench.pipeline.planner", "noisebench.pipeline.jobs", "pandas")
# What a job would otherwise import on first use.
FOR_JOBS = ("torch._dynamo", "pyarrow.pandas_compat", "numpy.ctypeslib")

Step = Callable[[str, str], None]


@dataclass
class Call:
    connection: socket.socket
    output: list[int]
    step: str
    argument: str
    environment: dict[str, str]

    @classmethod
    def accept(cls, listener: socket.socket) -> Self | None:
        """Returns None if the caller has gone."""
        connection, _ = listener.accept()
        _, output, _, _ = socket.recv_fds(connection, 1, 2)
        with connection.makefile("rb") as stream:
            line = stream.readline()
        return cls(connection, output, *json.loads(line)) if line.endswith(b"\n") else None

    def take_output(self) -> None:
        for ours, theirs in enumerate(self.output, start=1):
            os.dup2(theirs, ours)

    def answer(self, status: int) -> None:
        with suppress(OSError):
            self.connection.send(bytes([status]))
        self.close()

    def close(self) -> None:
        self.connection.close()
        for descriptor in self.output:
            os.close(descriptor)


class Server:
    def __init__(
        self,
        invocation: Invocation,
        sockets: Path,
        do_job: Step,
        make_planner: Callable[[], AbstractContextManager[Step]],
    ):
        self.invocation, self.do_job, self.make_planner = invocation, do_job, make_planner
        self.sockets = sockets  # a folder that only this user may enter
        self.listeners = {name: self._listen(name) for name in ("jobs", "planner")}
        self.children: dict[Child, Call | None] = {}  # the planner takes its own calls
        self.told_to_stop: set[Child] = set()
        self.is_stopping = False
        self.wakeups = socket.socketpair()

    def _listen(self, name: str) -> socket.socket:
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(str(self.sockets / name))
        listener.listen(socket.SOMAXCONN)
        return listener

    def serve(self) -> NoReturn:
        """Until the pipe of orders closes, as it does however Snakemake ends."""
        self.wakeups[1].setblocking(False)
        signal.set_wakeup_fd(self.wakeups[1].fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        print("listening", flush=True)
        while self._handle_event():
            pass
        for child in [*self.children]:
            child.kill()
            self._reap(child)
        for name in ("jobs", "planner"):
            (self.sockets / name).unlink()
        self.sockets.rmdir()
        os._exit(0)  # taking PyTorch apart would take a second

    def _handle_event(self) -> bool:
        callers = {
            call.connection.fileno(): child
            for child, call in self.children.items()
            if call and child not in self.told_to_stop
        }
        listeners = {listener.fileno(): name for name, listener in self.listeners.items()}
        poll = select.poll()
        for descriptor in (ORDERS, self.wakeups[0].fileno(), *callers, *listeners):
            poll.register(descriptor, select.POLLIN)
        ready = min(descriptor for descriptor, _ in poll.poll())  # orders first
        if ready == ORDERS:
            return self._obey(os.read(ORDERS, 1))
        if ready in callers:  # it has hung up
            self._ask_to_stop(callers[ready])
        elif ready not in listeners:
            self.wakeups[0].recv(4096)
            for child in [child for child in self.children if child.has_ended()]:
                self._reap(child)
        elif listeners[ready] == "planner":
            self._start_planner()
        elif call := Call.accept(self.listeners["jobs"]):
            self._start_job(call)
        return True

    def _obey(self, order: bytes) -> bool:
        self.is_stopping = True
        for child in self.children:
            if order == b"k":
                child.kill()
            elif order:
                self._ask_to_stop(child)
        return bool(order)

    def _ask_to_stop(self, child: Child) -> None:
        self.told_to_stop.add(child)
        os.kill(child.pid, signal.SIGTERM)

    def _reap(self, child: Child) -> None:
        call = self.children.pop(child)
        self.told_to_stop.discard(child)
        try:
            status = child.wait()
        except UserError as crash:
            status = 2
            with suppress(OSError):
                if call:
                    os.write(call.output[1], f"error: {crash}\n".encode())
                else:
                    self.invocation.error_file.write_text(f"{crash}\n", encoding="utf-8")
        if call:
            call.answer(status)

    def _start_job(self, call: Call) -> None:
        if self.is_stopping:
            call.answer(128 + signal.SIGTERM)
            return
        # Libraries read their thread counts as they load, and a CPU's sums depend on them.
        is_warm = call.environment.get("OMP_NUM_THREADS") == os.environ.get("OMP_NUM_THREADS")
        if is_warm:
            warm_up(for_jobs=True)
        if self._fork(call):
            return
        call.take_output()
        call.close()
        os.environ.clear()
        os.environ |= call.environment
        sys.argv[1:] = ["step", call.step, "--", str(self.invocation.folder), call.argument]
        if not is_warm:
            os.execv(sys.executable, [sys.executable, "-P", "-m", "noisebench", *sys.argv[1:]])
        os._exit(_status_of(self.do_job, call, lambda error: print(error, file=sys.stderr)))

    def _start_planner(self) -> None:
        listener = self.listeners.pop("planner")
        if not self.is_stopping:
            warm_up(for_jobs=False)
        if self.is_stopping or self._fork(None):
            listener.close()
            return

        def keep(error: str) -> None:
            """For the command's last lines, where Snakemake's account cannot bury it."""
            try:
                self.invocation.error_file.write_text(error.removeprefix("error: "), "utf-8")
            except OSError:
                print(error, file=sys.stderr)

        with self.make_planner() as do_step:
            while True:
                if call := Call.accept(listener):
                    call.take_output()
                    call.answer(_status_of(do_step, call, keep))

    def _fork(self, call: Call | None) -> bool:
        """Returns False in the child, which keeps nothing of the server's open."""
        # Until the child has its own handler, it would ignore a request to stop.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        if (child := Child()).pid:
            self.children[child] = call
        else:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            for each in (*self.listeners.values(), *self.wakeups, *self.children.values()):
                if each:
                    each.close()
            os.dup2(os.open(os.devnull, os.O_RDONLY), ORDERS)
            sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
        return bool(child.pid)


@cache
def warm_up(for_jobs: bool) -> None:
    gc.disable()
    for module in FOR_ALL + FOR_JOBS * for_jobs:
        import_module(module)
    if for_jobs:
        from noisebench.pipeline import provenance

        provenance.library_versions()
        provenance.commit()
    gc.freeze()  # a fork's collector would copy every page by looking at it
    gc.enable()


def _status_of(do_step: Step, call: Call, tell: Callable[[str], object]) -> int:
    try:
        with explaining_file_errors():
            do_step(call.step, call.argument)
        return 0
    except UserError as error:
        tell(f"error: {error}")
        return 2
    except SystemExit as stop:
        return stop.code % 256 if isinstance(stop.code, int) and stop.code % 256 else 1
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        with suppress(OSError):
            sys.stdout.flush()
