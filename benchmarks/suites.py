"""Whole suites, from the command to the table, in CPU time. Each starts without results."""

import os
import shutil
import sys
from statistics import median

from benchmarks import setting
from noisebench.locations import SHIPPED

REPEATS = 3
PEERS_RESULTS = "results_of_one_process"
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


def cpu_seconds(*commands: list[str]) -> list[float]:
    """User and system time of Python with each list of arguments, and of every process under it.

    They run at once, so that a shared machine's drift meets them alike.
    """
    for folder in (setting.RESULTS, PEERS_RESULTS):
        shutil.rmtree(folder, ignore_errors=True)
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(SHIPPED)]))
    environment = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONPATH": path}
    quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
    started = [
        os.posix_spawn(sys.executable, [sys.executable, *each], environment, file_actions=quiet)
        for each in commands
    ]
    ends = [os.wait4(process, 0) for process in started]
    if any(status for _, status, _ in ends):
        raise RuntimeError(f"one of these failed: {commands}")
    return [usage.ru_utime + usage.ru_stime for _, _, usage in ends]


def _command(suite: str) -> list[str]:
    return ["-m", "noisebench", "run", suite, "--device", "cpu"]


def measure_many(seeds: int = 10) -> tuple[float, float]:
    """Five settings a seed, on 1,000 images for 10 epochs. Returns ours and one process's."""
    keys = {
        "dataset": "fashion_mnist_small",
        "subset": {"per_class": {"train": 100, "test": 100}},
        "methods": ["none", "dropout", "dropblock", "gaussian_iid", "gch"],
        "corruptions": {"severities": [3]},
    }
    # Neither side should pay for preparing and corrupting the data.
    cpu_seconds(_command(setting.write_suite(**keys | {"methods": ["none"]}, recipe={"steps": 1})))
    recipe = {"epochs": 10, "batch_size": 64}
    suite = setting.write_suite(**keys, recipe=recipe, seeds=list(range(seeds)))
    ours, theirs = cpu_seconds(_command(suite), ["-c", IN_ONE_PROCESS, suite, PEERS_RESULTS])
    return ours, theirs


def measure_tiny() -> tuple[float, float]:
    """Two runs of one epoch on 500 images. Returns the medians of ours and of `import torch`."""
    suite = setting.write_suite(
        dataset="fashion_mnist_small",
        subset={"per_class": {"train": 50, "test": 10}},
        recipe={"epochs": 1},
        methods=["none", "gch"],
    )
    pairs = [cpu_seconds(_command(suite), ["-c", "import torch"]) for _ in range(REPEATS)]
    ours, theirs = map(median, zip(*pairs, strict=True))
    return ours, theirs
