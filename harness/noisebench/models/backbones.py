"""Building a backbone: ours, one of timm's, or a user's. timm is imported only where it is used."""

import copy
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import MethodType
from typing import Any

import torch
from torch import nn

from noisebench.errors import UserError
from noisebench.models import cifar_nets
from noisebench.models.fast_net import FastNet
from noisebench.models.small_resnet import SmallResNet
from noisebench.models.weights import LUMA, load_weights, read_weights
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
    if model.name not in FACTORIES and not model.source:
        published = read_weights(weights, model.weights) if weights and model.pretrained else None
        backbone = _from_timm(model, published, drop_path)
    elif drop_path:
        raise UserError(f"`drop_path` works with timm's models, not {model.name}. Remove it.")
    elif model.source:
        backbone = _from_file(model, snapshots)
    else:
        backbone = FACTORIES[model.name](model.classes)
    if weights and not model.pretrained:
        load_weights(backbone, weights, model.weights, model.weights_key)
    if model.class_logits:
        _put_classes_first(backbone, model.class_logits, 0 if model.mask_logits else model.classes)
    return backbone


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
    if _takes_one_channel(backbone, model.preprocessing.size):
        # Not a hook, since the stages `input` and `pixels` come before it, and are in colour.
        backbone.forward = MethodType(_forward_in_grey, backbone)
    return backbone


def _takes_one_channel(backbone: nn.Module, size: int) -> bool:
    first = next((m for m in backbone.modules() if isinstance(m, nn.Conv2d | nn.Linear)), None)
    if getattr(first, "in_channels", 0) != 1 and getattr(first, "in_features", 0) != size**2:
        return False
    # It may turn colour into grey by itself.
    with suppress(RuntimeError, ValueError), torch.random.fork_rng([]), torch.no_grad():
        return len(copy.deepcopy(backbone).eval()(torch.zeros(2, 3, size, size))) != 2
    return True


def _forward_in_grey(backbone: nn.Module, images: torch.Tensor) -> torch.Tensor:
    grey = sum(weight * images[:, index, None] for index, weight in enumerate(LUMA))
    return type(backbone).forward(backbone, grey)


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
