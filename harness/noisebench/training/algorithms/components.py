"""Layers, loss terms and schedules that algorithms share. The terms compute in float32."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm

from noisebench.models.backbones import remove_head
from noisebench.training.algorithms.base import Batch


class _Reversal(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: torch.Tensor, scale: float | torch.Tensor) -> torch.Tensor:
        ctx.scale = scale
        return features.view_as(features)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        return -ctx.scale * gradient, None


def reverse_gradient(features: torch.Tensor, scale: float | torch.Tensor) -> torch.Tensor:
    """The same values, whose gradient comes back multiplied by `-scale`."""
    return _Reversal.apply(features, scale)


class Discriminator(nn.Module):
    """Tells the domains apart, while the reversed gradient teaches the features to defeat it."""

    def __init__(self, inputs: int, width: int, batch_norm: bool) -> None:
        """Hidden layers have batch normalisation (DANN's), or else dropout (TVT's)."""
        super().__init__()

        def hidden(inputs: int) -> list[nn.Module]:
            if batch_norm:
                return [nn.Linear(inputs, width), nn.BatchNorm1d(width), nn.ReLU()]
            return [nn.Linear(inputs, width), nn.ReLU(), nn.Dropout(0.5)]

        self.layers = nn.Sequential(*hidden(inputs), *hidden(width), nn.Linear(width, 1))

    def forward(self, features: torch.Tensor, reversal: float | torch.Tensor) -> torch.Tensor:
        """A logit for each feature vector, which is positive for the source."""
        return self.layers(reverse_gradient(features, reversal)).squeeze(-1)


def bottleneck_for(backbone: nn.Module, width: int, *after: nn.Module) -> nn.Sequential:
    """Takes the backbone's head away, and gives the layers that read its features instead."""
    return nn.Sequential(nn.Linear(remove_head(backbone), width), nn.BatchNorm1d(width), *after)


@contextmanager
def normalising_apart(model: nn.Module, batch: Batch) -> Iterator[None]:
    """Each domain has batch statistics of its own, as if it passed through `model` by itself.

    With shared ones, the target's offset from the source survives, and reads as one class.
    """
    norms = [module for module in model.modules() if isinstance(module, _BatchNorm)]
    for norm in norms:
        norm.forward = partial(_by_domain, norm, len(batch.labels), len(batch.images))  # type: ignore[method-assign]
    try:
        yield
    finally:
        for norm in norms:
            del norm.forward


def _by_domain(norm: _BatchNorm, labelled: int, images: int, rows: torch.Tensor) -> torch.Tensor:
    first_target = len(rows) // images * labelled  # some models give it a row for each token
    return torch.cat([type(norm).forward(norm, part) for part in rows.tensor_split([first_target])])


def ramp(progress: float, rate: float) -> float:
    """From 0 toward 1 (Ganin and Lempitsky 2015). It counts in progress, so short runs rise too."""
    return 2 / (1 + math.exp(-rate * progress)) - 1


def entropy(logits: torch.Tensor) -> torch.Tensor:
    """Of each row's softmax, in nats."""
    log_p = logits.float().log_softmax(-1)
    return -(log_p.exp() * log_p).sum(-1)


def mutual_information(logits: torch.Tensor) -> torch.Tensor:
    """Between image and class, in nats: high when predictions are confident and varied."""
    # The softmax of this is the mean prediction, reached without the logarithm of a zero.
    pooled = logits.float().log_softmax(1).logsumexp(0)
    return entropy(pooled) - entropy(logits).mean()


def domain_loss(
    domain_logits: torch.Tensor, batch: Batch, weights: torch.Tensor | None = None
) -> torch.Tensor:
    """Binary cross-entropy of a discriminator's logits. The source is 1; domains count equally."""
    is_source = torch.zeros_like(domain_logits, dtype=torch.float32)
    is_source[: len(batch.labels)] = 1
    losses = F.binary_cross_entropy_with_logits(
        domain_logits.float(), is_source, weights, reduction="none"
    )
    source, target = batch.by_domain(losses)
    return (source.mean() + target.mean()) / 2
