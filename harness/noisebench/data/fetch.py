"""Downloading a data set, or registering a copy that is already on this machine."""

import logging
import shutil
import time
from dataclasses import dataclass
from http import HTTPStatus
from importlib import metadata
from pathlib import Path

from noisebench.data import progress_bar
from noisebench.data.cache import was_prepared
from noisebench.data.copies import (
    FINISHED,
    Copy,
    download_folder,
    fetch_command,
    find_copy,
    instructions,
    record_copy,
    require_copy,
)
from noisebench.data.samples import split_name
from noisebench.data.verify import Report, file_mismatch, verify
from noisebench.errors import UserError
from noisebench.files import lock, write_text
from noisebench.suite.manifest import HUB_PREFIX, File, Manifest, find_manifest

log = logging.getLogger(__name__)

RETRY_DELAYS = (1, 3, 10, 30)  # seconds before each further attempt
MAX_RETRY_AFTER = 3600
_TRANSIENT = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


@dataclass(frozen=True)
class DataStatus:
    present: bool
    download_bytes: int | None  # still to download; None where the size is not published
    disk_bytes: int | None  # that, and an estimate of the packs still to be made
    instructions: str | None  # if the data is missing and cannot simply be downloaded


def status(manifest: Manifest) -> DataStatus:
    """Report what is still to download and prepare, without reading the network or the data."""
    copy = find_copy(manifest)
    download: int | None = 0
    if copy is None:
        folder = download_folder(manifest)
        sizes = [file.bytes for file in manifest.files if not (folder / file.name).exists()]
        download = sum(filter(None, sizes)) if manifest.files and all(sizes) else None
    packs = 0 if copy and was_prepared(manifest.name) else manifest.prepared_bytes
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


def register_copy(manifest: Manifest, origin: str, *, partial: bool = False) -> Report:
    """Check a folder, an archive or hf:OWNER/NAME, and use it for this manifest from now on."""
    if manifest.path:
        raise UserError(
            f"{manifest.name} is read from {manifest.path}, so --from does not apply. To use other "
            "data, give its path as the suite's `dataset`."
        )
    if origin.startswith(HUB_PREFIX):
        on_hub = find_manifest(origin, Path.cwd())
        fetch(on_hub)
        path = require_copy(on_hub).path
    elif not (path := Path(origin).expanduser().resolve()).exists():
        raise UserError(f"{path}: does not exist. Give --from a folder or an archive.")
    copy = Copy(path, partial)
    report = verify(manifest, copy, thorough=False)
    record_copy(manifest, copy)
    return report


def download_file(file: File, folder: Path) -> None:
    """Download a file, and name it only once it is checked. The caller holds the folder's lock."""
    import requests

    path, part = folder / file.name, folder / f".{file.name}.part"
    if path.exists() and not file_mismatch(path, file):
        return
    path.unlink(missing_ok=True)
    addresses, problems = [str(file.url), *file.mirrors], {}
    failures = most_received = 0
    while True:
        asked_wait = 0.0
        for url in list(addresses):
            try:
                _receive(file, url, part)
            except requests.RequestException as error:
                problems[url] = str(error)
                if (response := error.response) is not None:
                    asked_wait = max(asked_wait, _retry_after(response.headers.get("Retry-After")))
                    if response.status_code < 500 and response.status_code not in _TRANSIENT:
                        addresses.remove(url)
                continue
            if not (mismatch := file_mismatch(part, file)):
                part.replace(path)
                return
            problems[url] = mismatch
            part.unlink()
        # A transfer that gets further each time may break any number of times.
        received = part.stat().st_size if part.exists() else 0
        failures = 1 if received > most_received else failures + 1
        most_received = max(most_received, received)
        causes = "; ".join(f"{url}: {problem}" for url, problem in problems.items())
        if not addresses or failures > len(RETRY_DELAYS):
            raise UserError(f"{file.name}: cannot download {causes}.")
        wait = max(RETRY_DELAYS[failures - 1], asked_wait)
        log.warning("%s. Trying again in %.0f s.", causes, wait)
        time.sleep(wait)


def _retry_after(header: str | None) -> float:
    """Return the seconds that a server asks us to wait, which it gives as a number or a date."""
    from urllib3 import Retry, exceptions

    try:
        return min(Retry().parse_retry_after(header or "0"), MAX_RETRY_AFTER)
    except exceptions.InvalidHeader:
        return 0


def _receive(file: File, url: str, part: Path) -> None:
    """Download into `part`. A broken transfer is resumed only if a checksum can confirm it."""
    import requests

    with part.open("ab" if file.sha256 or file.md5 else "wb") as output:
        # Zenodo refuses clients that do not name themselves.
        agent = f"noisebench/{metadata.version('noisebench')}"
        headers = {"Accept-Encoding": "identity", "User-Agent": agent}
        if output.tell():
            headers["Range"] = f"bytes={output.tell()}-"
        with requests.get(url, headers=headers, stream=True, timeout=60) as response:
            if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return  # there is nothing left to send
            response.raise_for_status()
            if response.status_code == HTTPStatus.OK:  # the server sends the whole file
                output.seek(0)
                output.truncate()
            with progress_bar(file.name, file.bytes and file.bytes - output.tell(), "B") as bar:
                for chunk in response.iter_content(1 << 16):
                    bar.update(output.write(chunk))


def download_hub(repository: str, revision: str | None, folder: Path) -> None:
    """Save the splits into `folder` as Arrow, which packs can point into. Hold its lock."""
    import datasets

    work = folder.with_name(f".{folder.name}.part")
    shutil.rmtree(work, ignore_errors=True)
    try:
        try:
            loaded = datasets.load_dataset(
                repository, revision=revision, cache_dir=str(work / "build")
            )
        except Exception as error:  # of many kinds, from `datasets`, the hub client and HTTP
            raise UserError(
                f"hf:{repository}: cannot be loaded ({error}). Check the name and the network. If "
                "it is gated, accept its terms on its hub page and run `hf auth login`."
            ) from None
        for name in [name for name in loaded if not split_name(name)]:
            log.warning("hf:%s: left out the split '%s'.", repository, name)
            del loaded[name]
        if not loaded:
            raise UserError(f"hf:{repository}: has no train, validation or test split.")
        loaded.save_to_disk(str(work / "saved"))
        shutil.rmtree(folder, ignore_errors=True)
        (work / "saved").replace(folder)
    finally:
        shutil.rmtree(work, ignore_errors=True)
