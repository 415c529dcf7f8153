"""Independent float32 draws, and operators that keep the features' dtype and memory format."""

import math
from collections.abc import Callable

import torch
from torch import Tensor


def normal(features: Tensor, per_channel: bool = True) -> Tensor:
    """Return a standard normal draw for each element, or for each position of each sample."""
    return _draw(torch.randn, features, per_channel)


def uniform(features: Tensor, per_channel: bool = True) -> Tensor:
    """Return a draw from [0, 1) for each element, or for each position of each sample."""
    return _draw(torch.rand, features, per_channel)


def _draw(sampler: Callable[..., Tensor], features: Tensor, per_channel: bool) -> Tensor:
    batch, channels, height, width = features.shape
    channels = channels if per_channel else 1
    like = {"dtype": torch.float32, "device": features.device}
    # In the memory order of the features. `randn_like` is far slower on channels-last tensors.
    if features.stride(1) == 1 and channels > 1:
        return sampler(batch, height, width, channels, **like).permute(0, 3, 1, 2)
    return sampler(batch, channels, height, width, **like)


def multiply(features: Tensor, gate: Tensor, alpha: float = 1.0) -> Tensor:
    """Return features (1 + alpha (gate - 1)), as in Eq. 4 and 5 of the GCh paper."""
    if alpha != 1:
        gate = 1 + alpha * (gate - 1)
    return features * gate.to(features.dtype)


def add(features: Tensor, noise: Tensor) -> Tensor:
    return features + noise.to(features.dtype)


def rms(features: Tensor) -> Tensor:
    """Return each sample's root mean square, shaped (batch, 1, 1, 1), without gradient."""
    dtype = torch.promote_types(features.dtype, torch.float32)
    norm = torch.linalg.vector_norm(features.detach(), dim=(1, 2, 3), keepdim=True, dtype=dtype)
    return norm / math.sqrt(math.prod(features.shape[1:]))
