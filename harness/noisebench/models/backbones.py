"""Building a backbone: ours, one of timm's, or a user's. timm is imported only where it is used."""

import hashlib
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import nn

from noisebench.errors import UserError
from noisebench.models import cifar_nets
from noisebench.models.fast_net import FastNet
from noisebench.models.small_resnet import SmallResNet
from noisebench.sources.importer import import_source
from noisebench.sources.snapshots import read_snapshot
from noisebench.suite.specs import SMALL_RESNET, ModelSpec

FACTORIES: dict[str, Callable[[int], nn.Module]] = {
    SMALL_RESNET: SmallResNet,
    "cifar_fast": FastNet,
    "cifar_resnet18": cifar_nets.resnet18,
    "cifar_resnet20": cifar_nets.resnet20,
    "wrn_28_10": cifar_nets.WideResNet,
}


def build_backbone(
    model: ModelSpec, snapshots: Path, weights: Path | None = None, drop_path: float = 0.0
) -> nn.Module:
    """Build the model. Without `weights`, it is initialised from the global generator."""
    state = read_weights(weights, model.weights) if weights else None
    if model.name not in FACTORIES and not model.source:
        backbone = _from_timm(model, state if model.pretrained else None, drop_path)
    elif drop_path:
        raise UserError(f"`drop_path` works with timm's models, not {model.name}. Remove it.")
    else:
        backbone = (
            _from_file(model, snapshots) if model.source else FACTORIES[model.name](model.classes)
        )
    if state is not None and not model.pretrained:
        try:
            backbone.load_state_dict(state)
        except (RuntimeError, TypeError, AttributeError) as error:
            cause = " ".join(str(error).split())[:300]
            raise UserError(
                f"{weights} is not a state dict of this model with {model.classes} outputs "
                f"({cause}). Save `model.state_dict()` with safetensors or torch.save."
            ) from error
    if model.class_logits:
        _put_classes_first(backbone, model.class_logits, 0 if model.mask_logits else model.classes)
    return backbone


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


def _put_classes_first(backbone: nn.Module, class_logits: tuple[int, ...], outputs: int) -> None:
    """Make the backbone give the data's classes in order, and then its other `outputs`."""
    order = [*class_logits, *sorted({*range(outputs)} - {*class_logits})]
    backbone.register_buffer("output_order", torch.tensor(order), persistent=False)
    backbone.register_forward_hook(_reorder)


def _reorder(backbone: Any, _: object, logits: torch.Tensor) -> torch.Tensor:
    return logits if backbone.output_order is None else logits[:, backbone.output_order]


def _from_timm(
    model: ModelSpec, published: dict[str, torch.Tensor] | None, drop_path: float
) -> nn.Module:
    import timm

    fixed_size = getattr(timm.get_pretrained_cfg(model.name), "fixed_input_size", False)
    backbone: Any = timm.create_model(
        model.name,
        # For published weights timm swaps the head and resamples the position embeddings.
        pretrained=published is not None,
        pretrained_cfg_overlay={"state_dict": published} if published else None,
        num_classes=model.classes,
        img_size=model.preprocessing.size if fixed_size else None,
        drop_path_rate=drop_path or None,
    )
    backbone.pretrained_cfg.pop("state_dict", None)  # or the model would hold its weights twice
    return backbone


def _from_file(model: ModelSpec, snapshots: Path) -> nn.Module:
    assert model.source
    file, _, name = model.name.rpartition(":")
    factory = getattr(import_source(read_snapshot(snapshots, model.source)), name, None)
    if not callable(factory):
        raise UserError(
            f"{file} has no function or class '{name}'. Check the name after the colon."
        )
    try:
        backbone = factory(model.classes)
    except Exception as error:
        raise UserError(
            f"{model.name}({model.classes}) raised {error!r}. It is called with the number of "
            "classes and must return a torch.nn.Module."
        ) from error
    if not isinstance(backbone, nn.Module):
        raise UserError(f"{model.name} returned {type(backbone).__name__}, not a torch.nn.Module.")
    return backbone


def head_of(backbone: nn.Module) -> nn.Linear | None:
    """Return the last linear layer, which gives the logits."""
    return next((m for m in reversed([*backbone.modules()]) if isinstance(m, nn.Linear)), None)


def remove_head(backbone: nn.Module) -> int:
    """Make the backbone output the input of its head, and return the number of those features."""
    head = head_of(backbone)
    if head is None:
        raise UserError("this algorithm needs a model that ends in a torch.nn.Linear layer.")
    if hasattr(backbone, "reset_classifier"):  # timm's way, which also serves DeiT's two heads
        backbone.reset_classifier(0)  # type: ignore[operator]
    else:
        path = next(path for path, module in backbone.named_modules() if module is head)
        backbone.set_submodule(path, nn.Identity())
    backbone.register_buffer("output_order", None)  # a new head learns the data's own order
    return head.in_features
