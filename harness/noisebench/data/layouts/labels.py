"""Labels and splits that are written in tables and file names, and not given by class folders."""

import re
from collections.abc import Iterable
from typing import Any

from noisebench.data.layouts.folders import refuse_twin_splits
from noisebench.data.samples import normal, split_name
from noisebench.data.tree import Tree
from noisebench.errors import UserError

LABEL_COLUMNS = ("label", "fine_label", "labels", "class", "category", "target")


def label_name(value: Any, names: tuple[str, ...] | None, where: str) -> str:
    """Return the class or domain that a label stands for. `names` names the integers."""
    if isinstance(value, str) and value.strip():
        return normal(value.strip())
    if isinstance(value, int | float) and value >= 0 and float(value).is_integer():
        if names is None:
            return str(int(value))
        if value < len(names):
            return names[int(value)]
    raise UserError(f"{where}: {value!r} names no class or domain. Fix or remove the row.")


def split_words(path: str) -> set[str]:
    """Return the words that name a split, from the innermost part of the path that has any."""
    for name in reversed(path.split("/")):
        if words := set(filter(split_name, re.split(r"[_. -]", name))):
            return words
    return set()


def splits_by_name(tree: Tree, paths: Iterable[str]) -> dict[str, str]:
    """Find the split of each path, as in `train.csv`, `data/train-0000` or `train/0000`.

    If no path names a split, all are `train`.
    """
    named = {path: split_words(path) for path in paths}
    if not any(named.values()):
        return dict.fromkeys(named, "train")
    for path, words in named.items():
        if len(words) != 1:
            raise unknown_split(tree, path)
    refuse_twin_splits(tree, set().union(*named.values()))
    return {path: split_name(word) or word for path, (word,) in named.items()}


def unknown_split(tree: Tree, path: str) -> UserError:
    return UserError(
        f"{tree.show(path)}: its name must say which one of train, validation and test it is. "
        "Rename it, or move it out and list it under `extra_tests`."
    )
