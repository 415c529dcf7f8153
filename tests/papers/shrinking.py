"""The papers' suites at a size that one core runs in minutes.

A shrunk suite extends the shipped one. It has one seed, one adaptation task, a few steps on a few
images, and 64 px where it can. Its methods, stages, data layouts, corruptions and other recipe keys
are the shipped ones. Each model is timm's model of that name, built narrow and shallow, and random
weights of that shape stand in for the published ones.
"""

import timm
import yaml
from safetensors.torch import save_file

from noisebench.seeding import seed_everything
from noisebench.suite.loading import load_suites
from noisebench.suite.tasks import list_tasks

SIZE = 64
# Batches of the audit and of the published protocols still hold several images.
TEST_BATCH = 4
# Of a real subset, as many images as a stand-in has.
SUBSETS = {
    "pets": {"per_class": {"train": 4, "test": 2}},
    "tiny_imagenet": {"per_class": {"train": 4, "test": 2}, "class_step": 67},
}

_VIT = {"depth": 3, "embed_dim": 24, "num_heads": 2}
NARROW = {
    "resnet": {"layers": (1, 1, 1, 2), "channels": (8, 8, 8, 8)},
    "swin": {"depths": (1, 2, 1, 1), "embed_dim": 8, "num_heads": (1, 1, 2, 2)},
    # ConViT's `embed_dim` is that of one head.
    "convit": {"depth": 3, "embed_dim": 6, "num_heads": 4, "local_up_to_layer": 2},
    "vit": _VIT,
    "deit": _VIT,
    "beit": _VIT,
}
_create_model = timm.create_model


def narrow_model(name, **options):
    """Stands in for `timm.create_model`."""
    [narrow] = (narrow for family, narrow in NARROW.items() if name.startswith(family))
    return _create_model(name, **options, **narrow)


def random_weights(folder, name):
    """Stands in for `published.cached_weights`, with the published image size and head."""
    path = folder / f"{name}.safetensors"
    if not path.exists():
        seed_everything(0)
        classes = timm.get_pretrained_cfg(name).num_classes
        save_file(narrow_model(name, num_classes=classes).state_dict(), path)
    return path


def write_shrunk(name, folder, *, real=False, **changes):
    """Write the suite `name`, shrunk, into `folder`, and return its path."""
    files = load_suites(name)
    for file in files:
        _write(folder / file.path.name, _shrunk(file, real) | changes)
    return _write(folder / f"all_of_{name}.yaml", {"include": [file.name for file in files]})


def _write(path, document):
    path.write_text(yaml.safe_dump(document))
    return path


def _shrunk(file, real):
    suite = file.suite
    document = {
        "extends": file.name,
        "seeds": [0],
        "recipe": _shorter(suite.recipe.model_dump(exclude_unset=True), suite.recipe.accumulate),
        "evaluation": {"batch_size": TEST_BATCH},
    }
    # ImageNet-C is never resized, and the suites that use it share their runs with the others.
    shares_with_imagenet_c = suite.dataset == "imagenet" and suite.model.startswith("resnet")
    # timm cannot resample ConViT's position embeddings.
    if not shares_with_imagenet_c and not suite.model.startswith("convit"):
        document["recipe"]["image_size"] = SIZE
    if real and suite.dataset in SUBSETS:
        document["subset"] = SUBSETS[suite.dataset]
    if suite.adaptation:
        algorithms = [
            entry.model_dump() | {"recipe": _shorter(entry.recipe, suite.recipe.accumulate)}
            for entry in suite.adaptation.algorithms
        ]
        first, *_ = list_tasks(suite, list(file.manifest().domains))
        document["adaptation"] = {"algorithms": algorithms, "tasks": [list(first)]}
    return document


def _shorter(recipe, accumulate):
    # SHOT needs a step in each of its two phases.
    small = {"epochs": 1, "steps": 4, "batch_size": max(6, 2 * accumulate)}
    small |= {"warmup_epochs": 0.5, "warmup_steps": 1}
    if "milestones" in recipe:
        small |= {"epochs": 2, "milestones": [1]}
    return recipe | {key: value for key, value in small.items() if key in recipe}
