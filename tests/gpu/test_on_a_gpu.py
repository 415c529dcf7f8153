"""The steps on a real GPU, without Snakemake: `make test-gpu`."""

import os
import shutil
import signal

import numpy as np
import pytest
import torch

from noisebench import load_results
from noisebench.corruptions import corrupt
from noisebench.noise.method import Method
from noisebench.results.runs import RunFolder
from noisebench.results.stores import read_table
from noisebench.suite.corruption_names import CORRUPTIONS
from noisebench.suite.specs import OWN_MODELS, SMALL_RESNET
from noisebench.training.loop import Trainer
from noisebench.training.network import Network
from tests.command import noisebench
from tests.gpu.support import last_run_of, trainer_on_the_gpu
from tests.in_process import complete
from tests.resilience.support import planned, step_of
from tests.tiny import RESULTS, ranked, same, weights, write_suite

pytestmark = pytest.mark.gpu

# Enough to learn: chance is 0.1.
LEARNABLE = {"subset": {"per_class": {"train": 200, "test": 21}}}
LEARNS = {"epochs": 3, "lr": 0.05, "crop": "none"}


def run_all(planner):
    complete(planner)
    return load_results(RESULTS)


def only_run(planner):
    [job] = planner.plan.due("evaluate")
    return RunFolder(RESULTS, job.run)


def predictions(folder):
    tables = map(read_table, sorted(folder.path.glob("predictions/*/*-last-alone.arrow")))
    [table] = (each for each in tables if each["split"][0].as_py() == "test")
    return table


def test_every_method_trains_in_mixed_precision():
    methods = [method.name for method in Method.built_in()]
    corruptions = {"names": ["fog"], "severities": [3]}
    suite = write_suite(recipe=LEARNS, methods=methods, corruptions=corruptions, **LEARNABLE)
    metrics = run_all(planned(suite, device="cuda"))
    assert set(metrics.method) == set(methods)
    assert set(metrics.corruption) == {"none", "fog"}
    baseline = ranked(metrics, method="none")
    assert baseline.top1 > 0.5
    assert np.isfinite(metrics.nll).all()
    made = RunFolder(RESULTS, baseline.run_id).record().provenance
    assert made.device == torch.cuda.get_device_name()
    assert made.precision == ("bfloat16" if torch.cuda.is_bf16_supported(False) else "float32")


def test_weights_are_channels_last():
    planner = planned(write_suite(), device="cuda")
    run = planner.invocation.job_file(only_run(planner).run_id).training.run
    network = Network(run, RESULTS, device=torch.device("cuda"))
    kernels = [parameter for parameter in network.parameters() if parameter.ndim == 4]
    assert kernels
    assert all(k.is_cuda and k.is_contiguous(memory_format=torch.channels_last) for k in kernels)


def test_float32_predictions_agree_with_the_cpus():
    # A size other than the stored one, so that loader processes decode the images.
    suite = write_suite(recipe={"precision": "float32", "image_size": 40})
    planner = planned(suite, device="cuda")
    run_all(planner)
    folder = only_run(planner)
    on_gpu = predictions(folder)
    for name in ("predictions", "evaluations"):
        shutil.rmtree(folder.path / name)
    run_all(planned(suite, device="cpu"))
    np.testing.assert_allclose(on_gpu["log_prob"], predictions(folder)["log_prob"], atol=1e-3)


def trained(method, model=SMALL_RESNET, **recipe):
    """A few steps, on batches large enough for a kernel to split its sums."""
    recipe = {"steps": 4, "batch_size": 128, "lr": 0.01} | recipe
    trainer = trainer_on_the_gpu(last_run_of(method, recipe=recipe, model=model))
    trainer.validation = None
    trainer.train()
    trainer.resume_file.unlink()
    return trainer


@pytest.mark.parametrize("method", [method.name for method in Method.built_in()])
def test_a_seed_gives_a_method_the_same_weights_again(method):
    assert same(*(trained(method).network.weights() for _ in range(2)))


@pytest.mark.parametrize("precision", ["mixed", "float32"])
@pytest.mark.parametrize("model", OWN_MODELS)
def test_a_seed_gives_a_model_the_same_weights_again(model, precision):
    assert same(*(trained("none", model, precision=precision).network.weights() for _ in range(2)))


@pytest.mark.slow
def test_a_compiled_backbone_meets_the_same_noise():
    compiled, eager = (
        [point["loss"] for point in trained("gch", compile=on, precision="float32").state.curves]
        for on in (True, False)
    )
    assert compiled == pytest.approx(eager, abs=1e-3)


def test_training_resumes_after_sigterm_and_ends_with_the_same_weights(monkeypatch, capsys):
    suite = write_suite(recipe=LEARNS, **LEARNABLE)
    unbroken = weights(ranked(run_all(planned(suite, device="cuda"))).run_id)
    shutil.rmtree(RESULTS)
    planner = planned(suite, device="cuda")
    step = Trainer.step

    def signalled(trainer, batches):
        if trainer.state.step == 70:
            os.kill(os.getpid(), signal.SIGTERM)
        return step(trainer, batches)

    monkeypatch.setattr(Trainer, "step", signalled)
    with pytest.raises(SystemExit):
        run_all(planner)
    resumed = ranked(run_all(planner))
    assert resumed.top1 > 0.5
    assert same(weights(resumed.run_id), unbroken)
    assert "resuming at step 71" in capsys.readouterr().out


@pytest.mark.parametrize("name", CORRUPTIONS)
def test_corruptions_match_the_cpus(name):
    generator = torch.Generator().manual_seed(0)
    images = torch.randint(256, (4, 3, 64, 64), dtype=torch.uint8, generator=generator)
    on_gpu = corrupt(images.cuda(), name, severity=3, seed=0)
    assert on_gpu.is_cuda
    assert (on_gpu.cpu().float() - corrupt(images, name, severity=3, seed=0)).abs().mean() < 1


def test_a_run_spans_two_gpus():
    if torch.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    planner = planned(write_suite(recipe=LEARNS, **LEARNABLE), device="cuda", devices=2)
    folder = only_run(planner)
    for step in ("train", "evaluate"):
        result = noisebench(*step_of(planner, step, folder.run_id))
        assert result.returncode == 0, result.stderr
    planner.finish()
    assert folder.record().provenance.processes == 2
    assert predictions(folder)["sample_id"].to_pylist() == list(range(210))
    assert ranked(load_results(RESULTS)).top1 > 0.5
