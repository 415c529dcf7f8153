import _thread
import multiprocessing
import os
import signal
import sys
import threading
import time

import pytest
import torch
from PIL import Image

from noisebench.data.decoding import decoded, in_threads
from tests.resilience.support import forked


@pytest.mark.filterwarnings("ignore:.*pin_memory")
def test_loaders_outlive_a_sigterm_that_is_meant_to_save_the_run():
    """Slurm signals every process of a job, and a loader's death would end training unsaved."""

    def load():
        # A library's thread, started before a loader can run any code of ours.
        os.register_at_fork(after_in_child=lambda: _thread.start_new_thread(time.sleep, (60,)))
        # Any device but the CPU has loader processes.
        batches = decoded(lambda _: [Image.new("RGB", (2, 2))], range(50), torch.device("meta"))
        next(batches)
        [loader] = multiprocessing.active_children()
        assert forked(os.kill, loader.pid, signal.SIGTERM) == 0  # from another process
        sys.exit(len(list(batches)))

    assert forked(load) == 49


@pytest.mark.filterwarnings("ignore:.*pin_memory", "ignore:This DataLoader will create")
def test_a_gpu_gets_a_loader_for_each_thread_of_its_job(monkeypatch):
    def count_loaders():
        batches = decoded(lambda _: [Image.new("RGB", (2, 2))], range(50), torch.device("meta"))
        next(batches)
        sys.exit(len(multiprocessing.active_children()))

    monkeypatch.setenv("OMP_NUM_THREADS", "12")
    assert forked(count_loaders) == 12


@pytest.mark.filterwarnings("ignore:.*pin_memory", "ignore:This DataLoader will create")
def test_the_loaders_of_a_small_set_divide_the_threads(monkeypatch):
    def views(_):
        all_at_once = threading.Barrier(6, timeout=20)

        def view(row):
            all_at_once.wait()
            return Image.new("RGB", (2, 2), (row,) * 3)

        return in_threads(view, list(range(6)))

    def load():
        batches = decoded(views, range(2), torch.device("meta"))
        assert [len(batch) for batch in batches] == [6, 6]

    monkeypatch.setenv("OMP_NUM_THREADS", "12")
    assert forked(load) == 0
