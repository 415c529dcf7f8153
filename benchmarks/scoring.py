"""Scoring checkpoints on corruptions: beside bare forward passes, and beside a plain script."""

import multiprocessing
import shutil
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import imagecorruptions
import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from benchmarks import setting
from noisebench.data.corrupted import generate
from noisebench.data.pack import Pack
from noisebench.evaluation.evaluator import Evaluator
from noisebench.models.backbones import build_backbone
from noisebench.pipeline import jobs
from noisebench.pipeline.timing import seconds_a_unit
from noisebench.pipeline.work import RunJob
from noisebench.process import tune_process
from noisebench.results.runs import RunFolder
from noisebench.results.scores import update_scores
from noisebench.suite.corruption_names import CORRUPTIONS, SEVERITIES
from noisebench.suite.expand import PlannedTrial
from noisebench.training.devices import Devices
from noisebench.training.network import Network

CHECKPOINTS = 10


def _job(need: PlannedTrial) -> RunJob:
    return RunJob(run=need.run, starting_weights=None)


def measure(device: torch.device, model: str, data: str, images: int) -> dict[str, float]:
    """Images a second from a prepared set to stored predictions and scores, and of bare passes."""
    batch_size = 256 if model == "small_resnet" or device.type == "cuda" else 20
    severities = list(SEVERITIES) if model == "small_resnet" and images <= 1000 else [3]
    (need,) = setting.resolved(
        device,
        dataset=data,
        subset={"per_class": {"test": images // setting.CLASSES}},
        model=model,
        recipe={"steps": 1, "batch_size": 8},
        corruptions={"names": ["gaussian_noise"], "severities": severities},
        evaluation={"batch_size": batch_size},
    ).planned
    devices, folder = Devices(device), RunFolder(setting.RESULTS, need.run.run_id)
    for generation in need.data.generated:
        generate(generation, device)
    jobs.train(_job(need), setting.RESULTS, devices)
    build = partial(Network, snapshots=Path(), device=device)
    evaluator = Evaluator(folder, need.run, [folder.record()], need.evaluation, build, devices)
    evaluator.temperatures["last"] = 1.5
    conditions = [generation.condition for generation in need.data.generated]

    def ours() -> Iterator[int]:
        """As a job does: each condition's file, and then the scores of them all."""
        while True:
            shutil.rmtree(folder.path / "predictions", ignore_errors=True)
            folder.scores_file(need.evaluation.eval_id).unlink(missing_ok=True)
            for condition in conditions:
                evaluator.predict(condition, ["last"], "alone")
            update_scores(folder, need.evaluation.eval_id)
            yield sum(condition.data.n for condition in conditions)

    return setting.rates(0.3, 0, ours=ours(), bare=_bare_passes(need, device))


def measure_study(device: torch.device) -> dict[str, float]:
    """Seconds for 10 checkpoints x 75 conditions x 1,000 images, imports aside.

    Ours generates the sets, and runs the whole evaluation job, a process a core. The script does
    the same work for each checkpoint, so one is timed and counted ten times. `forward` is what
    the network's forward passes alone take in those processes.
    """
    needs = setting.resolved(
        device,
        dataset=setting.thumbnails(),
        subset={"per_class": {"test": 100}},
        recipe={"steps": 1},
        seeds=list(range(CHECKPOINTS)),
        corruptions="all",
    ).planned
    for need in needs:
        jobs.train(_job(need), setting.RESULTS, Devices(device))
    shutil.rmtree("resources/corrupted", ignore_errors=True)
    processes = 1 if device.type == "cuda" else setting.CORES
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _start) as pool:
        list(pool.map(time.sleep, [5] * processes))  # until each has imported everything
        started = time.perf_counter()
        list(pool.map(partial(generate, device=device), needs[0].data.generated))
        list(pool.map(partial(_evaluate, device=device), needs))
        ours = time.perf_counter() - started
        a_checkpoint = max(pool.map(partial(_forward_seconds, device=device), needs[:processes]))
    forward = a_checkpoint * CHECKPOINTS / processes
    return {"ours": ours, "forward": forward, "plain": CHECKPOINTS * _plain_study(needs[0], device)}


def _start() -> None:
    tune_process()
    torch.set_num_threads(1)
    sys.stdout = None  # jobs log each condition


def _evaluate(need: PlannedTrial, device: torch.device) -> None:
    conditions = need.data.task.conditions
    jobs.evaluate(_job(need), need.evaluation, conditions, setting.RESULTS, Devices(device))


def _forward_seconds(need: PlannedTrial, device: torch.device) -> float:
    images = sum(generation.clean.n for generation in need.data.generated)
    return images * seconds_a_unit(_bare_passes(need, device), seconds=2.0)


def _bare_passes(need: PlannedTrial, device: torch.device) -> Iterator[int]:
    model = build_backbone(need.run.model, Path()).to(device, memory_format=torch.channels_last)
    size, batch_size = need.run.model.preprocessing.size, need.evaluation.batch_size
    images = torch.randn(batch_size, size, size, 3, device=device).permute(0, 3, 1, 2)
    model.eval()
    while True:
        with torch.no_grad(), Devices(device).autocast(need.run.recipe.precision):
            model(images)
        yield batch_size


class _Corrupting(Dataset):
    def __init__(self, pixels: np.ndarray) -> None:
        self.items = list(product(CORRUPTIONS, SEVERITIES, pixels))

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> torch.Tensor:
        name, severity, image = self.items[index]
        corrupted = torch.tensor(imagecorruptions.corrupt(image, severity, name))
        return (corrupted.permute(2, 0, 1) / 255 - 0.45) / 0.225


def _plain_study(need: PlannedTrial, device: torch.device) -> float:
    pack = Pack(need.data.test)
    pixels = pack.take(np.arange(len(pack)))
    list(DataLoader(_Corrupting(pixels[:1])))  # numba compiles here, before the workers fork
    model = (
        build_backbone(need.run.model, Path()).to(device, memory_format=torch.channels_last).eval()
    )
    loader = DataLoader(_Corrupting(pixels), batch_size=250, num_workers=setting.CORES)
    started = time.perf_counter()
    # The workers keep the cores busy.
    with setting.one_thread(), torch.no_grad(), Devices(device).autocast(need.run.recipe.precision):
        for images in loader:
            model(images.to(device, memory_format=torch.channels_last)).softmax(1).cpu()
    return time.perf_counter() - started
