"""A phase's batches: labelled images, unlabelled ones, or both side by side."""

from collections.abc import Iterator
from itertools import repeat

import torch

from noisebench.data.augment import erase_and_mix, to_device
from noisebench.data.batching import Images, TrainingImages
from noisebench.hashing import derive_seed
from noisebench.suite.specs import RunSpec, Split
from noisebench.training.algorithms.base import Batch, Phase, StepInfo
from noisebench.training.devices import Devices

# Images, and their labels or sample ids.
Part = tuple[torch.Tensor, torch.Tensor]


class Feed:
    def __init__(self, run: RunSpec, devices: Devices) -> None:
        assert run.train
        self.run, self.devices = run, devices
        self.source = self._stream(run.train, "source")
        self.target = self._stream(run.unlabelled, "target") if run.unlabelled else None

    def _stream(self, split: Split, name: str) -> TrainingImages:
        images = Images(split, self.run.model.preprocessing, self.devices.device)
        seed = derive_seed(self.run.seed, name)
        return TrainingImages(images, self.run.recipe, seed, self.devices.rank)

    def batches(self, phase: Phase, whole: range, first: int) -> Iterator[list[Batch]]:
        """For each step of `whole` from `first` on, the batches whose gradients it adds up."""
        steps = range(first, whole.stop)
        size, device = self.run.model.preprocessing.size, self.devices.device
        no_images = torch.empty(0, 3, size, size, device=device)
        nothing = repeat((no_images, torch.empty(0, dtype=torch.int64, device=device)))
        labelled = self._labelled(steps) if phase.source else nothing
        unlabelled = self._unlabelled(steps) if phase.target else nothing
        for step, source, target in zip(steps, labelled, unlabelled, strict=False):
            step_info = StepInfo(phase.name, step - whole.start, len(whole))
            pieces = (tensor.tensor_split(self.run.recipe.accumulate) for tensor in source + target)
            yield [
                Batch(_joined(images, target_images), labels, rows, step_info)
                for images, labels, target_images, rows in zip(*pieces, strict=True)
            ]

    def _labelled(self, steps: range) -> Iterator[Part]:
        for step, images in zip(steps, self.source.inputs(steps), strict=True):
            labels = self.source.images.labels(self.source.rows(step))
            seed = derive_seed(self.run.seed, "mix", step, self.devices.rank)
            yield erase_and_mix(images, labels, self.run.recipe, self.run.model.classes, seed)

    def _unlabelled(self, steps: range) -> Iterator[Part]:
        assert self.target
        for step, images in zip(steps, self.target.inputs(steps), strict=True):
            yield images, to_device(self.target.rows(step), self.devices.device)


def _joined(source: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    if len(source) and len(target):
        return torch.cat([source, target])
    return source if len(source) else target
