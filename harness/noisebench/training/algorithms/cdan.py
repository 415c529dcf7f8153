"""Conditional domain-adversarial training, with entropy conditioning (Long et al. 2018)."""

import math

import torch
from torch import nn

from noisebench.sources.plugins import register
from noisebench.training.algorithms.base import Batch, Problem
from noisebench.training.algorithms.components import domain_loss, entropy
from noisebench.training.algorithms.dann import Dann

RANDOM_FEATURES = 1024


@register("cdan")
class Cdan(Dann):
    """Make the outer product of features and predictions fool a domain discriminator."""

    class Options(Dann.Options):
        entropy_conditioning: bool = True
        randomised: bool = False

    def __init__(self, backbone: nn.Module, problem: Problem, options: Options) -> None:
        super().__init__(backbone, problem, options)
        if options.randomised:
            self.feature_map = nn.Buffer(torch.randn(options.bottleneck, RANDOM_FEATURES))
            self.class_map = nn.Buffer(torch.randn(problem.classes, RANDOM_FEATURES))

    def discriminator_inputs(self, problem: Problem) -> int:
        options = self.options
        return RANDOM_FEATURES if options.randomised else problem.classes * options.bottleneck

    def adversarial_loss(
        self, features: torch.Tensor, logits: torch.Tensor, batch: Batch, reversal: float
    ) -> torch.Tensor:
        logits = logits.detach().float()
        p = logits.softmax(1)
        if self.options.randomised:
            joint = features @ self.feature_map * (p @ self.class_map) / math.sqrt(RANDOM_FEATURES)
        else:
            joint = (p[:, :, None] * features[:, None, :]).flatten(1)
        weights = None
        if self.options.entropy_conditioning:
            certainty = 1 + torch.exp(-entropy(logits))
            weights = certainty / certainty.mean()
        return domain_loss(self.discriminator(joint, reversal), batch, weights)
