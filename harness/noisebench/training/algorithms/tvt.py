"""The transferable vision transformer (Yang et al. 2023), as its authors' code has it."""

import math
from collections.abc import Iterator
from itertools import chain
from typing import Any

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat
from torch import nn

from noisebench.errors import UserError
from noisebench.models.backbones import head_of, remove_head
from noisebench.noise import Criterion
from noisebench.sources.plugins import register
from noisebench.training.algorithms.base import Algorithm, Batch, Problem
from noisebench.training.algorithms.components import (
    Discriminator,
    domain_loss,
    entropy,
    mutual_information,
    ramp,
)

NATS_PER_BIT = math.log(2)


def transferability(domain_logits: torch.Tensor) -> torch.Tensor:
    """Return a domain logit's entropy in bits: 1 for a patch that could be of either domain."""
    return entropy(F.pad(domain_logits[..., None], (0, 1))) / NATS_PER_BIT


def _discriminator(inputs: int, width: int) -> Discriminator:
    discriminator = Discriminator(inputs, width, batch_norm=False)
    for layer in discriminator.layers:
        if isinstance(layer, nn.Linear):
            nn.init.xavier_normal_(layer.weight)
            nn.init.zeros_(layer.bias)
    return discriminator


class TransferableAttention(nn.Module):
    """timm's attention, in which the class token attends to each patch by its transferability."""

    def __init__(self, plain: Any, prefix_tokens: int) -> None:
        super().__init__()
        # Under their old names, so that a site which names one of them still finds it.
        self.qkv, self.q_norm, self.k_norm = plain.qkv, plain.q_norm, plain.k_norm
        self.norm, self.proj, self.proj_drop = plain.norm, plain.proj, plain.proj_drop
        self.heads, self.prefix_tokens = plain.num_heads, prefix_tokens
        self.discriminator = _discriminator(plain.head_dim, plain.head_dim)
        # A tensor, since torch.compile would start again for each new value of a number.
        self.reversal = nn.Buffer(torch.zeros(()), persistent=False)
        self.domain_logits = torch.empty(0)  # (images, heads, patches), from the latest pass

    def forward(self, tokens: torch.Tensor, **_: object) -> torch.Tensor:
        q, k, v = self.qkv(tokens).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        q, k = self.q_norm(q), self.k_norm(k)
        self.domain_logits = self.discriminator(k[:, :, self.prefix_tokens :], self.reversal)
        weights = F.pad(transferability(self.domain_logits), (self.prefix_tokens, 0), value=1.0)
        # Scaling the values is scaling the row of attention, without renormalising it.
        weighted = (v * weights[..., None]).to(v.dtype)
        rows = [
            F.scaled_dot_product_attention(q[:, :, :1], k, weighted),
            F.scaled_dot_product_attention(q[:, :, 1:], k, v),
        ]
        attended = torch.cat(rows, dim=2).transpose(1, 2).flatten(2)
        return self.proj_drop(self.proj(self.norm(attended)))


def _last_block(backbone: nn.Module) -> Any:
    from timm.models.vision_transformer import Attention, VisionTransformer

    if type(backbone) is VisionTransformer and backbone.global_pool == "token":
        block = backbone.blocks[-1]
        attention = getattr(block, "attn", None)
        if type(attention) is Attention and not getattr(attention, "gate", None):
            return block
    raise UserError(
        "`tvt` reweights the attention of a plain ViT's class token, and this model "
        f"({type(backbone).__name__}) is not such a ViT. Use a model like vit_base_patch16_224, "
        "or another algorithm."
    )


@register("tvt")
class Tvt(Algorithm):
    """Weight a ViT's attention by each patch's transferability, and align the domains."""

    class Options(Algorithm.Options):
        global_weight: NonNegativeFloat = 0.1  # the paper's beta
        patch_weight: NonNegativeFloat = 0.01  # gamma
        clustering_weight: NonNegativeFloat = 0.1  # theta
        ramp: PositiveFloat = 5.0

    def __init__(self, backbone: Any, problem: Problem, options: Options) -> None:
        super().__init__(backbone, problem, options)
        block, head = _last_block(backbone), head_of(backbone)
        width = remove_head(backbone)
        assert head
        self.head = head
        block.attn = TransferableAttention(block.attn, backbone.num_prefix_tokens)
        self.discriminator = _discriminator(width, width // 4)

    def body_parameters(self) -> Iterator[nn.Parameter]:
        return chain(self.backbone.parameters(), self.discriminator.parameters())

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.head(self.backbone(images))

    def loss(self, batch: Batch, criterion: Criterion) -> torch.Tensor:
        options, progress = self.options, batch.step_info.progress
        attention: TransferableAttention = self.backbone.blocks[-1].attn  # type: ignore[index,union-attr]
        # The authors' ramps count calls, and this discriminator gets two a step.
        attention.reversal.fill_(ramp(progress, 2 * options.ramp))
        features = self.backbone(batch.images)
        source, target = batch.by_domain(self.head(features))
        domain_logits = self.discriminator(features, ramp(progress, options.ramp))
        return (
            criterion(source, batch.labels)
            + options.global_weight * domain_loss(domain_logits, batch)
            + options.patch_weight * domain_loss(attention.domain_logits, batch)
            - options.clustering_weight * mutual_information(target) / NATS_PER_BIT
        )
