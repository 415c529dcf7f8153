"""The GPU tests on the simulated device, in a process of their own."""

import subprocess
import sys

import pytest

from noisebench.locations import SHIPPED


@pytest.mark.slow
@pytest.mark.parametrize(
    "file", [pytest.param("test_steps.py", marks=pytest.mark.ci), "test_on_a_gpu.py"]
)
def test_the_gpu_tests_pass_on_the_simulated_device(file, tmp_path):
    command = [sys.executable, "-m", "pytest", "-q", "-rs", "-p", "tests.gpu.simulated"]
    command += ["--basetemp", tmp_path / "inner", f"tests/gpu/{file}"]
    result = subprocess.run(command, cwd=SHIPPED, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-5000:]
    assert "no CUDA device" not in result.stdout
