"""Two tiny domains on disk, and suites over them that are resolved and trained in this process."""

from pathlib import Path

import numpy as np
import yaml
from PIL import Image

from noisebench.locations import snapshots_folder
from noisebench.pipeline.resolve import resolve
from noisebench.pipeline.work import Request
from noisebench.suite.loading import load_suites
from noisebench.training.devices import Devices
from noisebench.training.loop import Trainer
from noisebench.training.network import Network

CLASSES = ("blue", "green", "red")
SIDE = 16


def tiny_vit(classes=3, **changes):
    from timm.models.vision_transformer import VisionTransformer

    shape = {"embed_dim": 16, "depth": 2, "num_heads": 2} | changes
    return VisionTransformer(SIDE, patch_size=4, num_classes=classes, **shape)


def write_domains(root=Path("data"), per_class=6):
    rng = np.random.default_rng(0)
    for domain, brightness in (("day", 100), ("night", 0)):
        for label, name in enumerate(CLASSES):
            (folder := root / domain / name).mkdir(parents=True)
            for index in range(per_class):
                pixels = rng.integers(0, 60, (SIDE, SIDE, 3)) + brightness
                pixels[..., 2 - label] += 90
                Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{name}{index}.png")


def needs_of(algorithm, recipe=None, task=("day", "night"), **changes):
    """One for each method, the baseline's first. `tvt` gets a ViT unless a model is named."""
    Path("vit.py").write_text("from tests.adaptation.support import tiny_vit\n")
    if algorithm in ("dann", "cdan"):
        algorithm = {"name": algorithm, "options": {"bottleneck": 16, "discriminator": 16}}
    suite = {
        "dataset": "./data",
        "model": "vit.py:tiny_vit" if algorithm == "tvt" else "small_resnet",
        "recipe": {"steps": 8, "batch_size": 6, "lr": 0.01} | (recipe or {}),
        "seeds": [0],
        "methods": ["none"],
        "adaptation": {"algorithms": [algorithm], "tasks": [list(task)]},
    }
    Path("suite.yaml").write_text(yaml.safe_dump(suite | changes))
    [file] = load_suites("suite.yaml")
    return resolve(file, Request(suite="suite.yaml", results=Path("results"))).planned


def trainer_of(run, devices=None):
    network = Network(run, snapshots_folder(Path("results")))
    return Trainer(network, devices or Devices(), Path("resume.pt"))


def trained_weights(run):
    trainer = trainer_of(run)
    trainer.train()
    Path("resume.pt").unlink(missing_ok=True)
    return trainer.network.weights()
