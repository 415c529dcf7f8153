"""Which job gets which GPU, on a machine whose nvidia-smi is a stand-in."""

import multiprocessing
import os
import queue
import re
import shutil
import tempfile
import time
from itertools import combinations
from pathlib import Path

import pytest
import torch
from typer.testing import CliRunner

from noisebench.cli.app import app
from noisebench.errors import UserError
from noisebench.pipeline import forecast
from noisebench.pipeline.backlog import threads_for
from noisebench.pipeline.gpu_allocation import claim
from noisebench.pipeline.launch import make_request
from noisebench.training.devices import open_devices
from tests.command import noisebench
from tests.resilience.support import planned
from tests.tiny import RESULTS, resolved, write_suite
from workflow.gpus import local_gpus

GPUS = {"0": "GPU-a", "1": "GPU-b"}
LISTING = "GPU 0: NVIDIA A100 (UUID: GPU-a)\nGPU 1: NVIDIA A100 (UUID: GPU-b)"
SLICES = """
  MIG 3g.20gb     Device  0: (UUID: MIG-c)
  MIG 3g.20gb     Device  1: (UUID: MIG-d)"""
FORK = multiprocessing.get_context("fork")


@pytest.fixture(autouse=True)
def nvidia_smi(tmp_path, monkeypatch):
    program = tmp_path / "bin" / "nvidia-smi"
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\necho '{LISTING}'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    assert not torch.cuda.is_available()  # PyTorch looks once, and must not find a real one
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return program


@pytest.mark.parametrize(
    ("visible", "expected"),
    [
        (None, {"GPU-a": "GPU-a", "GPU-b": "GPU-b"}),
        ("1", {"1": "GPU-b"}),
        ("1, 0", {"1": "GPU-b", "0": "GPU-a"}),
        ("0,7,1", {"0": "GPU-a"}),
        ("MIG-c", {"MIG-c": "MIG-c"}),
        ("", {}),
        ("-1", {}),
    ],
)
def test_only_visible_gpus_are_used(visible, expected, monkeypatch):
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert local_gpus() == expected


def test_each_mig_slice_counts_as_a_gpu_and_no_run_spans_two(nvidia_smi, monkeypatch):
    nvidia_smi.write_text(f"#!/bin/sh\necho '{LISTING}{SLICES}'\n")
    assert list(local_gpus()) == ["GPU-a", "MIG-c", "MIG-d"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    assert local_gpus() == {"MIG-c": "MIG-c", "MIG-d": "MIG-d"}
    with pytest.raises(UserError, match="cannot span MIG slices"):
        planned(write_suite(), device="cuda", devices=2, gpus=local_gpus())


@pytest.mark.parametrize(
    ("model", "recipe", "asked", "expected"),
    [
        ("small_resnet", {}, {}, (True, 1)),
        ("small_resnet", {}, {"devices": 2}, (False, 1)),
        ("cifar_resnet18", {"batch_size": 256}, {}, (True, 4)),
        ("cifar_resnet18", {"batch_size": 256}, {"cores_per_gpu": 2}, (True, 1)),
        ("cifar_resnet18", {"batch_size": 256}, {"on_cluster": True}, (True, 16)),
        ("cifar_resnet18", {"batch_size": 256, "image_size": 64}, {}, (False, 16)),
        ("wrn_28_10", {}, {}, (False, 16)),
    ],
)
def test_light_runs_share_a_gpu_and_its_cores(model, recipe, asked, expected):
    request = {"device": "cuda", "cores_per_gpu": 16, "runs_per_gpu": 4} | asked
    jobs = planned(write_suite(model=model, recipe=recipe), **request).plan.due("train", "evaluate")
    assert [(job.shares_a_gpu, job.threads) for job in jobs] == [expected] * 2


def test_doctor_gives_a_light_run_the_cores_that_it_will_have(nvidia_smi, monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(32))
    request = make_request("tiny", RESULTS, None, "cuda", None, "default")
    [trial] = resolved(model="cifar_resnet18").planned
    assert threads_for(trial.run, request) == 4  # 32 cores, two GPUs, four runs on each


def test_a_missing_driver_means_no_gpu(nvidia_smi):
    nvidia_smi.write_text("#!/bin/sh\necho 'NVIDIA-SMI has failed'\nexit 9\n")
    assert local_gpus() == {}


def test_on_a_login_node_the_cluster_decides_the_device(nvidia_smi, monkeypatch):
    shutil.copy(nvidia_smi, sinfo := nvidia_smi.with_name("sinfo"))
    nvidia_smi.write_text("#!/bin/sh\nexit 9\n")  # as without a driver
    sinfo.write_text("#!/bin/sh\necho '64 gpu:a100:4'\n")
    requests = []
    monkeypatch.setattr(
        forecast,
        "make_forecast",
        lambda request, _: requests.append(request) or forecast.Forecast(),
    )
    for options in ([], ["--profile", "slurm"], ["--profile", "slurm", "--device", "cpu"]):
        assert CliRunner().invoke(app, ["plan", *options]).exit_code == 0
    assert [request.device for request in requests] == ["cpu", "cuda", "cpu"]
    assert [request.on_cluster for request in requests] == [False, True, True]


class Job:
    def __init__(self, count, shared):
        self.given = FORK.Queue()
        self.process = FORK.Process(target=self._hold, args=(count, shared))
        self.process.start()

    def _hold(self, count, shared):
        self.given.put(claim(GPUS, 2, count, shared))
        time.sleep(600)

    def gpus(self):
        return self.given.get(timeout=30)

    def assert_waits(self):
        with pytest.raises(queue.Empty):
            self.given.get(timeout=1)


@pytest.fixture
def start():
    jobs = []

    def start(count=1, shared=False):
        jobs.append(Job(count, shared))
        return jobs[-1]

    yield start
    for job in jobs:
        job.process.kill()
        job.process.join()


def test_each_job_has_its_own_gpu_and_a_killed_one_gives_it_up(start):
    first, second = start(), start()
    of_first = first.gpus()
    assert sorted(of_first + second.gpus()) == ["0", "1"]
    third = start(shared=True)
    third.assert_waits()
    first.process.kill()
    assert third.gpus() == of_first


def test_small_runs_spread_out_before_they_share(start):
    assert [start(shared=True).gpus() for _ in range(4)] == [["0"], ["1"], ["0"], ["1"]]
    start(shared=True).assert_waits()


def test_small_runs_do_not_overtake_a_wide_one(start):
    small = start(shared=True)
    small.gpus()
    wide = start(count=2)
    wide.assert_waits()
    start(shared=True).assert_waits()
    small.process.kill()
    assert wide.gpus() == ["0", "1"]


def test_a_job_whose_gpu_is_missing_does_not_fall_back_on_the_cpu(monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "999")
    with pytest.raises(UserError, match="asked for a GPU"), open_devices("cuda"):
        pass


@pytest.mark.slow
def test_a_gpu_that_torch_cannot_use_ends_the_workflow_before_any_job():
    result = noisebench("run", write_suite())
    assert result.returncode == 2
    assert result.stderr.startswith("error: this job asked for a GPU, and PyTorch")
    assert not list(Path().glob("results/logs/*/*"))


@pytest.mark.slow
def test_a_first_job_that_cannot_use_its_gpu_stops_the_workflow(tmp_path, monkeypatch):
    Path("sitecustomize.py").write_text(
        """
import sys

if "serve" in sys.orig_argv:
    from noisebench.pipeline import planner

    planner._try_a_kernel = lambda _: None
"""
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    result = noisebench("run", write_suite(seeds=[0, 1, 2]), "--", "--cores", 1)
    assert result.returncode == 2
    assert re.match(r"error: on \S+, this job asked for a GPU", result.stderr.splitlines()[-1])
    assert sum(log.read_text().count("started at") for log in Path().glob("results/logs/*/*")) == 1


@pytest.mark.slow
def test_the_workflow_keeps_every_gpu_busy_and_none_overbooked(tmp_path, monkeypatch):
    Path("sitecustomize.py").write_text(
        """
import contextlib, os, sys, time

def pretend(invocation, file, _):
    began = time.time()
    if file.job.rule == "train":
        time.sleep(4)
        with open("trained", "a") as log:
            print(os.environ["CUDA_VISIBLE_DEVICES"], began, time.time(), file=log)
    return invocation.job_path(file.job.name)

if "serve" in sys.orig_argv:
    from noisebench.pipeline import planner, steps
    from noisebench.training import devices

    steps.train = steps.evaluate = pretend
    planner._try_a_kernel = planner.Planner.aggregate = lambda *_: None
    devices.require_precision = lambda *_: None
    devices.open_devices = lambda _: contextlib.nullcontext(devices.Devices())
"""
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    suite = write_suite(seeds=[0, 1, 2, 3])
    noisebench("run", suite, "--runs-per-gpu", 1, "--", "--cores", 8, "--until", "train")
    jobs = [line.split() for line in Path("trained").read_text().splitlines()]
    assert sorted(gpu for gpu, *_ in jobs) == ["GPU-a", "GPU-a", "GPU-b", "GPU-b"]
    at_once = [
        (one[0], other[0])
        for one, other in combinations(jobs, 2)
        if float(one[1]) < float(other[2]) and float(other[1]) < float(one[2])
    ]
    assert at_once
    assert all(one != other for one, other in at_once)
    # Snakemake held the others back: none sat on its cores waiting.
    assert not any("waiting" in log.read_text() for log in Path().glob("results/logs/*/*"))
