"""Decoding batches of images ahead of the device that waits for them."""

import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise
from typing import TypeVar

import numpy as np
import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset, get_worker_info

Key = TypeVar("Key")
Views = list[Image.Image]


def in_threads(view: Callable[[int], Image.Image], rows: list[int]) -> list[Image.Image]:
    # A set with fewer batches than the job has cores gets fewer loaders, which divide them.
    loader = get_worker_info()
    threads = _loader_count() // loader.num_workers if loader else torch.get_num_threads()
    if threads == 1:
        return [view(row) for row in rows]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(view, rows))


class _Views(Dataset[torch.Tensor]):
    """Loads batches. `finish` may use the global generators, so it never runs in a thread."""

    def __init__(self, views: Callable[..., Views], finish: Callable[..., Views] | None) -> None:
        self.views, self.finish = views, finish

    def __getitem__(self, key: object) -> torch.Tensor:
        return self.stacked(key, self.views(key))

    def stacked(self, key: object, views: Views) -> torch.Tensor:
        finished = self.finish(key, views) if self.finish else views
        return torch.from_numpy(np.stack([np.asarray(view) for view in finished]))

    def prefetched(self, keys: Sequence[object]) -> Iterator[torch.Tensor]:
        with ThreadPoolExecutor(1) as pool:
            started = (pool.submit(self.views, key) for key in keys)
            for key, (decoding, _) in zip(keys, pairwise(chain(started, [None])), strict=True):
                assert decoding
                yield self.stacked(key, decoding.result())


def _stop_only_for_parent(_: int) -> None:
    """Ignore Slurm's SIGTERM to the whole job, since training needs its loaders until it saves."""

    def wait() -> None:
        while signal.sigwaitinfo([signal.SIGTERM]).si_pid != os.getppid():
            pass
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()


def _loader_count() -> int:
    """Return the threads that the job was given. torch's own count stops at the physical cores."""
    cores = len(os.sched_getaffinity(0))
    return int(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0] or cores)


def decoded(
    views: Callable[[Key], Views],
    keys: Sequence[Key],
    device: torch.device,
    finish: Callable[[Key, Views], Views] | None = None,
) -> Iterator[torch.Tensor]:
    """Yield batches that are decoded ahead: by threads for a CPU, and by processes for a GPU."""
    dataset = _Views(views, finish)
    if device.type == "cpu":
        return dataset.prefetched(keys)
    loader = DataLoader(
        dataset,
        batch_size=None,
        sampler=keys,
        num_workers=min(_loader_count(), len(keys)),
        pin_memory=True,
        worker_init_fn=_stop_only_for_parent,
        multiprocessing_context="fork" if keys else None,
        generator=torch.Generator(),  # or it would draw from the model's
    )
    # Blocked while forking, so that it is in every thread that a library starts in a loader.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    try:
        batches = iter(loader)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
    return (pixels.to(device, non_blocking=True) for pixels in batches)
