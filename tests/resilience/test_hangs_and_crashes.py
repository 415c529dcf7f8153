"""Everything can be stopped, and says why it stopped."""

import ctypes
import os
import signal
import subprocess
import threading
import time
from pathlib import Path

import psutil
import pytest

from noisebench import files
from tests.command import NOISEBENCH, noisebench
from tests.in_process import run_in_process
from tests.resilience.support import started, wait_until_midway
from tests.tiny import RESULTS, write_plugin, write_suite

RUN = ("run", "tiny", "--device", "cpu")
# No signal but SIGKILL ends this sleep.
HANG = (
    "import pathlib, signal, time; "
    "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM]); "
    "pathlib.Path('midway').touch(); time.sleep(3600)"
)
SEGFAULT = "import ctypes; ctypes.string_at(0)"


def write_faulty(fault, where):
    """Returns the number of the fault's line."""
    if where == "import":
        write_plugin("faulty", f"{fault}\ndef perturb(self, features): return features")
        return 5
    # Late enough to get past the checks that come before training.
    body = f"""
        def perturb(self, features):
            if 0.5 < self.progress < 1:
                {fault}
            return features + self.strength * torch.randn_like(features)
        """
    write_plugin("faulty", body)
    return 7


def assert_all_end(processes):
    _, alive = psutil.wait_procs(processes, timeout=10)
    assert processes and all(each.status() == psutil.STATUS_ZOMBIE for each in alive)


@pytest.mark.parametrize(
    ("command", "where"),
    [
        (RUN, "perturb"),
        pytest.param(RUN, "import", marks=pytest.mark.slow),
        pytest.param(["methods"], "import", marks=pytest.mark.slow),
    ],
)
def test_the_second_ctrl_c_ends_a_plugin_that_hangs(command, where):
    run_in_process(write_suite(), RESULTS)
    write_faulty(HANG, where)
    write_suite(methods=["faulty"])
    with started(*command) as process:
        wait_until_midway(process)
        jobs = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, signal.SIGINT)
        time.sleep(1)
        if (command, where) != (RUN, "import"):  # before any job, there is nothing to wait for
            assert process.poll() is None
            os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=30)[0]
        assert process.returncode == 130
        assert_all_end(jobs)


@pytest.mark.parametrize("where", ["import", pytest.param("perturb", marks=pytest.mark.slow)])
def test_no_job_outlives_a_killed_command(where):
    write_faulty(HANG, where)
    write_suite(methods=["faulty"])
    with started(*RUN) as process:
        wait_until_midway(process)
        jobs = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        assert_all_end(jobs)


@pytest.mark.parametrize(
    "command",
    [
        ["methods"],
        pytest.param(["check", "dropout"], marks=pytest.mark.slow),
        pytest.param(["plan", "tiny"], marks=pytest.mark.slow),
        RUN,
    ],
)
def test_a_crash_in_an_unused_plugin_is_named(command, tmp_path, monkeypatch):
    (tmp_path / "études").mkdir()
    monkeypatch.chdir(tmp_path / "études")
    line = write_faulty("import os; os.abort()", "import")
    write_suite()
    result = noisebench(*command)
    assert result.returncode == 2
    assert result.stderr == (
        f"error: {Path.cwd()}/plugins/faulty.py, line {line}: the process was ended by SIGABRT "
        "(Aborted).\n"
    )


def test_a_segfault_in_training_is_named_and_costs_only_its_run():
    line = write_faulty(SEGFAULT, "perturb")
    write_suite(methods=["faulty"])
    result = noisebench(*RUN, "--", "--retries", 0)
    assert result.returncode == 2
    assert "error: 1 run(s) lack some or all results" in result.stderr
    assert f"faulty.py, line {line}: the process was ended by SIGSEGV" in result.stderr
    assert "none" in result.stdout  # the other run's leaderboard


def test_a_wait_for_a_lock_names_the_file(capsys):
    def enter():
        with files.lock(Path("busy.arrow")):
            Path("entered").touch()

    with files.lock(Path("busy.arrow")):
        assert capsys.readouterr().err == ""
        waiting = threading.Thread(target=enter)
        waiting.start()
        waiting.join(1)
        assert "busy.arrow" in capsys.readouterr().err
        assert not Path("entered").exists()
    waiting.join()
    assert Path("entered").exists()


def obey_permissions():
    """Root too, once it has dropped CAP_DAC_OVERRIDE (1) with PR_CAPBSET_DROP (24)."""
    ctypes.CDLL(None).prctl(24, 1)


@pytest.mark.parametrize(
    ("command", "folder"),
    [
        (RUN, "."),
        (RUN, "results"),
        pytest.param(RUN, "resources", marks=pytest.mark.slow),
        pytest.param(["plan", "tiny"], "resources", marks=pytest.mark.slow),
        pytest.param(["data", "verify", "digits"], "resources", marks=pytest.mark.slow),
    ],
)
def test_a_read_only_folder_is_named_in_one_line(command, folder):
    write_suite()
    Path(folder).mkdir(exist_ok=True)
    Path(folder).chmod(0o555)
    arguments = [*NOISEBENCH, *command]
    result = subprocess.run(arguments, capture_output=True, text=True, preexec_fn=obey_permissions)
    assert result.returncode == 2
    [line] = result.stderr.splitlines()
    assert line.startswith("error: cannot write to ")
    assert Path(line.split()[4].rstrip(":")).resolve().is_relative_to(Path(folder).resolve())
    assert "Permission denied" in line
