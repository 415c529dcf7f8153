import os
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from noisebench.cli.app import app
from noisebench.files import lock
from tests.command import noisebench
from tests.in_process import run_in_process
from tests.submissions.support import BUNDLE, SUITE


@pytest.fixture(scope="session")
def entrant(tmp_path_factory):
    """The folder of a user who went from a new method to its bundle. One serves all workers."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "entrant"
    with lock(folder), pytest.MonkeyPatch.context() as patch:
        if not (folder / BUNDLE).exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            patch.chdir(folder)
            patch.delenv("NOISEBENCH_CACHE", raising=False)
            Path("small.yaml").write_text(SUITE)
            # The baseline is finished already, which also spares its jobs their imports.
            run_in_process("small", folder / "results")
            for command in (["new", "wobble"], ["check", "plugins/wobble.py"]):
                done = CliRunner().invoke(app, command, catch_exceptions=False)
                assert done.exit_code == 0, done.output
            for command in (
                ["run", "small", "--method", "wobble", "--device", "cpu"],
                ["submit", "small", "--method", "wobble", "--author", "[red]A & B"],
            ):
                finished = noisebench(*command)
                assert finished.returncode == 0, finished.stdout + finished.stderr
    return folder


@pytest.fixture
def own_copy(entrant):
    """The entrant's suite, results and bundle in the working folder, and nothing to import."""
    for name in ("results", "resources"):
        shutil.copytree(entrant / name, name, ignore=shutil.ignore_patterns(".workflow"))
    for name in ("small.yaml", BUNDLE):
        shutil.copy(entrant / name, name)
    return Path(BUNDLE)
