"""Scoring rule 5, and where each stage is in each family."""

import copy
from functools import cache

import pytest
import timm
import torch
import torchvision

from noisebench import Noise, create_noise, inject, versions
from noisebench.errors import UserError
from noisebench.models.probe import SiteProbe
from noisebench.models.sites import STAGES, Site, find_sites
from noisebench.models.small_resnet import SmallResNet

SIZE, CLASSES = 64, 5
# Real architectures at their real depth, narrowed where timm allows it.
NARROW = {"img_size": SIZE, "embed_dim": 24, "num_heads": 2}
FAMILIES = {
    "resnet18": {},
    "resnet50": {"channels": (8, 8, 16, 16)},
    "vit_tiny_patch16_224": NARROW,
    "deit_tiny_distilled_patch16_224": NARROW,
    "beit_base_patch16_224": NARROW,
    "convit_tiny": {"img_size": SIZE, "embed_dim": 8},
    "swin_tiny_patch4_window7_224": {"img_size": SIZE, "embed_dim": 24},
    "mobilenetv3_small_050": {},
}


def build(name):
    torch.manual_seed(0)
    if name == "small_resnet":
        return SmallResNet(CLASSES)
    return timm.create_model(name, num_classes=CLASSES, **FAMILIES.get(name, {"img_size": SIZE}))


@cache
def probe_of(name, size=SIZE):
    return SiteProbe(build(name), size, CLASSES)


def check(name, stage, method="gch", strength=None, size=SIZE):
    probe = probe_of(name, size)
    probe.check(create_noise(method, strength), find_sites(probe.backbone, stage), training=True)


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("name", ["small_resnet", *FAMILIES])
def test_noise_changes_the_logits_in_every_family_and_stage(name, stage):
    # A gate at the input of a transformer's last block is one of the inert sites below.
    gate_is_cancelled = stage == "last_block" and "net" not in name
    method = "gaussian_iid" if gate_is_cancelled else "gch"
    check(name, stage, method)

    model, images = copy.deepcopy(probe_of(name).backbone), probe_of(name).images
    noise = create_noise(method, 1.0)
    noise.active = "test"
    with torch.no_grad():
        clean = model(images)
        inject(model, noise, stage)
        assert (model(images) - clean).norm() > 1e-4 * clean.norm()


@pytest.mark.parametrize("strength", [0.1, 4])
@pytest.mark.parametrize(
    ("name", "stage", "method", "size", "reason"),
    [
        ("vit_tiny_patch16_224", "last_block", "gch", SIZE, "LayerNorm"),
        ("swin_tiny_patch4_window7_224", "layers.3", "gch", SIZE, "LayerNorm"),
        ("vit_tiny_patch16_224", "blocks.11", "gaussian_iid", SIZE, "class token"),
        ("resnet18", "late", "gch", 32, "1x1 map"),
    ],
)
def test_rule_5_an_inert_site_is_refused_with_its_reason(
    name, stage, method, size, reason, strength
):
    with pytest.raises(UserError, match=reason):
        check(name, stage, method, strength, size)


def test_rule_5_one_inert_site_among_several_is_refused():
    with pytest.raises(UserError, match="layer4"):
        check("resnet18", "mid+late", size=32)


def test_rule_5_a_scale_that_starts_at_zero_or_a_ramp_is_no_reason_to_refuse():
    class Learned(Noise):
        def setup(self, channels, height, width):
            self.scale = torch.nn.Parameter(torch.zeros(channels, 1, 1))

        def perturb(self, features):
            return features + self.progress * self.scale * torch.randn_like(features)

    class Idle(Noise):
        def perturb(self, features):
            return features

    probe = probe_of("resnet18")
    sites = find_sites(probe.backbone, "layer1.0.conv1")  # behind a zero-initialised norm
    probe.check(Learned(0.1), sites, training=True)
    with pytest.raises(UserError, match="unchanged"):
        probe.check(Idle(0.1), sites, training=True)


@pytest.mark.parametrize(
    ("name", "paths"),
    [
        ("resnet50", ["layer2", "layer3", "layer4", "layer4.2"]),
        (
            "vit_tiny_patch16_224",
            ["blocks.4.norm1", "blocks.8.norm1", "blocks.11.norm1", "blocks.11"],
        ),
        ("swin_tiny_patch4_window7_224", ["layers.1", "layers.2", "norm", "layers.3.blocks.1"]),
    ],
)
def test_stages_are_where_the_docs_say(name, paths):
    sites = find_sites(probe_of(name).backbone, "early+mid+late+last_block")
    early, mid, late, last_block = paths
    # In the order in which the model meets them.
    assert sites == [Site(early), Site(mid), Site(last_block, before=True), Site(late)]


def test_a_glob_stays_within_one_level_and_a_typo_gets_a_suggestion():
    backbone = probe_of("resnet18").backbone
    assert [site.path for site in find_sites(backbone, "layer[34].*")] == [
        "layer3.0",
        "layer3.1",
        "layer4.0",
        "layer4.1",
    ]
    with pytest.raises(UserError, match="Did you mean 'late'"):
        find_sites(backbone, "latte")


class MarkCorner(Noise):
    def perturb(self, features):
        self.seen = tuple(features.shape)
        marked = features.clone()
        marked[:, :, 0, -1] = 99
        return marked


@pytest.mark.parametrize(
    ("name", "path", "seen", "marked"),
    [
        ("deit_tiny_distilled_patch16_224", "blocks.11.norm1", (3, 24, 4, 4), [(2 + 3,)]),
        ("convit_tiny", "blocks.4.norm1", (3, 32, 4, 4), [(3,)]),
        ("convit_tiny", "blocks.11.norm1", (3, 32, 4, 4), [(1 + 3,)]),
        ("swin_tiny_patch4_window7_224", "layers.1", (3, 48, 8, 8), [(0, 7)]),
    ],
)
def test_a_method_sees_a_map_and_leaves_class_tokens_alone(name, path, seen, marked):
    model, noise, outputs = build(name), MarkCorner(1.0), []
    inject(model, noise, path)
    model.get_submodule(path).register_forward_hook(lambda *args: outputs.append(args[2]))
    model(torch.randn(3, 3, SIZE, SIZE))
    assert noise.seen == seen
    assert [tuple(place) for place in (outputs[0][0] == 99).all(-1).nonzero().tolist()] == marked


def test_inject_keeps_the_keys_follows_the_mode_and_can_be_undone():
    model, images = build("small_resnet"), torch.randn(4, 3, 28, 28)
    plain = copy.deepcopy(model)
    injection = inject(model, create_noise("gch", 1.0), "mid+late")
    assert list(model.state_dict()) == list(plain.state_dict())
    assert [(noise.site_index, noise.site_count) for noise in injection.instances] == [
        (0, 2),
        (1, 2),
    ]
    assert torch.equal(model.eval()(images), plain.eval()(images))
    assert not torch.allclose(model.train()(images), plain.train()(images))
    injection.remove()
    assert torch.equal(model(images), plain(images))


class Shift(Noise):
    def __init__(self, strength, *, sign=1):
        super().__init__(strength)
        self.sign, self.calls = sign, 0

    def perturb(self, features):
        self.calls += 1
        return features + self.sign * self.strength * self.progress


@pytest.mark.parametrize("compiled", [False, True])
def test_one_handle_controls_every_site(compiled):
    model, noise = torch.nn.Sequential(*(torch.nn.Identity() for _ in range(3))), Shift(1)
    injection = inject(model, noise, "*")
    forward = torch.compile(model, backend="eager", fullgraph=True) if compiled else model

    def shift():
        return forward(torch.zeros(1, 1)).item()

    assert shift() == 3
    with noise.off():
        assert shift() == 0
    noise.progress, noise.sign = 0.5, -1
    assert shift() == -1.5
    noise.strength = 0
    assert shift() == 0
    assert [each.calls for each in injection.instances] == [2, 2, 2]


@pytest.mark.parametrize("stage", ["layer1.0.relu", "layer*.*.relu", "late+layer1.0.relu"])
def test_a_module_that_is_called_twice_is_refused(stage):
    model = torchvision.models.resnet18(num_classes=CLASSES)
    with pytest.raises(UserError, match=r"layer1\.0\.relu more than once.*the block around it"):
        SiteProbe(model, 32, CLASSES).check(create_noise("dropout"), find_sites(model, stage), True)


@pytest.mark.parametrize("stage", ["0", "2"])
def test_inject_refuses_a_shared_module_under_either_name(stage):
    shared = torch.nn.ReLU()
    model = torch.nn.Sequential(shared, torch.nn.Identity(), shared)
    injection = inject(model, Shift(1), stage)
    with pytest.raises(UserError, match="more than once"):
        model(torch.zeros(1, 1))
    injection.remove()
    inject(model, Shift(1), "1")
    # Parts that are called outside the model's own forward pass are the caller's business.
    assert [part(torch.zeros(1, 1)).item() for part in (model, model[1], model[1])] == [1, 1, 1]


@pytest.mark.parametrize(
    "name",
    [
        "small_resnet",
        "resnet18",
        "resnet50",
        "vit_tiny_patch16_224",
        "convit_tiny",
        "beit_base_patch16_224",
        "swin_tiny_patch4_window7_224",
        "mobilenetv3_small_050",
    ],
)
def test_without_its_residual_branches_a_model_is_what_drop_path_leaves(name):
    class Zero(Noise):
        def perturb(self, features):
            return features * 0

    model, images = copy.deepcopy(probe_of(name).backbone), probe_of(name).images
    noise, plain = Zero(1), copy.deepcopy(model)
    noise.active = "test"
    inject(model, noise, "residual")
    for block in list(plain.modules()):
        for slot in ("drop_path", "drop_path1", "drop_path2"):
            if hasattr(block, slot):
                setattr(block, slot, timm.layers.DropPath(1.0))
        if hasattr(block, "second"):
            torch.nn.init.zeros_(block.second.norm.weight)
            torch.nn.init.zeros_(block.second.norm.bias)
    with torch.no_grad():
        torch.testing.assert_close(model(images), plain(images))
        assert not torch.allclose(model(images), probe_of(name).clean)


@pytest.mark.parametrize("method", sorted(versions.METHODS.keys() - {"none"}))
@pytest.mark.parametrize("name", ["small_resnet", "test_vit"])
def test_every_method_works_at_its_own_stage_or_is_refused_with_the_reason(name, method):
    probe, noise = probe_of(name), create_noise(method)
    sites = find_sites(probe.backbone, noise.default_stage)
    if name == "test_vit" and method in ("manifold_mixup", "noisy_feature_mixup"):
        with pytest.raises(UserError, match=r"mixes labels.*class token"):
            probe.check(noise, sites, training=True)
    else:
        assert probe.check(noise, sites, training=True)


def test_mixing_labels_inside_a_residual_branch_is_refused():
    with pytest.raises(UserError, match="along a shortcut"):
        check("resnet18", "layer2.0.conv1", "mixup")


def test_pixels_is_the_image_before_its_normalisation():
    model, mean, std = torch.nn.Identity(), [0.1, 0.2, 0.3], [0.5, 0.25, 0.125]
    with pytest.raises(UserError, match="`mean=` and `std=`"):
        inject(model, Shift(1), "pixels")

    class Square(Noise):
        def perturb(self, features):
            return features.square()

    inject(model, Square(1), "pixels", mean=mean, std=std)
    normalise, pixels = torchvision.transforms.Normalize(mean, std), torch.rand(2, 3, 4, 4)
    torch.testing.assert_close(model(normalise(pixels)), normalise(pixels.square()))


def test_weights_can_be_named_by_a_glob():
    sites = find_sites(probe_of("resnet18").backbone, "layer4.*.conv1.weight+fc.weight")
    assert sites == [
        Site(path, kind="weights") for path in ("layer4.0.conv1", "layer4.1.conv1", "fc")
    ]


def test_small_resnet_folds_its_norms_without_changing_its_answer():
    model = build("small_resnet")
    for _ in range(3):
        model(torch.randn(8, 3, 28, 28) * 2 + 1)
    block, features = model.eval().layer3[0].first, torch.randn(2, 16, 14, 14)
    torch.nn.init.normal_(block.norm.weight)
    torch.nn.init.normal_(block.norm.bias)
    assert torch.allclose(block(features), block.norm(block.conv(features)), atol=1e-5)
