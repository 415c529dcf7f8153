"""Which of the host's folders a container must see. Each appears there under its own path."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import yaml

# Keys of a suite or a manifest whose values may be paths.
PATH_KEYS = (
    *("extends", "include", "dataset", "extra_tests", "model", "weights"),
    *("path", "classes", "corruptions"),
)
# Bound whole, one of these would hide the image's own.
IMAGE_FOLDERS = {
    Path(top, name)
    for top in ("/", "/usr", "/usr/local")
    for name in ("", "bin", "dev", "etc", "lib", "lib64", "opt", "proc", "sbin", "share", "var")
}
MOST_SIBLINGS = 16  # more are bound through their parent, since each bind is a mount
MOST_LINKS = 40  # in one chain, as in Linux


def named_by_suite(reference: str) -> Iterator[Path]:
    """What the suite names, through every file that it extends or includes and every manifest.

    Mistakes are passed over: the first job reports them, with the proper message.
    """
    waiting, seen = [(reference, Path.cwd())], set()
    while waiting:
        reference, base = waiting.pop()
        text = os.path.expanduser(reference.replace("\\", "/"))  # noqa: PTH111
        for name in (text, f"{text}.yaml", f"{text}.yml", text.rpartition(":")[0]):
            path = base / name
            if not name or path in seen or not os.path.lexists(path):
                continue
            seen.add(path)
            yield path
            if path.is_file() and path.suffix.lower() not in (".py", ".safetensors"):
                waiting += [(each, path.resolve().parent) for each in _references(path)]


def _references(file: Path) -> list[str]:
    with suppress(OSError, yaml.YAMLError, AttributeError):
        if file.stat().st_size < 1 << 20:
            document = yaml.load(file.read_bytes(), yaml.BaseLoader)
            values = [document.get(key) for key in PATH_KEYS]
            entries = document.get("methods") or ()
            values += [each.get("checkpoints") for each in entries if isinstance(each, dict)]
            lists = (value if isinstance(value, list) else [value] for value in values)
            return [item for items in lists for item in items if isinstance(item, str)]
    return []


def recorded_copies(cache_folder: Path) -> Iterator[Path]:
    """The user's own copies of data sets, as `noisebench data fetch --from` recorded them."""
    for record in cache_folder.glob("locations/[!.]*"):
        yield Path(record.read_text(encoding="utf-8").rstrip("\r\n"))


def links_under(path: Path, depth: float = math.inf) -> Iterator[Path]:
    """Data sets are often put together from links, which may lead to further ones."""
    waiting, seen = [(str(path), depth)], set()
    while waiting:
        folder, left = waiting.pop()
        if left <= 0 or (real := Path(folder).resolve()) in seen or real in IMAGE_FOLDERS:
            continue
        seen.add(real)
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith("."):
                    continue
                if entry.is_symlink():
                    yield Path(entry.path)
                if entry.is_dir():
                    waiting.append((entry.path, left - 1))


def folders_to_bind(paths: Iterable[Path]) -> list[Path]:
    """The fewest binds through which each path leads to what it does on the host."""
    wanted = {place for path in paths for place in _way_to(path.absolute())}
    siblings = Counter(path.parent for path in wanted)
    wanted |= {parent for parent, count in siblings.items() if count > MOST_SIBLINGS}
    # The list of binds has no way to quote its separators.
    wanted = {next(p for p in (w, *w.parents) if not set(",:") & set(str(p))) for w in wanted}
    wanted -= IMAGE_FOLDERS
    return sorted(path for path in wanted if path.exists() and wanted.isdisjoint(path.parents))


def _way_to(path: Path, links: int = 0) -> Iterator[Path]:
    """The folder of each link on the way, and what lies at the end."""
    way, folder = _way_to_folder(path.parent, links)
    yield from way
    path = folder.parent if path.name == ".." else folder / path.name
    is_link = path.is_symlink()
    # A file comes with its folder: a model imports its neighbours.
    yield path if folder in IMAGE_FOLDERS or (not is_link and path.is_dir()) else folder
    if is_link and links < MOST_LINKS:
        yield from _way_to(folder / path.readlink(), links + 1)


@cache
def _way_to_folder(folder: Path, links: int) -> tuple[list[Path], Path]:
    """What the links in a folder's own path need, and the folder's real path."""
    link = next((each for each in (folder, *folder.parents) if each.is_symlink()), None)
    return [*_way_to(link, links)] if link else [], Path(os.path.realpath(folder))
