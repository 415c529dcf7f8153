"""`noisebench step`: what the workflow's rules call."""

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from noisebench.cli.leaderboard import print_leaderboard
from noisebench.errors import UserError
from noisebench.files import explaining_file_errors
from noisebench.supervision import end_with, supervise

if TYPE_CHECKING:
    from noisebench.pipeline.work import Invocation

Step = Literal["fetch", "prepare", "resolve", "corrupt", "train", "evaluate", "aggregate"]


def step(name: Step, folder: Path, argument: Annotated[str, typer.Argument()] = "") -> None:
    """One job of the workflow. `argument` is its threads, or the name of its job file."""
    from noisebench.pipeline import steps
    from noisebench.pipeline.work import Invocation

    invocation = Invocation(folder)
    end_with(os.getppid())
    if name in ("corrupt", "train", "evaluate"):
        job = {"corrupt": steps.corrupt, "train": steps.train, "evaluate": steps.evaluate}[name]
        with explaining_file_errors():
            supervise()
            _start_on_devices(invocation, None if name == "corrupt" else argument)
            job(invocation, argument)
        return
    with _ending_the_workflow(invocation), explaining_file_errors():
        supervise()
        if name == "fetch":
            steps.fetch(invocation)
        elif name == "prepare":
            steps.prepare(invocation, int(argument))
        elif name == "resolve":
            steps.resolve(invocation)
        else:
            try:
                steps.aggregate(invocation)
            finally:
                # rich exits when the reader has gone, as after `| head`. That fails no run.
                with suppress(SystemExit):
                    print_leaderboard(invocation.request.results, invocation.plan().benchmarks)


def _start_on_devices(invocation: "Invocation", run_id: str | None) -> None:
    from noisebench.pipeline.claims import take_devices

    take_devices(invocation.request, invocation.plan().runs[run_id] if run_id else None)
    # A log holds every try.
    print(f"started at {datetime.now():%F %T} on {platform.node()}", flush=True)


@contextmanager
def _ending_the_workflow(invocation: "Invocation") -> Iterator[None]:
    """A mistake is kept for the command's last lines, where Snakemake's log cannot bury it."""
    try:
        yield
    except UserError as error:
        try:
            invocation.error_file.write_text(f"{error}\n", encoding="utf-8")
        except OSError:
            raise error from None
        raise typer.Exit(2) from None
