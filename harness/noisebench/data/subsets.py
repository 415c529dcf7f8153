"""Choosing the samples that a suite's `subset` keeps."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path

import numpy as np

from noisebench.data.packing import decode_all
from noisebench.data.samples import Sample
from noisebench.errors import UserError, suggest
from noisebench.hashing import derive_seed
from noisebench.suite.manifest import Subset


def check_subset(subset: Subset, groups: Iterable[str], root: Path) -> None:
    for name in subset.per_class:
        if name not in groups:
            raise UserError(
                f"subset.per_class: {root} has no '{name}' images of its own. "
                f"{suggest(name, groups)}"
            )


def select(
    samples: Sequence[Sample],
    classes: Sequence[str],
    subset: Subset,
    group: str,
    root: Path,
    draw_keys: Callable[[list[Sample]], Sequence[int]],
) -> list[Sample]:
    """Keep the samples of each wanted class to which `draw_keys` gives the lowest numbers."""
    wanted = set(classes[:: subset.class_step])
    kept = [sample for sample in samples if sample.class_name in wanted]
    if not kept:
        raise UserError(f"{root}: the subset leaves no image in '{group}'. Lower `class_step`.")
    limit = subset.per_class.get(group, len(kept))
    if max(Counter(sample.class_name for sample in kept).values()) <= limit:
        return kept
    drawn: dict[str, list[int]] = defaultdict(list)
    for row in np.argsort(draw_keys(kept), kind="stable").tolist():
        drawn[kept[row].class_name].append(row)
    return [kept[row] for row in sorted(row for rows in drawn.values() for row in rows[:limit])]


def keys_by_pixels(samples: Sequence[Sample], root: Path, threads: int) -> list[int]:
    """Use the end of each hash, since its start orders a pack and picks what is held out."""
    return [int.from_bytes(image.hash[-7:]) for image in decode_all(samples, root, threads)]


def keys_by_position(samples: Sequence[Sample]) -> list[int]:
    """Use each image's place in its class, which every released corruption of it shares."""
    places: dict[str, Iterator[int]] = defaultdict(count)
    return [derive_seed("subset", name, next(places[name])) for _, name, _ in samples]
