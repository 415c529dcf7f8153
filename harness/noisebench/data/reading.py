"""Listing the labelled samples of a data set, without decoding any image."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from noisebench.data.layouts.arrays import read_arrays
from noisebench.data.layouts.cifar import read_cifar
from noisebench.data.layouts.folders import image_folders, read_folders
from noisebench.data.layouts.idx import read_idx
from noisebench.data.layouts.label_files import label_tables, missing_column, read_label_files
from noisebench.data.layouts.labels import split_words
from noisebench.data.layouts.official import numbered_imagenet_ids, read_official
from noisebench.data.layouts.shards import read_shards
from noisebench.data.layouts.tables import read_tables
from noisebench.data.samples import Listing, Sample, sort_names
from noisebench.data.tree import Tree, open_tree
from noisebench.errors import UserError, suggest
from noisebench.suite.manifest import WORDNET_ID, Manifest, shipped_manifest, spelling


def read_listing(
    manifest: Manifest, source: Path, *, labelled: bool = True
) -> tuple[Listing, Path]:
    """Return the samples under the manifest's class names, and the root of their file names."""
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
        or read_arrays(tree, manifest.classes)
        or read_shards(tree, manifest.classes)
        or _read_images(tree, manifest, labelled)
    )
    tree.report_unused()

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


def _read_images(tree: Tree, manifest: Manifest, labelled: bool) -> Listing:
    """Label image files by an official layout, their class folders or CSV files."""
    folders = image_folders(tree)
    if not labelled and len(set(folders.values())) == 1:
        return Listing({"test": [Sample(path, "", tree.use(path)) for path in folders]})
    if official := read_official(tree, folders, manifest):
        return official
    if not (tables := label_tables(tree)) or not folders:
        return read_folders(tree, folders)
    by_folder, problem = None, ""
    try:
        by_folder = read_folders(Tree(tree.root, tree.files), folders)
    except UserError as error:
        problem = f"{error} "
    classes = (
        {s.class_name for group in by_folder.groups.values() for s in group} if by_folder else ()
    )
    # Folders such as train_images and test_images are no classes.
    if len(classes) < 2 or all(map(split_words, classes)):
        by_folder = None
    if listing := read_label_files(tree, folders, manifest, by_folder):
        return listing
    if not by_folder or manifest.label_column:
        raise UserError(
            f"{problem}To give the labels, {tree.show(tables[0])} {missing_column(manifest)}"
        )
    return read_folders(tree, folders)


def rename_classes(samples: list[Sample], classes: Sequence[str]) -> list[Sample]:
    """Give each sample's class its spelling in `classes`, where that is unambiguous."""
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
    """Give domains their known spelling: Office-Home's `Real World` is published with two."""
    known = domains or shipped_manifest("office_home").domains or ()
    names = _known_names(groups, known)
    if not domains and set(names.values()) != set(known):
        return dict(groups)
    if len(set(names.values())) < len(names):
        raise UserError(f"{root}: two of {', '.join(groups)} are one domain. Keep one of them.")
    return {names[found]: samples for found, samples in groups.items()}


def class_list(listing: Listing, root: Path) -> tuple[str, ...]:
    """Return the classes sorted by name, so that labels do not depend on the container."""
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
