"""A few steps of everything on a GPU, real or simulated."""

import pytest
import torch
from typer.testing import CliRunner

from noisebench import load_results
from noisebench.cli.app import app
from noisebench.errors import UserError
from noisebench.noise.method import Method
from noisebench.pipeline import timing
from noisebench.results.runs import RunFolder
from noisebench.training.algorithms import ALGORITHMS
from tests.adaptation.support import needs_of, write_domains
from tests.gpu.support import last_run_of, trainer_on_the_gpu
from tests.gpu.waits import noting_waits
from tests.in_process import complete, plan_in_process, run_in_process
from tests.tiny import RESULTS, write_plugin, write_suite

pytestmark = pytest.mark.gpu

FEW = {"subset": {"per_class": {"train": 4, "test": 1}}}
BRIEFLY = {"epochs": 1, "batch_size": 4}
# The only places where a training step may make the host wait, and why.
NAMED_WAITS = {"bnm": {"bnm.py:loss"}}  # CUDA's SVD reads its status back


def waits_in_training(trainer):
    """Returns where the host waits in each phase's third step."""
    places = set()
    for phase, _ in trainer.phases():
        trainer.start_phase(phase)
        batches = timing.endless_batches(trainer, phase)
        for _ in range(3):
            with noting_waits() as waits:
                trainer.step(next(batches))
        places |= waits
    assert trainer.loss_sum.is_cuda and trainer.loss_sum.isfinite()
    return places


@pytest.mark.parametrize("method", [method.name for method in Method.built_in()])
def test_a_method_trains_without_making_the_host_wait(method):
    waits = waits_in_training(trainer_on_the_gpu(last_run_of(method, recipe=BRIEFLY, **FEW)))
    assert waits <= NAMED_WAITS.get(method, set())


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_an_algorithm_trains_without_making_the_host_wait(algorithm):
    write_domains(per_class=12)
    run = needs_of(algorithm, recipe={"precision": "float32"})[0].run
    assert waits_in_training(trainer_on_the_gpu(run)) <= NAMED_WAITS.get(algorithm, set())


def test_a_wait_would_be_seen():
    write_plugin("waits", "def perturb(self, x): return x + torch.randn_like(x) * x.max().item()")
    run = last_run_of("waits", recipe=BRIEFLY, **FEW)
    assert waits_in_training(trainer_on_the_gpu(run))


def test_a_parameter_may_get_its_first_gradient_late():
    body = """
        def setup(self, channels, height, width):
            self.early = torch.nn.Parameter(torch.ones(()))
            self.late = torch.nn.Parameter(torch.ones(()))
        def perturb(self, features):
            scale = self.early * self.late if self.progress > 0.15 else self.early
            return features + self.strength * scale * torch.randn_like(features)
        """
    write_plugin("late", body)
    trainer = trainer_on_the_gpu(last_run_of("late", recipe=BRIEFLY, **FEW))
    trainer.train()
    [noise] = trainer.network.noises
    assert noise.late != 1


def test_a_whole_suite_runs_and_doctor_passes_it():
    fog = {"names": ["fog"], "severities": [3]}
    suite = write_suite(recipe=BRIEFLY | {"batch_size": 16}, corruptions=fog, **FEW)
    result = CliRunner().invoke(app, ["doctor", suite, "--device", "cuda"])
    assert result.exit_code == 0, result.output
    assert torch.cuda.get_device_name() in result.output
    run_in_process(suite, RESULTS, device="cuda")
    metrics = load_results(RESULTS)
    assert set(metrics.corruption) == {"none", "fog"} and metrics.nll.notna().all()
    made = RunFolder(RESULTS, metrics.run_id[0]).record().provenance
    assert made.device == torch.cuda.get_device_name()


def test_the_login_node_decides_no_id_and_an_old_gpu_emulates_nothing(monkeypatch):
    suite = write_suite(recipe=BRIEFLY, **FEW)

    def planner(has_bfloat16, on_cluster):
        monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda *_, **__: has_bfloat16)
        return plan_in_process(suite, RESULTS, device="cuda", on_cluster=on_cluster)

    def run_of(planner):
        return planner.resolved[suite].planned[0].run

    assert run_of(planner(False, on_cluster=False)).recipe.precision == "float32"
    on_a_recent_gpu = run_of(planner(True, on_cluster=False))
    from_an_old_login_node = planner(False, on_cluster=True)
    assert run_of(from_an_old_login_node) == on_a_recent_gpu
    with pytest.raises(UserError, match=r"only emulates bfloat16.*precision: float32"):
        complete(from_an_old_login_node)
    assert "emulates" in from_an_old_login_node.invocation.device_fault_file.read_text()
    assert not RunFolder(RESULTS, on_a_recent_gpu.run_id).record()


@pytest.mark.parametrize(
    ("owner", "name", "error"),
    [
        (torch, "conv2d", "CUDA error: no kernel image is available for execution on the device"),
        (torch.cuda, "init", "The NVIDIA driver on your system is too old (found version 12020)."),
    ],
)
def test_a_gpu_or_driver_too_old_for_the_build_gets_the_remedy(owner, name, error, monkeypatch):
    def refuse(*_):
        raise RuntimeError(f"{error}\nFor debugging consider passing CUDA_LAUNCH_BLOCKING=1")

    monkeypatch.setattr(owner, name, refuse)
    result = CliRunner().invoke(app, ["doctor", write_suite(**FEW), "--device", "cuda"])
    assert result.exit_code == 1
    line = result.output.splitlines()[0]
    assert line.startswith("FAILED   device") and error[:30] in line and "CUDA 12 build" in line
