"""Published layouts that are not plain class folders.

Each function gets the folder of every image. If it knows the layout, it returns the folder in
which each labelled image would be in a plain layout.
"""

import re
from io import BytesIO
from posixpath import basename

from noisebench.data.layouts.folders import read_folders
from noisebench.data.samples import Listing, split_name
from noisebench.data.tree import Tree
from noisebench.errors import UserError
from noisebench.suite.manifest import WORDNET_ID, Manifest, imagenet_ids, shipped_manifest, spelling

Folders = dict[str, str]

_TINY_EXTRAS = ("_boxes.txt", "wnids.txt", "words.txt")
_IMAGENET_FILE = re.compile(r"ILSVRC2012_(val|test)_(\d{8})\.\w+$", re.IGNORECASE)


def read_official(tree: Tree, folders: Folders, manifest: Manifest) -> Listing | None:
    for published, to_class_folders in (
        ("tiny_imagenet", _tiny_imagenet),
        ("pets", _pets),
        ("imagenet", _imagenet),
        ("imagenet_v2", _imagenet_v2),
        ("visda2017", _visda),
    ):
        if moved := to_class_folders(tree, folders, manifest):
            listing = read_folders(tree, moved)
            listing.published = published
            return listing
    return None


def _tiny_imagenet(tree: Tree, folders: Folders, manifest: Manifest) -> Folders | None:
    annotations = tree.find("val_annotations.txt")
    nested = any(folder.endswith("/images") for folder in folders.values())
    if not (annotations or (nested and tree.find("wnids.txt"))):
        return None
    class_of = {row[0]: row[1] for row in tree.rows(annotations) if row[1:]} if annotations else {}
    tree.unused -= {path for path in tree.files if path.endswith(_TINY_EXTRAS)}
    moved = {}
    for path, folder in folders.items():
        above, _, last = folder.rpartition("/")
        if last != "images" or not (split := split_name(basename(above))):
            moved[path] = folder.removesuffix("/images")  # already in a folder of its class
        elif split != "test":
            if basename(path) not in class_of:
                raise UserError(
                    f"{tree.show(path)}: has no line in val_annotations.txt. Restore that file."
                )
            moved[path] = f"{above}/{class_of[basename(path)]}"
    return moved


def _pets(tree: Tree, folders: Folders, manifest: Manifest) -> Folders | None:
    if not (trainval := tree.find("annotations/trainval.txt")):
        return None
    images = trainval.removesuffix("annotations/trainval.txt") + "images"
    moved = {}
    for split, listed in (("train", trainval), ("test", tree.require("annotations/test.txt"))):
        for name, *_ in tree.rows(listed):
            if (path := f"{images}/{name}.jpg") not in folders:
                raise UserError(f"{tree.show(path)}: is missing, though {listed} lists it. Add it.")
            moved[path] = f"{split}/{name.rpartition('_')[0]}"
    return moved


def _imagenet(tree: Tree, folders: Folders, manifest: Manifest) -> Folders | None:
    """Label ImageNet's validation images, which come without class folders."""
    flat = {
        path: match
        for path, folder in folders.items()
        if (match := _IMAGENET_FILE.search(path)) and _holds_no_class(folder)
    }
    if not flat:
        return None
    labelled = {path: int(match[2]) for path, match in flat.items() if match[1].lower() == "val"}
    class_of = _imagenet_labels(tree) if labelled else {}
    moved = {path: folder for path, folder in folders.items() if path not in flat}
    for path, number in labelled.items():
        if not WORDNET_ID.fullmatch(class_of.get(number, "")):
            raise UserError(f"{tree.show(path)}: the label file gives it no WordNet id.")
        folder = folders[path].removesuffix("/images")
        split = folder if split_name(basename(folder)) else f"{folder}/val".lstrip("/")
        moved[path] = f"{split}/{class_of[number]}"
    return moved


def _holds_no_class(folder: str) -> bool:
    name = basename(folder)
    return name in ("", "images") or split_name(name) is not None


def _imagenet_labels(tree: Tree) -> dict[int, str]:
    """Return the WordNet id of each validation image, by its number."""
    if solution := tree.find("LOC_val_solution.csv"):
        cells = (row[0].replace('"', "").partition(",") for row in tree.rows(solution)[1:])
        return {int(name[-8:]): wnid for name, _, wnid in cells if name[-8:].isdecimal()}
    if listed := tree.find("imagenet_2012_validation_synset_labels.txt"):
        return {number: row[0] for number, row in enumerate(tree.rows(listed), 1)}
    truth, meta = tree.find("ILSVRC2012_validation_ground_truth.txt"), tree.find("meta.mat")
    if not (truth and meta):
        raise UserError(
            f"{tree.root}: its validation images have no labels. Give a folder that also holds "
            "ILSVRC2012_devkit_t12.tar.gz (packed or not), LOC_val_solution.csv or "
            "imagenet_2012_validation_synset_labels.txt."
        )
    from scipy.io.matlab import MatReadError, loadmat

    # The devkit numbers the classes in an order of its own, which is not that of the sorted ids.
    content = BytesIO(tree.read(meta))
    try:
        synsets = loadmat(content, squeeze_me=True)["synsets"]
        wnid_of = {str(int(synset["ILSVRC2012_ID"])): str(synset["WNID"]) for synset in synsets}
    except (MatReadError, ValueError, KeyError, OSError, IndexError):
        raise UserError(f"{tree.show(meta)}: not the ILSVRC2012 devkit's. Get it again.") from None
    return {number: wnid_of.get(row[0], "") for number, row in enumerate(tree.rows(truth), 1)}


def _imagenet_v2(tree: Tree, folders: Folders, manifest: Manifest) -> Folders | None:
    """Rename ImageNet-V2's folders, which are indices into the sorted WordNet ids."""
    names = manifest.name + tree.root.name + next(iter(folders), "")
    wnid_of = numbered_imagenet_ids()
    numbered = all(basename(folder) in wnid_of for folder in folders.values())
    if "imagenetv2" not in spelling(names) or not numbered:
        return None
    if len(variants := {folder.rpartition("/")[0] for folder in folders.values()}) > 1:
        raise UserError(f"{tree.root}: holds {' and '.join(sorted(variants))}. Give one of them.")
    return {path: f"test/{wnid_of[basename(folder)]}" for path, folder in folders.items()}


def numbered_imagenet_ids() -> dict[str, str]:
    return {str(number): wnid for number, wnid in enumerate(imagenet_ids())}


def _visda(tree: Tree, folders: Folders, manifest: Manifest) -> Folders | None:
    """Turn VisDA's `train` and `validation` into domains. Its `test` has no class folders."""
    visda = shipped_manifest("visda2017")
    domain_of = dict(zip(("train", "validation"), visda.domains or (), strict=True))
    places = {}
    for folder in set(folders.values()):
        above, _, name = folder.rpartition("/")
        if domain := domain_of.get(split_name(basename(above)) or ""):
            places[folder] = f"{domain}/{name}"
    found, official = set(map(basename, places.values())), set(visda.classes or ())
    marked = manifest.name == visda.name or tree.find("validation/image_list.txt")
    if not (found == official or (marked and found <= official)):
        return None
    return {path: places[folder] for path, folder in folders.items() if folder in places}
