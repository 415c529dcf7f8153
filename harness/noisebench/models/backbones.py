"""Building a backbone: ours, one of timm's, or a user's. timm is imported only where it is used."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import nn

from noisebench.errors import UserError
from noisebench.models.small_resnet import SmallResNet
from noisebench.sources.importer import import_source
from noisebench.sources.snapshots import read_snapshot
from noisebench.suite.specs import SMALL_RESNET, ModelSpec


def build_backbone(
    model: ModelSpec, snapshots: Path, weights: Path | None = None, drop_path: float = 0.0
) -> nn.Module:
    """Weights that `weights` does not hold are drawn from the global generator."""
    if model.name != SMALL_RESNET and not model.source:
        return _from_timm(model, weights, drop_path)
    if drop_path:
        raise UserError(f"`drop_path` works with timm's models, not {model.name}. Remove it.")
    backbone = _from_file(model, snapshots) if model.source else SmallResNet(model.classes)
    if weights:
        _load_weights(backbone, weights)
    return backbone


def _from_timm(model: ModelSpec, weights: Path | None, drop_path: float) -> nn.Module:
    import timm

    fixed_size = getattr(timm.get_pretrained_cfg(model.name), "fixed_input_size", False)
    backbone = timm.create_model(
        model.name,
        # For published weights timm swaps the head and resamples the position embeddings.
        pretrained=bool(weights and model.pretrained),
        pretrained_cfg_overlay={"file": str(weights), "custom_load": False} if weights else None,
        num_classes=model.classes,
        img_size=model.preprocessing.size if fixed_size else None,
        drop_path_rate=drop_path or None,
    )
    if weights and not model.pretrained:
        _load_weights(backbone, weights)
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


def _load_weights(backbone: nn.Module, path: Path) -> None:
    try:
        is_safetensors = path.suffix == ".safetensors"
        state = load_file(path) if is_safetensors else torch.load(path, "cpu", weights_only=True)
        backbone.load_state_dict(state)
    except Exception as error:
        cause = " ".join(str(error).split())[:300]
        raise UserError(
            f"{path} is not a state dict of this model ({cause}). Save `model.state_dict()` "
            "with safetensors or torch.save."
        ) from error


def head_of(backbone: nn.Module) -> nn.Linear | None:
    """The last linear layer, which gives the logits."""
    return next((m for m in reversed([*backbone.modules()]) if isinstance(m, nn.Linear)), None)


def remove_head(backbone: nn.Module) -> int:
    """Make the backbone return what its head read, and give the number of those features."""
    head = head_of(backbone)
    if head is None:
        raise UserError("this algorithm needs a model that ends in a torch.nn.Linear layer.")
    if hasattr(backbone, "reset_classifier"):  # timm's way, which also serves DeiT's two heads
        backbone.reset_classifier(0)  # type: ignore[operator]
    else:
        path = next(path for path, module in backbone.named_modules() if module is head)
        backbone.set_submodule(path, nn.Identity())
    return head.in_features
