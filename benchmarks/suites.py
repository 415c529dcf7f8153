"""Whole suites, from the command to the table, in CPU time. Each starts without results."""

import os
import resource
import shutil
import subprocess
import sys
from statistics import median

from benchmarks import setting
from noisebench.locations import SHIPPED

REPEATS = 3
# What `noisebench run` does, without Snakemake and without any further process.
IN_ONE_PROCESS = """
import sys
from pathlib import Path

from noisebench.process import tune_process

tune_process()
from noisebench.cli.leaderboard import print_leaderboard
from tests.in_process import run_in_process

suite, results = sys.argv[1], Path(sys.argv[2])
print_leaderboard(results, run_in_process(suite, results).plan.benchmarks)
"""


def cpu_seconds(*arguments: str) -> float:
    """User and system time of Python with these arguments, and of every process under it."""

    def so_far() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    shutil.rmtree(setting.RESULTS, ignore_errors=True)
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(SHIPPED)]))
    environment = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONPATH": path}
    before = so_far()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True, env=environment)
    return so_far() - before


def _command(suite: str) -> float:
    return cpu_seconds("-m", "noisebench", "run", suite, "--device", "cpu")


def measure_many(seeds: int = 10) -> tuple[float, float]:
    """Five settings a seed, on 1,000 images for 10 epochs. Returns ours and one process's."""
    keys = {
        "dataset": "fashion_mnist_small",
        "subset": {"per_class": {"train": 100, "test": 100}},
        "methods": ["none", "dropout", "dropblock", "gaussian_iid", "gch"],
        "corruptions": {"severities": [3]},
    }
    # Neither side should pay for preparing and corrupting the data.
    _command(setting.write_suite(**keys | {"methods": ["none"]}, recipe={"steps": 1}))
    recipe = {"epochs": 10, "batch_size": 64}
    suite = setting.write_suite(**keys, recipe=recipe, seeds=list(range(seeds)))
    return _command(suite), cpu_seconds("-c", IN_ONE_PROCESS, suite, str(setting.RESULTS))


def measure_tiny() -> tuple[float, float]:
    """Two runs of one epoch on 500 images. Returns the medians of ours and of `import torch`."""
    suite = setting.write_suite(
        dataset="fashion_mnist_small",
        subset={"per_class": {"train": 50, "test": 10}},
        recipe={"epochs": 1},
        methods=["none", "gch"],
    )
    pairs = [(_command(suite), cpu_seconds("-c", "import torch")) for _ in range(REPEATS)]
    ours, theirs = map(median, zip(*pairs, strict=True))
    return ours, theirs
