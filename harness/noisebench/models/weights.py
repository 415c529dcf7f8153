"""Reading a file of starting weights."""

import hashlib
import io
from pathlib import Path

import safetensors.torch
import torch

from noisebench.errors import UserError


def read_weights(path: Path, sha256: str | None) -> dict[str, torch.Tensor]:
    """Return the state dict in `path`. The bytes that are hashed are the bytes that are loaded."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise UserError(f"cannot read the weights {path}: {error.strerror}.") from None
    if hashlib.sha256(content).hexdigest() != sha256:
        raise UserError(
            f"the weights {path} have changed since this run was planned. Put the old file back, "
            "or run the suite again to use the new one."
        )
    try:
        if path.suffix == ".safetensors":
            return safetensors.torch.load(content)
        return torch.load(io.BytesIO(content), "cpu", weights_only=True)
    except MemoryError:
        raise
    except Exception as error:
        if "Unsupported global" in str(error):
            raise UserError(
                f"{path} holds Python objects, and loading them could run code. Save "
                "`model.state_dict()` alone, with safetensors or torch.save."
            ) from None
        raise UserError(
            f"{path} is truncated, damaged or no weights file ({len(content):,} bytes). "
            "Copy or download it again."
        ) from None
