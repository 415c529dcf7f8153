"""Getting a data set onto this machine, or taking note of a copy that is already here."""

from dataclasses import dataclass
from pathlib import Path

from noisebench.data.copies import (
    FINISHED,
    Copy,
    download_folder,
    fetch_command,
    find_copy,
    instructions,
    need_copy,
    record_copy,
)
from noisebench.data.download import download_file, download_hub
from noisebench.data.records import has_record
from noisebench.data.verify import Report, verify
from noisebench.errors import UserError
from noisebench.files import lock, write_text
from noisebench.suite.manifest import HUB_PREFIX, Manifest, find_manifest


@dataclass(frozen=True)
class DataStatus:
    present: bool
    download_bytes: int | None  # still to download; None where the size is not published
    disk_bytes: int | None  # that, and an estimate of the packs still to be made
    instructions: str | None  # if the data is missing and cannot simply be downloaded


def status(manifest: Manifest) -> DataStatus:
    """Reads neither the network nor the data."""
    copy = find_copy(manifest)
    download: int | None = 0
    if copy is None:
        folder = download_folder(manifest)
        sizes = [file.bytes for file in manifest.files if not (folder / file.name).exists()]
        download = sum(filter(None, sizes)) if manifest.files and all(sizes) else None
    packs = 0 if copy and has_record(manifest.name) else manifest.prepared_bytes
    return DataStatus(
        present=copy is not None,
        download_bytes=download,
        disk_bytes=None if download is None or packs is None else download + packs,
        instructions=None if copy else instructions(manifest),
    )


def fetch(manifest: Manifest) -> None:
    if find_copy(manifest):
        return
    if message := instructions(manifest):
        raise UserError(message)
    folder = download_folder(manifest)
    with lock(folder):
        if find_copy(manifest):
            return
        (folder / FINISHED).unlink(missing_ok=True)
        if manifest.hub:
            download_hub(manifest.hub, manifest.revision, folder)
        else:
            _download_files(manifest, folder)
        write_text(folder / FINISHED, "")


def _download_files(manifest: Manifest, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    try:
        for file in manifest.files:
            download_file(file, folder)
    except UserError as error:
        raise UserError(
            f"{error} Try again, or get it another way and run "
            f"`{fetch_command(manifest)} --from PATH`."
        ) from None
    if not all(file.sha256 or file.md5 for file in manifest.files):
        # With no checksum, only the content can tell an archive from a server's error page.
        try:
            verify(manifest, Copy(folder), thorough=False)
        except UserError as error:
            raise UserError(f"{error} To download it again, delete {folder} first.") from None


def adopt(manifest: Manifest, origin: str, *, partial: bool = False) -> Report:
    """Check a folder, an archive or hf:OWNER/NAME, and use it for this manifest from now on."""
    if manifest.path:
        raise UserError(
            f"{manifest.name} is read from {manifest.path}, so --from does not apply. To use other "
            "data, give its path as the suite's `dataset`."
        )
    if origin.startswith(HUB_PREFIX):
        on_hub = find_manifest(origin, Path.cwd())
        fetch(on_hub)
        path = need_copy(on_hub).path
    elif not (path := Path(origin).expanduser().resolve()).exists():
        raise UserError(f"{path}: does not exist. Give --from a folder or an archive.")
    copy = Copy(path, partial)
    report = verify(manifest, copy, thorough=False)
    record_copy(manifest, copy)
    return report
