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
        torch.backends.cudnn.benchmark = True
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
    if index >= torch.cuda.device_count() or not torch.cuda.is_available():
        raise UserError(
            f"this job asked for a GPU and PyTorch {torch.__version__} finds none for it. Check "
            "the driver and CUDA_VISIBLE_DEVICES, or choose the device `cpu`."
        )


def has_native_bfloat16(kind: str) -> bool:
    if kind == "cuda":
        # A cluster's login node sees no GPU, and its compute nodes are taken to be recent.
        return not torch.cuda.is_available() or torch.cuda.is_bf16_supported(False)
    return torch.cpu._is_avx512_bf16_supported()


def choose_precision(asked: str, kind: str) -> str:
    if asked == "mixed" or (asked == "auto" and kind == "cuda"):
        return "bfloat16" if has_native_bfloat16(kind) else "float32"
    if asked == "bfloat16" and not has_native_bfloat16(kind):
        raise UserError(
            f"this {'GPU' if kind == 'cuda' else 'CPU'} only emulates bfloat16, slowly. "
            "Use `precision: mixed`, which takes it where it is native."
        )
    return "float32" if asked == "auto" else asked
