"""What a first day on a cluster meets. real/slurm.sh has the part that needs a real Slurm."""

import errno
import fcntl
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from typer.testing import CliRunner

from noisebench import files
from noisebench.cli.app import app
from noisebench.errors import UserError
from tests import tiny
from tests.command import noisebench
from workflow import locks
from workflow.gpus import cores_per_gpu
from workflow.slurm import filter_job_states


def install(name, script, monkeypatch):
    Path("bin").mkdir(exist_ok=True)
    Path("bin", name).write_text(f"#!/bin/sh\n{script}\n")
    Path("bin", name).chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("bin").absolute()), prepend=os.pathsep)


def doctor(*arguments):
    result = CliRunner().invoke(app, ["doctor", *arguments, "--device", "cpu"])
    lines = [line.split(maxsplit=2) for line in result.output.splitlines()]
    return result.exit_code, {name: (status, text) for status, name, text in lines}


def test_a_job_that_slurm_ended_for_good_is_reported_as_ended(monkeypatch):
    rows = ["1|RUNNING", "2|PREEMPTED", "3|PREEMPTED", "4|CANCELLED by 1000", "5|COMPLETED"]
    install("sacct", f"printf '%s\\n' '{chr(10).join(rows)}'; exit $1", monkeypatch)
    install("squeue", 'case "$*" in *--jobs=3*) echo "3 is requeued" ;; esac', monkeypatch)
    filter_job_states(Path("filters"))
    for status in (0, 1):
        said = subprocess.run(["sacct", str(status)], capture_output=True, text=True)
        assert said.returncode == status
    states = [row.partition("|")[2] for row in said.stdout.splitlines()]
    assert states == ["RUNNING", "CANCELLED", "PREEMPTED", "CANCELLED", "COMPLETED"]


def test_a_run_on_four_gpus_asks_for_one_node(monkeypatch):
    install("sinfo", "echo 48 gpu:4", monkeypatch)
    install("squeue", "", monkeypatch)  # the Slurm plugin does not load with sinfo alone
    suite = tiny.write_suite()
    result = noisebench("run", suite, "--profile", "slurm", "--devices", 4, "--", "-n")
    asked = [line for line in result.stdout.splitlines() if " gpu=4" in line]
    assert len(asked) == 2, result.stdout + result.stderr
    assert all(" nodes=1" in line for line in asked)


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ("64 gpu:a100:4(S:0-1)\n8 (null)", 16),
        ("64 gpu:4\n40 gpu:v100:2,gpu:2080:2,mps:400", 10),
        ("256 gpu:h100:1", 32),
        ("16 (null)", 8),
    ],
)
def test_a_run_gets_the_cores_that_a_node_has_for_each_gpu(nodes, expected, monkeypatch):
    install("sinfo", f"echo '{nodes}'", monkeypatch)
    assert cores_per_gpu(is_local=False, cores=2) == expected


def test_a_file_system_without_locks_is_named_with_its_remedy(monkeypatch, capsys):
    def flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", flock)
    with pytest.raises(UserError, match=r"of lustre has no file locks.*NOISEBENCH_CACHE"):
        files.lock(Path("lustre/pack")).__enter__()
    with Path("lustre/lock").open("w") as file, pytest.raises(SystemExit):
        locks.try_lock(file, "Use another")
    assert "of lustre has no file locks" in capsys.readouterr().err
    status, found = doctor()
    assert (status, found["locks"][0], found["training"][0]) == (1, "FAILED", "skipped")


def test_doctor_trains_on_the_suites_data_and_stores_nothing():
    status, found = doctor(tiny.write_suite())
    assert status == 0
    assert [name for name, (state, _) in found.items() if state != "ok"] == ["container"]
    assert found["training"][1].startswith("small_resnet at 28 px")
    assert not tiny.RESULTS.exists()


def test_doctor_downloads_nothing_and_finds_a_disk_too_small(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(0, 0, 10**8))
    status, found = doctor(tiny.write_suite(dataset="cifar10"))
    assert status == 1
    assert found["data"][0] == "warning" and "--until prepare" in found["data"][1]
    assert found["disk"][0] == "FAILED" and "100.0 MB free" in found["disk"][1]
    assert found["training"][0] == "ok"
    assert not Path("resources/downloads").exists()


def test_doctor_asks_slurm_for_a_node_with_a_gpu(monkeypatch):
    install("sinfo", "echo 48 gpu:4", monkeypatch)
    install("srun", 'echo "$@"', monkeypatch)
    said = noisebench("doctor", "gch", "--profile", "slurm", "--", "--partition=a100").stdout
    assert "--cpus-per-task=12 --gpus=1 --partition=a100 " in said
    assert said.endswith("noisebench doctor gch --profile slurm --on-node --device=cuda\n")
