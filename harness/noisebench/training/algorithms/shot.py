"""Source hypothesis transfer (Liang et al. 2020): train on the source, then adapt without it."""

from typing import Annotated

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import nn
from torch.nn.utils.parametrizations import weight_norm

from noisebench.noise import Criterion
from noisebench.sources.plugins import register
from noisebench.suite.recipe import Fraction
from noisebench.training.algorithms.base import Algorithm, Batch, Phase, Problem, StepInfo, Target
from noisebench.training.algorithms.components import bottleneck_for, mutual_information


def cluster(features: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
    """Pseudo-labels: two rounds of nearest centroid by cosine, starting from the predictions."""
    points = F.normalize(F.pad(features, (0, 1), value=1.0), dim=1)

    def nearest(membership: torch.Tensor) -> torch.Tensor:
        cosines = points @ F.normalize(membership.T @ points, dim=1).T
        return cosines.masked_fill(membership.sum(0) == 0, -torch.inf).argmax(1)

    first = nearest(logits.softmax(1))
    return nearest(F.one_hot(first, logits.shape[1]).float())


@register("shot")
class Shot(Algorithm):
    """Train on the source, then fit the target by mutual information and pseudo-labels."""

    class Options(Algorithm.Options):
        source_share: Annotated[float, Field(gt=0, lt=1)] = 0.5
        label_smoothing: Fraction = 0.1
        pseudo_label_weight: NonNegativeFloat = 0.3
        pseudo_label_delay: NonNegativeInt = 0  # in epochs of the target
        bottleneck: PositiveInt = 256

    def __init__(self, backbone: nn.Module, problem: Problem, options: Options) -> None:
        super().__init__(backbone, problem, options)
        self.phases = (
            Phase("source", options.source_share),
            Phase("target", 1 - options.source_share, source=False, target=True),
        )
        self.bottleneck = bottleneck_for(backbone, options.bottleneck)
        self.head = weight_norm(nn.Linear(options.bottleneck, problem.classes))
        self.pseudo_labels = nn.Buffer(torch.zeros(problem.target_images, dtype=torch.int64))
        self.epoch = 0

    def features(self, images: torch.Tensor) -> torch.Tensor:
        return self.bottleneck(self.backbone(images))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.head(self.features(images))

    def start_phase(self, phase: Phase) -> None:
        self.head.requires_grad_(phase.source)

    @torch.no_grad()
    def before_step(self, step_info: StepInfo, target: Target) -> None:
        self.epoch, step = divmod(step_info.step, target.steps_per_epoch)
        if step == 0:
            features = target.extract_features(self.features)
            self.pseudo_labels.copy_(cluster(features, self.head(features)))

    def loss(self, batch: Batch, criterion: Criterion) -> torch.Tensor:
        logits, options = self(batch.images), self.options
        if batch.step_info.phase == "source":
            to_uniform = -logits.float().log_softmax(1).mean()
            smoothing = options.label_smoothing
            return (1 - smoothing) * criterion(logits, batch.labels) + smoothing * to_uniform
        weight = options.pseudo_label_weight if self.epoch >= options.pseudo_label_delay else 0
        pseudo_label_loss = criterion(logits, self.pseudo_labels[batch.target_rows])
        return weight * pseudo_label_loss - mutual_information(logits)
