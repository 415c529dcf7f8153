"""Counting exact copies of training or validation images in the sets that are scored."""

from collections.abc import Iterable, Mapping

import numpy as np

from noisebench.data.pack import Pack
from noisebench.errors import UserError
from noisebench.suite.specs import Dataset, Overlap, Split

MAX_SHARE = 0.05


def find_overlaps(
    dataset: Dataset,
    extra_tests: Mapping[str, Split],
    ood_tests: Mapping[str, Split],
    tasks: Iterable[tuple[str | None, str | None]],
    *,
    published: bool,
) -> tuple[Overlap, ...]:
    """Count the copies, and refuse too many unless they are within a `published` data set.

    Test sets may share images with each other, since none of them decides anything. Only a set
    that is out of distribution must also differ from the test set.
    """
    overlaps: list[Overlap] = []
    for source, target in tasks:
        if source and target:
            seen = {source: dataset.domains[source].whole}
            scored = {target: dataset.domains[target].whole}
            overlaps += _count(target, scored[target], seen, not published)
        else:
            splits = dataset.splits
            seen = {name: splits[name] for name in ("train", "validation") if name in splits}
            scored = {name: split for name, split in splits.items() if name == "test"}
            if scored:
                overlaps += _count("test", splits["test"], seen, not published)
            if "validation" in splits and not dataset.validation_from_train:
                # A small validation set can consist of test images and be little of the test set.
                others = {name: split for name, split in splits.items() if name != "validation"}
                found = _count("validation", splits["validation"], others, not published)
                overlaps += [overlap for overlap in found if overlap.other == "train"]
        for name, split in extra_tests.items():
            overlaps += _count(name, split, seen, True)
        for name, split in ood_tests.items():
            overlaps += _count(name, split, seen | scored, True)
    return tuple(dict.fromkeys(overlaps))


def _count(name: str, split: Split, others: Mapping[str, Split], refuse: bool) -> list[Overlap]:
    pack, overlaps, example = Pack(split), [], ""
    copied = np.zeros(split.n, bool)
    for other, data in others.items():
        other_pack = Pack(data)
        twins = np.searchsorted(other_pack.hashes, pack.hashes).clip(max=data.n - 1)
        if len(rows := np.flatnonzero(other_pack.hashes[twins] == pack.hashes)):
            copied[rows] = True
            overlaps.append(Overlap(split=name, other=other, images=len(rows)))
            example = example or f"{pack.name(rows[0])} equals {other_pack.name(twins[rows[0]])}"
    if refuse and copied.mean() > MAX_SHARE:
        places = " or ".join(f"'{overlap.other}'" for overlap in overlaps)
        raise UserError(
            f"{copied.sum():,} of the {split.n:,} images scored as '{name}' have an exact copy "
            f"in {places}: for example, {example}. The scores would not be those of unseen "
            "images. Remove the copies from one side."
        )
    return overlaps
