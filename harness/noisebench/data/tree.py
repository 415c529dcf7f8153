"""A folder, an archive or a folder of archives, seen as one tree of files."""

import heapq
import logging
import os
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from noisebench.data.archives import Blob, archive_stem, members
from noisebench.data.images import is_image
from noisebench.data.samples import normal, split_name
from noisebench.errors import UserError
from noisebench.hashing import digest
from noisebench.locations import cache_folder

log = logging.getLogger(__name__)

_SYSTEM_FILES = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini", "@eadir"}
_DATA_ENDINGS = (".parquet", ".arrow", ".npy", ".npz", ".bin", "_batch", "/meta")

PathFilter = Callable[[str], bool]  # a folder's path ends in a slash


class _Folder(NamedTuple):
    """One folder's listing, compact enough to keep for millions of files."""

    path: Path
    real_path: Path
    subfolders: list[str]
    names: str  # of its files, joined by slashes
    sizes: Sequence[int]
    stamp: str


_remembered: ContextVar[dict[Path, _Folder]] = ContextVar("remembered")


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
    if source.suffix.lower() in (".csv", ".tsv"):
        raise UserError(f"{source}: give the folder that holds both this file and its images.")
    if source.suffix.lower() in (".parquet", ".npz"):
        return Tree(source.parent, {source.name: Blob(str(source), 0, source.stat().st_size)})
    return Tree(source, {path: blob for path, blob in _archive(source) if keep(path)})


@contextmanager
def remembered_walks() -> Iterator[None]:
    """List each folder only once within this block, however many suites name it."""
    token = _remembered.set({})
    try:
        yield
    finally:
        _remembered.reset(token)


def stamp(source: Path) -> str:
    """Return a hash of every file's name, size and modification time."""
    return digest(list(folder_stamps(source)))


def folder_stamps(source: Path, keep: PathFilter = _everything) -> Iterator[tuple[str, str]]:
    """Yield each folder's path and a stamp of the files directly in it. No archive is opened."""
    if source.is_dir():
        yield from ((prefix, listed.stamp) for prefix, listed in _walk(source, "", (), keep))
    else:
        status = source.stat()
        yield "", digest(status.st_size, status.st_mtime_ns)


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
) -> Iterator[tuple[str, _Folder]]:
    """Yield each folder. Links are followed, since data sets are often assembled from them."""
    remembered = _remembered.get({})
    listed = remembered[folder] = remembered.get(folder) or _list_folder(folder)
    if listed.real_path in above:
        raise UserError(f"{folder}: links to a folder that contains it. Remove the link.")
    yield prefix, listed
    for name in listed.subfolders:
        if folder / name != cache_folder() and keep(path := f"{prefix}{normal(name)}/"):
            yield from _walk(folder / name, path, (*above, listed.real_path), keep)


def _list_folder(folder: Path) -> _Folder:
    subfolders, files = [], {}
    try:
        with os.scandir(folder) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                if _is_system_file(entry.name):
                    continue
                _check_name(entry.name, folder)
                if entry.is_dir():
                    subfolders.append(entry.name)
                else:
                    files[entry.name] = entry.stat()
    except (FileNotFoundError, PermissionError) as error:
        raise UserError(f"{error.filename}: {error.strerror}. Fix or remove it.") from None
    names, sizes = "/".join(files), [status.st_size for status in files.values()]
    state = digest(names, sizes, [status.st_mtime_ns for status in files.values()])
    return _Folder(folder, folder.resolve(), subfolders, names, array("q", sizes), state)


def _archive(archive: Path) -> Iterator[tuple[str, Blob]]:
    for path, blob in members(archive):
        if not any(map(_is_system_file, path.split("/"))):
            yield _check_name(path, archive), blob


def _folder(root: Path, keep: PathFilter) -> Iterator[tuple[str, Blob]]:
    files = {
        prefix + normal(name): Blob(f"{listed.path}/{name}", 0, size)
        for prefix, listed in _walk(root, "", (), keep)
        for name, size in zip(listed.names.split("/"), listed.sizes, strict=False)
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
