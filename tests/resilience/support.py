"""Starting jobs and whole workflows in processes that a test may kill."""

import multiprocessing
import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.command import NOISEBENCH
from tests.in_process import plan_in_process
from tests.tiny import RESULTS, write_plugin


def forked(function, *arguments):
    """Returns the exit status. A fork spares the seconds that importing torch takes."""
    process = multiprocessing.get_context("fork").Process(target=function, args=arguments)
    process.start()
    process.join(300)
    process.kill()
    return process.exitcode


def planned(suite, **request):
    return plan_in_process(suite, RESULTS, **request)


def step_of(planner, rule, run_id):
    """The arguments of the command that does one job in a process of its own."""
    [job] = (job for job in planner.plan.due(rule) if job.run == run_id)
    return "step", rule, planner.invocation.folder, job.name


@contextmanager
def started(*arguments):
    """In a process group of its own, as a shell would start it."""
    with subprocess.Popen(
        [*NOISEBENCH, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def write_dawdler():
    """A method that, while the file `dawdle` exists, crawls from a third of its training on."""
    write_plugin(
        "dawdler",
        """
        def perturb(self, features):
            import os, pathlib, sys, time
            if "train" in sys.argv and self.progress > 0.33 and os.path.exists("dawdle"):
                pathlib.Path("midway").touch()
                time.sleep(3)
            return features + self.strength * torch.randn_like(features)
        """,
    )
    Path("dawdle").touch()


def wait_until_midway(process):
    deadline = time.monotonic() + 600
    while not Path("midway").exists():
        assert process.poll() is None, process.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(0.05)
