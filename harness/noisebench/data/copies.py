"""Locating the copy of a data set on this machine."""

import shlex
from pathlib import Path
from typing import NamedTuple

from noisebench.data.cache import slug
from noisebench.errors import UserError
from noisebench.files import write_text
from noisebench.hashing import digest
from noisebench.locations import cache_folder
from noisebench.suite.manifest import Manifest, location_file, recorded_copy, shipped_manifests

FINISHED = ".finished"  # in a download's folder, once all of it has been checked


class Copy(NamedTuple):
    path: Path
    partial: bool = False  # accepted although it may not be the whole published set


def own_copy(manifest: Manifest) -> Copy | None:
    """Return the user's own copy, if one is registered. It may no longer exist."""
    if manifest.path:
        return Copy(manifest.path)
    if path := recorded_copy(manifest.name):
        return Copy(path, _partial_marker(manifest.name).exists())
    return None


def find_copy(manifest: Manifest) -> Copy | None:
    if copy := own_copy(manifest):
        return copy if copy.path.exists() else None
    folder = download_folder(manifest)
    names = [FINISHED, *(file.name for file in manifest.files)]
    return Copy(folder) if all((folder / name).exists() for name in names) else None


def require_copy(manifest: Manifest) -> Copy:
    if copy := find_copy(manifest):
        return copy
    raise UserError(
        instructions(manifest)
        or f"{manifest.name}: not downloaded yet. Run `{fetch_command(manifest)}`."
    )


def download_folder(manifest: Manifest) -> Path:
    origin = digest(manifest.hub, manifest.revision, [file.url for file in manifest.files])
    return cache_folder() / "downloads" / f"{slug(manifest.name)}-{origin[:8]}"


def record_copy(manifest: Manifest, copy: Copy) -> None:
    # In this order, a crash between the steps never makes a partial copy look whole.
    if copy.partial:
        write_text(_partial_marker(manifest.name), "")
    write_text(location_file(manifest.name), f"{copy.path}\n")
    if not copy.partial:
        _partial_marker(manifest.name).unlink(missing_ok=True)


def instructions(manifest: Manifest) -> str | None:
    """Return what the user must do about missing data, or None if it can be downloaded."""
    command = f"`{fetch_command(manifest)} --from PATH`"
    if manifest.path:
        return f"{manifest.path}: does not exist. Fix `path` in the manifest of {manifest.name}."
    if copy := own_copy(manifest):
        return (
            f"{copy.path}: your copy of {manifest.name} is no longer there. Run {command} with "
            f"its new place, or delete {location_file(manifest.name)} to forget it."
        )
    if manifest.downloadable:
        return None
    return f"{manifest.name} is not downloaded for you. {manifest.instructions} Then run {command}."


def fetch_command(manifest: Manifest) -> str:
    if manifest.hub:
        reference = f"hf:{manifest.hub}" + (f"@{manifest.revision}" if manifest.revision else "")
    else:
        reference = manifest.name if manifest.name in shipped_manifests() else "MANIFEST_FILE"
    return f"noisebench data fetch {shlex.quote(reference)}"


def _partial_marker(name: str) -> Path:
    return cache_folder() / "partial_copies" / name
