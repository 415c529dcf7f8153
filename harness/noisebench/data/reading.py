"""From a manifest and a copy of its data to labelled samples, without decoding any image."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from noisebench.data.layouts.cifar import read_cifar
from noisebench.data.layouts.idx import read_idx
from noisebench.data.layouts.official import numbered_imagenet_ids, read_images
from noisebench.data.layouts.tables import read_tables
from noisebench.data.samples import Listing, Sample
from noisebench.data.tree import open_tree
from noisebench.errors import UserError
from noisebench.suite.manifest import WORDNET_ID, Manifest, shipped_manifest, spelling


def read_listing(manifest: Manifest, source: Path) -> tuple[Listing, Path]:
    """The samples under the manifest's names, and the path at which their own names start."""
    if manifest.corrupted:
        raise UserError(
            f"{manifest.name} holds corrupted test images only. Name its clean data set, and "
            "choose among them with `corruptions`."
        )
    tree = open_tree(source)
    listing = (
        read_tables(tree, manifest.classes)
        or read_cifar(tree, manifest.name)
        or read_idx(tree, manifest.classes)
        or read_images(tree, manifest)
    )
    tree.report_unread()

    groups = listing.groups
    if "test" not in groups and "validation" in groups:
        groups["test"] = groups.pop("validation")
    if list(groups) == ["train"] and list(manifest.counts) == ["test"]:
        groups["test"] = groups.pop("train")
    if listing.has_domains:
        listing.groups = _name_domains(groups, manifest.domains, tree.root)
    if manifest.classes:
        for group, samples in listing.groups.items():
            listing.groups[group] = rename_classes(samples, manifest.classes)
        listing.classes = tuple(_known_names(listing.classes, manifest.classes).values())
    return listing, tree.root


def rename_classes(samples: list[Sample], classes: Sequence[str]) -> list[Sample]:
    """Give each sample's class the name that it has in `classes`, where that is beyond doubt."""
    names = _known_names({sample.class_name for sample in samples}, classes)
    if all(found == known for found, known in names.items()):
        return samples
    return [sample._replace(class_name=names[sample.class_name]) for sample in samples]


def _known_names(found: Iterable[str], known: Sequence[str]) -> dict[str, str]:
    spelt = {spelling(name): name for name in known}
    if len(spelt) < len(known):
        spelt = {}
    if all(map(WORDNET_ID.fullmatch, known)):
        spelt |= numbered_imagenet_ids()
    return {name: spelt.get(spelling(name), name) for name in found}


def _name_domains(
    groups: Mapping[str, list[Sample]], domains: tuple[str, ...] | None, root: Path
) -> dict[str, list[Sample]]:
    """Office-Home's `Real World` has two spellings in the wild, and a suite needs one."""
    known = domains or shipped_manifest("office_home").domains or ()
    names = _known_names(groups, known)
    if not domains and set(names.values()) != set(known):
        return dict(groups)
    if len(set(names.values())) < len(names):
        raise UserError(f"{root}: two of {', '.join(groups)} are one domain. Keep one of them.")
    return {names[found]: samples for found, samples in groups.items()}
