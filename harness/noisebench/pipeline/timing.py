"""Timing a few steps of a run on this machine, to estimate a suite before it is started."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import torch

from noisebench.data.batching import Images
from noisebench.evaluation.predictor import Predictor
from noisebench.results.kinds import CLEAN, kind_of
from noisebench.suite.expand import PlannedTrial
from noisebench.training.algorithms.base import Batch, Phase
from noisebench.training.devices import Devices
from noisebench.training.loop import Trainer
from noisebench.training.network import Network

WARM_UP = 2


@dataclass(frozen=True)
class Pace:
    """Seconds to score one image, and to take all of a run's training steps."""

    per_image: float
    steps: float

    def seconds(self, planned: PlannedTrial) -> tuple[float, float]:
        """To train a run, and to evaluate it."""
        run, conditions = planned.run, planned.data.task.conditions
        validated = run.recipe.epochs * run.validation.n if run.validation else 0
        # Clean conditions may be scored at two checkpoints.
        checkpoints = 2 if run.validation else 1
        scored = sum(c.data.n * (checkpoints if kind_of(c) is CLEAN else 1) for c in conditions)
        return self.steps + validated * self.per_image, scored * self.per_image


def measure_pace(planned: PlannedTrial, snapshots: Path, devices: Devices) -> Pace:
    """Time a few batches of scoring and of each training phase. Nothing is stored."""
    run = planned.run
    network = Network(run, snapshots, None, devices.device, planned.evaluation.noises)
    predictor = Predictor([network], planned.evaluation, devices)
    test = Images(planned.data.test, run.model.preprocessing, devices.device)

    def scoring() -> Iterator[int]:
        while True:
            yield from (len(rows) for rows, _ in predictor.stream(test, "alone"))

    per_image = seconds_a_unit(scoring()) / run.recipe.devices
    if not run.recipe.trains:
        return Pace(per_image, 0.0)

    trainer = Trainer(network, devices, snapshots / "no checkpoint")
    seconds = 0.0
    for phase, steps in trainer.phases():
        trainer.start_phase(phase)
        seconds += len(steps) * seconds_a_unit(stepping(trainer, endless_batches(trainer, phase)))
    return Pace(per_image, seconds)


def endless_batches(trainer: Trainer, phase: Phase) -> Iterator[list[Batch]]:
    return trainer.feed.batches(phase, range(2**20), 0)


def stepping(trainer: Trainer, feed: Iterable[list[Batch]]) -> Iterator[int]:
    for batches in feed:
        trainer.step(batches)
        yield 1


def seconds_a_unit(work: Iterator[int], seconds: float = 1.0, warm_up: int = WARM_UP) -> float:
    """`work` yields the units that each piece of it has done."""

    def now() -> float:
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        return time.perf_counter()

    sum(islice(work, warm_up))
    started, units = now(), 0
    while not units or time.perf_counter() - started < seconds:
        units += next(work)
    return (now() - started) / units
