"""The real command, disturbed. Baselines are trained beforehand, in this process, to save time."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from noisebench import load_results
from tests.command import noisebench, snakemake
from tests.in_process import run_in_process
from tests.resilience.outcomes import differences
from tests.resilience.support import started, wait_until_midway, write_dawdler
from tests.tiny import RESULTS, write_faulty_plugins, write_plugin, write_suite

RUN = ("run", "tiny", "--device", "cpu")


@pytest.fixture
def undisturbed():
    write_dawdler()
    run_in_process(write_suite(recipe={"epochs": 3}), RESULTS)
    run_in_process(write_suite(recipe={"epochs": 3}, methods=["dawdler"]), Path("undisturbed"))
    return Path("undisturbed")


def assert_resumes_to(undisturbed):
    Path("dawdle").unlink()
    again = noisebench(*RUN)
    assert again.returncode == 0, again.stderr
    [log] = RESULTS.glob("logs/train/*.log")
    assert log.read_text().count("started at") == 2
    assert differences(undisturbed, RESULTS) == []
    return log.read_text()


@pytest.mark.slow
@pytest.mark.ci
def test_a_second_command_is_refused_until_the_first_is_killed(undisturbed):
    with started(*RUN) as first:
        wait_until_midway(first)
        second = noisebench(*RUN)
        assert second.returncode == 2
        assert second.stderr.startswith("error: another workflow is writing to results.")
        assert len(second.stderr.splitlines()) == 1
        assert first.poll() is None
        os.killpg(first.pid, signal.SIGKILL)
    assert "resuming at step" in assert_resumes_to(undisturbed)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("send", "number"),
    [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)],
    ids=["ctrl-c", "sigterm-to-the-command-alone"],
)
def test_a_stop_signal_ends_quietly_and_saves(send, number, undisturbed):
    with started(*RUN) as process:
        wait_until_midway(process)
        send(process.pid, number)
        said = process.communicate(timeout=60)[0]
    assert process.returncode == 128 + number
    assert said.splitlines()[-1] == "Stopped. The same command goes on from here."
    assert len(said.splitlines()) == (3 if number == signal.SIGINT else 2)
    assert int(re.search(r"resuming at step (\d+)", assert_resumes_to(undisturbed))[1]) > 5


def test_faulty_plugins_fail_their_own_runs_only():
    faults = {"raises": "raise KeyError('my slip')", "gives_nan": "return features * torch.nan"}
    write_faulty_plugins(**faults)
    run_in_process(write_suite(), RESULTS)
    write_suite(methods=list(faults))
    result = noisebench(*RUN)

    assert result.returncode == 2
    statuses = load_results(RESULTS).groupby("method").status.first().to_dict()
    assert statuses == {"none": "ok", "raises": "failed", "gives_nan": "diverged"}
    assert "Traceback" not in result.stderr
    headline, *lines = result.stderr.splitlines()[-5:]
    assert headline == "error: 2 run(s) lack some or all results."
    logs = {
        run.split()[0]: Path(log.split("log: ")[1]).read_text()
        for run, log in zip(lines[::2], lines[1::2], strict=True)
    }
    assert "my slip" in logs["raises"]
    assert "the loss became nan" in logs["gives_nan"]
    # Another try could use the checkpoint of the one that raised.
    assert len([*RESULTS.glob("runs/*/resume.pt")]) == 1


@pytest.mark.slow
def test_a_job_that_keeps_crashing_is_retried_and_then_named():
    body = """
        def perturb(self, features):
            import os, sys
            if "train" in sys.argv:
                os._exit(137)
            return features + self.strength * torch.randn_like(features)
        """
    write_plugin("crashes", body)
    run_in_process(write_suite(), RESULTS)
    write_suite(methods=["crashes"])
    result = noisebench(*RUN, "--", "--retries", 1)
    assert result.returncode == 2
    assert "none" in result.stdout  # the other run's leaderboard
    run, log = result.stderr.splitlines()[-2:]
    assert re.match(r"\s+crashes \(.*: unfinished", run)
    assert Path(log.split("log: ")[1]).read_text().count("started at") == 2


@pytest.mark.slow
def test_a_really_full_disk_is_named_and_survived():
    run_in_process(write_suite(), Path("undisturbed"))
    RESULTS.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=300k", "tmpfs", RESULTS]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a tmpfs is not allowed")
    try:
        full = noisebench(*RUN, "--", "--retries", "0")
        assert full.returncode == 2
        assert "is full. Make room" in full.stderr.splitlines()[-1]
        assert "Traceback" not in full.stderr
        subprocess.run(["mount", "-o", "remount,size=50m", RESULTS], check=True)
        assert noisebench(*RUN).returncode == 0
        assert differences(Path("undisturbed"), RESULTS) == []
    finally:
        subprocess.run(["umount", RESULTS], check=True)


def test_the_workflow_passes_snakemakes_lint():
    assert (result := snakemake("--lint")).returncode == 0, result.stderr


def test_plain_snakemake_ends_a_mistake_with_one_message():
    result = snakemake("--cores", "all", "--config", "suite=quik", "device=cpu")
    assert result.returncode == 2
    assert result.stderr.endswith("error: no suite or file named 'quik'. Did you mean 'quick'?\n")
    assert len(result.stderr.splitlines()) <= 3  # after Snakemake's two opening lines
