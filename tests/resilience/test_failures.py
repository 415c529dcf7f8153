"""Scoring rule 10: whose fault a failure is, and how far it reaches."""

import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from pandas.testing import assert_frame_equal
from PIL import Image

from noisebench import load_results
from noisebench.errors import UserError
from noisebench.models.method_calls import MethodFailed, method_code
from noisebench.pipeline import jobs
from noisebench.pipeline.backlog import find_unfinished
from noisebench.results.runs import RunFolder
from noisebench.seeding import CPU
from noisebench.training.checkpoints import Checkpoint
from noisebench.training.failures import attempt
from noisebench.training.loop import Trainer
from tests import tiny

CUBLAS = "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"
LOADER = "DataLoader worker (pid 7) is killed by signal: Killed."
ONE_EPOCH = {"recipe": {"epochs": 1}}


def folder_of(need=0, **keys):
    return RunFolder(tiny.RESULTS, tiny.resolved(**keys).planned[need].run.run_id)


def wrapped(error):
    outer = ValueError("perturb went wrong")
    outer.__cause__ = error
    return outer


@pytest.mark.parametrize(
    "error",
    [
        RuntimeError(CUBLAS),
        RuntimeError(LOADER),
        RuntimeError("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR"),
        RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate 8 bytes"),
        RuntimeError("std::bad_alloc"),
        torch.linalg.LinAlgError("cusolver error: CUSOLVER_STATUS_INTERNAL_ERROR"),
        OSError(errno.EIO, "Input/output error"),
        MemoryError(),
        SystemExit(143),
        wrapped(MemoryError()),
    ],
    ids=repr,
)
def test_the_machines_errors_pass_through_a_method(error):
    with pytest.raises(type(error)), attempt(), method_code(0, CPU):
        raise error


def test_a_methods_own_errors_are_recorded():
    for mistake in (lambda: torch.ones(2) + torch.ones(3), lambda: [][0], lambda: exit(1)):
        with pytest.raises(MethodFailed), method_code(0, CPU):
            mistake()
    with attempt() as made:
        torch.linalg.cholesky(-torch.eye(2))
    assert made.failure.status == "diverged"


@pytest.mark.parametrize("message", [CUBLAS, LOADER, "a message that nobody foresaw"])
def test_a_fault_in_backward_is_tried_again_from_the_checkpoint(message, monkeypatch, capsys):
    backward, calls = torch.Tensor.backward, iter(range(10**6))

    def faulty(loss):
        if next(calls) == 28 + 20:  # after the baseline's steps, in the second epoch
            raise RuntimeError(message)
        backward(loss)

    tiny.resolved(methods=["dropout"])
    monkeypatch.setattr(torch.Tensor, "backward", faulty)
    with pytest.raises(RuntimeError, match=message[:9]):
        tiny.run(methods=["dropout"])
    assert folder_of(1, methods=["dropout"]).record() is None
    assert set(tiny.run(methods=["dropout"]).status) == {"ok"}
    assert "resuming at step 14 of 28" in capsys.readouterr().out


def test_a_broken_graph_and_a_methods_own_backward_are_its_failures():
    in_place = "def perturb(self, features): return features.mul_(2)"
    tiny.write_plugin("in_place", in_place)
    tiny.write_plugin(
        "hooked",
        """
        def perturb(self, features):
            if features.requires_grad:
                features.register_hook(lambda gradient: gradient[10**6])
            return features * 2
        """,
    )
    with pytest.raises(UserError):
        tiny.run(methods=["in_place", "hooked"], **ONE_EPOCH)
    causes = load_results(tiny.RESULTS).query("status == 'failed'").set_index("method").cause
    assert "inplace" in causes["in_place"] and "IndexError" in causes["hooked"]


def interrupt_the_second_epoch(monkeypatch):
    step = Trainer.step

    def interrupted(trainer, batches):
        if trainer.state.step == 20:
            raise MemoryError
        return step(trainer, batches)

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(Trainer, "step", interrupted)
        tiny.run()


def test_a_damaged_resume_file_starts_the_run_again(tmp_path):
    path = tmp_path / "resume.pt"
    Checkpoint(step=3, weights={"weight": torch.ones(10_000)}).save(path)
    whole = path.read_bytes()
    assert Checkpoint.load(path).step == 3
    middle = len(whole) // 2
    for damaged in (b"", whole[:middle], whole[:middle] + bytes(512) + whole[middle + 512 :]):
        path.write_bytes(damaged)
        assert Checkpoint.load(path).step == 0


def test_a_run_resumed_with_other_threads_names_both(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(torch, "get_num_threads", lambda: 7)
        interrupt_the_second_epoch(monkeypatch)
    tiny.run()
    setups = folder_of().record().provenance.setups
    assert [setup.threads for setup in setups] == [7, torch.get_num_threads()]


def test_a_further_test_set_that_fails_leaves_the_other_conditions_alone():
    tiny.write_plugin("whiten", "def perturb(self, x): return x / x.std((2, 3), keepdim=True)")
    keys = {"methods": [{"name": "whiten", "stages": "input", "active": "test"}], **ONE_EPOCH}
    first = tiny.run(name="first", **keys)
    Path("black/test/Trouser").mkdir(parents=True)
    Image.fromarray(np.zeros((28, 28), np.uint8)).save("black/test/Trouser/0.png")
    more = keys | {"extra_tests": ["black"], "corruptions": {"names": ["fog"], "severities": [1]}}
    with pytest.raises(UserError, match="not finite"):
        tiny.run(name="second", **more)

    second = load_results(tiny.RESULTS).query("benchmark == 'second' and method == 'whiten'")
    assert set(second.query("status == 'ok'").corruption) == {"none", "fog"}
    assert set(second.query("status != 'ok'").split) == {"black"}
    assert not find_unfinished([tiny.resolved(name="second", **more)], tiny.RESULTS)
    assert_frame_equal(tiny.run(name="first", **keys), first, check_dtype=False)


@pytest.fixture
def without_weights():
    """Two benchmarks that share the baseline's run, whose weights have been deleted."""
    tiny.run(name="other", methods=[{"name": "dropout", "active": "test"}], **ONE_EPOCH)
    before = tiny.run(**ONE_EPOCH)
    folder = RunFolder(tiny.RESULTS, before.run_id.iloc[0])
    folder.weights_file("last").unlink()
    return folder, tiny.ranked(before)


def round_differently(monkeypatch, factor=1.5):
    backward = torch.Tensor.backward
    monkeypatch.setattr(torch.Tensor, "backward", lambda loss: backward(loss * factor))


MORE = {"corruptions": {"names": ["fog"], "severities": [1]}, **ONE_EPOCH}


def statuses(benchmark):
    return set(load_results(tiny.RESULTS).query("benchmark == @benchmark").status)


@pytest.mark.parametrize("has_checksums", [True, False])
def test_equal_weights_trained_again_lose_nothing(without_weights, has_checksums):
    folder, _ = without_weights
    if not has_checksums:
        record = json.loads(folder.record_file.read_text())
        folder.record_file.write_text(json.dumps(record | {"weights": {}}))
    files = {file: file.stat().st_ino for file in folder.path.glob("predictions/*/*")}
    tiny.run(**MORE)
    assert files and files == {file: file.stat().st_ino for file in files}
    assert statuses("other") == {"ok"}


@pytest.mark.parametrize("killed_in", [None, "aggregate", "write_table", "write_record"])
def test_other_weights_take_the_old_predictions_with_them(without_weights, killed_in, monkeypatch):
    _, before = without_weights
    round_differently(monkeypatch)
    if killed_in:

        def die(*_):
            raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(jobs, killed_in, die)
            tiny.run(**MORE)
    after = tiny.ranked(tiny.run(**MORE))
    other = load_results(tiny.RESULTS).query("benchmark == 'other'")
    assert set(other.query("method == 'dropout'").status) == {"pending"}
    assert tiny.ranked(other, method="none").nll == after.nll
    shutil.rmtree(tiny.RESULTS)
    assert before.nll != after.nll == tiny.ranked(tiny.run(**ONE_EPOCH)).nll


def test_a_run_that_diverges_when_trained_again_keeps_its_results(without_weights, monkeypatch):
    round_differently(monkeypatch, float("nan"))
    with pytest.raises(UserError, match="Its results are kept"):
        tiny.run(**MORE)
    assert statuses("other") == {"ok"}


def test_weights_that_training_did_not_write_are_refused(without_weights):
    without_weights[0].weights_file("last").write_bytes(b"other")
    with pytest.raises(UserError, match=r"last\.safetensors is not the file that training wrote"):
        tiny.run(**MORE)
