"""Which classes there are, and which samples a suite's `subset` keeps."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path

import numpy as np

from noisebench.data.packing import decode_all
from noisebench.data.samples import Listing, Sample, sort_names
from noisebench.errors import UserError, suggest
from noisebench.hashing import derive_seed
from noisebench.suite.manifest import Subset


def class_list(listing: Listing, root: Path) -> tuple[str, ...]:
    """Sorted by name, so that a label does not depend on the container or on the test split."""
    found = {
        group: {sample.class_name for sample in samples}
        for group, samples in listing.groups.items()
    }
    everywhere = set().union(*found.values())
    if listing.has_domains:
        for domain, names in found.items():
            if missing := sort_names(everywhere - names):
                other = next(other for other in found if missing[0] in found[other])
                raise UserError(
                    f"{root}: the domain '{other}' has the class '{missing[0]}', and '{domain}' "
                    "has no image of it. Every domain needs the same classes: add, rename or "
                    "remove that class."
                )
    elif "train" in found:
        for samples in listing.groups.values():
            refuse_unknown_classes(samples, found["train"], root)
    classes = sort_names(everywhere.union(listing.classes))
    if len(classes) < 2:
        raise UserError(f"{root}: has only the class '{classes[0]}'. Give the folder above it.")
    return classes


def refuse_unknown_classes(
    samples: Iterable[Sample], classes: Iterable[str], root: Path, which: str = "in training"
) -> None:
    known = set(classes)
    for sample in samples:
        if sample.class_name not in known:
            raise UserError(
                f"{root}/{sample.name}: its class '{sample.class_name}' is not among the classes "
                f"{which}. Rename or remove it. {suggest(sample.class_name, known)}"
            )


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
