"""The device that this process computes on, and its place among the processes of one run."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import distributed

from noisebench.errors import UserError
from noisebench.seeding import CPU

Value = TypeVar("Value")

# Words of CUDA's and PyTorch's errors.
PASSING_FAULTS = ("out of memory", "busy or unavailable")
TOO_OLD = ("too old", "no kernel image", "insufficient", "ARCH_MISMATCH")
OLDER_BUILD = (
    "Its CUDA 13 build needs driver 580 and a GPU newer than the V100. For older ones, install its "
    "CUDA 12 build: see NOISEBENCH_TORCH_INDEX in docs/containers-and-clusters.md."
)
CHECK_THE_DRIVER = "Check `nvidia-smi` and CUDA_VISIBLE_DEVICES."


class UnusableDevice(UserError):
    """No further try on this device would do better."""


@dataclass(frozen=True)
class Devices:
    device: torch.device = CPU
    rank: int = 0
    count: int = 1

    @property
    def is_main(self) -> bool:
        """Only the main process writes."""
        return self.rank == 0

    def autocast(self, precision: str) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=precision == "bfloat16")

    def gather(self, value: Value) -> list[Value]:
        """Return every process's value, in order of rank. It passes through the hosts."""
        if self.count == 1:
            return [value]
        values: list[Any] = [None] * self.count
        distributed.all_gather_object(values, value)
        return values


@contextmanager
def open_devices(kind: str) -> Iterator[Devices]:
    """`kind` is cpu or cuda. Under torchrun, this joins the other processes."""
    device = CPU
    if kind == "cuda":
        index = int(os.environ.get("LOCAL_RANK", 0))
        require_gpu(index)
        device = torch.device("cuda", index)
        torch.cuda.set_device(device)
        # With `benchmark`, timings would pick the kernels, and with them the weights.
        torch.backends.cudnn.deterministic = True
        torch.backends.cudnn.allow_tf32 = False  # a run recorded as float32 is float32
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        yield Devices(device)
        return
    threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
    distributed.init_process_group("cpu:gloo,cuda:nccl" if kind == "cuda" else "gloo")
    yield Devices(device, distributed.get_rank(), distributed.get_world_size())
    distributed.destroy_process_group()


def _end_with(parent: int) -> None:
    """torchrun's processes have sessions of their own, so killing the job does not reach them."""
    while os.getppid() == parent:
        time.sleep(1)
    os.kill(os.getpid(), signal.SIGKILL)


def require_gpu(index: int = 0) -> None:
    """Runs a real kernel, since PyTorch lists a GPU for which it has none."""
    build = f"PyTorch {torch.__version__}"
    try:
        torch.cuda.init()
        if index >= torch.cuda.device_count():
            raise RuntimeError(f"There is no GPU {index}")
        ones = torch.ones(1, 1, 2, 2, device=torch.device("cuda", index))
        torch.conv2d(ones + ones, ones).item()
    except (RuntimeError, AssertionError) as error:  # the second from a build without CUDA
        cause = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        if any(words in cause for words in PASSING_FAULTS):
            raise
        remedy = OLDER_BUILD if any(words in cause for words in TOO_OLD) else CHECK_THE_DRIVER
        raise UnusableDevice(
            f"this job asked for a GPU, and {build} cannot compute on it ({cause}). {remedy} Or "
            "choose the device `cpu`."
        ) from None


def has_native_bfloat16(kind: str) -> bool:
    if kind == "cuda":
        # Without a GPU, as when planning for another machine, it is taken to be a recent one.
        return not torch.cuda.is_available() or torch.cuda.is_bf16_supported(False)
    return torch.cpu._is_avx512_bf16_supported()


def require_precision(precision: str, kind: str) -> None:
    if precision == "bfloat16" and not has_native_bfloat16(kind):
        raise UnusableDevice(
            f"this {'GPU' if kind == 'cuda' else 'CPU'} only emulates bfloat16, slowly. Set "
            "`precision: float32` in the recipe, or ask for newer hardware."
        )


def choose_precision(asked: str, kind: str, on_cluster: bool = False) -> str:
    """A login node says nothing of a cluster's nodes. Each job there checks its own device."""
    if asked == "mixed" or (asked == "auto" and kind == "cuda"):
        is_native = kind == "cuda" if on_cluster else has_native_bfloat16(kind)
        return "bfloat16" if is_native else "float32"
    if not on_cluster:
        require_precision(asked, kind)
    return "float32" if asked == "auto" else asked
