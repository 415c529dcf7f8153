"""Each step is struck at a seeded point, among all the moments at which it touches a file."""

import errno
import json
import os
import random
import signal
import sys
from collections import Counter
from functools import wraps
from pathlib import Path

import pytest

from noisebench.pipeline import steps
from noisebench.pipeline.planner import Planner
from noisebench.training.checkpoints import Checkpoint
from noisebench.training.loop import Trainer
from tests.in_process import run_in_process
from tests.resilience.outcomes import differences
from tests.resilience.support import forked
from tests.tiny import RESULTS, write_plugin, write_suite

STEPS = ("prepare", "resolve", "corrupt", "train", "evaluate", "aggregate")
SEEDS = [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 8))]


def write_inputs():
    # With a parameter and a schedule, which a resumed run must both pick up.
    write_plugin(
        "learned",
        """
        def setup(self, channels, height, width):
            self.scale = torch.nn.Parameter(torch.ones(channels, 1, 1))
        def perturb(self, features):
            noise = self.progress * self.scale * torch.randn_like(features)
            return features + self.strength * noise
        """,
    )
    subset = {"per_class": {"train": 10, "test": 2}}
    corruptions = {"names": ["fog"], "severities": [1, 5]}
    write_suite(methods=["learned"], subset=subset, corruptions=corruptions)


def run_watched(at_moment):
    """Calls `at_moment(step, count, writes)` before each change to a file."""
    running, counts, folder = [], Counter(), str(Path.cwd())

    def hear(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        changes = writes or event in ("os.rename", "os.remove")
        path = os.path.abspath(str(arguments[0])) if running and changes else ""  # noqa: PTH100
        if path.startswith(folder) and "/progress/" not in path:  # which the clock decides
            counts[running[0]] += 1
            at_moment(running[0], counts[running[0]], writes)

    def watched(step):
        @wraps(step)
        def call(*arguments, **keywords):
            running.append(step.__name__)
            result = step(*arguments, **keywords)
            running.pop()
            return result

        return call

    for name in STEPS:
        owner = Planner if hasattr(Planner, name) else steps
        setattr(owner, name, watched(getattr(owner, name)))
    sys.addaudithook(hear)
    os.environ["NOISEBENCH_CHECKPOINT_SECONDS"] = "0"
    run_in_process("tiny", RESULTS)
    return counts


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    """The results, and how many moments each step has."""
    folder = tmp_path_factory.mktemp("undisturbed")

    def count_moments():
        os.chdir(tmp_path_factory.mktemp("counted"))
        write_inputs()
        (folder / "moments.json").write_text(json.dumps(run_watched(lambda *_: None)))

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.delenv("NOISEBENCH_CACHE", raising=False)
        write_inputs()
        run_in_process("tiny", RESULTS)
        assert forked(count_moments) == 0
    return folder / RESULTS, json.loads((folder / "moments.json").read_text())


def assert_goes_on_to(results):
    run_in_process("tiny", RESULTS)
    assert differences(results, RESULTS) == []


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("step", STEPS)
def test_a_killed_step_loses_nothing(step, seed, undisturbed):
    results, moments = undisturbed
    point = random.Random(f"{step} {seed}").randint(1, moments[step])

    def kill(running, count, _):
        if (running, count) == (step, point):
            os.kill(os.getpid(), signal.SIGKILL)

    write_inputs()
    assert forked(run_watched, kill) == -signal.SIGKILL
    assert_goes_on_to(results)


@pytest.mark.parametrize("step", ["prepare", "train", "evaluate"])
def test_a_full_disk_is_not_recorded_as_a_result(step, undisturbed):
    results, moments = undisturbed

    def refuse(running, count, writes):
        if running == step and count > moments[step] // 2 and writes:
            raise OSError(errno.ENOSPC, "No space left on device")

    def run_until_full():
        try:
            run_watched(refuse)
        except OSError as error:
            sys.exit(error.errno)

    write_inputs()
    assert forked(run_until_full) == errno.ENOSPC
    assert_goes_on_to(results)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_saves_the_very_step(number, undisturbed, capfd):
    def run_until_signalled():
        step = Trainer.step

        def signalled(trainer, batches):
            if trainer.network.noises and trainer.state.step == 2:  # within an epoch
                os.kill(os.getpid(), number)
            return step(trainer, batches)

        Trainer.step = signalled
        run_in_process("tiny", RESULTS)

    write_inputs()
    assert forked(run_until_signalled) == 128 + number
    [checkpoint] = RESULTS.glob("runs/*/resume.pt")
    assert Checkpoint.load(checkpoint).step == 3
    assert_goes_on_to(undisturbed[0])
    assert "resuming at step 3 of 4" in capfd.readouterr().out


def test_evaluation_goes_on_from_the_last_finished_condition(undisturbed):
    def kill_after_three_files(running, *_):
        if running == "evaluate" and len(predictions()) == 3:
            os.kill(os.getpid(), signal.SIGKILL)

    def predictions():
        return {path: path.stat().st_ino for path in RESULTS.glob("runs/*/predictions/*/*.arrow")}

    write_inputs()
    assert forked(run_watched, kill_after_three_files) == -signal.SIGKILL
    before = predictions()
    assert_goes_on_to(undisturbed[0])
    # The two checkpoints' files of one condition are written together, so one may be redone.
    assert len(before.items() & predictions().items()) >= 2
