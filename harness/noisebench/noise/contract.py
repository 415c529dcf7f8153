"""What a noise method is. Built-in methods and plugins use this and nothing else."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ClassVar, Literal

import torch
from torch import Tensor, nn

from noisebench.errors import UserError
from noisebench.sources.plugins import Registrable
from noisebench.sources.plugins import register as register

Criterion = Callable[[Tensor, Tensor], Tensor]


@dataclass
class Switch:
    """All sites of one method share this, so that `off` reaches them all."""

    on: bool = True


@dataclass
class Placement:
    """What the harness knows about the site of one instance."""

    on_weights: bool = False
    alternatives: tuple[bool, ...] = ()  # whether each one of `a|b|c` includes the site
    stream: tuple[int, ...] = ()  # keeps the random numbers of combined methods apart
    is_drawn: bool = True  # in the latest pass

    def draw(self, number: int) -> bool:
        """Choose an alternative by a random number that all sites share."""
        self.is_drawn = not self.alternatives or self.alternatives[number % len(self.alternatives)]
        return self.is_drawn


class Noise(nn.Module, Registrable):
    """A perturbation of features shaped (batch, channels, height, width).

    Subclass it and write `perturb`. Options are typed keyword arguments of `__init__`, after
    `strength`. Draw from the global random generators: the harness seeds them before each call.
    """

    default_strength: ClassVar[float] = 0.1
    max_strength: ClassVar[float] = math.inf
    default_stage: ClassVar[str] = "late"
    # Mixed labels are right only at a site that all of an image passes through, which is checked.
    mixes_labels: ClassVar[bool] = False
    # What `tune` searches: the lowest and highest strength (by default around `default_strength`),
    # stages with the most promising first, and values of options.
    search_strengths: ClassVar[tuple[float, float] | None] = None
    search_stages: ClassVar[tuple[str, ...]] = ("early+mid+late", "late", "early+mid")
    search_options: ClassVar[dict[str, tuple[object, ...]]] = {}

    def __init__(self, strength: float) -> None:
        super().__init__()
        if not (math.isfinite(strength) and 0 <= strength <= self.max_strength):
            most = f"to {self.max_strength:g}" if math.isfinite(self.max_strength) else "up"
            raise UserError(f"strength must be a number from 0 {most}, not {strength:g}.")
        self.strength = float(strength)
        self.progress = 1.0  # from 0 to 1 over training
        self.site_index = 0
        self.site_count = 1
        self.active: Literal["train", "test", "both"] = "train"
        self._prepared = False
        self._shared_switch = Switch()
        self._placement = Placement()

    def setup(self, channels: int, height: int, width: int) -> None:
        """Create learnable parameters. Called once, before the optimiser is built."""

    def perturb(self, features: Tensor) -> Tensor:
        """Return noisy features of the same shape, dtype and device. Do not modify `features`."""
        if self.overrides("loss", "training_loss"):
            return features
        raise NotImplementedError(f"{type(self).__name__} needs a method perturb(self, features).")

    def loss(self, logits: Tensor, labels: Tensor, criterion: Criterion) -> Tensor:
        """Return the classification loss. It is called once for each site, each through the
        `criterion` of the one before. `labels` are class indices, or rows of probabilities."""
        return criterion(logits, labels)

    def training_loss(
        self, model: nn.Module, images: Tensor, labels: Tensor, criterion: Criterion
    ) -> Tensor:
        """Return a batch's whole loss. It is called once, however many sites there are, and each
        call of `model` draws new noise."""
        return criterion(model(images), labels)

    @contextmanager
    def off(self) -> Iterator[None]:
        """Inside this block, no site adds noise."""
        switch = self._shared_switch
        before, switch.on = switch.on, False
        try:
            yield
        finally:
            switch.on = before

    @classmethod
    def overrides(cls, *hooks: str) -> bool:
        """Return whether the class has its own version of any of these methods."""
        return any(getattr(cls, hook) is not getattr(Noise, hook) for hook in hooks)

    @property
    def is_on(self) -> bool:
        mode = "train" if self.training else "test"
        return self.active in (mode, "both") and self.strength != 0 and self._shared_switch.on

    def prepare(self, features: Tensor) -> None:
        """Call `setup` for features like these, the first time only."""
        if self._prepared:
            return
        if features.ndim != 4:
            raise UserError(
                "a noise method takes features shaped (batch, channels, height, width), not "
                f"{tuple(features.shape)}. Reshape them, or let noisebench.inject do it."
            )
        # Parameters made in inference mode could never be trained.
        with torch.inference_mode(False):
            self.setup(*features.shape[1:])
            self.to(features.device)
        self.train(self.training)  # new submodules start in training mode, whatever ours is
        self._prepared = True

    def forward(self, features: Tensor) -> Tensor:
        self.prepare(features)
        return self.perturb(features) if self.is_on else features

    def extra_repr(self) -> str:
        return f"strength={self.strength:g}, active={self.active!r}"
