"""`noisebench run`."""

from pathlib import Path
from typing import Annotated

import typer

from noisebench.cli.options import (
    DeviceOption,
    DevicesOption,
    Methods,
    Out,
    Profile,
    ProfileOption,
    Threads,
    suite_and_rest,
)
from noisebench.errors import UserError
from noisebench.supervision import supervise


def run(
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SUITE] [-- SNAKEMAKE_ARGS]",
            help="A suite file, or a shipped suite's name; by default, quick.",
        ),
    ] = None,
    out: Out = Path("results"),
    method: Methods = None,
    device: DeviceOption = None,
    devices: DevicesOption = None,
    threads: Threads = None,
    runs_per_gpu: Annotated[
        int | None, typer.Option(min=1, help="Light runs that share a GPU; by default, 4.")
    ] = None,
    profile: ProfileOption = Profile.default,
    tensorboard: Annotated[
        bool, typer.Option("--tensorboard", help="Write training curves to OUT/tensorboard.")
    ] = False,
    debug: Annotated[
        str | None,
        typer.Option(
            metavar="LABEL",
            help="Do one run of this row in the foreground, where print and breakpoint() work.",
        ),
    ] = None,
) -> None:
    """Train and evaluate what a suite still needs, and print its leaderboard."""
    from noisebench.pipeline.launch import launch, make_request
    from noisebench.suite.loading import load_suites

    suite, snakemake_args = suite_and_rest(arguments)
    load_suites(suite)  # most mistakes show here, without waiting for Snakemake

    if debug is not None:
        if snakemake_args or profile != Profile.default or (devices or 1) > 1:
            raise UserError("`--debug` runs in this one process, without Snakemake.")
        if tensorboard:
            raise UserError("`--debug` stores nothing. Leave out `--tensorboard`.")
        supervise()
        from noisebench.pipeline import debugging

        debugging.debug(make_request(suite, out, method, device, 1, profile), debug, threads)
        return
    given: dict[str, object] = {
        "suite": suite,
        "out": str(out),
        "methods": method,
        "device": device,
    }
    given |= {"tensorboard": tensorboard}
    counts = {"devices": devices, "threads": threads, "runs_per_gpu": runs_per_gpu}
    config = {key: value for key, value in (given | counts).items() if value}
    launch(config, profile, snakemake_args)
