"""Starting the workflow from any folder."""

import io
import json
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stderr
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryFile

from noisebench import locations
from noisebench.errors import UserError
from noisebench.pipeline.work import Request


def make_request(
    suite: str,
    results: Path,
    methods: Sequence[str] | None,
    device: str | None,
    devices: int | None,
    profile: str,
) -> Request:
    """Returns what the workflow would ask for, to a command that does without it."""
    sys.path.insert(0, str(locations.SHIPPED))
    from workflow.gpus import choose_device, cores_per_gpu
    from workflow.settings import DEFAULTS

    is_local = profile == "default"
    return Request(
        suite=suite,
        results=results,
        device=choose_device(device, is_local),
        on_cluster=not is_local,
        cores_per_gpu=cores_per_gpu(is_local, len(os.sched_getaffinity(0))),
        runs_per_gpu=DEFAULTS["runs_per_gpu"],
        methods=tuple(methods or ()),
        devices=devices,
    )


def launch(config: Mapping[str, object], profile: str, snakemake_args: Sequence[str]) -> None:
    """Ends the process, with the workflow's status. `config` is what `--config` is given."""
    # In this process, so that a signal to `noisebench run` is a signal to the workflow.
    from snakemake.cli import args_to_api, parse_args
    from snakemake.exceptions import CliException

    if any(argument.partition("=")[0] in ("--config", "-C") for argument in snakemake_args):
        raise UserError("`--config` would replace the suite. Use the options of `noisebench run`.")
    if profile == "slurm" and not find_spec("snakemake_executor_plugin_slurm"):
        raise UserError(
            "Slurm needs its plugin. Run `pip install snakemake-executor-plugin-slurm`."
        )
    Path(".snakemake").mkdir(exist_ok=True)
    TemporaryFile(dir=".snakemake").close()  # Snakemake meets a read-only folder with a traceback
    own = ["--snakefile", locations.SNAKEFILE, "--workflow-profile", locations.PROFILES / profile]
    # Snakemake reads each value as YAML, which JSON is.
    settings = (f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in config.items())
    try:
        with redirect_stderr(io.StringIO()) as said:  # where it names its profile
            parser, args = parse_args([*map(str, own), *snakemake_args, "--config", *settings])
    except SystemExit as stop:
        if stop.code:
            raise UserError(said.getvalue().strip().rpartition("\n")[2]) from None
        raise
    try:
        sys.exit(0 if args_to_api(args, parser) else 1)
    except CliException as error:
        raise UserError(f"snakemake: {error}") from None
