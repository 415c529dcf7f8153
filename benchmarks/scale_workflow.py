"""Planning as the runs grow, and evaluation's memory as the test set does."""

import multiprocessing
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks import setting
from benchmarks.scale_results import stopwatch
from noisebench.data.pack import write_pack
from noisebench.locations import cache_folder
from noisebench.pipeline import jobs
from noisebench.pipeline.work import RunJob
from noisebench.process import tune_process
from noisebench.seeding import CPU
from noisebench.suite.expand import PlannedTrial
from noisebench.suite.specs import Condition
from noisebench.training.devices import Devices

SEEDS = 5


def measure_planning(runs: int) -> tuple[float, float]:
    """Seconds and peak MB of `noisebench plan`, for runs of 76 test conditions each."""
    strengths = [0.01 * step for step in range(1, runs // SEEDS)]
    suite = setting.write_suite(
        dataset="fashion_mnist_small",
        seeds=list(range(SEEDS)),
        methods=[{"name": "gch", "strengths": strengths}],
        corruptions="all",
    )
    return stopwatch("-m", "noisebench", "plan", suite)


def measure_evaluation(images: int) -> float:
    """MB that a new process holds after scoring so many images. Linux only.

    The mapped pack is left out, since the system takes those pages back as it needs them.
    """
    (need,) = setting.resolved(CPU, dataset=setting.thumbnails(), recipe={"steps": 1}).planned
    name, batch = f"{images}", setting.pictures(1000, 32, 32).permute(0, 2, 3, 1).numpy()
    labels = np.arange(images) % setting.CLASSES
    write_pack(cache_folder() / name, [batch] * (images // len(batch)), labels)
    data = need.data.test.model_copy(update={"pack": name, "n": images, "fingerprint": name})
    jobs.train(RunJob(run=need.run, starting_weights=None), setting.RESULTS, Devices())
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_memory_after, need, Condition(split="test", data=data)).result()


def _memory_after(need: PlannedTrial, condition: Condition) -> float:
    tune_process()  # which keeps freed memory, so that the end shows the peak
    sys.stdout = None
    job = RunJob(run=need.run, starting_weights=None)
    jobs.evaluate(job, need.evaluation, [condition], setting.RESULTS, Devices())
    return int(re.findall(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
