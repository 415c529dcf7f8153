"""Checkpoints as training scripts save them, our CIFAR networks, and `load_model`."""

import argparse
import copy
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file

import noisebench
from noisebench.data.pack import Pack
from noisebench.errors import UserError
from noisebench.hashing import file_sha256
from noisebench.models.backbones import FACTORIES, build_backbone
from noisebench.models.sites import find_sites
from noisebench.models.small_resnet import SmallResNet
from noisebench.models.weights import load_weights
from noisebench.results.runs import RunFolder
from noisebench.suite.specs import OWN_MODELS
from tests import tiny

STATE, OTHER = SmallResNet(2).state_dict(), SmallResNet(2).state_dict()


def under(prefix, state=STATE):
    return {prefix + name: tensor for name, tensor in state.items()}


def loaded(content, key=None, model=None):
    torch.save(content, "weights.pt")
    model = model or SmallResNet(2)
    load_weights(model, Path("weights.pt"), file_sha256(Path("weights.pt")), key)
    return model.state_dict()


class Moves:
    def __reduce__(self):
        return shutil.move, ("precious", "gone")


class Runs:
    def __reduce__(self):
        return os.system, ("rm precious",)


WRAPPED = {
    "lightning": {"epoch": 3, "state_dict": under("model.") | {"loss.weight": torch.ones(2)}},
    "parallel": {"net": under("module."), "optimizer": {"state": {0: {"step": torch.ones(())}}}},
    "compiled": under("_orig_mod."),
    "partly compiled": {k.replace("layer2.", "layer2._orig_mod."): v for k, v in STATE.items()},
    "without counters": {k: v for k, v in under("module.").items() if "num_batches" not in k},
    "objects": {"model": STATE, "args": argparse.Namespace(out=Path("a")), "best": np.float64(1)},
}


@pytest.mark.parametrize("name", WRAPPED)
def test_a_wrapped_state_dict_loads(name):
    assert tiny.same(loaded(WRAPPED[name]), STATE)


@pytest.mark.parametrize(
    ("content", "first", "second"),
    [
        ({"state_dict": under("module."), "state_dict_ema": OTHER}, "state_dict", "state_dict_ema"),
        (STATE | under("ema.", OTHER), ".", "ema"),
    ],
)
def test_of_two_state_dicts_the_user_says_which(content, first, second):
    for key in (None, "absent"):
        with pytest.raises(UserError, match=f"weights_key: {second}"):
            loaded(content, key)
    assert tiny.same(loaded(content, first), STATE)
    assert tiny.same(loaded(content, second), OTHER)


def test_no_pickled_code_runs():
    Path("precious").touch()
    assert tiny.same(loaded({"model": STATE, "trap": Moves()}), STATE)
    with pytest.raises(UserError, match="could run code"):
        loaded({"model": STATE, "trap": Runs()})
    assert Path("precious").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SmallResNet(2), "state_dict"),
        (torch.ones(2), "holds no state dict"),
        (under("module.", SmallResNet(3).state_dict()), "size mismatch for fc.weight"),
        (under("module.", STATE | {"layer4.1.weight": torch.ones(1)}), "Unexpected.*layer4.1"),
        (under("module.", {k: v for k, v in STATE.items() if k != "fc.bias"}), "Missing.*fc.bias"),
    ],
)
def test_what_does_not_fit_is_refused_with_the_cause(content, message):
    with pytest.raises(UserError, match=message):
        loaded(content)


def test_a_filter_that_was_trained_on_one_channel_sees_the_grey_image():
    grey, colour = (torch.nn.Conv2d(channels, 4, 3, padding=1) for channels in (1, 3))
    loaded(grey.state_dict(), model=colour)
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8))
    rgb, luma = (torch.tensor(np.array(each)) / 255 for each in (image, image.convert("L")))
    torch.testing.assert_close(colour(rgb.permute(2, 0, 1)), grey(luma[None]), atol=0.01, rtol=0)


GREY = """
from torch import nn

class Flat(nn.Linear):
    def forward(self, images):
        return super().forward(images.reshape(-1, 784))

class OwnGrey(nn.Linear):
    def forward(self, images):
        return super().forward(images[:, 0].flatten(1))

def conv(classes):
    return nn.Sequential(nn.Conv2d(1, 4, 7, 7), nn.Flatten(), nn.Linear(64, classes))

def flat(classes):
    return Flat(784, classes)

def own(classes):
    return OwnGrey(784, classes)
"""


@pytest.mark.parametrize(("name", "red"), [("conv", 0.299), ("flat", 0.299), ("own", 1)])
def test_a_one_channel_model_gets_grey_images_unless_it_makes_them_itself(name, red):
    Path("nets.py").write_text(GREY)
    methods = [{"name": "gaussian_iid", "stages": "input"}]
    spec = tiny.resolved(model=f"nets.py:{name}", methods=methods).benchmark.model
    model = copy.deepcopy(build_backbone(spec, tiny.RESULTS / "sources"))
    images = torch.zeros(2, 3, 28, 28)
    images[:, 0] = torch.randn(2, 28, 28)
    as_grey = red * images[:, :1]
    torch.testing.assert_close(model(images), type(model).forward(model, as_grey))


@pytest.mark.parametrize(
    ("name", "parameters", "sides", "blocks"),
    [
        # The counts that their implementations report.
        ("cifar_resnet18", 11_173_962, [16, 8, 4], 8),
        ("cifar_resnet20", 269_722, [32, 16, 8], 9),
        ("wrn_28_10", 36_479_194, [32, 16, 8], 12),
        ("cifar_fast", None, [15, 7, 3], 3),
    ],
)
def test_the_cifar_networks_have_their_published_sizes_and_stages(name, parameters, sides, blocks):
    assert set(FACTORIES) == set(OWN_MODELS)
    with torch.device("meta"):
        model, seen = FACTORIES[name](10), []
        for site in find_sites(model, "early+mid+late"):
            hook = lambda _, __, output: seen.append(output.shape[-1])  # noqa: E731
            model.get_submodule(site.path).register_forward_hook(hook)
        assert model(torch.zeros(2, 3, 32, 32)).shape == (2, 10)
    assert seen == sides
    branches, [last] = find_sites(model, "residual"), find_sites(model, "last_block")
    assert len(branches) == blocks and branches[-1].path.startswith(last.path)
    assert parameters in (None, sum(each.numel() for each in model.parameters()))


def test_the_fast_network_learns_with_noise():
    recipe = {"epochs": 2, "batch_size": 16, "crop": "none"}
    metrics = tiny.run(model="cifar_fast", recipe=recipe, methods=["gch"])
    assert tiny.ranked(metrics, method="gch").top1 > 0.4


def test_load_model_gives_the_ranked_model_and_our_weights_file_is_one_to_start_from():
    methods = [{"name": "dropout", "strengths": [0.9, 0.01]}]
    recipe = {"checkpoint": "nll", "epochs": 3, "lr": 0.5, "schedule": "constant"}
    metrics = tiny.run(methods=methods, seeds=[3, 4], recipe=recipe)
    best = metrics.query("split == 'validation' and checkpoint == 'best' and method == 'dropout'")
    strength = best.groupby("strength").nll_scaled.mean().idxmin()
    dataset = tiny.resolved().benchmark.dataset
    test, before = Pack(dataset.splits["test"]), torch.get_rng_state()
    for checkpoint in ("best", "last"):
        asked = {"checkpoint": "last"} if checkpoint == "last" else {}
        model, preprocess = noisebench.load_model("results", label="dropout", seed=4, **asked)
        images = torch.stack([preprocess(test.image(row).convert("L")) for row in range(50)])
        nll = torch.nn.functional.cross_entropy(model(images), torch.tensor(test.labels))
        row = tiny.ranked(metrics, strength=strength, seed=4, checkpoint=checkpoint)
        assert nll.item() == pytest.approx(row.nll, abs=1e-4)
    assert preprocess.classes == dataset.classes and torch.equal(before, torch.get_rng_state())

    file, again = RunFolder(tiny.RESULTS, row.run_id).weights_file("last"), SmallResNet(10)
    load_weights(again, file, file_sha256(file), None)
    assert tiny.same(again.state_dict(), model.state_dict())

    for asked, message in [
        ({"label": "dropuot"}, "Did you mean 'dropout'"),
        ({"seed": 0}, "no seed 0"),
        ({"benchmark": "other"}, "no benchmark 'other'"),
    ]:
        with pytest.raises(UserError, match=message):
            noisebench.load_model("results", **asked)
    save_file({}, file)
    with pytest.raises(UserError, match="not the file that training wrote"):
        noisebench.load_model("results", label="dropout", seed=4, checkpoint="last")
