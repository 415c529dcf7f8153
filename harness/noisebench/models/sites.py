"""Where in a backbone each stage is."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

from torch import nn

from noisebench.errors import UserError, suggest

STAGES = ("input", "early", "mid", "late", "last_block")


@dataclass(frozen=True)
class Site:
    path: str  # of a module; empty for the backbone itself
    before: bool = False  # the module's input, instead of its output

    def __str__(self) -> str:
        return f"the {'input' if self.before else 'output'} of {self.path or 'the model'}"


def find_sites(backbone: nn.Module, stage: str, named: Mapping[str, str] = {}) -> list[Site]:
    """The sites of a stage, a module path or a glob, or of several joined by `+`.

    `named` gives stages of the user's own: the module, or glob, whose output each one is.
    """
    paths = [path for path, _ in backbone.named_modules() if path]
    stages = {"input": Site("", before=True), **_family_stages(backbone, paths)}
    sites: list[Site] = []
    for part in (part.strip() for part in stage.split("+")):
        if part in stages and part not in named:
            sites.append(stages[part])
            continue
        pattern = named.get(part, part)
        matches = [Site(path) for path in paths if _matches(path, pattern)]
        if not matches:  # `named_modules` lists a shared module under its first path only
            aliases = backbone.named_modules(remove_duplicate=False)
            shared = {module for path, module in aliases if path and _matches(path, pattern)}
            matches = [Site(path) for path in paths if backbone.get_submodule(path) in shared]
        if not matches and pattern in STAGES:
            raise UserError(
                f"the model does not say where stage '{part}' is. Name a module instead, or add "
                f"`sites: {{{part}: MODULE}}`. {suggest('', (p for p in paths if '.' not in p))}"
            )
        if not matches:
            near = suggest(pattern, [*stages, *named, *paths])
            raise UserError(f"'{pattern}' is neither a stage nor a module of the model. {near}")
        sites += matches
    # In the order in which the model meets them, however they were typed.
    return sorted(set(sites), key=lambda site: _position(site, paths))


def _position(site: Site, paths: list[str]) -> tuple[int, int]:
    """A module's input comes before its parts, and its output after them."""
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
    stages = dict(zip(("late", "mid", "early"), map(Site, reversed(outputs)), strict=False))
    return stages | ({"last_block": Site(blocks[-1], before=True)} if blocks else {})
