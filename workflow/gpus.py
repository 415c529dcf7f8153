"""Finding GPUs without torch. Jobs take them in noisebench/pipeline/gpu_allocation.py."""

import os
import re
import subprocess
from itertools import takewhile
from typing import Literal

# As `nvidia-smi -L` lists a GPU, and under it each of its MIG slices.
LISTED = re.compile(r"^(?:GPU (\d+):|\s+MIG ).*\(UUID: (\S+)\)", re.MULTILINE)
# As in `gpu:4` or `gpu:a100:4(S:0-1)`.
GRES = re.compile(r"\bgpu(?::[^:,(]+)?:(\d+)(?=$|[,(])")
USUAL_LOADERS, MOST_LOADERS = 8, 32


def local_gpus() -> dict[str, str]:
    """For each GPU that we may use, its name in CUDA_VISIBLE_DEVICES and its lasting identity.

    A GPU that is split into MIG slices counts as that many.
    """
    uuids: dict[str, str] = {}
    slices: dict[str, list[str]] = {}
    for index, uuid in LISTED.findall(_output("nvidia-smi", "-L")):
        if index:
            uuids[index], slices[uuid] = uuid, []
        else:
            slices[next(reversed(slices))].append(uuid)
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    # By UUID, since CUDA and nvidia-smi may count in different orders.
    entries = map(str.strip, visible.split(",") if visible is not None and uuids else slices)
    gpus: dict[str, str] = {}
    # As CUDA does, stop at the first entry that names no GPU: "-1" hides them all.
    for name in takewhile(lambda name: name in uuids or name.startswith(("GPU-", "MIG-")), entries):
        uuid = uuids.get(name, name)
        gpus |= {each: each for each in slices.get(uuid, [])} or {name: uuid}
    return gpus


def choose_device(asked: str | None, is_local: bool) -> Literal["cpu", "cuda"]:
    """The device of `plan` and `run` alike. A cluster's login node often has no GPU itself."""
    if asked not in (None, "auto"):
        return "cuda" if asked == "cuda" else "cpu"
    found = local_gpus() if is_local else "gpu" in _output("sinfo", "--noheader", "--format=%G")
    return "cuda" if found else "cpu"


def cores_per_gpu(is_local: bool, cores: int) -> int:
    """What a large run gets to load its images. `cores` are those that it may use here.

    On a cluster the poorest node decides, so that a job fits on any.
    """
    if is_local:
        shares = [cores // max(1, len(local_gpus()))]
    else:
        nodes = _output("sinfo", "--noheader", "--Node", "--format=%c %G").splitlines()
        counts = ((int(node.split()[0]), sum(map(int, GRES.findall(node)))) for node in nodes)
        shares = [cpus // gpus for cpus, gpus in counts if gpus]
    return max(1, min(MOST_LOADERS, min(shares, default=USUAL_LOADERS)))


def _output(*command: str) -> str:
    """Empty where the program is missing or fails, as nvidia-smi does without a driver."""
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return ""
