"""Calling a method on synthetic features, and measuring what it does to them."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from noisebench.noise.contract import Noise
from noisebench.noise.method import Method
from noisebench.seeding import seed_everything

SEEDS = range(16)  # a method may act on only some of its calls
MAP_SIZES = (4, 7, 14, 28, 56)
SEARCH_MAP = 7
TIMED_SHAPE = (32, 128, 14, 14)


class Probe:
    """A method with one strength and one set of options."""

    def __init__(
        self,
        method: Method,
        strength: float | None = None,
        options: Mapping[str, object] | None = None,
    ) -> None:
        self.method = method
        self.options = method.resolve_options(options or {})  # a job gets them as JSON
        self.strength = method.create(strength, self.options).strength

    def build(self, features: Tensor, strength: float | None = None) -> Noise:
        """Return a new instance, prepared for `features`."""
        seed_everything(0, features.device)
        noise = self.method.create(self.strength if strength is None else strength, self.options)
        noise.prepare(features)
        return noise


def call(noise: Noise, features: Tensor, seed: int) -> Tensor:
    """Return the method's output on a copy of `features` in case it writes to its input."""
    seed_everything(seed, features.device)
    return noise(features.clone())


def activations(*shape: int, seed: int = 0) -> Tensor:
    """Return features like a ReLU's output, with a random scale for each sample and channel."""
    generator = torch.Generator().manual_seed(1000 + seed)  # apart from a method's own draws
    scales = 0.5 + torch.rand(*shape[:2], 1, 1, generator=generator)
    return torch.randn(shape, generator=generator).relu() * scales


@dataclass(frozen=True)
class Effect:
    energy: float  # E|noisy - clean|^2 / E|clean|^2
    mean_shift: float  # E(noisy - clean) / E clean


@dataclass(frozen=True)
class Measures:
    effects: dict[int, Effect]  # by the side of the map
    search_energies: list[float]  # at both ends of the searched strengths, on SEARCH_MAP
    batch_dependent: bool
    keeps_layout: bool
    seconds: float
    multiplication_seconds: float


def measure(probe: Probe) -> Measures:
    with probe.method.explained():
        features = activations(*TIMED_SHAPE)
        noise = probe.build(features)
        seconds, multiplication = time_beside_multiplication(noise, features, rounds=6, calls=4)
        last = features.contiguous(memory_format=torch.channels_last)
        return Measures(
            effects={size: _effect(probe, size) for size in MAP_SIZES},
            search_energies=[
                _effect(Probe(probe.method, strength, probe.options), SEARCH_MAP).energy
                for strength in probe.method.search_strengths or ()
            ],
            batch_dependent=_is_batch_dependent(probe),
            keeps_layout=noise(last).is_contiguous(memory_format=torch.channels_last),
            seconds=seconds,
            multiplication_seconds=multiplication,
        )


def time_beside_multiplication(
    noise: Callable[[Tensor], Tensor], features: Tensor, rounds: int, calls: int
) -> tuple[float, float]:
    """Return the seconds of a forward and backward pass, for `noise` and for one multiplication.

    They alternate, and the fastest round of each counts, since other processes only add time.
    """
    features = features.detach().requires_grad_()
    gate, gradient = torch.ones_like(features[:, :1]), torch.ones_like(features)

    def seconds(function: Callable[[Tensor], Tensor]) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            torch.autograd.grad(function(features), features, gradient)
        if features.is_cuda:
            torch.cuda.synchronize(features.device)
        return (time.perf_counter() - start) / calls

    functions, best = (noise, lambda x: x * gate), [math.inf, math.inf]
    for turn in range(rounds):
        # The order changes too: the allocator's page faults would fall on one side otherwise.
        for side in (0, 1) if turn % 2 else (1, 0):
            best[side] = min(best[side], seconds(functions[side]))
    return best[0], best[1]


@torch.no_grad()
def _effect(probe: Probe, size: int) -> Effect:
    clean = activations(max(8, 512 // size), 8, size, size)
    noise = probe.build(clean)
    change = torch.stack([call(noise, clean, seed) for seed in SEEDS]) - clean
    return Effect(
        energy=(change.square().mean() / clean.square().mean()).item(),
        mean_shift=(change.mean() / clean.mean()).item(),
    )


@torch.no_grad()
def _is_batch_dependent(probe: Probe) -> bool:
    """Return whether the first or last sample's output changes when the others are replaced."""
    features, others = activations(8, 8, 7, 7), 3 * activations(8, 8, 7, 7, seed=1) - 1
    for seed in SEEDS:
        held = -(seed % 2)
        changed = others.clone()
        changed[held] = features[held]
        before, after = (call(probe.build(x), x, seed)[held] for x in (features, changed))
        if not torch.allclose(before, after, atol=1e-5):
            return True
    return False
