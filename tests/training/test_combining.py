"""Alternatives, weights and several methods at once, inside the real training step."""

from collections import Counter
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F

from noisebench import versions
from noisebench.errors import UserError
from noisebench.training.devices import Devices
from noisebench.training.loop import Trainer
from noisebench.training.network import Network
from tests import tiny

SOURCES = tiny.RESULTS / "sources"


def runs_of(*methods, **recipe):
    """The baseline's run, and one for each method."""
    return [each.run for each in tiny.resolved(methods=list(methods), recipe=recipe).planned]


def combined(first, *others):
    return first.model_copy(update={"combined": tuple(run.noise for run in others)})


def stepped(run, steps=2):
    trainer = Trainer(Network(run, SOURCES), Devices(), Path("no checkpoint"))
    phase, _ = next(trainer.phases())
    trainer.start_phase(phase)
    for batches in trainer.feed.batches(phase, range(steps), 0):
        trainer.step(batches)
    return trainer.network


def test_every_method_changes_training_and_is_the_baseline_at_strength_0():
    names = [name for name in versions.METHODS if name not in versions.RESERVED_METHODS]
    baseline, *runs = runs_of(*names, batch_size=8)
    plain = stepped(baseline, 5).weights()
    assert [run.noise.method for run in runs] == names
    for run in runs:
        off = run.model_copy(update={"noise": run.noise.model_copy(update={"strength": 0.0})})
        assert tiny.same(stepped(off, 5).weights(), plain), run.noise.method
        weights = stepped(run, 5).weights()
        assert weights.keys() == plain.keys() and not tiny.same(weights, plain), run.noise.method
        assert all(tensor.isfinite().all() for tensor in weights.values())


def test_one_alternative_acts_in_each_step_and_only_its_loss_is_called():
    tiny.write_plugin(
        "log",
        """
        calls = []
        def perturb(self, x):
            self.calls.append(str(self.site_index))
            return x * 2
        def loss(self, logits, labels, criterion):
            self.calls.append(f"L{self.site_index}")
            return criterion(logits, labels)
        def training_loss(self, model, images, labels, criterion):
            self.calls.append(" ")
            return criterion(model(images), labels)
        """,
    )
    _, run = runs_of({"name": "log", "stages": "late | input+mid|early"}, batch_size=2, lr=1e-6)
    counts = Counter("".join(stepped(run, 90).noises[0].calls).split())
    assert counts.keys() == {"3L3", "02L0L2", "1L1"}
    assert min(counts.values()) >= 18


def test_a_part_at_strength_0_leaves_the_others_bits():
    _, off, dropout = runs_of({"name": "gch", "strengths": 0}, "dropout")
    alone = stepped(dropout).weights()
    assert tiny.same(stepped(combined(off, dropout)).weights(), alone)
    assert tiny.same(stepped(combined(dropout, off)).weights(), alone)


def test_each_part_draws_its_own_numbers_and_keeps_its_own_parameters():
    tiny.write_plugin(
        "draws",
        """
        def setup(self, *shape):
            self.scale = torch.nn.Parameter(torch.rand(()))
        def perturb(self, x):
            self.draw = torch.rand(())
            return x * (self.draw + self.scale)
        """,
    )
    _, run = runs_of("draws")
    network = stepped(combined(run, run))
    first, second = network.noises
    assert first.draw != second.draw and first.scale != second.scale
    assert sum(name.endswith("scale") for name in network.weights()) == 2


def test_mixed_labels_follow_the_order_of_the_model_and_hold_for_every_pass():
    for name in ("one", "other"):
        tiny.write_plugin(
            name,
            """
            def perturb(self, x):
                self.order = torch.randperm(len(x))
                return x[self.order]
            def loss(self, logits, labels, criterion):
                return criterion(logits, labels[self.order])
            """,
        )
    tiny.write_plugin(
        "twice",
        """
        def training_loss(self, model, images, labels, criterion):
            first, second = model(images), model(images)
            return (criterion(first, labels) + criterion(second, labels)) / 2
        """,
    )
    baseline, *runs = runs_of("twice", "one", {"name": "other", "stages": "input"})
    trainer = Trainer(Network(baseline, SOURCES), Devices(), Path("no checkpoint"))
    [batch] = next(trainer.feed.batches(*next(trainer.phases()), 0))
    # Shuffling images and labels alike changes nothing.
    expected = F.cross_entropy(trainer.network.algorithm(batch.images), batch.labels)
    torch.testing.assert_close(Network(combined(*runs), SOURCES)(batch, 0), expected)


def test_two_training_losses_are_refused():
    _, sam, rdrop = runs_of("sam", "rdrop")
    with pytest.raises(UserError, match="cannot be combined"):
        stepped(combined(sam, rdrop))


def test_noisy_weights_at_test_depend_on_no_other_image():
    method = {"name": "weight_noise", "active": "test", "test_samples": 2}
    rows = [
        tiny.ranked(
            tiny.run(methods=[method], evaluation={"batch_size": size}), method="weight_noise"
        )
        for size in (50, 7)
    ]
    assert rows[0].nll == pytest.approx(rows[1].nll, abs=1e-5)
    assert not rows[0].batch_dependent and rows[0].output_kl > 0
    assert rows[0].injected_energy == pytest.approx(0.1**2, rel=0.05)
