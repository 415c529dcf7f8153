"""A folder, an archive or a folder of archives, seen as one tree of files."""

import hashlib
import heapq
import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from noisebench.data.archives import Blob, archive_stem, members
from noisebench.data.images import is_image
from noisebench.data.samples import normal, split_name
from noisebench.errors import UserError
from noisebench.locations import cache_folder

log = logging.getLogger(__name__)

_SYSTEM_FILES = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini", "@eadir"}
_DATA_ENDINGS = (".parquet", ".arrow", ".npy", ".bin", "_batch", "/meta")

PathFilter = Callable[[str], bool]  # a folder's path ends in a slash


def _everything(path: str) -> bool:
    return True


@dataclass
class Tree:
    root: Path
    files: dict[str, Blob]
    unused: set[str] = field(init=False)  # what no reader has used, to be reported

    def __post_init__(self) -> None:
        self.unused = set(self.files)

    def use(self, path: str) -> Blob:
        self.unused.discard(path)
        return self.files[path]

    def read(self, path: str) -> bytes:
        return self.use(path).read(self.show(path))

    def rows(self, path: str) -> list[list[str]]:
        """Return the words of each line of a label file."""
        lines = self.read(path).decode("utf-8-sig", errors="replace").splitlines()
        return [line.split() for line in lines if line.strip() and not line.startswith("#")]

    def find(self, ending: str) -> str | None:
        """Return the one file whose path ends in `ending`, if there is one."""
        slashed = f"/{ending}"
        found = [path for path in self.files if path == ending or path.endswith(slashed)]
        if len(found) > 1:
            raise UserError(
                f"{self.root}: holds both {found[0]} and {found[1]}. Give the folder of one."
            )
        return found[0] if found else None

    def require(self, ending: str) -> str:
        if path := self.find(ending):
            return path
        raise UserError(f"{self.root}: {ending} is missing from this copy. Add it.")

    def report_unused(self) -> None:
        if self.unused:
            # Images first: a label file that was left out matters less.
            examples = heapq.nsmallest(3, self.unused, key=lambda path: (not is_image(path), path))
            log.warning(
                "%s: left out %d file(s) that are no labelled image, such as %s.",
                self.root,
                len(self.unused),
                ", ".join(examples),
            )

    def show(self, path: str) -> str:
        return f"{self.root}/{path}"


def open_tree(source: Path, keep: PathFilter = _everything) -> Tree:
    if source.is_dir():
        return Tree(source, {path: blob for path, blob in _folder(source, keep) if keep(path)})
    if source.suffix.lower() == ".parquet":
        return Tree(source.parent, {source.name: Blob(str(source), 0, source.stat().st_size)})
    return Tree(source, {path: blob for path, blob in _archive(source) if keep(path)})


def stamp(source: Path) -> str:
    """Return a hash of every file's name, size and modification time."""
    state = hashlib.sha256()
    for _, version in file_versions(source):
        state.update(version)
    return state.hexdigest()


def file_versions(source: Path, keep: PathFilter = _everything) -> Iterator[tuple[str, bytes]]:
    """Yield each file's path, and its path, size and time as bytes. No archive is opened."""
    found = _walk(source, "", (), keep) if source.is_dir() else [("", "", source.stat())]
    for path, _, status in found:
        yield path, f"{path}\0{status.st_size}\0{status.st_mtime_ns}\0".encode()


def _is_system_file(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SYSTEM_FILES


def _check_name(name: str, where: Path) -> str:
    try:
        name.encode()
    except UnicodeError:
        raise UserError(f"{where}: the name {name!a} is not UTF-8. Rename it.") from None
    return normal(name)


def _walk(
    folder: Path, prefix: str, above: tuple[Path, ...], keep: PathFilter
) -> Iterator[tuple[str, str, os.stat_result]]:
    """Yield each file. Links are followed, since data sets are often assembled from them."""
    if (real := folder.resolve()) in above:
        raise UserError(f"{folder}: links to a folder that contains it. Remove the link.")
    try:
        with os.scandir(folder) as entries:
            listed = sorted(entries, key=lambda entry: entry.name)
        for entry in listed:
            if _is_system_file(entry.name):
                continue
            path = prefix + _check_name(entry.name, folder)
            if not entry.is_dir():
                yield path, entry.path, entry.stat()
            elif Path(entry.path) != cache_folder() and keep(f"{path}/"):
                yield from _walk(Path(entry.path), f"{path}/", (*above, real), keep)
    except (FileNotFoundError, PermissionError) as error:
        raise UserError(f"{error.filename}: {error.strerror}. Fix or remove it.") from None


def _archive(archive: Path) -> Iterator[tuple[str, Blob]]:
    for path, blob in members(archive):
        if not any(map(_is_system_file, path.split("/"))):
            yield _check_name(path, archive), blob


def _folder(root: Path, keep: PathFilter) -> Iterator[tuple[str, Blob]]:
    files = {
        path: Blob(file, 0, status.st_size) for path, file, status in _walk(root, "", (), keep)
    }
    with_data = {
        path.rpartition("/")[0] for path in files if is_image(path) or path.endswith(_DATA_ENDINGS)
    }
    filled = {above for folder in with_data for above in (Path(folder), *Path(folder).parents)}
    for path, blob in files.items():
        stem = archive_stem(path)
        if stem is None or not _should_open(Path(stem), filled):
            yield path, blob
            continue
        # An archive stands for a folder of its name, whether or not it wraps its files in one.
        wrapper = f"{Path(stem).name}/"
        for inner, member in _archive(Path(blob.file)):
            yield f"{stem}/{inner.removeprefix(wrapper)}", member


def _should_open(stem: Path, filled: set[Path]) -> bool:
    """Treat an archive beside unpacked data as a backup, unless it adds a split or the devkit."""
    if stem.parent not in filled:
        return True
    if split := split_name(stem.name):
        return all(
            split_name(other.name) != split for other in filled if other.parent == stem.parent
        )
    return stem.name == "ILSVRC2012_devkit_t12"
