"""Finding GPUs without torch. Jobs claim them in noisebench/pipeline/gpu_allocation.py."""

import os
import subprocess
from itertools import takewhile
from typing import Literal


def local_gpus() -> dict[str, str]:
    """For each GPU that we may use, its name in CUDA_VISIBLE_DEVICES and its lasting identity."""
    listing = _output("nvidia-smi", "--query-gpu=index,uuid", "--format=csv,noheader")
    rows = (line.replace(",", " ").split() for line in listing.splitlines())
    uuids = {row[0]: row[1] for row in rows if len(row) == 2 and row[0].isdigit()}
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None or not uuids:
        # By UUID, since CUDA and nvidia-smi may count in different orders.
        return {uuid: uuid for uuid in uuids.values()}
    # As CUDA does, stop at the first entry that names no GPU: "-1" hides them all.
    entries = (entry.strip() for entry in visible.split(","))
    names = takewhile(lambda name: name in uuids or name.startswith(("GPU-", "MIG-")), entries)
    return {name: uuids.get(name, name) for name in names}


def choose_device(asked: str | None, is_local: bool) -> Literal["cpu", "cuda"]:
    """The device of `plan` and `run` alike. A cluster's login node often has no GPU itself."""
    if asked not in (None, "auto"):
        return "cuda" if asked == "cuda" else "cpu"
    found = local_gpus() if is_local else "gpu" in _output("sinfo", "--noheader", "--format=%G")
    return "cuda" if found else "cpu"


def _output(*command: str) -> str:
    """Empty where the program is missing or fails, as nvidia-smi does without a driver."""
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return ""
