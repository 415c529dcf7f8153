"""The commands as a user types them, through Snakemake."""

import subprocess
import sys
from pathlib import Path

import pytest

from noisebench import load_results
from tests import tiny
from tests.command import NOISEBENCH, noisebench


def test_one_command_gives_a_leaderboard_and_a_second_does_nothing(tmp_path, monkeypatch):
    (tmp_path / "études de bruit").mkdir()
    monkeypatch.chdir(tmp_path / "études de bruit")
    tiny.write_suite(
        methods=[{"name": "linear_transform", "active": "test"}],
        corruptions={"names": ["fog"], "severities": [3]},
    )
    first = noisebench("run", "tiny.yaml", "--out", "my results")
    assert first.returncode == 0, first.stderr
    assert "1 to train" in first.stderr
    assert "localrule" not in first.stderr + first.stdout
    assert "batch-dependent" in first.stdout
    baseline = tiny.ranked(load_results("my results"), method="none")
    assert f"{baseline.nll_scaled:.3f}" in first.stdout

    stored = {path: path.stat().st_mtime_ns for path in Path("my results/runs").rglob("*.*")}
    second = noisebench("run", "tiny", "--out", "my results")
    assert "Nothing to do" in second.stderr
    assert second.stdout == first.stdout
    assert stored == {path: path.stat().st_mtime_ns for path in stored}


def test_a_reader_that_leaves_early_fails_no_run():
    tiny.run(recipe={"epochs": 1})
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*NOISEBENCH, "run", "tiny", "--device", "cpu"], **pipes) as process:
        process.stdout.close()
        assert process.stderr.read() == "Nothing to do: all 1 runs are finished.\n"
    assert process.returncode == 0


def test_a_mistyped_method_ends_in_one_message():
    result = noisebench("run", tiny.write_suite(methods=["dropuot"]))
    assert result.returncode != 0
    (message,) = (result.stdout + result.stderr).strip().splitlines()
    assert message.endswith("tiny.yaml: unknown method 'dropuot'. Did you mean 'dropout'?")


def test_plan_counts_what_is_done_and_names_the_data_that_is_missing():
    tiny.run(recipe={"epochs": 1})
    tiny.write_suite("far", dataset="cifar10", methods=["gch"], seeds=[0, 1, 2])
    tiny.write_suite(recipe={"epochs": 1}, seeds=[0, 1, 2], include="far")
    result = noisebench("plan", "tiny", "--time")
    lines = [line.split() for line in result.stdout.splitlines()]
    assert ["tiny", "1", "3", "1", "2", "0"] in lines, result.stderr
    assert ["far", "2", "6", "?", "?", "?"] in lines
    assert "Data to download: cifar10 (170.1 MB)" in result.stdout
    assert "Time: about 0:0" in result.stdout


@pytest.mark.parametrize("arguments", [["--help"], ["leaderboard"]])
def test_help_and_tables_start_without_torch(arguments, tiny_results):
    command = [sys.executable, "-X", "importtime", "-m", "noisebench", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tiny_results.parent)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0
    assert "typer" in imported
    assert "torch" not in imported
