"""A method that makes its own forward passes."""

from pathlib import Path

import pytest
import torch

from noisebench.errors import UserError
from tests import tiny

PERTURB = "def perturb(self, x): return x + self.strength * torch.randn_like(x)\n"
HEAD = "def training_loss(self, model, images, labels, criterion):\n"
WITH_DROPOUT = """
from torch import nn

def build(classes):
    return nn.Sequential(nn.Conv2d(3, 4, 7, 7), nn.Flatten(), nn.Dropout(), nn.Linear(64, classes))
"""


def write(name, *lines, perturb=PERTURB):
    tiny.write_plugin(name, perturb + HEAD + "".join(f"    {line}\n" for line in lines))


def trained(name, strength=0.1, stages="early+mid+late", recipe=(), **keys):
    methods = [{"name": name, "strengths": strength, "stages": stages}]
    recipe = {"steps": 2, **dict(recipe)}
    trainer = tiny.trainer_of(-1, methods=methods, recipe=recipe, **keys)
    trainer.train()
    trainer.resume_file.unlink(missing_ok=True)
    return trainer


@pytest.mark.parametrize("accumulate", [1, 2])
def test_a_penalty_is_added_once_by_training_loss_and_for_each_site_by_loss(accumulate):
    write("once", "return criterion(model(images), labels) + 100", perturb="")
    tiny.write_plugin(
        "each", "def loss(self, x, labels, criterion): return criterion(x, labels) + 100"
    )
    plain, once, each = (
        trained(name, strength, recipe={"accumulate": accumulate}).state.curves[0]["loss"]
        for name, strength in (("none", 0), ("once", 1), ("each", 1))
    )
    assert (once - plain, each - plain) == pytest.approx((100, 300), abs=1e-3)


def test_each_pass_draws_new_noise_and_off_reaches_every_site():
    write(
        "passes",
        "self.noisy = [model(images), model(images)]",
        "with self.off(): self.clean = [model(images), model(images)]",
        "return criterion(self.noisy[0], labels)",
    )
    noise, again = (trained("passes").network.noises[0] for _ in range(2))
    assert torch.equal(*noise.clean)
    assert not torch.allclose(*noise.noisy)
    assert torch.equal(noise.noisy[1], again.noisy[1])


def test_the_first_pass_is_an_ordinary_step_and_strength_0_is_the_baseline():
    Path("net.py").write_text(WITH_DROPOUT)
    tiny.write_plugin("plain", PERTURB)
    write("draws", "torch.rand(5)", "return criterion(model(images), labels)")
    write("doubles", "return 2 * criterion(model(images), labels)")

    def weights(name, strength):
        return trained(name, strength, "0", model="net.py:build").network.weights()

    assert tiny.same(weights("draws", 0.1), weights("plain", 0.1))
    assert tiny.same(weights("doubles", 0), weights("none", 0))
    assert not tiny.same(weights("doubles", 0.1), weights("plain", 0.1))


def test_a_pass_without_gradients_takes_none_from_the_next_under_autocast():
    write(
        "teacher", "with torch.no_grad(): model(images)", "return criterion(model(images), labels)"
    )
    trainer = tiny.trainer_of(-1, methods=["teacher"])
    phase, steps = next(trainer.phases())
    [batch] = next(trainer.feed.batches(phase, steps, 0))
    with torch.autocast("cpu"):
        loss = trainer.network(batch, 0)
    loss.backward()
    assert all(parameter.grad is not None for parameter in trainer.network.parameters())


def test_an_algorithm_with_its_own_loss_is_refused():
    write("mine", "return criterion(model(images), labels)")
    keys = {"dataset": "digits", "subset": {"per_class": {"mnist": 10, "optdigits": 10}}}
    keys |= {"methods": ["mine"], "recipe": {"steps": 2}}
    tiny.resolved(adaptation={"algorithms": ["source_only"]}, **keys)
    with pytest.raises(UserError, match=r"'dann' has its own forward pass.*`loss`"):
        tiny.resolved(adaptation={"algorithms": ["source_only", "dann"]}, **keys)
