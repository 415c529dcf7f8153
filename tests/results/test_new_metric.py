import os
import subprocess
import sys
from pathlib import Path


def test_a_metric_that_is_added_in_one_place_appears_everywhere():
    paths = [str(Path(__file__).parents[2]), *sys.path]
    command = [sys.executable, "-m", "tests.results.with_a_new_metric"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
