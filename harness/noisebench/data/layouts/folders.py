"""Class folders: `<class>/`, `<split>/<class>/` and `<domain>/<class>/`."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import takewhile

from noisebench.data.images import is_image
from noisebench.data.samples import Listing, Sample, natural, split_name
from noisebench.data.tree import Tree
from noisebench.errors import UserError

LAYOUTS = (
    "Use <split>/<class>/<image>, <class>/<image>, <domain>/<class>/<image>, images with a "
    "<split>.csv, WebDataset shards, <split>.parquet or an .npz file."
)


def image_folders(tree: Tree) -> dict[str, str]:
    """Return each image's folder, in the same order for a folder and for an archive of it."""
    paths = sorted(sorted(filter(is_image, tree.files)), key=natural)
    return {path: sys.intern(path.rpartition("/")[0]) for path in paths}


def sample(tree: Tree, path: str, class_name: str) -> Sample:
    return Sample(path, sys.intern(class_name), tree.use(path))


def read_folders(tree: Tree, folders: dict[str, str]) -> Listing:
    """Group the images by split or domain and class. `folders` gives each one's class folder."""
    if not folders:
        raise UserError(f"{tree.root}: holds no images. {LAYOUTS}")
    places = _places(set(folders.values()))
    images_at = Counter(places[folder] for folder in folders.values())
    depths: Counter[int] = Counter()
    for place, count in images_at.items():
        depths[len(place)] += count
    depth = depths.most_common(1)[0][0]
    tops = {place[0] for place in images_at if place}
    # `train` may also be a class, among buses and cars.
    by_split = any(map(split_name, tops)) and (depth > 1 or all(map(split_name, tops)))
    if by_split:
        refuse_twin_splits(tree, tops)

    groups = defaultdict(list)
    for path, folder in folders.items():
        place = places[folder]
        if len(place) < (2 if by_split else 1):
            raise UserError(f"{tree.show(path)}: is in no class folder. Move it. {LAYOUTS}")
        if by_split:
            if not (group := split_name(place[0])):
                raise UserError(
                    f"{tree.show(path)}: '{place[0]}' is not train, validation or test. Rename "
                    "that folder, or move it out and list it under `extra_tests`."
                )
        elif len(place) != depth or depth > 2:
            cause = "too deep in folders" if depth > 2 else "not as deep in folders as the others"
            raise UserError(f"{tree.show(path)}: is {cause}. {LAYOUTS}")
        else:
            group = place[0] if depth == 2 else "train"
        groups[group].append(sample(tree, path, place[1] if depth > 1 else place[0]))
    return Listing(dict(groups), has_domains=depth == 2 and not by_split)


def refuse_twin_splits(tree: Tree, names: Iterable[str]) -> None:
    seen: dict[str, str] = {}
    for name in sorted(names):
        if (split := split_name(name)) and seen.setdefault(split, name) != name:
            raise UserError(
                f"{tree.root}: '{seen[split]}' and '{name}' are both the {split} split. Keep one."
            )


def _places(folders: set[str]) -> dict[str, tuple[str, ...]]:
    """Return the parts of each folder's path, without the folders that only wrap the data."""
    parts = {folder: tuple(folder.split("/")) if folder else () for folder in folders}
    levels = zip(*parts.values(), strict=False)
    shared = [names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels)]
    wrappers = max(0, min(len(shared), max(map(len, parts.values())) - 1))
    if wrappers and split_name(shared[wrappers - 1]):
        below = {place[wrappers] for place in parts.values() if len(place) > wrappers}
        wrappers -= not all(map(split_name, below))
    places = {folder: place[wrappers:] for folder, place in parts.items()}
    # Unpacking train.zip into a folder of its own leaves train/train/<class>.
    return {
        folder: place[1:] if len(place) > 2 and _same_split(*place[:2]) else place
        for folder, place in places.items()
    }


def _same_split(outer: str, inner: str) -> bool:
    return split_name(outer) is not None and split_name(outer) == split_name(inner)
