"""`noisebench run`."""

from pathlib import Path
from typing import Annotated

import typer

from noisebench.cli.options import DeviceOption, DevicesOption, Methods, Out, Profile, ProfileOption
from noisebench.errors import UserError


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
    threads: Annotated[int | None, typer.Option(min=1, help="CPU threads for each run.")] = None,
    runs_per_gpu: Annotated[
        int | None, typer.Option(min=1, help="Small runs that share a GPU; by default, 4.")
    ] = None,
    profile: ProfileOption = Profile.default,
) -> None:
    """Train and evaluate what a suite still needs, and print its leaderboard."""
    from noisebench.pipeline.launch import launch
    from noisebench.suite.loading import load_suites

    snakemake_args = list(arguments or [])
    names_suite = snakemake_args and not snakemake_args[0].startswith("-")
    suite = snakemake_args.pop(0) if names_suite else "quick"
    if snakemake_args and not snakemake_args[0].startswith("-"):
        raise UserError("give one suite. A suite file with `include: [a, b]` runs several.")
    load_suites(suite)  # most mistakes show here, without waiting for Snakemake

    if {"-n", "--dry-run", "--dryrun"} & set(snakemake_args):
        from noisebench.cli.plan import plan

        # Snakemake's own dry run stops short of the runs, which a job of the workflow lists.
        plan(suite, out, method, device, devices, profile)
        return
    given = {"suite": suite, "out": str(out), "methods": method, "device": device}
    counts = {"devices": devices, "threads": threads, "runs_per_gpu": runs_per_gpu}
    config = {key: value for key, value in (given | counts).items() if value}
    launch(config, profile, snakemake_args)
