"""`noisebench step`: the workflow's warm process, and the jobs that cannot share it."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from noisebench.cli.leaderboard import print_leaderboard
from noisebench.supervision import end_with, supervise

if TYPE_CHECKING:
    from noisebench.pipeline.work import Invocation


def step(
    name: Literal["serve", "corrupt", "train", "evaluate"], folder: Path, argument: str
) -> None:
    """Serve the workflow in `folder` on the sockets in `argument`, or do the job of that name."""
    from noisebench.pipeline.server import Server
    from noisebench.pipeline.steps import do_job
    from noisebench.pipeline.work import Invocation

    invocation = Invocation(folder)
    if name == "serve":
        steps = (lambda _, job: do_job(invocation, job)), partial(_planner, invocation)
        Server(invocation, Path(argument), *steps).serve()
    end_with(os.getppid())
    supervise()
    do_job(invocation, argument)


@contextmanager
def _planner(invocation: "Invocation") -> Iterator[Callable[[str, str], None]]:
    from noisebench.data.tree import remembered_walks
    from noisebench.pipeline.planner import Planner

    planner = Planner(invocation)

    def do_step(name: str, argument: str) -> None:
        try:
            getattr(planner, name)(*filter(None, [argument]))
        finally:
            if name == "finish" and not planner.plan.awaits_data:
                # rich exits when the reader has gone, as after `| head`. That fails no run.
                with suppress(SystemExit):
                    print_leaderboard(invocation.request.results, planner.plan.benchmarks)

    with remembered_walks():
        yield do_step
