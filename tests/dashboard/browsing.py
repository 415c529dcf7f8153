"""A dashboard served on loopback, and a headless Chromium to look at it."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.command import NOISEBENCH

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
PATIENCE = 120  # seconds, for a busy machine


@contextmanager
def serve(*folders, cwd=None):
    """Yields the address of `noisebench dashboard`."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [*NOISEBENCH, "dashboard", *map(str, folders), "--port", str(port)]
    environment = os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"}
    with subprocess.Popen(command, cwd=cwd, env=environment, stdout=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + PATIENCE
            while not _listens(port):
                assert server.poll() is None and time.monotonic() < deadline, "it did not start"
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def _listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE * 1000)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS) as browser,
    ):
        yield browser


def open_page(tab, address):
    tab.goto(address, timeout=PATIENCE * 1000)
    settle(tab)


def settle(tab):
    """Wait until the script has ended and every chart is drawn."""
    expect(tab.locator(".nb-masthead")).to_be_visible()
    expect(tab.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    expect(tab.locator("[data-testid=stSkeleton], [data-stale=true]")).to_have_count(0)
    expect(tab.locator("[data-testid=stVegaLiteChart]:not(:has(.marks))")).to_have_count(0)
