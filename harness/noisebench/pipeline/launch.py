"""Starting the workflow from any folder."""

import io
import json
import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stderr
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryFile

from noisebench import locations
from noisebench.errors import UserError


def launch(config: Mapping[str, object], profile: str, snakemake_args: Sequence[str]) -> None:
    """Ends the process, with the workflow's status. `config` is what `--config` is given."""
    # In this process, so that a signal to `noisebench run` is a signal to the workflow.
    from snakemake.cli import args_to_api, parse_args
    from snakemake.exceptions import CliException
    from snakemake.logging import logger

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
    # Two lines of Snakemake's come before the Snakefile can keep them off the screen.
    logger.addFilter(lambda record: not str(record.msg).startswith("Assuming unrestricted"))
    try:
        with redirect_stderr(io.StringIO()) as said:
            parser, args = parse_args([*map(str, own), *snakemake_args, "--config", *settings])
    except SystemExit as stop:
        if stop.code:
            raise UserError(said.getvalue().strip().rpartition("\n")[2]) from None
        raise
    try:
        sys.exit(0 if args_to_api(args, parser) else 1)
    except CliException as error:
        raise UserError(f"snakemake: {error}") from None
