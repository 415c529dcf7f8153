"""Calling a method as the harness would, on made-up features."""

from collections.abc import Mapping

import torch
from torch import Tensor

from noisebench.noise.contract import Noise
from noisebench.noise.method import Method
from noisebench.seeding import seed_everything

SEEDS = range(16)  # a method may act on only some of its calls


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
        """A new instance, prepared for `features`."""
        seed_everything(0, features.device)
        noise = self.method.create(self.strength if strength is None else strength, self.options)
        noise.prepare(features)
        return noise


def call(noise: Noise, features: Tensor, seed: int) -> Tensor:
    """The method's output, on a copy of `features` in case it writes to its input."""
    seed_everything(seed, features.device)
    return noise(features.clone())


def activations(*shape: int, seed: int = 0) -> Tensor:
    """Features as a ReLU leaves them, with a scale of its own for each sample and channel."""
    generator = torch.Generator().manual_seed(seed)
    scales = 0.5 + torch.rand(*shape[:2], 1, 1, generator=generator)
    return torch.randn(shape, generator=generator).relu() * scales
