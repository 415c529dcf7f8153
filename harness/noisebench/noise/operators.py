"""Independent float32 draws, and operators that keep the features' dtype and memory format."""

import math
from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn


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


def square(features: Tensor, side: int) -> Tensor:
    """Return a mask of one square for each sample. Its centre is uniform; the border cuts it."""

    def span(length: int) -> Tensor:
        start = torch.randint(length, (len(features), 1), device=features.device) - side // 2
        places = torch.arange(length, device=features.device)
        return (start <= places) & (places < start + side)

    rows, columns = map(span, features.shape[2:])
    return rows[:, None, :, None] & columns[:, None, None, :]


def multiply(features: Tensor, gate: Tensor, alpha: float = 1.0) -> Tensor:
    """Return features (1 + alpha (gate - 1)), as in Eq. 4 and 5 of the GCh paper."""
    if alpha != 1:
        gate = 1 + alpha * (gate - 1)
    return features * gate.to(features.dtype)


def add(features: Tensor, noise: Tensor) -> Tensor:
    return features + noise.to(features.dtype)


def add_clipped(pixels: Tensor, noise: Tensor) -> Tensor:
    """Add noise and clip to [0, 1]. A value that was outside that range gets no further from it."""
    return add(pixels, noise).clamp(pixels.clamp(max=0), pixels.clamp(min=1))


def statistics(features: Tensor, dims: tuple[int, ...] = (2, 3)) -> tuple[Tensor, Tensor]:
    """Return the mean and standard deviation, by default of each channel of each sample."""
    correction = int(math.prod(features.shape[dim] for dim in dims) > 1)
    variance, mean = torch.var_mean(features.float(), dims, correction=correction, keepdim=True)
    return mean, (variance + 1e-6).sqrt()


def with_statistics(
    features: Tensor, old: tuple[Tensor, Tensor], new: tuple[Tensor, Tensor]
) -> Tensor:
    """Move features from the `old` mean and deviation to the `new` ones."""
    return ((features - old[0]) * (new[1] / old[1]) + new[0]).to(features.dtype)


def call_with_weights(model: nn.Module, weights: Mapping[str, Tensor], images: Tensor) -> Tensor:
    """Return the logits with some of `named_parameters` replaced. Gradients flow back through
    `weights`, and the pass leaves the running batch statistics as they were."""
    buffers = {name: buffer.clone() for name, buffer in model.named_buffers()}
    return torch.func.functional_call(model, {**buffers, **weights}, images)


def rms(features: Tensor) -> Tensor:
    """Return each sample's root mean square, shaped (batch, 1, 1, 1), without gradient."""
    dtype = torch.promote_types(features.dtype, torch.float32)
    norm = torch.linalg.vector_norm(features.detach(), dim=(1, 2, 3), keepdim=True, dtype=dtype)
    return norm / math.sqrt(math.prod(features.shape[1:]))
