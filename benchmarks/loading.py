"""The CPU time of a GPU's loader process for a training photo, beside ImageFolder's."""

import os
import resource
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import median
from unittest.mock import patch

import torch
from PIL import Image
from torch.utils.data import DataLoader

from benchmarks import setting
from benchmarks.training import image_folder
from noisebench.data.batching import Images, TrainingImages
from noisebench.seeding import CPU

BATCH_SIZE, ROUNDS = 16, 5


def measure(data: str) -> dict[str, float]:
    """Return images for each second of CPU time: ours, ImageFolder's, and decoding alone."""
    recipe = {"batch_size": BATCH_SIZE}
    run = setting.resolved(CPU, dataset=data, model="resnet50", recipe=recipe).planned[0].run
    assert run.train
    # This device gets loader processes as a GPU does, which would then flip and normalise.
    images = Images(run.train, run.model.preprocessing, torch.device("meta"))
    ours = TrainingImages(images, run.recipe, seed=0)
    plain = DataLoader(image_folder(run, data), BATCH_SIZE, shuffle=True, num_workers=1)
    files = sorted(Path(data, "train").glob("*/*"))
    work: dict[str, Callable[[], Iterable[int]]] = {
        "ours": lambda: map(len, ours.pixels(range(len(plain)))),
        "plain": lambda: (len(labels) for _, labels in plain),
        "decoding": lambda: (Image.open(file).load() is not None for file in files),
    }
    with patch.dict(os.environ, OMP_NUM_THREADS="1"), warnings.catch_warnings(action="ignore"):
        rounds = [{name: _rate(each) for name, each in work.items()} for _ in range(1 + ROUNDS)]
    return {name: median(rates[name] for rates in rounds[1:]) for name in work}


def _rate(batch_sizes: Callable[[], Iterable[int]]) -> float:
    start = _cpu_seconds()
    return sum(batch_sizes()) / (_cpu_seconds() - start)


def _cpu_seconds() -> float:
    """Count this process, and the loaders that have ended."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)
