"""Applying each method of a benchmark to one synthetic feature map, for the dashboard to show."""

import json
from contextlib import suppress
from itertools import product
from pathlib import Path

import torch
from torch import Tensor

from noisebench.errors import UserError
from noisebench.noise.measuring import SEEDS, Probe, call
from noisebench.noise.method import Method, load_method
from noisebench.results.previews import (
    SHAPE,
    Preview,
    PreviewKey,
    preview_key,
    read_previews,
    write_previews,
)
from noisebench.suite.benchmark import Benchmark
from noisebench.suite.specs import Options

BATCH = 4
VISIBLE_ENERGY = 0.08
STEPS = (1, 2, 3, 5, 10, 20, 50)  # multiples of the default strength


def update_previews(benchmark: Benchmark, folder: Path, snapshots: Path) -> None:
    """Draw the previews that `folder` lacks. A method that raises gets none; its runs say why."""
    stored: dict[PreviewKey, Preview] = {}
    with suppress(UserError):  # a damaged file is made again
        stored = read_previews(folder)
    previews = {}
    for subject in dict.fromkeys(preview_key(benchmark, trial) for trial in benchmark.all_trials):
        with suppress(Exception, SystemExit):
            previews[subject] = stored.get(subject) or draw_preview(
                load_method(subject.method, subject.source, snapshots), json.loads(subject.options)
            )
    if previews.keys() != stored.keys():
        write_previews(folder, previews)


def draw_preview(method: Method, options: Options) -> Preview:
    """Apply a method at its default strength, or at the first multiple that is visible."""
    features, probe = _blobs(), Probe(method, None, options)
    clean = features[0]
    strengths = dict.fromkeys(min(s * probe.strength, method.noise.max_strength) for s in STEPS)
    # A method that borrows other images' statistics shows only where those differ.
    varied = features * torch.arange(1, BATCH + 1).view(-1, 1, 1, 1)
    for batch, strength in product((features, varied), strengths):
        noise = probe.build(batch, strength)
        with torch.no_grad():
            draws = (call(noise, batch, seed)[0].float() for seed in SEEDS)
            if batch is varied:
                noisy = max(draws, key=lambda each: (each - clean).norm())
            else:
                noisy = next((each for each in draws if not each.equal(clean)), clean)
        if (noisy - clean).square().sum() >= VISIBLE_ENERGY * clean.square().sum():
            break
    if noisy.shape != SHAPE or not noisy.isfinite().all():
        raise UserError(f"method '{method.name}' gives no finite map of the input's shape.")
    return Preview(strength, clean.numpy(), noisy.numpy())


def _blobs() -> Tensor:
    """Return a batch in which each channel has one bright patch on a faint background."""
    channels, height, width = SHAPE
    turns = 2.4 * torch.arange(BATCH * channels).reshape(BATCH, channels, 1, 1) + 4
    down = torch.linspace(-1, 1, height)[:, None] - 0.45 * turns.sin()
    across = torch.linspace(-1, 1, width) - 0.45 * turns.cos()
    return 0.3 + torch.exp(-(down**2 + across**2) / 0.25)
