"""Our own code counts in an id by its version number. These fail when behaviour changes and the
number does not: raise it, and add the new figures under the new number."""

from pathlib import Path

import pytest

from noisebench import versions
from noisebench.results.runs import RunFolder
from noisebench.results.stores import read_table
from noisebench.training.algorithms import ALGORITHMS
from tests import tiny
from tests.tiny import trainer_of

RECIPES = {
    "plain": {},
    "everything": {
        "optimizer": "adamw",
        "warmup_steps": 2,
        "crop": "random_resized",
        "mixup": 0.8,
        "cutmix": 1.0,
        "label_smoothing": 0.1,
        "accumulate": 2,
    },
}
# By versions.TRAINING: the run's id and its first epoch's loss.
TRAINING = {
    1: {"plain": ("8095a6b60b1364a9", 2.337111), "everything": ("72ca0f3690d6ce68", 2.319305)}
}
# By both versions: the evaluation's id, its NLL and its scaled NLL.
EVALUATION = {
    (1, 1): {
        "plain": ("2e2fcf2db2ccc4de", 2.315944, 2.302672),
        "everything": ("5470979db5517479", 2.224690, 2.319739),
    }
}
# Fifteen small steps keep the rounding of different CPUs well below this.
CLOSE = 1e-4


@pytest.mark.parametrize("name", RECIPES)
def test_equal_ids_mean_equal_results(name):
    methods = [{"name": "dropout", "strengths": 0.5, "active": "both", "test_samples": 2}]
    row = tiny.ranked(
        tiny.run(
            methods=methods, recipe=RECIPES[name] | {"epochs": 1, "batch_size": 12, "lr": 0.003}
        ),
        method="dropout",
    )
    loss = read_table(RunFolder(tiny.RESULTS, row.run_id).curves_file)["loss"][0].as_py()
    assert (row.run_id, loss) == pytest.approx(TRAINING[versions.TRAINING][name], abs=CLOSE)
    expected = EVALUATION[versions.TRAINING, versions.EVALUATION][name]
    assert (row.eval_id, row.nll, row.nll_scaled) == pytest.approx(expected, abs=CLOSE)


# By the algorithm and its version: the loss of its fourth step.
ADAPTATION = {
    ("source_only", 1): 2.473243,
    ("dann", 1): 3.106333,
    ("cdan", 1): 3.207491,
    ("minent", 1): 3.439762,
    ("bnm", 1): 2.249587,
    ("safn", 1): 2.361975,
    ("shot", 1): 0.445365,
    ("tvt", 1): 2.390158,
}
# A fresh ViT gives all images nearly one feature, so rounding would decide SHOT's clusters.
NETS = """
from timm.models import VisionTransformer
from torch import nn

def vit(classes):
    return VisionTransformer(28, 7, num_classes=classes, embed_dim=16, depth=2, num_heads=2)

def linear(classes):
    return nn.Sequential(nn.Flatten(), nn.Linear(3 * 28 * 28, 16), nn.Linear(16, classes))
"""


@pytest.mark.parametrize("name", ALGORITHMS)
def test_equal_versions_of_an_algorithm_mean_equal_losses(name):
    Path("nets.py").write_text(NETS)
    trainer = trainer_of(
        dataset="digits",
        subset={"per_class": {"mnist": 6, "optdigits": 6}},
        model="nets.py:vit" if name == "tvt" else "nets.py:linear",
        recipe={"steps": 4, "batch_size": 16, "lr": 0.0003},
        adaptation={"algorithms": [name], "tasks": [["mnist", "optdigits"]]},
    )
    trainer.train()
    expected = ADAPTATION[name, ALGORITHMS[name].version]
    assert trainer.state.curves[-1]["loss"] == pytest.approx(expected, abs=CLOSE)
