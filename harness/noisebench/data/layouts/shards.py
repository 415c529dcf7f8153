"""WebDataset shards: tar files in which `KEY.cls` or `KEY.json` labels the image `KEY.jpg`.

They are read in place like any archive, where `datasets` would copy every image.
"""

import json
import re
from collections import defaultdict

from noisebench.data.layouts.folders import image_folders, sample
from noisebench.data.layouts.labels import LABEL_COLUMNS, label_name, splits_by_name
from noisebench.data.samples import Listing
from noisebench.data.tree import Tree
from noisebench.errors import UserError

_EXTENSIONS = re.compile(r"\.[^/]*$")  # a key ends at the first dot of the file's name


def read_shards(tree: Tree, integer_names: tuple[str, ...] | None) -> Listing | None:
    if not any(path.endswith((".cls", ".json")) for path in tree.files):
        return None
    folders = image_folders(tree)
    sidecars = {path: _sidecar(tree, path) for path in folders}
    first = next(filter(None, sidecars.values()), None)
    if not first or _label(tree, first) is None:
        return None
    splits, groups = splits_by_name(tree, dict.fromkeys(folders.values())), defaultdict(list)
    labelled = {splits[folders[path]] for path, sidecar in sidecars.items() if sidecar}
    for path, sidecar in sidecars.items():
        split = splits[folders[path]]
        if split == "test" and split not in labelled:
            continue
        if not sidecar:
            raise UserError(f"{tree.show(path)}: has no .cls or .json file beside it. Add one.")
        if sidecar not in tree.unused:
            raise UserError(f"{tree.show(sidecar)}: labels several images. Keep one for each key.")
        tree.use(sidecar)
        name = label_name(_label(tree, sidecar), integer_names, tree.show(sidecar))
        groups[split].append(sample(tree, path, name))
    return Listing(dict(groups))


def _sidecar(tree: Tree, image: str) -> str | None:
    key = _EXTENSIONS.sub("", image)
    # Beside loose images, JSON files are the notes of annotation tools.
    suffixes = (".cls", ".json") if tree.files[image].offset else (".cls",)
    return next((key + suffix for suffix in suffixes if key + suffix in tree.files), None)


def _label(tree: Tree, path: str) -> object:
    content = tree.files[path].read(tree.show(path))
    try:
        if path.endswith(".cls"):
            text = content.decode("utf-8-sig").strip()
            return int(text) if text.removeprefix("-").isdecimal() else text
        record = json.loads(content)
    except ValueError as error:
        raise UserError(f"{tree.show(path)}: cannot be read ({error}). Write it again.") from None
    keys = (*LABEL_COLUMNS, "cls") if isinstance(record, dict) else ()
    return next((record[key] for key in keys if key in record), None)
