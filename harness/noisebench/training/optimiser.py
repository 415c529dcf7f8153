"""A recipe's optimiser, and its learning rate as a function of the step."""

import math
from collections import defaultdict
from itertools import chain

import torch
from torch import nn

from noisebench.suite.recipe import Recipe
from noisebench.training.algorithms.base import StepInfo
from noisebench.training.network import Network


def build_optimiser(network: Network, recipe: Recipe) -> torch.optim.Optimizer:
    """Each group carries `lr_scale`, its part of the scheduled rate."""
    body = set(network.algorithm.body_parameters())
    undecayed = {parameter for noise in network.noises for parameter in noise.parameters()}
    if not recipe.decay_norms_and_biases:
        # timm's models name their position embeddings and the like.
        named: set[str] = getattr(network.algorithm.backbone, "no_weight_decay", set)()
        undecayed |= {p for p in network.parameters() if p.ndim <= 1}
        undecayed |= {
            p for name, p in network.algorithm.backbone.named_parameters() if name in named
        }
    grouped: dict[tuple[float, float | None], list[nn.Parameter]] = defaultdict(list)
    for parameter in network.parameters():
        if parameter.requires_grad:
            scale = recipe.backbone_lr_scale if parameter in body else 1.0
            grouped[scale, 0.0 if parameter in undecayed else recipe.weight_decay].append(parameter)
    groups = [
        {"params": parameters, "lr_scale": scale, "weight_decay": decay}
        for (scale, decay), parameters in grouped.items()
    ]
    fused = network.device.type == "cuda" or None
    if recipe.optimizer == "sgd":
        sgd = torch.optim.SGD(
            groups, momentum=recipe.momentum, nesterov=recipe.nesterov, fused=fused
        )
        # Fused SGD makes its buffers in the first step only, and a gradient may first come later.
        for parameter in chain(*grouped.values()) if fused and recipe.momentum else ():
            sgd.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
        return sgd
    return {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW}[recipe.optimizer](
        groups, fused=fused
    )


def learning_rate(recipe: Recipe, step_info: StepInfo, steps_per_epoch: int) -> float:
    assert recipe.lr
    warmup = recipe.warmup_steps or round(recipe.warmup_epochs * steps_per_epoch)
    if step_info.step < warmup:
        return recipe.lr * (step_info.step + 1) / warmup
    progress = (step_info.step - warmup) / (step_info.steps - warmup)
    match recipe.schedule:
        case "cosine":
            remaining = (1 + math.cos(math.pi * progress)) / 2
            return recipe.min_lr + (recipe.lr - recipe.min_lr) * remaining
        case "multistep":
            passed = sum(step_info.step >= epoch * steps_per_epoch for epoch in recipe.milestones)
            return recipe.lr * recipe.lr_decay**passed
        case "inverse":  # Ganin and Lempitsky (2015)
            return recipe.lr * (1 + 10 * progress) ** -0.75
        case "constant":
            return recipe.lr
