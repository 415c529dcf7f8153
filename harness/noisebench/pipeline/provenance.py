"""What a result was computed with."""

import json
import os
import platform
import subprocess
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from shutil import which

import torch

from noisebench.locations import SHIPPED
from noisebench.results.runs import Provenance, Setup
from noisebench.training.devices import Devices

LIBRARIES = ("noisebench", "torch", "torchvision", "timm", "numpy", "pillow", "pyarrow")


def setup(devices: Devices, precision: str) -> Setup:
    on_gpu = devices.device.type == "cuda"
    cpu = f"CPU ({platform.machine()}, {torch.backends.cpu.get_cpu_capability()})"
    return Setup(
        versions=library_versions(),
        device=torch.cuda.get_device_name(devices.device) if on_gpu else cpu,
        processes=devices.count,
        threads=torch.get_num_threads(),
        precision=precision,
    )


def describe(
    devices: Devices, precision: str, started: float, earlier: Iterable[Setup]
) -> Provenance:
    """`started` is a reading of time.monotonic, and `earlier` the setups of earlier jobs."""
    now = setup(devices, precision)
    return Provenance(
        **now.model_dump(),
        commit=commit(),
        image=os.environ.get("NOISEBENCH_IMAGE"),
        finished=datetime.now(UTC).isoformat(timespec="seconds"),
        seconds=round(time.monotonic() - started, 2),
        earlier=tuple({repr(each): each for each in earlier if each != now}.values()),
    )


@cache
def library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {n: metadata.version(n) for n in LIBRARIES}


@cache
def commit() -> str | None:
    """Of the checkout, or of the git address that pip installed from."""
    if (SHIPPED / ".git").exists() and which("git"):
        command = ["git", "describe", "--always", "--abbrev=40", "--exclude=*", "--dirty"]
        return (
            subprocess.run(command, cwd=SHIPPED, capture_output=True, text=True).stdout.strip()
            or None
        )
    origin = json.loads(metadata.distribution("noisebench").read_text("direct_url.json") or "{}")
    return origin.get("vcs_info", {}).get("commit_id")
