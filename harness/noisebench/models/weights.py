"""Reading a checkpoint as a training script saved it, without running any code that it holds."""

import hashlib
import io
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import nn

from noisebench.errors import UserError

LUMA = (0.299, 0.587, 0.114)  # as in Pillow's greyscale
MAX_NESTING = 4
REMEDY = "Save `model.state_dict()` alone, with safetensors or torch.save."


class _Skipped:
    """Stands in for each class and function that a checkpoint names, such as its arguments'."""

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, _: object) -> None:
        pass


def read_weights(path: Path, sha256: str | None) -> Any:
    """Return what `path` holds. The bytes that are hashed are the bytes that are loaded."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise UserError(f"cannot read the weights {path}: {error.strerror}.") from None
    if hashlib.sha256(content).hexdigest() != sha256:
        raise UserError(
            f"the weights {path} have changed since this run was planned. Put the old file back, "
            "or run the suite again to use the new one."
        )
    names = []
    try:
        if path.suffix == ".safetensors":
            return safetensors.torch.load(content)
        if content.startswith(b"PK"):  # PyTorch lists the names of its zip format only
            names = torch.serialization.get_unsafe_globals_in_checkpoint(io.BytesIO(content))
        # A class for each, since PyTorch keeps one name for each object.
        with torch.serialization.safe_globals([(type(n, (_Skipped,), {}), n) for n in names]):
            return torch.load(io.BytesIO(content), "cpu", weights_only=True)
    except MemoryError:
        raise
    except Exception as error:
        if names or "Unsupported global" in str(error):
            raise UserError(
                f"{path} holds Python objects, and loading them could run code. {REMEDY}"
            ) from None
        raise UserError(
            f"{path} is truncated, damaged or no weights file ({len(content):,} bytes). "
            "Copy or download it again."
        ) from None


def load_weights(backbone: nn.Module, path: Path, sha256: str | None, key: str | None) -> None:
    """Load the state dict in `path` that fits the backbone, or the one under `key`."""
    state, own = read_weights(path, sha256), backbone.state_dict()
    if not (tensors := dict(_flattened(state))):
        raise UserError(f"{path} holds no state dict, or only a pickled model. {REMEDY}")
    if key or state.keys() != own.keys():
        state = _unwrapped(tensors, own, path, key) or state
    for name in state.keys() & own.keys():
        if _is_grey_filter(state[name], own[name]):
            state[name] = state[name] * torch.tensor(LUMA).view(3, 1, 1)
    try:
        backbone.load_state_dict(state)
    except (RuntimeError, TypeError, AttributeError) as error:
        cause = " ".join(str(error).split())[:300]
        raise UserError(f"{path} is not a state dict of this model ({cause}). {REMEDY}") from error


def _flattened(
    content: Any, prefix: str = "", depth: int = 0
) -> Iterator[tuple[str, torch.Tensor]]:
    for name, value in content.items() if isinstance(content, Mapping) else ():
        if isinstance(value, torch.Tensor):
            yield f"{prefix}{name}".replace("_orig_mod.", ""), value  # torch.compile's wrapper
        elif depth < MAX_NESTING:
            yield from _flattened(value, f"{prefix}{name}.", depth + 1)


def _unwrapped(
    tensors: dict[str, torch.Tensor], own: Mapping[str, Any], path: Path, key: str | None
) -> dict[str, torch.Tensor]:
    """Return the tensors under the prefix, such as `state_dict.module.`, that has the model's."""
    # Old checkpoints lack this counter, and PyTorch fills it in.
    wanted = [name for name in own if not name.endswith("num_batches_tracked")] or [""]
    starts = [
        name.removesuffix(wanted[0]) for name in tensors if f".{name}".endswith(f".{wanted[0]}")
    ]
    whole = [start for start in starts if all(start + name in tensors for name in wanted)]
    found = {start.removesuffix(".") or ".": start for start in whole or starts[:1]}
    chosen = [name for name in found if not key or f"{name}.".startswith(f"{key}.")]
    chosen = [key] if key in found else chosen
    if found and len(chosen) != 1:
        raise UserError(
            f"{path} holds weights for this model under {' and '.join(map(repr, found))}. Say "
            f"which, as in `weights_key: {[*found][-1]}`."
        )
    start = found[chosen[0]] if found else None
    if start is None:
        return {}
    inner = tuple(each for each in whole if len(each) > len(start))
    return {
        name.removeprefix(start): tensor
        for name, tensor in tensors.items()
        if name.startswith(start) and not name.startswith(inner)
    }


def _is_grey_filter(given: Any, own: Any) -> bool:
    """A convolution that was trained on one channel does the same to the luma of three."""
    shape = tuple(getattr(own, "shape", ()))
    return shape[1:2] == (3,) and len(shape) == 4 and given.shape == (shape[0], 1, *shape[2:])
