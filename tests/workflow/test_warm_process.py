"""Runs that are forks of one process are the runs that they would have been alone."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests import tiny
from tests.command import noisebench
from tests.resilience.outcomes import differences
from tests.resilience.support import planned, step_of
from tests.tiny import RESULTS

# It spoils its process for any run after it, and notes what the runs before it left there.
VANDAL = """
    def perturb(self, features):
        import os, sys
        if "train" in sys.argv and not hasattr(torch, "vandalised"):
            torch.vandalised = True
            torch.optim.SGD.step = lambda *_: None
            with open("parents", "a") as file:
                print(os.getppid(), torch.get_num_threads(), file=file)
        return features + self.strength * torch.randn_like(features)
    """


@pytest.mark.parametrize("threads", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_sharing_a_process_changes_no_bit_whatever_a_plugin_leaves_behind(threads, monkeypatch):
    tiny.write_plugin("vandal", VANDAL)
    methods = [{"name": "vandal", "strengths": [0.1, 0.2]}]
    suite = tiny.write_suite(methods=methods, recipe={"epochs": 1})
    options = ["--device", "cpu", "--threads", threads, "--", "--cores", threads]
    result = noisebench("run", suite, "--out", "shared", *options)
    assert result.returncode == 0, result.stderr
    first, second = Path("parents").read_text().splitlines()
    assert first == second and first.endswith(f" {threads}")

    monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
    planner = planned(suite)
    [baseline] = (job.run for job in planner.plan.due("train") if job.method == "none")
    for rule in ("train", "evaluate"):
        assert noisebench(*step_of(planner, rule, baseline)).returncode == 0
    planner.aggregate("tiny")
    assert not [name for name in differences(Path("shared"), RESULTS) if baseline in name]


def test_the_warm_process_imports_nothing_that_a_fork_would_break():
    code = """
import threading, torch
from noisebench.pipeline import server

def refuse(*_):
    raise SystemExit("CUDA was asked")

torch._C._cuda_getDeviceCount = torch._C._cuda_init = refuse
server.warm_up(for_jobs=True)
assert threading.active_count() == 1
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
