import copy
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from torch.optim import lr_scheduler

from noisebench.suite.recipe import Recipe
from noisebench.training.algorithms.base import StepInfo
from noisebench.training.optimiser import learning_rate
from tests import tiny
from tests.tiny import trainer_of

WITHOUT_NORMS = """
from torch import nn

def build(classes):
    return nn.Sequential(nn.Conv2d(3, 4, 7, 7), nn.ReLU(), nn.Flatten(), nn.Linear(64, classes))
"""


@pytest.mark.parametrize(
    ("recipe", "theirs"),
    [
        ({"min_lr": 0.01}, lambda o: lr_scheduler.CosineAnnealingLR(o, 40, 0.01)),
        (
            {"schedule": "multistep", "milestones": (1, 3)},
            lambda o: lr_scheduler.MultiStepLR(o, [10, 30]),
        ),
        (
            {"warmup_epochs": 0.5},
            lambda o: lr_scheduler.SequentialLR(
                o,
                [lr_scheduler.LinearLR(o, 1 / 5, 1, 4), lr_scheduler.CosineAnnealingLR(o, 35)],
                [5],
            ),
        ),
    ],
)
def test_schedules_are_pytorchs(recipe, theirs):
    optimiser = torch.optim.SGD([torch.zeros(1)], lr=0.5)
    scheduler = theirs(optimiser)
    for step in range(40):
        ours = learning_rate(Recipe(lr=0.5, **recipe), StepInfo("train", step, 40), 10)
        assert ours == pytest.approx(scheduler.get_last_lr()[0])
        optimiser.step()
        scheduler.step()


@pytest.mark.parametrize(
    ("name", "optimiser", "options"),
    [
        ("sgd", torch.optim.SGD, {"momentum": 0.9}),
        ("adam", torch.optim.Adam, {}),
        ("adamw", torch.optim.AdamW, {}),
    ],
)
def test_the_loop_with_accumulation_and_clipping_is_a_plain_pytorch_loop(name, optimiser, options):
    Path("net.py").write_text(WITHOUT_NORMS)
    recipe = {"optimizer": name, "lr": 0.01, "weight_decay": 0.1, "schedule": "constant"}
    recipe |= {"accumulate": 3, "clip_grad_norm": 0.5, "label_smoothing": 0.1, "epochs": 1}
    trainer = trainer_of(model="net.py:build", recipe=recipe)
    plain, source = copy.deepcopy(trainer.network.algorithm.backbone), trainer.feed.source
    trainer.train()

    stepper = optimiser(plain.parameters(), lr=0.01, weight_decay=0.1, **options)
    for step, images in enumerate(source.inputs(range(14))):
        stepper.zero_grad()
        labels = source.images.labels(source.rows(step))
        F.cross_entropy(plain(images), labels, label_smoothing=0.1).backward()
        torch.nn.utils.clip_grad_norm_(plain.parameters(), 0.5)
        stepper.step()
    ours = trainer.network.algorithm.backbone.state_dict()
    torch.testing.assert_close(ours, plain.state_dict(), atol=1e-5, rtol=1e-4)


def test_mixup_gives_class_probabilities_that_match_the_mixed_images():
    trainer = trainer_of(recipe={"mixup": 8.0, "crop": "none", "flip": False})
    ((batch,),) = trainer.feed.batches(trainer.network.algorithm.phases[0], range(1), 0)
    source = trainer.feed.source
    plain, labels = next(source.inputs(range(1))), source.images.labels(source.rows(0))
    index = int((labels != labels.flip(0)).nonzero()[0])
    share = batch.labels[index, labels[index]]
    assert 0.05 < share < 0.95
    expected = share * plain[index] + (1 - share) * plain[-1 - index]
    assert torch.allclose(batch.images[index], expected, atol=1e-5)


def test_a_methods_parameters_learn_without_weight_decay_and_its_hooks_are_called():
    tiny.write_plugin(
        "hooks",
        """
        def setup(self, channels, height, width):
            self.idle = torch.nn.Parameter(torch.ones(channels))
            self.pulled = torch.nn.Parameter(torch.ones(()))
            self.seen = []
        def perturb(self, features):
            self.seen.append(self.progress)
            return features * 2 + 0 * self.idle[:, None, None]
        def loss(self, logits, labels, criterion):
            return criterion(logits, labels) + self.pulled
        """,
    )
    trainer = trainer_of(1, methods=[{"name": "hooks", "stages": "mid+late"}])
    trainer.train()
    for noise, channels in zip(trainer.network.noises, (32, 64), strict=True):
        assert torch.equal(noise.idle, torch.ones(channels))
        assert noise.pulled < 0.9
        assert noise.seen == pytest.approx([step / 27 for step in range(28)])
