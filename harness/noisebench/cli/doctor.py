"""`noisebench doctor`."""

import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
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

NODE_MINUTES, NODE_CORES, NODE_MB = 10, 4, 24_000


def doctor(
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SUITE] [-- SRUN_ARGS]",
            help="A suite file, or a shipped suite's name; by default, quick.",
        ),
    ] = None,
    out: Out = Path("results"),
    method: Methods = None,
    device: DeviceOption = None,
    devices: DevicesOption = None,
    threads: Threads = None,
    profile: ProfileOption = Profile.default,
    container: Annotated[bool, typer.Option("--container", help="Try the image too.")] = False,
    on_node: Annotated[bool, typer.Option("--on-node", hidden=True)] = False,
) -> None:
    """Try whether this machine, or a node of this cluster, can run a suite."""
    from noisebench.pipeline.launch import make_request

    suite, srun_args = suite_and_rest(arguments)
    request = make_request(suite, out, method, device, devices, profile)
    if profile == Profile.slurm and not on_node:
        if not shutil.which("srun"):
            raise UserError("there is no `srun` here. Use a login node, or leave out `--profile`.")
        asks = ["--nodes=1", "--ntasks=1", f"--time={NODE_MINUTES}", f"--mem={NODE_MB}"]
        on_gpu = request.device == "cuda"
        cores = threads or (request.cores_per_gpu if on_gpu else NODE_CORES)
        asks += [f"--cpus-per-task={cores}", *(["--gpus=1"] if on_gpu else [])]
        ours = sys.argv[1 : sys.argv.index("--")] if "--" in sys.argv else sys.argv[1:]
        command = [sys.executable, "-P", "-u", "-m", "noisebench", *ours, "--on-node"]
        os.execvp("srun", ["srun", *asks, *srun_args, *command, f"--device={request.device}"])
    if srun_args:
        raise UserError("what follows `--` goes to srun, which needs `--profile slurm`.")
    from noisebench.pipeline.doctor import Doctor

    has_failed = False
    with TemporaryDirectory() as scratch:
        for name, status, text in Doctor(request, threads, Path(scratch), container).examine():
            print(f"{status:9}{name:11}{text}", flush=True)
            has_failed |= status == "FAILED"
    raise typer.Exit(int(has_failed))
