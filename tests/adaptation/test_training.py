"""The algorithms as the training loop drives them, from folders of images."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from noisebench.data.pack import Pack
from noisebench.errors import UserError
from noisebench.suite.loading import load_suites
from noisebench.suite.tasks import list_tasks
from noisebench.training.algorithms import ALGORITHMS
from noisebench.training.failures import Diverged
from tests.adaptation.support import CLASSES, needs_of, trained_weights, trainer_of, write_domains
from tests.tiny import outlined, same

MIXING = {"name": "linear_transform", "strengths": 0.3}
ADAPTING = [name for name in ALGORITHMS if name != "source_only"]


@pytest.fixture(autouse=True)
def domains(own_folder):
    write_domains()


def scramble(domain):
    """Move the images to other class folders, under other names and in uneven numbers."""
    files = sorted(Path("data", domain).glob("*/*"))
    for index, place in enumerate(np.random.default_rng(1).permutation(len(files))):
        name = CLASSES[min(index // 4, 2)]
        files[place].rename(Path("data", domain, name, f"{index}.png"))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_scrambling_the_targets_labels_changes_no_weight(algorithm):
    # The linear transform mixes neighbours, so it would also feel an order that follows the labels.
    before = needs_of(algorithm, methods=[MIXING])[1]
    labels, weights = Pack(before.data.test).labels.copy(), trained_weights(before.run)
    scramble("night")
    after = needs_of(algorithm, methods=[MIXING])[1]
    assert (Pack(after.data.test).labels != labels).mean() > 0.4
    assert same(trained_weights(after.run), weights)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_targets_pixels_move_the_weights_of_all_but_the_baseline(algorithm):
    weights = trained_weights(needs_of(algorithm)[0].run)
    next(Path("data/night/red").iterdir()).unlink()
    changed = trained_weights(needs_of(algorithm)[0].run)
    moved = any(not torch.equal(weights[k], changed[k]) for k in weights if k.endswith(".weight"))
    assert moved == (algorithm != "source_only")


def test_the_last_checkpoint_is_ranked_and_the_temperature_comes_from_the_source():
    write_domains(Path("larger"), per_class=170)  # enough to hold out 50
    [need] = needs_of("bnm", dataset="./larger")
    assert need.run.validation is None
    held_out = Pack(need.data.validation)
    assert all(np.asarray(held_out.image(row)).min() >= 100 for row in range(len(held_out)))
    assert need.evaluation.validation == need.data.validation.fingerprint


@pytest.mark.parametrize("algorithm", ADAPTING)
def test_every_parameter_of_a_phase_gets_a_finite_gradient_in_bfloat16(algorithm):
    """DistributedDataParallel waits for ever on a parameter that has none."""
    trainer = trainer_of(needs_of(algorithm)[0].run)
    for phase, steps in trainer.phases():
        trainer.start_phase(phase)
        [batch] = next(trainer.feed.batches(phase, steps, steps.start + 1))
        with torch.autocast("cpu", torch.bfloat16):
            loss = trainer.network(batch, 0)
        assert loss.dtype == torch.float32
        loss.backward()
        for name, parameter in trainer.network.named_parameters():
            if parameter.requires_grad:
                assert parameter.grad is not None and parameter.grad.isfinite().all(), name
        trainer.network.zero_grad()


@pytest.mark.parametrize("algorithm", ADAPTING)
def test_weights_that_are_not_numbers_end_as_divergence(algorithm):
    trainer = trainer_of(needs_of(algorithm)[0].run)
    *_, (_, last_phase) = trainer.phases()
    trainer.state.step = last_phase.start
    for parameter in trainer.network.algorithm.backbone.parameters():
        parameter.data.fill_(torch.nan)
    with pytest.raises(Diverged, match="became nan"):
        trainer.train()


# Of 16 steps, the last 8 adapt, and pseudo-labels are renewed before the 9th, 12th and 15th.
@pytest.mark.parametrize("stop", [3, 8, 10, 13])
def test_an_interrupted_shot_resumes_to_the_same_weights(stop):
    shot = {"name": "shot", "options": {"pseudo_label_delay": 1}}
    run = needs_of(shot, {"steps": 16}, methods=["dropout"])[1].run
    expected = trained_weights(run)
    assert len(expected["algorithm.pseudo_labels"].unique()) > 1

    interrupted = trainer_of(run)
    step = interrupted.step

    def step_then_signal(batches):
        lr = step(batches)
        if interrupted.state.step == stop:
            signal.raise_signal(signal.SIGTERM)
        return lr

    interrupted.step = step_then_signal
    with pytest.raises(SystemExit):
        interrupted.train()
    resumed = trainer_of(run)
    assert resumed.state.step == stop
    resumed.train()
    assert same(resumed.network.weights(), expected)


def test_shot_adapts_without_the_source_and_leaves_its_classifier_alone():
    trainer = trainer_of(needs_of("shot")[0].run)
    step, seen = trainer.step, []

    def watched(batches):
        seen.append(
            (len(batches[0].labels), len(batches[0].target_rows), trainer.network.weights())
        )
        return step(batches)

    trainer.step = watched
    trainer.train()
    assert [sizes for *sizes, _ in seen] == [[6, 0]] * 4 + [[0, 6]] * 4
    start, middle, end = seen[0][2], seen[4][2], trainer.network.weights()
    head = [name for name in end if name.startswith("algorithm.head.")]
    assert not any(torch.equal(start[name], middle[name]) for name in head)
    assert head and all(torch.equal(middle[name], end[name]) for name in head)
    bottleneck = "algorithm.bottleneck.0.weight"
    assert not torch.equal(middle[bottleneck], end[bottleneck])


@pytest.mark.parametrize("algorithm", ["dann", "tvt"])
def test_noise_meets_source_and_target_apart(algorithm):
    run = needs_of(algorithm, methods=[MIXING | {"stages": "input"}])[1].run
    trainer, received = trainer_of(run), []
    first_layer = next(trainer.network.algorithm.backbone.children())
    first_layer.register_forward_pre_hook(lambda _, inputs: received.append(inputs[0]))
    [(phase, steps)] = trainer.phases()
    [batch] = next(trainer.feed.batches(phase, steps, 0))
    trainer.network(batch, 0)
    next_of_own_domain = [1, 2, 3, 4, 5, 0, 7, 8, 9, 10, 11, 6]
    expected = 0.7 * batch.images + 0.3 * batch.images[next_of_own_domain]
    torch.testing.assert_close(received[0], expected)


def test_noise_at_the_late_site_of_tvt_changes_what_it_learns():
    plain, noisy = needs_of("tvt", methods=[MIXING])
    assert not same(trained_weights(plain.run), trained_weights(noisy.run))


def test_domains_whose_classes_differ_are_refused():
    shutil.move("data/night/red", "data/night/pink")
    with pytest.raises(UserError, match=r"class 'pink'.*needs the same classes"):
        needs_of("dann")


def test_an_unknown_domain_is_refused():
    with pytest.raises(UserError, match=r"suite.yaml: unknown domain 'nite'.*night"):
        needs_of("dann", task=("day", "nite"))


def test_tvt_on_a_cnn_is_refused():
    with pytest.raises(UserError, match=r"suite.yaml: .*`tvt`.*SmallResNet.*vit_base_patch16_224"):
        needs_of("tvt", model="small_resnet")


def test_a_mistyped_option_is_refused():
    with pytest.raises(UserError, match=r"'dann': unknown key 'wieght'.*weight"):
        needs_of({"name": "dann", "options": {"wieght": 2}})


@pytest.mark.parametrize(
    ("suite", "tasks"), [("noisynn_table7", 12), ("noisynn_table8", 1), ("pacs_algorithms", 1)]
)
def test_a_shipped_suite_has_all_eight_algorithms_with_and_without_noise(suite, tasks):
    algorithms = set()
    for file in load_suites(suite):
        algorithms |= set(file.suite.algorithms)
        assert [s.entry.name for s in outlined(file).settings] == ["none", "linear_transform"]
        assert len(list_tasks(file.suite, list(file.manifest().domains))) == tasks
    assert algorithms == {"source_only", "dann", "cdan", "minent", "bnm", "safn", "shot", "tvt"}


ON_EACH_PROCESS = """
import sys
from pathlib import Path
from safetensors.torch import save_file
from noisebench.suite.specs import RunSpec
from noisebench.training.devices import open_devices
from tests.adaptation.support import trainer_of

with open_devices("cpu") as devices:
    for name in sys.argv[1:]:
        trainer = trainer_of(RunSpec.model_validate_json(Path(name).read_text()), devices)
        trainer.resume_file = Path(f"{name}.pt")
        trainer.train()
        weights = {k: p.detach().contiguous() for k, p in trainer.network.named_parameters()}
        save_file(weights, f"{name}.{devices.rank}")
"""


@pytest.mark.slow
def test_two_processes_end_with_the_same_weights(monkeypatch, pytestconfig):
    for algorithm in ADAPTING:
        run = needs_of(algorithm, {"devices": 2, "batch_size": 8, "accumulate": 2})[0].run
        Path(algorithm).write_text(run.model_dump_json())
    Path("each.py").write_text(ON_EACH_PROCESS)
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath))
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
    options = ["--local-addr=127.0.0.1", "--nproc-per-node=2"]
    subprocess.run([*torchrun, *options, "each.py", *ADAPTING], check=True, timeout=300)
    for algorithm in ADAPTING:
        assert same(load_file(f"{algorithm}.0"), load_file(f"{algorithm}.1")), algorithm
