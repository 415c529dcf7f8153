"""The tests of test_steps.py on the simulated device, in a process of their own."""

import subprocess
import sys

import pytest

from noisebench.locations import SHIPPED


@pytest.mark.slow
@pytest.mark.ci
def test_the_steps_pass_on_the_simulated_device(tmp_path):
    command = [sys.executable, "-m", "pytest", "-q", "-rs", "-p", "tests.gpu.simulated"]
    command += ["--basetemp", tmp_path / "inner", "tests/gpu/test_steps.py"]
    result = subprocess.run(command, cwd=SHIPPED, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-5000:]
    assert "no CUDA device" not in result.stdout
