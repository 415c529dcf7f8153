"""The rate at which starting weights are trained, when a suite leaves it open."""

from dataclasses import replace

import pytest
from safetensors.torch import save_file

from noisebench.models.small_resnet import SmallResNet
from noisebench.suite.expand import expand
from noisebench.suite.loading import load_suites, shipped_suites
from noisebench.suite.manifest import shipped_manifest
from tests import tiny

CLASSES = list(shipped_manifest("fashion_mnist_small").classes)
START = {"weights": "start.safetensors", "classes": CLASSES}
RECIPE = {"normalize": "imagenet"}


@pytest.fixture(autouse=True)
def starting_weights(own_folder):
    save_file(SmallResNet(10).state_dict(), START["weights"])


@pytest.mark.parametrize(
    ("keys", "recipe", "backbone", "head"),
    [
        (START, {}, 0.001, 0.01),
        (START, {"lr": 0.02}, 0.02, 0.02),
        (START, {"backbone_lr_scale": 1}, 0.01, 0.01),
        (START, {"optimizer": "adamw"}, 0.0001, 0.0001),
        ({}, {}, 0.1, 0.1),
    ],
)
def test_only_sgds_default_rate_is_lower_for_the_backbone(keys, recipe, backbone, head):
    trainer = tiny.trainer_of(recipe=RECIPE | {"steps": 1} | recipe, **keys)
    trainer.train()
    rates = {p: group["lr"] for group in trainer.optimiser.param_groups for p in group["params"]}
    model = trainer.network.algorithm.backbone
    assert rates[model.layer1[0].conv.weight] == pytest.approx(backbone)
    assert rates[model.fc.weight] == pytest.approx(head)


def test_an_entry_that_changes_the_rate_changes_nothing_else():
    methods = [{"name": "dropout", "recipe": {"lr": 0.03}}]
    recipes = [p.run.recipe for p in tiny.resolved(recipe=RECIPE, methods=methods, **START).planned]
    assert [(r.lr, r.backbone_lr_scale) for r in recipes] == [(0.01, 0.1), (0.03, 0.1)]


def test_a_benchmark_of_version_1_keeps_its_one_rate():
    cards = tiny.resolved(recipe=RECIPE, **START).cards
    [file] = load_suites("tiny")
    assert (
        expand("tiny", file.suite, replace(cards, version=1)).benchmark.recipe.backbone_lr_scale
        == 1
    )


def test_no_shipped_suite_that_fine_tunes_leaves_its_rate_open():
    """A change of the default would otherwise change a paper's or a study's runs."""
    suites = [file.suite for name in shipped_suites() for file in load_suites(name)]
    rates = [suite.recipe.lr for suite in suites if suite.pretrained and suite.recipe.trains]
    assert rates and all(rates)
