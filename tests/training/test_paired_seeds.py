"""Scoring rule 2."""

import pytest

from noisebench import versions
from tests import tiny

# Draws from every global generator, and changes the features in a way that only the probe sees.
GREEDY = """
def perturb(self, features):
    import random, numpy
    torch.rand(1000), random.random(), numpy.random.rand()
    return features if len(features) != 3 else features + 1
"""
RANDOM_NET = """
from torch import nn

def build(classes):
    return nn.Sequential(
        nn.Conv2d(3, 4, 7, 7), nn.ReLU(), nn.Dropout(0.5), nn.Flatten(), nn.Linear(64, classes)
    )
"""


def weights_by_method(metrics):
    runs = metrics.drop_duplicates("run_id")
    return {(run.method, run.seed): tiny.weights(run.run_id) for run in runs.itertuples()}


def test_rule_2_strength_0_gives_the_baselines_weights_and_another_seed_does_not():
    names = versions.RESERVED_METHODS[1:]  # test_combining.py covers the others
    entries = [{"name": name, "strengths": [0]} for name in names]
    trained = weights_by_method(tiny.run(methods=entries, recipe={"epochs": 1}))
    assert all(tiny.same(trained[name, 0], trained["none", 0]) for name in names)
    other = weights_by_method(tiny.run(seeds=[1], recipe={"epochs": 1}))
    assert not tiny.same(other["none", 1], trained["none", 0])


@pytest.mark.parametrize(
    "recipe", [{}, {"mixup": 0.8, "cutmix": 1.0, "random_erasing": 0.5, "rand_augment": "rand-m9"}]
)
def test_rule_2_a_methods_draws_leave_those_of_the_model_and_the_data_alone(recipe, tmp_path):
    tiny.write_plugin("greedy", GREEDY)
    (tmp_path / "net.py").write_text(RANDOM_NET)
    keys = {"model": "net.py:build", "sites": {"late": "1"}, "recipe": recipe | {"lr": 0.01}}
    trained = weights_by_method(tiny.run(methods=["greedy", "gch"], **keys))
    assert tiny.same(trained["greedy", 0], trained["none", 0])
    assert not tiny.same(trained["gch", 0], trained["none", 0])
