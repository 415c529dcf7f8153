"""Preparing a data set once, as one pack for each split."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from pydantic import RootModel

from noisebench import versions
from noisebench.data.cache import CacheEntry, portable
from noisebench.data.copies import Copy, require_copy
from noisebench.data.layouts.released import Key, Released, stamps
from noisebench.data.packing import DecodedSamples
from noisebench.data.reading import class_list, read_listing, refuse_unknown_classes, rename_classes
from noisebench.data.samples import Listing, Sample, sort_names
from noisebench.data.subsets import (
    check_subset,
    keys_by_pixels,
    keys_by_position,
    select,
)
from noisebench.data.tree import stamp
from noisebench.data.verify import check_condition, check_files, check_listing
from noisebench.errors import UserError
from noisebench.suite.manifest import (
    HELD_OUT,
    Manifest,
    Subset,
    held_out,
    shipped_manifest,
    spelling,
)
from noisebench.suite.specs import Dataset, Domain, Split

_Keys = RootModel[list[int]]
_NOT_CONTENT = {
    "path",
    "description",
    "credit",
    "licence",
    "instructions",
    "prepared_bytes",
    "thumbnail_side",
}


def prepare(manifest: Manifest, subset: Subset | None = None, *, threads: int = 1) -> Dataset:
    """Return the packs of a fetched data set, making them unless the cache has them."""
    copy, subset = require_copy(manifest), subset or Subset()
    entry = _dataset_entry(manifest, copy, subset)
    return entry.get(partial(_build_dataset, manifest, copy, subset, entry.stamp, threads))


def prepare_test_set(manifest: Manifest, classes: Sequence[str], *, threads: int = 1) -> Split:
    """Prepare the test split, or all images if there are no splits, labelled by `classes`."""
    copy = require_copy(manifest)

    def build(folder: Path) -> tuple[Split, set[str]]:
        samples, root = _test_samples(manifest, copy, labelled=True)
        return _build_split(samples, classes, Subset(), root, folder, threads)

    settings = [_identity(manifest, copy), "test", classes]
    return CacheEntry(Split, manifest.name, settings, stamp(copy.path)).get(build)


def prepare_ood_set(manifest: Manifest, classes: Sequence[str], *, threads: int = 1) -> Split:
    """Prepare test images that belong to none of `classes`. Their labels are all 0."""
    copy = require_copy(manifest)

    def build(folder: Path) -> tuple[Split, set[str]]:
        samples, root = _test_samples(manifest, copy, labelled=False)
        # Two data sets that number their classes need share none.
        known = {spelling(name) for name in classes if not name.isdecimal()}
        found = {sample.class_name for sample in samples}
        if shared := sort_names(name for name in found if spelling(name) in known):
            raise UserError(
                f"{root}: {len(shared)} of its classes, such as '{shared[0]}', are also the "
                "data's, so it is not out of distribution. Remove them, or use `extra_tests`."
            )
        unlabelled = [sample._replace(class_name="") for sample in samples]
        return _build_split(unlabelled, [""], Subset(), root, folder, threads)

    settings = [_identity(manifest, copy), "ood", classes]
    return CacheEntry(Split, manifest.name, settings, stamp(copy.path)).get(build)


def _test_samples(manifest: Manifest, copy: Copy, labelled: bool) -> tuple[list[Sample], Path]:
    listing, root = _read(manifest, copy, labelled)
    if listing.has_domains:
        raise UserError(
            f"{root}: has the domains {', '.join(listing.groups)}. As a further test set, give "
            "the folder of one."
        )
    return listing.groups.get("test") or listing.groups["train"], root


def prepare_released(
    manifest: Manifest,
    classes: Sequence[str],
    wanted: Sequence[tuple[str, int]],
    *,
    subset: Subset | None = None,
    threads: int = 1,
) -> dict[tuple[str, int], Split]:
    """Prepare a pack for each corruption and severity. `subset` keeps the same images in each."""
    copy, subset = require_copy(manifest), subset or Subset()
    cut = [subset.class_step, subset.per_class.get("test")]
    entries = {
        key: CacheEntry(
            Split, manifest.name, [_identity(manifest, copy), key, classes, cut], version
        )
        for key, version in stamps(copy.path, wanted).items()
    }

    @cache
    def released() -> Released:
        check_files(manifest, copy)
        return Released(copy.path, wanted, manifest.classes)

    def build(key: Key, folder: Path) -> tuple[Split, set[str]]:
        if not (samples := released().samples(key)):
            raise UserError(
                f"{copy.path}: this copy of {manifest.name} has no {key[0]} at severity {key[1]}. "
                "Add it, or leave it out of the suite's `corruptions`."
            )
        check_condition(manifest, copy, key, len(samples))
        return _build_split(samples, classes, subset, released().tree.root, folder, threads)

    return {key: entry.get(partial(build, key)) for key, entry in entries.items()}


def _identity(manifest: Manifest, copy: Copy) -> list[object]:
    described = manifest.model_dump(mode="json", exclude=_NOT_CONTENT, exclude_defaults=True)
    return [described, portable(copy.path), copy.partial]


def _dataset_entry(manifest: Manifest, copy: Copy, subset: Subset) -> CacheEntry[Dataset]:
    settings = [_identity(manifest, copy), subset.model_dump()]
    return CacheEntry(Dataset, manifest.name, settings, stamp(copy.path))


def _read(manifest: Manifest, copy: Copy, labelled: bool = True) -> tuple[Listing, Path]:
    check_files(manifest, copy)
    listing, root = read_listing(manifest, copy.path, labelled=labelled)
    check_listing(manifest, copy, listing, root)
    return listing, root


def _build_split(
    samples: list[Sample],
    classes: Sequence[str],
    subset: Subset,
    root: Path,
    folder: Path,
    threads: int,
) -> tuple[Split, set[str]]:
    samples = rename_classes(samples, classes)
    refuse_unknown_classes(samples, classes, root)
    kept = select(samples, classes, subset, "test", root, keys_by_position)
    images = DecodedSamples(kept, classes, root, folder, threads)
    split = images.write(images.order)
    return split, images.files | {split.pack}


def _build_dataset(
    manifest: Manifest, copy: Copy, subset: Subset, source_stamp: str, threads: int, folder: Path
) -> tuple[Dataset, set[str]]:
    listing, root = _read(manifest, copy)
    classes = class_list(listing, root)
    lacking = ["validation"] if listing.has_domains else held_out(listing.groups)
    check_subset(subset, [*listing.groups, *([] if listing.has_domains else lacking)], root)
    drawn = subset.with_held_out(listing.groups)

    def draw_keys(group: str, samples: list[Sample]) -> list[int]:
        """Return the keys of the draw. They cost a pass over every image, so they are cached."""
        settings = [_identity(manifest, copy), "draw", group, subset.class_step]
        entry = CacheEntry(_Keys, manifest.name, settings, source_stamp)
        return entry.get(lambda _: (_Keys(keys_by_pixels(samples, root, threads)), set())).root

    sides: dict[str, int | None] = {}
    splits: dict[str, Split] = {}
    domains: dict[str, Domain] = {}
    files: set[str] = set()
    whole = bool(manifest.counts) and not copy.partial
    for group, samples in sorted(listing.groups.items()):
        kept = select(samples, classes, drawn, group, root, partial(draw_keys, group))
        whole &= len(kept) == len(samples)
        images = DecodedSamples(kept, classes, root, folder, threads)
        parts = dict.fromkeys(["whole", "train"] if listing.has_domains else [group], images.order)
        if "train" in parts:
            for split in lacking:
                parts["train"], parts[split] = images.hold_out(
                    parts["train"], HELD_OUT[split], subset.per_class.get(split)
                )
                if not len(parts[split]) and (split == "test" or listing.has_domains):
                    raise UserError(
                        f"{root}: '{group}' has too few different images to hold out a {split} "
                        "split. Give each class at least two."
                    )
        sides[group] = images.thumbnail_side(parts.get("train", images.order))
        written = {part: images.write(rows) for part, rows in parts.items() if len(rows)}
        files |= images.files | {split.pack for split in written.values()}
        if listing.has_domains:
            domains[group] = Domain(**written)
        else:
            splits |= written

    # An official layout is treated alike whether a suite names its manifest or gives its path.
    official = shipped_manifest(listing.published) if listing.published else manifest
    numbered = listing.classes or listing.label_order or manifest.classes or ()
    # Test images set the size only where there are no others. Every domain is trained on.
    deciding = [*sides.values()] if domains else [sides.get("train", sides.get("test"))]
    dataset = Dataset(
        version=versions.DATA,
        name=manifest.name,
        classes=classes,
        label_order=tuple(filter(set(classes).__contains__, numbered)),
        splits=splits,
        domains=domains,
        validation_from_train="validation" not in listing.groups
        and ("validation" in splits or listing.has_domains),
        thumbnail_side=max(filter(None, deciding)) if all(deciding) else None,
        complete=whole,
        flip=manifest.flip,
        mask_logits=manifest.mask_logits or official.mask_logits,
        score=(manifest if "score" in manifest.model_fields_set else official).score,
    )
    return dataset, files
