"""Giving each job its GPUs and its processes. Snakemake counts GPUs, but names none to a job.

A GPU has a number of shares, each a file lock that a killed job gives up by itself. A light run
takes one share, and any other all the shares of each of its GPUs.
"""

import fcntl
import os
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from noisebench.files import lock
from noisebench.hashing import digest
from noisebench.pipeline.work import Job, Request

POLL_SECONDS = 0.5
THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


def take_devices(request: Request, job: Job) -> None:
    """Call it before CUDA is first used. With several devices, this process becomes torchrun."""
    devices = job.devices
    if request.gpus:
        names = claim(request.gpus, request.runs_per_gpu, devices, job.shares_a_gpu)
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(names)
        print(f"on GPU {', '.join(names)}", flush=True)
    if devices > 1:
        threads = max(1, int(os.environ.get("OMP_NUM_THREADS", 1)) // devices)
        os.environ |= dict.fromkeys(THREAD_VARIABLES, str(threads))
        os.execv(sys.executable, _torchrun(devices))


def _torchrun(devices: int) -> list[str]:
    # All processes are on one machine, so nothing needs to listen beyond it.
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    for variable in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
        os.environ.setdefault(variable, loopback)
    os.environ["PYTHONSAFEPATH"] = "1"
    command = [sys.executable, "-m", "noisebench.pipeline.torchrun", str(devices)]
    return [*command, *sys.argv[1:]]


def claim(gpus: Mapping[str, str], shares: int, count: int, shared: bool) -> list[str]:
    """Wait for `count` of `gpus`, and hold them until this process ends. Returns their names."""
    # For all of this user's workflows on this machine, whatever their folders.
    folder = Path(tempfile.gettempdir(), f"noisebench-gpus-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    # One job chooses at a time, so that light runs cannot starve one that needs whole GPUs.
    with lock(folder / f"gpu-queue-{digest(sorted(gpus.values()))}"):
        waited = False
        while not (names := _try_to_claim(folder, gpus, shares, count, shared)):
            if not waited:
                print("waiting for a GPU", flush=True)
            waited = True
            time.sleep(POLL_SECONDS)
    return names


def _try_to_claim(
    folder: Path, gpus: Mapping[str, str], shares: int, count: int, shared: bool
) -> list[str]:
    free = {name: _lock_free_shares(folder, gpu, shares) for name, gpu in gpus.items()}
    needed = 1 if shared else shares
    emptiest = sorted(free, key=lambda name: -len(free[name]))[:count]
    chosen = emptiest if all(len(free[name]) >= needed for name in emptiest) else []
    for name, descriptors in free.items():
        for descriptor in descriptors[needed if name in chosen else 0 :]:
            os.close(descriptor)
    return chosen


def _lock_free_shares(folder: Path, gpu: str, shares: int) -> list[int]:
    descriptors = []
    for share in range(shares):
        descriptor = os.open(folder / f"{digest(gpu)}-{share}", os.O_CREAT | os.O_WRONLY, 0o600)
        os.set_inheritable(descriptor, True)  # by torchrun
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            descriptors.append(descriptor)
        except BlockingIOError:
            os.close(descriptor)
    return descriptors
