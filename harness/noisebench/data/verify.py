"""Checking a copy of a data set against its manifest: checksums, counts and classes."""

import hashlib
from collections import defaultdict, deque
from dataclasses import dataclass
from pathlib import Path

from noisebench.data import progress_bar
from noisebench.data.cache import portable
from noisebench.data.copies import Copy, fetch_command
from noisebench.data.layouts.released import ALL, Key, Released
from noisebench.data.packing import decode_all
from noisebench.data.reading import class_list, read_listing, refuse_unknown_classes
from noisebench.data.samples import Listing, sort_names
from noisebench.errors import UserError
from noisebench.files import write_text
from noisebench.hashing import digest
from noisebench.locations import cache_folder
from noisebench.suite.manifest import File, Manifest


@dataclass(frozen=True)
class Report:
    checksums: list[str]  # the files whose checksum matched
    counts: dict[str, int]  # images by split, domain or condition


def verify(manifest: Manifest, copy: Copy, *, thorough: bool, threads: int = 1) -> Report:
    """Check a copy. `thorough` also decodes every image and recomputes every checksum."""
    checksums = check_files(manifest, copy, again=thorough)
    if not manifest.corrupted:
        listing, root = read_listing(manifest, copy.path)
        check_listing(manifest, copy, listing, root)
        class_list(listing, root)
        if thorough:
            for samples in listing.groups.values():
                deque(decode_all(samples, root, threads), maxlen=0)
        return Report(checksums, {group: len(found) for group, found in listing.groups.items()})

    released, counts = Released(copy.path, ALL, manifest.classes), {}
    for key in ALL:
        samples = released.samples(key)
        check_condition(manifest, copy, key, len(samples))
        if samples:
            counts[f"{key[0]}/{key[1]}"] = len(samples)
        if thorough:
            deque(decode_all(samples, released.tree.root, threads), maxlen=0)
    if not counts:
        raise UserError(
            f"{copy.path}: holds no corrupted images. Expected <corruption>/<severity>/<class>/"
            "<image>, or <corruption>.npy beside labels.npy."
        )
    return Report(checksums, counts)


def file_mismatch(path: Path, file: File, *, again: bool = False) -> str | None:
    """Return how `path` differs from the published file. A match is cached by size and time."""
    status = path.stat()
    if file.bytes not in (None, status.st_size):
        return f"it has {status.st_size:,} bytes, not {file.bytes:,}"
    algorithm, expected = ("sha256", file.sha256) if file.sha256 else ("md5", file.md5)
    if expected is None:
        return None
    # Keyed by folder and published name, so that the pass survives a download's final rename.
    key = digest(portable(path.parent), file.name, status.st_size, status.st_mtime_ns, expected)
    passed = cache_folder() / "checked" / key
    if passed.exists() and not again:
        return None
    state = hashlib.new(algorithm, usedforsecurity=False)
    with (
        path.open("rb") as opened,
        progress_bar(f"Checking {file.name}", status.st_size, "B") as bar,
    ):
        while chunk := opened.read(1 << 22):
            state.update(chunk)
            bar.update(len(chunk))
    if state.hexdigest() != expected:
        passed.unlink(missing_ok=True)
        return f"its {algorithm} checksum is {state.hexdigest()}, not {expected}"
    write_text(passed, "")
    return None


def check_files(manifest: Manifest, copy: Copy, *, again: bool = False) -> list[str]:
    """Check each published file that the copy holds; return those that had a checksum."""
    if copy.partial:
        return []
    forms = defaultdict(list)  # one name may be published in several forms
    for file in manifest.files + manifest.other_files:
        forms[file.name].append(file)
    checked = []
    for name, files in forms.items():
        path = copy.path if copy.path.name == name else copy.path / name
        if not path.is_file():
            if manifest.path and files[0] in manifest.files:
                raise UserError(f"{path}: is missing, though the manifest lists it. Restore it.")
            continue
        problem = file_mismatch(path, files[0], again=again)
        if problem and all(file_mismatch(path, other, again=again) for other in files[1:]):
            raise UserError(
                f"{path}: not the published file: {problem}. Replace it, or "
                "remove it and fetch it again."
            )
        if any(file.sha256 or file.md5 for file in files):
            checked.append(name)
    return checked


def check_listing(manifest: Manifest, copy: Copy, listing: Listing, root: Path) -> None:
    if manifest.domains and not (
        listing.has_domains and set(listing.groups) <= set(manifest.domains)
    ):
        raise UserError(
            f"{root}: {manifest.name} has the domains {', '.join(manifest.domains)}, and this "
            f"copy has {', '.join(listing.groups)}. Give the folder that holds its domains."
        )
    if manifest.classes:
        for samples in listing.groups.values():
            refuse_unknown_classes(samples, manifest.classes, root, f"of {manifest.name}")
        found = {sample.class_name for samples in listing.groups.values() for sample in samples}
        if not copy.partial and (missing := sort_names(set(manifest.classes) - found)):
            _refuse(manifest, copy, f"lacks {len(missing)} of the classes, such as '{missing[0]}'")
    if manifest.counts:
        counts = {group: len(samples) for group, samples in listing.groups.items()}
        for group in manifest.counts | counts:
            _check_count(manifest, copy, group, counts.get(group, 0), manifest.counts.get(group, 0))


def check_condition(manifest: Manifest, copy: Copy, key: Key, count: int) -> None:
    _check_count(manifest, copy, f"{key[0]}/{key[1]}", count, manifest.counts.get("test", count))


def _check_count(manifest: Manifest, copy: Copy, group: str, found: int, expected: int) -> None:
    if found != expected and not copy.partial:
        _refuse(manifest, copy, f"has {found:,} images in '{group}', not {expected:,}")


def _refuse(manifest: Manifest, copy: Copy, problem: str) -> None:
    remedy = (
        "Fix the data or its manifest."
        if manifest.path
        else f"Complete it, or accept it with `{fetch_command(manifest)} --from PATH --partial`."
    )
    raise UserError(f"{copy.path}: this copy of {manifest.name} {problem}. {remedy}")
