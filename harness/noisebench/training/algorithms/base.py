"""What the training loop drives. An algorithm says what is learnt; the loop does the rest."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import nn

from noisebench.models.backbones import head_of
from noisebench.noise import Criterion
from noisebench.sources.plugins import Registrable
from noisebench.suite.documents import Strict


@dataclass(frozen=True)
class Phase:
    """A stretch of training with an optimiser and a learning-rate schedule of its own."""

    name: str = "train"
    share: float = 1.0  # of the recipe's steps
    source: bool = True  # takes labelled batches
    target: bool = False  # takes unlabelled batches


@dataclass(frozen=True)
class Problem:
    """The sizes that an algorithm builds its layers for."""

    classes: int
    target_images: int


@dataclass(frozen=True)
class StepInfo:
    """Where in training a step is."""

    phase: str
    step: int  # within the phase
    steps: int  # of the phase

    @property
    def progress(self) -> float:
        return self.step / self.steps


@dataclass(frozen=True)
class Batch:
    """Pass `images` through the backbone once, whole: noise then meets each domain apart."""

    images: torch.Tensor  # the labelled ones first, then the unlabelled
    labels: torch.Tensor
    target_rows: torch.Tensor  # sample ids of the unlabelled ones
    step_info: StepInfo

    def by_domain(self, values: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Split one row an image into the source's and the target's."""
        return values[: len(self.labels)], values[len(self.labels) :]


@dataclass(frozen=True)
class Target:
    """The unlabelled images, for an algorithm that reads them all between steps."""

    steps_per_epoch: int
    # Applies a function to each batch, in sample order, in eval mode, without noise or gradient.
    extract_features: Callable[[Callable[[torch.Tensor], torch.Tensor]], torch.Tensor]


class Algorithm(nn.Module, Registrable):
    """A way to train on labelled source images and unlabelled target images.

    Subclass it and write `loss`. Keep state that must survive a restart in buffers. Refuse an
    unsuitable backbone in `__init__`, which is tried before anything trains.
    """

    class Options(Strict):
        """What a suite may set under `options`."""

    version: ClassVar[int] = 1  # of a built-in one; raise it when the trained weights change
    phases: tuple[Phase, ...] = (Phase(target=True),)

    def __init__(self, backbone: nn.Module, problem: Problem, options: Strict) -> None:
        super().__init__()
        self.backbone = backbone
        self.options: Any = options  # an instance of the class's own `Options`
        head = head_of(backbone)
        self._head_parameters = set(head.parameters()) if head else set()

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        """Return the logits."""
        return self.backbone(images)

    def loss(self, batch: Batch, criterion: Criterion) -> torch.Tensor:
        """`criterion` is the classification loss, as the recipe and the method define it."""
        raise NotImplementedError

    def start_phase(self, phase: Phase) -> None:
        """Called before a phase's optimiser is built, also on resuming: freeze parameters here."""

    def before_step(self, step_info: StepInfo, target: Target) -> None:
        """Called before each step of a phase that takes unlabelled batches."""

    def body_parameters(self) -> Iterator[nn.Parameter]:
        """Return the parameters that learn at the recipe's `backbone_lr_scale`."""
        return (p for p in self.backbone.parameters() if p not in self._head_parameters)
