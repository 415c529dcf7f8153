"""The command in a process of its own, as a user types it."""

import subprocess
import sys

from noisebench.locations import SNAKEFILE

NOISEBENCH = [sys.executable, "-m", "noisebench"]


def noisebench(*arguments, timeout=900):
    command = [*NOISEBENCH, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout)


def snakemake(*arguments):
    command = [sys.executable, "-m", "snakemake", "--snakefile", SNAKEFILE, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=900)
