"""Training and batching, beside the limit and beside a plain PyTorch loop."""

from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import torch
import torch.nn.functional as F
from torch.utils.data import DataLoader
from torchvision import transforms
from torchvision.datasets import ImageFolder

from benchmarks import setting
from noisebench.models.backbones import build_backbone
from noisebench.pipeline.timing import endless_batches, stepping
from noisebench.suite.specs import RunSpec
from noisebench.training.devices import Devices
from noisebench.training.loop import Trainer
from noisebench.training.network import Network


def measure(device: torch.device, model: str, data: str, batch_size: int) -> dict[str, float]:
    """Images a second: ours, on tensors in memory, the plain loop, and a CPU's `mixed`."""

    def trainer(precision: str) -> Trainer:
        recipe = {"batch_size": batch_size, "precision": precision, "lr": 0.01}
        run = setting.resolved(device, dataset=data, model=model, recipe=recipe).planned[0].run
        made = Trainer(Network(run, Path(), device=device), Devices(device), Path("no checkpoint"))
        made.start_phase(made.network.algorithm.phases[0])
        return made

    ours = trainer("auto")
    (phase,) = ours.network.algorithm.phases
    feed = endless_batches(ours, phase)
    work = {
        "ours": stepping(ours, feed),
        # Many batches, since learning one by heart ends in denormal gradients, which are slow.
        "limit": stepping(ours, cycle(list(islice(feed, ours.steps_per_epoch)))),
        "plain": _plain_steps(ours.run, data, device),
    }
    if device.type == "cpu":  # on a GPU it is the default
        mixed = trainer("mixed")
        work["mixed"] = stepping(mixed, endless_batches(mixed, phase))
    # One step of a large model on a CPU is a turn, and outlasts decoding the next batch.
    is_slow = device.type == "cpu" and model != "small_resnet"
    steps = setting.rates(
        0.1 if is_slow else 0.4 if model == "small_resnet" else 2.0,
        0 if is_slow else 2 * setting.CORES + 1,
        **work,
    )
    return {name: rate * batch_size for name, rate in steps.items()}


def measure_batches(device: torch.device) -> dict[str, float]:
    """Augmented, normalised 32 px images a second: ours, and the DataLoader's."""
    run = setting.resolved(device, dataset=setting.thumbnails()).planned[0].run
    trainer = Trainer(Network(run, Path(), device=device), Devices(device), Path("no checkpoint"))
    feed = endless_batches(trainer, trainer.network.algorithm.phases[0])
    return setting.rates(
        0.3,
        2 * setting.CORES + 1,
        ours=(len(batch.images) for (batch,) in feed),
        plain=(len(images) for images, _ in _plain_batches(run, setting.thumbnails(), device)),
    )


def image_folder(run: RunSpec, data: str) -> ImageFolder:
    """Return the training images with torchvision's transforms for the run's recipe."""
    view = run.model.preprocessing
    interpolation = transforms.InterpolationMode(view.interpolation)
    crop = (
        transforms.RandomCrop(view.size, padding=view.size // 8)
        if run.recipe.crop == "pad"
        else transforms.RandomResizedCrop(view.size, interpolation=interpolation)
    )
    steps = [crop, transforms.RandomHorizontalFlip(), transforms.ToTensor()]
    steps.append(transforms.Normalize(view.mean, view.std))
    return ImageFolder(Path(data, "train"), transforms.Compose(steps))


def _plain_batches(run: RunSpec, data: str, device: torch.device) -> Iterator[list[torch.Tensor]]:
    loader = DataLoader(
        image_folder(run, data),
        run.recipe.batch_size,
        shuffle=True,
        drop_last=True,
        num_workers=setting.CORES,
        persistent_workers=True,
        pin_memory=device.type == "cuda",
    )
    while True:
        for batch in loader:
            yield [tensor.to(device, non_blocking=True) for tensor in batch]


def _plain_steps(run: RunSpec, data: str, device: torch.device) -> Iterator[int]:
    model = build_backbone(run.model, Path()).to(device, memory_format=torch.channels_last)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9, weight_decay=5e-4)
    for images, labels in _plain_batches(run, data, device):
        with Devices(device).autocast(run.recipe.precision):
            loss = F.cross_entropy(model(images.to(memory_format=torch.channels_last)), labels)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        yield 1
