import os
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from pyarrow.feather import read_table
from safetensors.torch import save_file

from noisebench.cli.plan import plan
from noisebench.errors import UserError
from noisebench.models import published
from noisebench.models.backbones import build_backbone, remove_head
from noisebench.pipeline import jobs
from noisebench.pipeline.work import RunJob
from noisebench.results.runs import RunFolder
from noisebench.suite.classes import check_one_class_order
from noisebench.suite.defaults import preprocessing_for
from noisebench.suite.schema import Suite
from noisebench.suite.specs import Dataset
from noisebench.training.devices import Devices
from tests import tiny

NET = """
from torch import nn

def build(classes):
    return nn.Sequential(
        nn.Conv2d(3, 8, 5, 2), nn.ReLU(),
        nn.AdaptiveAvgPool2d(3), nn.Flatten(), nn.Linear(72, classes),
    )
"""

BY_BRIGHTNESS = """
from torch import nn

def build(classes):
    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(3, classes))
"""
FASHION = ["Ankle boot", "Bag", "Coat", "Dress", "Pullover"]
FASHION += ["Sandal", "Shirt", "Sneaker", "T-shirt/top", "Trouser"]
AS_IS = {"epochs": 0, "normalize": "imagenet"}
OWN = {"weights": "other.pt", "recipe": AS_IS}


def test_a_model_from_a_file_trains_with_its_own_sites_and_counts_by_its_source():
    Path("net.py").write_text(NET)
    keys = {"model": "net.py:build", "sites": {"late": "1"}, "methods": ["gch"]}
    first = tiny.run(**keys)
    assert tiny.ranked(first, method="gch").injected_energy > 0
    Path("net.py").write_text(NET.replace("ReLU", "GELU"))
    assert not {need.run.run_id for need in tiny.resolved(**keys).planned} & set(first.run_id)


def test_given_weights_are_evaluated_as_they_are():
    trained = tiny.ranked(tiny.run(), checkpoint="last")
    prefix = "algorithm.backbone."
    state = {key.removeprefix(prefix): value for key, value in tiny.weights(trained.run_id).items()}
    save_file(state, "own.safetensors")
    given = tiny.run(name="given", weights="own.safetensors", recipe=AS_IS, classes=FASHION)
    assert tiny.ranked(given).nll == pytest.approx(trained.nll, abs=1e-6)
    # Rule 1: these weights may have seen the images that we would hold out.
    assert "validation" not in set(given.split)
    assert given.nll_scaled.isna().all()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"model": "resnet81"}, "Did you mean 'resnet18'"),
        ({"model": "resnet18.tv_in1"}, "Did you mean 'resnet18.tv_in1k'"),
        ({"model": "net.py"}, "net.py:build"),
        ({"model": "nett.py:build"}, "nett.py does not exist"),
        ({"model": "net.py:make"}, "no function or class 'make'"),
        ({"model": "net.py:build", "methods": ["gch"]}, "sites: {late: MODULE}"),
        ({"pretrained": True}, "no published weights"),
        (OWN | {"classes": FASHION}, "other.pt is not a state dict of this model"),
        ({"weights": "other.pt", "recipe": {"epochs": 0}}, "how its training images were normal"),
        ({"weights": "other.pt", "model": "net.py:build"}, "how its training images were normal"),
        ({"weights": "other.pt", "classes": FASHION}, "other.pt is not a state dict of this model"),
        (OWN, "'T-shirt/top', 'Trouser', 'Pullover'.* by the data's integer labels"),
        (OWN | {"classes": ["Bagg", *FASHION[::2]]}, "lacks the data's class 'Bag'.*'Bagg'"),
        (OWN | {"classes": [*FASHION, "Bag"]}, "lists 'Bag' twice"),
        ({"classes": FASHION}, "order of the outputs of `weights`"),
        ({"recipe": {"drop_path": 0.1}}, "timm's models"),
    ],
)
def test_a_wrong_model_is_explained_before_training(keys, message):
    Path("net.py").write_text(NET)
    torch.save({"weight": torch.zeros(1)}, "other.pt")
    with pytest.raises(UserError, match=f"tiny.yaml: .*{message}"):
        tiny.resolved(**keys)


def test_a_site_is_checked_again_after_a_method_could_not_run():
    tiny.write_plugin("idle", "def perturb(self, x): return open('table.txt').close() or x")
    tiny.resolved(methods=["idle"])
    Path("table.txt").touch()
    with pytest.raises(UserError, match="unchanged"):
        tiny.resolved(methods=["idle"])


def test_plan_shows_each_map_and_what_to_do_about_one_of_1x1(capsys):
    methods = [{"name": "dropout", "stages": ["mid+late", "layer1.*"]}]
    plan(tiny.write_suite(model="resnet18", recipe={"image_size": 32}, methods=methods))
    output = capsys.readouterr().out
    for line in (
        "mid: 256x2x2",
        "late: 512x1x1",
        "layer1.*: 64x8x8, 64x8x8",
        "images: small_resnet",
    ):
        assert line in output
    plan(tiny.write_suite(methods=methods))
    assert "1x1" not in capsys.readouterr().out


def perfect_model(levels):
    """Write grey images and a model that tells them apart. Its outputs are in `levels`' order."""
    random = np.random.default_rng(0)
    for split in ("train", "val", "test"):
        for name in ("Zebra", "ant", "bee"):
            Path("grey", split, name).mkdir(parents=True)
            for index in range(20):
                pixels = random.normal(levels[name], 4, (8, 8, 3)).astype("uint8")
                Image.fromarray(pixels).save(f"grey/{split}/{name}/{index}.png")
    Path("net.py").write_text(BY_BRIGHTNESS)
    # The nearest centre, as a linear layer.
    centres = (torch.tensor([*levels.values()])[:, None].expand(-1, 3) / 255 - 0.5) / 0.1
    torch.save({"2.weight": centres, "2.bias": -centres.square().sum(1) / 2}, "perfect.pt")
    keys = {"dataset": "grey", "subset": None, "model": "net.py:build", "weights": "perfect.pt"}
    return keys | {"classes": list(levels)}


@pytest.mark.parametrize("epochs", [0, 1])
@pytest.mark.parametrize("unseen", [{}, {"white": 255}])
def test_classes_gives_the_order_of_the_outputs(epochs, unseen):
    keys = perfect_model(unseen | {"Zebra": 40, "ant": 110, "bee": 180})
    recipe = {"epochs": epochs, "crop": "none", "normalize": {"mean": 0.5, "std": 0.1}}
    row = tiny.ranked(tiny.run(recipe=recipe, **keys))
    assert row.top1 == 1
    if epochs:  # training saw the same order, so it had nothing to learn
        curves = read_table(RunFolder(tiny.RESULTS, row.run_id).curves_file)
        assert curves["loss"][0].as_py() < 0.01


def test_an_algorithm_with_a_new_head_gets_the_features_in_their_order():
    keys = perfect_model({"Zebra": 40, "ant": 110, "bee": 180})
    resolved = tiny.resolved(recipe=AS_IS, **keys)
    backbone = build_backbone(resolved.benchmark.model, tiny.RESULTS / "sources")
    remove_head(backbone)
    assert backbone(torch.arange(3.0).view(1, 3, 1, 1)).tolist() == [[0, 1, 2]]


@pytest.mark.parametrize(
    ("classes", "differs"),
    [
        (("ant", "bee"), None),
        (("01", "02", "10"), None),
        (("ant", "Zebra"), "ImageFolder"),
        (("1", "2", "10"), "ImageFolder"),
        (("-1", "-2"), "numeric"),
        (tuple(map(str, range(100))), "output 2 is '10'"),
    ],
)
def test_a_class_order_is_assumed_only_where_the_usual_ones_agree(classes, differs):
    with pytest.raises(UserError, match=differs) if differs else nullcontext():
        check_one_class_order(Dataset(name="data", classes=classes))


def test_a_job_stops_without_a_record_when_its_weights_were_replaced():
    keys = perfect_model({"Zebra": 40, "ant": 110, "bee": 180})
    keys |= {"recipe": {"normalize": "imagenet"}}
    run, file = tiny.resolved(**keys).planned[0].run, Path("perfect.pt")
    before = file.stat()
    torch.save({key: -value for key, value in torch.load(file).items()}, file)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))  # as `cp -p` would
    assert file.stat().st_size == before.st_size
    with pytest.raises(UserError, match="have changed since this run was planned"):
        jobs.train(RunJob(run=run, starting_weights=file), tiny.RESULTS, Devices())
    assert RunFolder(tiny.RESULTS, run.run_id).record() is None
    assert tiny.resolved(**keys).planned[0].run.run_id != run.run_id


@pytest.mark.parametrize("name", ["cut.pt", "cut.safetensors", "published.safetensors"])
def test_truncated_weights_are_named(name, monkeypatch):
    (torch.save if name.endswith(".pt") else save_file)({"weight": torch.zeros(1000)}, name)
    os.truncate(name, 2000)
    keys = {"weights": name, "recipe": AS_IS, "classes": FASHION}
    if name.startswith("published"):
        monkeypatch.setattr(published, "cached_weights", lambda _: Path(name))
        keys = {"model": "test_resnet.r160_in1k", "pretrained": True}
    with pytest.raises(UserError, match=rf"{name} is truncated.*\(2,000 bytes\)"):
        tiny.resolved(**keys)


@pytest.mark.parametrize(
    ("model", "recipe", "squash", "border"),
    [
        ("dm_nfnet_f0.dm_in1k", {}, True, False),
        ("dm_nfnet_f0.dm_in1k", {"squash": False}, False, False),
        ("resnet18.tv_in1k", {}, False, False),
        ("resnet18.tv_in1k", {"squash": True}, True, False),
    ],
)
def test_a_timm_model_keeps_its_crop_mode_unless_the_recipe_has_one(model, recipe, squash, border):
    suite = Suite(dataset="data", model=model, recipe=recipe, methods=["none"])
    dataset = tiny.resolved().benchmark.dataset
    found = preprocessing_for(suite, dataset, published.published_config(model))
    assert (found.squash, found.border) == (squash, border)


def test_published_weights_load_as_timm_loads_them_until_their_file_changes(monkeypatch):
    name, file = "test_vit.r160_in1k", Path("model.safetensors")
    save_file(timm.create_model(name).state_dict(), file)
    monkeypatch.setattr(published, "cached_weights", lambda _: file)
    model = tiny.resolved(model=name, pretrained=True, recipe={"image_size": 32}).benchmark.model
    torch.manual_seed(0)
    ours = build_backbone(model, tiny.RESULTS, file)
    torch.manual_seed(0)
    source = {"file": str(file), "custom_load": False}
    timms = timm.create_model(
        name, True, pretrained_cfg_overlay=source, num_classes=10, img_size=32
    )
    assert tiny.same(ours.state_dict(), timms.state_dict())
    save_file(timm.create_model(name).state_dict(), file)
    with pytest.raises(UserError, match="have changed"):
        build_backbone(model, tiny.RESULTS, file)
