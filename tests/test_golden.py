"""Our own code counts in an id by its version number. These fail when behaviour changes and the
number does not: raise it, and add the new values under the new number."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from noisebench import versions
from noisebench.locations import SHIPPED
from noisebench.results.runs import RunFolder
from noisebench.results.stores import read_table
from noisebench.training.algorithms import ALGORITHMS, find_algorithm
from tests import tiny
from tests.data.helpers import first_images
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
# By versions.TRAINING: the run's id under `checkpoint: nll`, and its first epoch's loss. Those of
# version 1 come from release 0.1.0, which knew no other rule.
TRAINING = {
    1: {"plain": ("163a5d34e9046bbd", 2.309767), "everything": ("2dde1e8dbe841255", 2.339939)}
}
# By both versions, under the default rule: the evaluation's id, its NLL and its scaled NLL.
EVALUATION = {
    (1, 2): {
        "plain": ("f19f9c5ca3f40502", 2.302688, 2.300128),
        "everything": ("ea71ac6428552f91", 2.181468, 2.178025),
    }
}
# Fifteen small steps keep the rounding of different CPUs well below this.
CLOSE = 1e-4


def write_images():
    """Splits given as folders, so that no rule for drawing subsets has a part in the values."""
    folder = SHIPPED / "data_manifests/embedded/fashion_mnist_small"
    pixels, labels = (
        np.frombuffer(gzip.decompress((folder / name).read_bytes()), np.uint8, offset=header)
        for name, header in [("t10k-images-idx3-ubyte.gz", 16), ("t10k-labels-idx1-ubyte.gz", 8)]
    )
    for label in range(10):
        images = pixels.reshape(-1, 28, 28)[labels == label]
        for index, split in enumerate(["train"] * 18 + ["val"] * 6 + ["test"] * 5):
            Path(f"images/{split}/{label}").mkdir(parents=True, exist_ok=True)
            Image.fromarray(images[index]).save(f"images/{split}/{label}/{index}.png")


def dropout_row(recipe):
    methods = [{"name": "dropout", "strengths": 0.5, "active": "both", "test_samples": 2}]
    recipe = recipe | {"epochs": 1, "batch_size": 12, "lr": 0.003}
    metrics = tiny.run(dataset="images", subset={}, methods=methods, recipe=recipe)
    return tiny.ranked(metrics, method="dropout")


@pytest.mark.parametrize("name", RECIPES)
def test_equal_ids_mean_equal_results(name):
    write_images()
    row = dropout_row(RECIPES[name] | {"checkpoint": "nll"})
    loss = read_table(RunFolder(tiny.RESULTS, row.run_id).curves_file)["loss"][0].as_py()
    assert (row.run_id, loss) == pytest.approx(TRAINING[versions.TRAINING][name], abs=CLOSE)
    row = dropout_row(RECIPES[name])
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
        **first_images("digits", mnist=6, optdigits=6),
        model="nets.py:vit" if name == "tvt" else "nets.py:linear",
        recipe={"steps": 4, "batch_size": 16, "lr": 0.0003},
        adaptation={"algorithms": [name], "tasks": [["mnist", "optdigits"]]},
    )
    trainer.train()
    expected = ADAPTATION[name, find_algorithm(name).version]
    assert trainer.state.curves[-1]["loss"] == pytest.approx(expected, abs=CLOSE)
