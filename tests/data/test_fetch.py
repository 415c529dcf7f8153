"""Downloads, against a server on the loopback address, and users' own copies."""

import hashlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from noisebench.cli.data import app
from noisebench.data.copies import find_copy
from noisebench.data.fetch import fetch, register_copy, status
from noisebench.data.prepare import prepare
from noisebench.errors import UserError
from noisebench.locations import cache_folder
from noisebench.suite.manifest import File, Manifest, find_manifest, shipped_manifest
from tests.data.helpers import (
    CLASSES,
    assert_labelled,
    counts,
    fingerprints,
    prepare_path,
    prepared,
    split_files,
)
from tests.standins import tar_bytes, write_files, write_standin

ARCHIVE = tar_bytes(split_files() | {"padding.txt": bytes(300_000)})
SHA256 = hashlib.sha256(ARCHIVE).hexdigest()


class Handler(BaseHTTPRequestHandler):
    """Answers each request as the next word of the server's script says, and then well."""

    def do_GET(self):
        step = self.server.script.pop(0) if self.server.script else "well"
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.server.starts.append(start)
        if self.path == "/gone.tar" or not self.headers["User-Agent"].startswith("noisebench/"):
            step = 403
        if isinstance(step, tuple):
            self.send_response(step[0])
            self.send_header("Retry-After", step[1])
            self.end_headers()
            return
        if isinstance(step, int):
            self.send_error(step)
            return
        start = 0 if step == "whole" else start
        body = {"wrong": ARCHIVE[::-1], "page": b"<html>Sign in</html>"}.get(step, ARCHIVE)[start:]
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: {"cut": len(body) // 2, "short": 1 << 16, "stall": 0}.get(step)])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("noisebench.data.fetch.RETRY_DELAYS", (0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.script, running.starts = [], []
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.shutdown()


def served(server, *script, **published):
    server.script[:] = script
    url = f"http://127.0.0.1:{server.server_port}/set.tar"
    file = File(name="set.tar", url=url, **(published or {"sha256": SHA256, "bytes": len(ARCHIVE)}))
    return Manifest(name="set", files=[file], counts={"train": 30, "test": 9}, prepared_bytes=1000)


def test_a_download_happens_once_and_is_then_complete(server):
    manifest = served(server)
    before = status(manifest)
    assert (before.present, before.instructions) == (False, None)
    assert (before.download_bytes, before.disk_bytes) == (len(ARCHIVE), len(ARCHIVE) + 1000)
    with pytest.raises(UserError, match="not downloaded yet"):
        prepare(manifest)
    assert prepared(manifest) is None and server.starts == []

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(fetch, [manifest] * 3))
    assert server.starts == [0]
    assert (status(manifest).present, status(manifest).disk_bytes) == (True, 1000)
    assert prepare(manifest).complete and status(manifest).disk_bytes == 0


@pytest.mark.parametrize("script", [(503, 429), ("wrong",), ("cut", "cut"), ("cut", "whole")])
def test_a_flaky_server_is_tried_again(server, script):
    manifest = served(server, *script, md5=hashlib.md5(ARCHIVE).hexdigest())
    fetch(manifest)
    assert (find_copy(manifest).path / "set.tar").read_bytes() == ARCHIVE
    if script[0] == "cut":
        assert server.starts[1] > 0, "it started from the beginning"
    if "whole" in script:
        assert len(server.starts) == 2


def test_a_transfer_that_advances_may_break_more_often_than_one_that_does_not(server):
    fetch(served(server, *["short"] * 5))
    assert server.starts == [step << 16 for step in range(6)]


def test_the_wait_that_a_server_asks_for_is_kept(server, monkeypatch):
    waits = []
    monkeypatch.setattr("noisebench.data.fetch.RETRY_DELAYS", (1, 1, 1))
    monkeypatch.setattr("noisebench.data.fetch.time", SimpleNamespace(sleep=waits.append))
    later = formatdate(time.time() + 600, usegmt=True)
    fetch(served(server, (429, "120"), (503, later), (503, "soon")))
    assert waits == [120, pytest.approx(600, abs=30), 1]


@pytest.mark.parametrize(("name", "first"), [("gone", "well"), ("set", 503), ("set", "page")])
def test_a_mirror_takes_over_at_once(server, name, first):
    manifest = served(server, first)
    (file,) = manifest.files
    moved = file.model_copy(update={"url": file.url.replace("set", name), "mirrors": (file.url,)})
    fetch(manifest := manifest.model_copy(update={"files": (moved,)}))
    assert len(server.starts) == 2
    assert (find_copy(manifest).path / "set.tar").read_bytes() == ARCHIVE


def test_imagenet_c_is_planned_with_room_to_unpack_it():
    planned = status(shipped_manifest("imagenet_c"))
    assert planned.disk_bytes > 2 * planned.download_bytes > 100e9


def test_without_a_checksum_a_cut_transfer_starts_again(server):
    manifest = served(server, "cut", bytes=None)
    fetch(manifest)
    assert server.starts == [0, 0]
    assert (find_copy(manifest).path / "set.tar").read_bytes() == ARCHIVE


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (["wrong"] * 3, f"checksum is \\w+, not {SHA256}"),
        (["page"] * 3, "it has 20 bytes"),
        (["cut", "stall", "stall"], "IncompleteRead"),
        ([500] * 3, "500"),
        ([404], "404"),
    ],
)
def test_a_failed_fetch_leaves_nothing_that_looks_finished(server, script, message):
    manifest = served(server, *script)
    with pytest.raises(UserError, match=f"set.tar: cannot download .*{message}"):
        fetch(manifest)
    assert len(server.starts) == len(script)
    assert not status(manifest).present and not list(cache_folder().rglob("set.tar"))
    fetch(manifest)
    assert counts(prepare(manifest))["test"] == 9


def test_an_error_page_is_caught_even_without_a_checksum(server):
    manifest = served(server, "page", bytes=None)
    with pytest.raises(UserError, match=r"set\.tar: not a whole zip or tar"):
        fetch(manifest)
    assert not status(manifest).present


def test_a_download_that_changes_later_is_refused(server):
    manifest = served(server)
    fetch(manifest)
    (find_copy(manifest).path / "set.tar").write_bytes(ARCHIVE[:-1] + b"x")
    with pytest.raises(UserError, match=r"set\.tar: not the published file"):
        prepare(manifest)
    (find_copy(manifest).path / "set.tar").unlink()
    fetch(manifest)
    assert prepare(manifest).complete


@pytest.fixture
def hub(monkeypatch):
    """The real `datasets`, with the repository me/insects standing in a local folder."""
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(Path("hf").absolute()))
    import datasets

    folder, load = write_files(Path("repository"), split_files((70, 70))), datasets.load_dataset

    def load_locally(repository, revision, cache_dir):
        if repository != "me/insects":
            raise datasets.exceptions.DatasetNotFoundError("It is a gated dataset.")
        return load(str(folder.absolute()), cache_dir=cache_dir)

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets, "load_dataset", load_locally)
    return folder


def test_a_hub_set_is_indexed_where_it_was_saved(hub):
    manifest = find_manifest("hf:me/insects", Path())
    assert status(manifest).download_bytes is None
    fetch(manifest)
    dataset = prepare(manifest)
    assert fingerprints(dataset) == fingerprints(prepare_path(hub))
    hub.rename("gone")
    assert_labelled(dataset.splits["test"], CLASSES, CLASSES)
    assert not (cache_folder() / "unpacked").exists()

    mine = Manifest(name="mine", instructions="Ask.", counts={"train": 30, "test": 9})
    register_copy(mine, "hf:me/insects")
    assert prepare(mine).complete


def test_a_gated_hub_set_gets_instructions(hub):
    manifest = find_manifest("hf:me/gated", Path())
    with pytest.raises(UserError, match=r"hf:me/gated.*hf auth login"):
        fetch(manifest)
    assert not status(manifest).present


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_gated_data_gets_instructions():
    found = status(shipped_manifest("imagenet"))
    assert not found.present and found.download_bytes is None
    assert "image-net.org" in found.instructions
    with pytest.raises(UserError, match="noisebench data fetch imagenet --from PATH"):
        run("fetch", "imagenet")


def test_an_own_copy_is_recorded_and_left_untouched():
    copy = write_standin("pacs", Path("my [data] é"))
    with pytest.raises(UserError, match=r"lacks 4 of the classes.*--partial"):
        run("fetch", "pacs", "--from", copy)
    assert not status(shipped_manifest("pacs")).present

    assert "sketch 30" in run("fetch", "pacs", "--from", copy, "--partial")
    assert [path.read_text() for path in (cache_folder() / "locations").iterdir()] == [
        f"{copy.absolute()}\n"
    ]
    assert "partial copy" in run("list") and "partial copy" in run("verify", "pacs")
    prepare(shipped_manifest("pacs"))
    assert list(copy.parent.iterdir()) == [copy]

    copy.unlink()
    with pytest.raises(UserError, match="no longer there"):
        run("fetch", "pacs")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("pacs", {"classes": 7, "train": 2}, "has 14 images in 'art_painting', not 2,048"),
        ("cifar10", {}, r"cifar-10-binary\.tar\.gz: not the published file"),
    ],
)
def test_a_copy_that_differs_is_refused(name, options, message):
    with pytest.raises(UserError, match=message):
        run("fetch", name, "--from", write_standin(name, Path("copies"), **options))


def test_a_released_copy_with_other_counts_is_refused():
    renamed = write_standin("cifar10_c", Path()).rename("mine.tar")
    with pytest.raises(UserError, match="has 12 images in 'gaussian_noise/1', not 10,000"):
        run("fetch", "cifar10_c", "--from", renamed)


def test_another_data_set_is_refused_even_as_partial():
    with pytest.raises(UserError, match="is not among the classes of cifar10"):
        run("fetch", "cifar10", "--from", write_standin("pets", Path()), "--partial")


def test_a_whole_copy_that_loses_an_image_is_refused():
    manifest = Manifest(name="mine", instructions="Ask.", counts={"train": 30, "test": 9})
    register_copy(manifest, str(write_files(Path("set"), split_files())))
    assert prepare(manifest).complete
    Path("set/test/ant/0.png").unlink()
    with pytest.raises(UserError, match="has 8 images in 'test', not 9"):
        prepare(manifest)


def test_verify_checks_checksums_and_reads_every_image():
    assert "Checksums matched: mnist-images" in run("verify", "digits")
    write_files(Path("set"), split_files() | {"test/bee/1.png": b"?"})
    with pytest.raises(UserError, match=r"test/bee/1\.png: not a readable image"):
        run("verify", "set")
