"""Where in a backbone each stage is, and how its features become a map."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Literal

import torch
from torch import nn

from noisebench.errors import UserError, suggest

STAGES = ("input", "early", "mid", "late", "last_block")
MAX_PREFIX_TOKENS = 16  # class, distillation and register tokens, which come before the patches

MapFunction = Callable[[torch.Tensor], torch.Tensor]


@dataclass(frozen=True)
class Site:
    path: str  # of a module; empty for the backbone itself
    before: bool = False  # the module's input, instead of its output
    kind: Literal["features", "pixels", "residual branch", "weights"] = "features"
    alternatives: tuple[bool, ...] = ()  # whether each one of `a|b|c` includes this site
    position: tuple[int, int] = field(default=(0, 0), compare=False)  # in the forward pass

    def __str__(self) -> str:
        part = "weights" if self.kind == "weights" else "input" if self.before else "output"
        return f"the {part} of {self.path or 'the model'}"


def find_sites(backbone: nn.Module, stage: str, named: Mapping[str, str] = {}) -> list[Site]:
    """Return the sites of a stage, a module path or a glob, in the order of the model.

    `+` joins several, and `|` separates alternatives. `named` gives stages of the user's own: the
    module, or glob, whose output each one is.
    """
    paths = [path for path, _ in backbone.named_modules() if path]
    choices = [
        {site for part in choice.split("+") for site in _find(backbone, paths, part.strip(), named)}
        for choice in stage.split("|")
    ]
    sites = (
        replace(
            site,
            alternatives=tuple(site in choice for choice in choices) if choices[1:] else (),
            position=_position(site, paths),
        )
        for site in set().union(*choices)
    )
    return sorted(sites, key=lambda site: (site.position, site.kind))


def _find(backbone: nn.Module, paths: list[str], part: str, named: Mapping[str, str]) -> list[Site]:
    stages = {"input": Site("", before=True), "pixels": Site("", before=True, kind="pixels")}
    stages |= _family_stages(backbone, paths)
    if part in stages and part not in named:
        return [stages[part]]
    pattern = named.get(part, part)
    matches = [Site(path) for path in _matching_paths(backbone, paths, pattern)]
    # A module of the model's own that is called `residual` or `weights` keeps its name.
    if not matches and pattern == "residual":
        matches = [Site(path) for path in _residual_branches(backbone)]
    if not matches and (pattern == "weights" or pattern.endswith(".weight")):
        matches = [
            Site(path, kind="weights")
            for path, module in backbone.named_modules()
            if isinstance(module, nn.Conv2d | nn.Linear) and "weight" in module._parameters
            if pattern == "weights" or _matches(f"{path}.weight", pattern)
        ]
    if not matches and pattern in (*STAGES, "residual"):
        raise UserError(
            f"the model does not say where stage '{part}' is. Name a module instead, or add "
            f"`sites: {{{part}: MODULE}}`. {suggest('', (p for p in paths if '.' not in p))}"
        )
    if not matches:
        near = suggest(pattern, [*stages, "residual", "weights", *named, *paths])
        raise UserError(f"'{pattern}' is neither a stage nor a module of the model. {near}")
    if part == "residual" and part not in paths:
        return [replace(site, kind="residual branch") for site in matches]
    return matches


def _matching_paths(backbone: nn.Module, paths: list[str], pattern: str) -> list[str]:
    if matches := [path for path in paths if _matches(path, pattern)]:
        return matches
    # `named_modules` lists a shared module under its first path only.
    aliases = backbone.named_modules(remove_duplicate=False)
    shared = {module for path, module in aliases if path and _matches(path, pattern)}
    return [path for path, module in backbone.named_modules() if module in shared]


def _residual_branches(backbone: nn.Module) -> list[str]:
    """Return the modules whose outputs are added to a shortcut."""
    return [
        f"{path}.{name}".removeprefix(".")
        for path, block in backbone.named_modules()
        for name in _branches_of(block)
    ]


def _branches_of(block: nn.Module) -> list[str]:
    children: set[str] = {name for name, _ in block.named_children()}
    if declared := getattr(block, "residual_branch", None):
        return [declared] if isinstance(declared, str) else []
    if {"drop_path1", "drop_path2"} <= children:  # timm's transformers
        return ["drop_path1", "drop_path2"]
    if {"drop_path", "attn", "mlp"} <= children:  # one `drop_path` serves both branches
        return ["attn", "mlp"]
    # Names alone would not do, since in a pre-activation block `bn2` is not the end of the branch.
    if type(block).__module__ in ("timm.models.resnet", "torchvision.models.resnet"):
        last_first = ["se", "bn3", "bn2"]
        return [name for name in last_first if name in children][:1]
    return ["drop_path"] if "drop_path" in children and getattr(block, "has_skip", True) else []


def _position(site: Site, paths: list[str]) -> tuple[int, int]:
    """Weights come first. A module's input comes before its parts, and its output after them."""
    if site.kind == "weights":
        return -3, ["", *paths].index(site.path)
    if site.kind == "pixels":
        return -2, 0
    if site.before:
        return paths.index(site.path) if site.path else -1, -len(paths)
    inside = [i for i, path in enumerate(paths) if f"{path}.".startswith(f"{site.path}.")]
    return inside[-1], -inside[0]


def _matches(path: str, pattern: str) -> bool:
    """A `*` stays within one level, so that `layer*` means four layers and not all inside them."""
    parts, patterns = path.split("."), pattern.split(".")
    return len(parts) == len(patterns) and all(map(fnmatchcase, parts, patterns))


def _family_stages(backbone: nn.Module, paths: list[str]) -> dict[str, Site]:
    def matching(pattern: str) -> list[str]:
        return [path for path in paths if re.fullmatch(pattern, path)]

    if len(layers := matching(r"layer[234]")) == 3:  # ResNet
        outputs, blocks = layers, matching(r"layer4\.\d+")
    elif norms := matching(r"blocks\.\d+\.norm1"):  # ViT, DeiT, BEiT, ConViT
        # On the residual stream itself, the next LayerNorm would cancel a gate.
        outputs = [norms[len(norms) // 3], norms[2 * len(norms) // 3], norms[-1]]
        blocks = matching(r"blocks\.\d+")
    elif (blocks := matching(r"layers\.3\.blocks\.\d+")) and "norm" in paths:  # Swin
        outputs = ["layers.1", "layers.2", "norm"]
    else:
        outputs = [level["module"] for level in getattr(backbone, "feature_info", ())]
        blocks = matching(r"(stages\.\d+\.)?blocks(\.\d+)+")
        blocks = blocks or matching(getattr(backbone, "last_blocks", ""))
    stages = dict(zip(("late", "mid", "early"), map(Site, reversed(outputs)), strict=False))
    return stages | ({"last_block": Site(blocks[-1], before=True)} if blocks else {})


def apply_to_map(
    function: MapFunction, features: object, site: Site, module: nn.Module, backbone: nn.Module
) -> torch.Tensor:
    """Apply `function` to the input or output of `module`, viewed as (N, C, H, W)."""
    if not isinstance(features, torch.Tensor) or not 2 <= features.ndim <= 4:
        raise UserError("this site holds no feature map, tokens or vector. Choose another module.")
    if features.ndim == 2:
        return function(features[:, :, None, None]).flatten(1)
    if features.ndim == 3 and site.kind == "residual branch":
        # To drop a branch is to drop it for the class token too, so all tokens form one column.
        return function(features.mT[..., None]).squeeze(3).mT
    if features.ndim == 3:
        return _apply_to_patches(function, features, backbone)
    if site.kind != "weights" and _has_channels_last(module, backbone):
        return function(features.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
    return function(features)


def _apply_to_patches(
    function: MapFunction, tokens: torch.Tensor, backbone: nn.Module
) -> torch.Tensor:
    count = tokens.shape[1]
    grid = getattr(getattr(backbone, "patch_embed", None), "grid_size", None)
    if not grid or not 0 <= count - math.prod(grid) <= MAX_PREFIX_TOKENS:
        grid = (math.isqrt(count),) * 2
    prefix = count - math.prod(grid)
    if prefix > MAX_PREFIX_TOKENS:
        raise UserError(f"the {count} tokens at this site form no grid. Choose another module.")
    patches = function(tokens[:, prefix:].unflatten(1, grid).permute(0, 3, 1, 2))
    return torch.cat([tokens[:, :prefix], patches.permute(0, 2, 3, 1).flatten(1, 2)], dim=1)


def _has_channels_last(module: nn.Module, backbone: nn.Module) -> bool:
    # timm's LayerNorm2d is a LayerNorm that reads channels first.
    if module is backbone or type(module).__name__.endswith("2d"):
        return False
    return (
        isinstance(module, nn.LayerNorm | nn.Linear)
        or getattr(backbone, "output_fmt", None) == "NHWC"
    )
