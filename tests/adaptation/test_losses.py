"""Each loss against its definition, worked out in float64 with NumPy and SciPy."""

import copy
import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import expit, softmax
from scipy.stats import entropy
from torch import nn

from noisebench.models.small_resnet import SmallResNet
from noisebench.training.algorithms import find_algorithm
from noisebench.training.algorithms.base import Batch, Problem, StepInfo, Target
from noisebench.training.algorithms.components import mutual_information, ramp, reverse_gradient
from noisebench.training.algorithms.shot import cluster
from tests.adaptation.support import SIDE, tiny_vit

CLASSES, SOURCE, TARGET = 3, 4, 5
LABELS = torch.tensor([0, 2, 1, 2])
RAMP = math.tanh(10 * 0.1 / 2)  # 2 / (1 + exp(-x)) - 1 is tanh(x / 2)


def build(name, backbone=None, **options):
    torch.manual_seed(0)
    backbone = backbone or nn.Sequential(
        nn.Flatten(), nn.Linear(3 * SIDE**2, 8), nn.Linear(8, CLASSES)
    )
    return find_algorithm(name).create(backbone, Problem(CLASSES, TARGET), options).eval()


def batch_of(phase="train", source=SOURCE, target=TARGET, step=10):
    images = torch.randn(source + target, 3, SIDE, SIDE, generator=torch.Generator().manual_seed(1))
    return Batch(
        3 * images, LABELS[:source], torch.arange(target).roll(1), StepInfo(phase, step, 100)
    )


def array(tensor):
    return tensor.detach().double().numpy()


def predictions(algorithm, batch):
    return softmax(array(algorithm(batch.images)), axis=1)


def cross_entropy(p, labels=LABELS):
    return -np.log(p[np.arange(len(labels)), labels]).mean()


def judge(discriminator, features):
    """The probability of being from the source."""
    return expit(array(discriminator.layers(torch.as_tensor(features).float())))[..., 0]


def confusion(d, weights=None):
    w = np.ones_like(d) if weights is None else weights
    source, target = (w * np.log(d))[:SOURCE], (w * np.log(1 - d))[SOURCE:]
    return -(source.mean() + target.mean()) / 2


def information(p, base=None):
    return entropy(p.mean(0), base=base) - entropy(p, axis=1, base=base).mean()


def assert_loss(algorithm, batch, expected):
    assert algorithm.loss(batch, F.cross_entropy).item() == pytest.approx(expected, abs=2e-6)


def no_criterion(logits, labels):
    return 0 * logits.sum()


@given(st.floats(0, 4))
def test_reversal_keeps_the_values_and_turns_the_gradient(scale):
    x = torch.tensor([1.0, -2.0, 3.0], requires_grad=True)
    y = reverse_gradient(x, scale)
    y.square().sum().backward()
    assert y.tolist() == [1, -2, 3]
    assert x.grad.tolist() == pytest.approx([-2 * scale, 4 * scale, -6 * scale], abs=1e-5)


def test_the_ramp_has_the_reference_values():
    assert ramp(0, 10) == 0
    assert ramp(1000 / 30000, 30) == pytest.approx(0.462117, abs=1e-6)  # TLlib's step 1,000
    assert ramp(75 / 150, 10) == pytest.approx(0.986614, abs=1e-6)


def test_mutual_information_at_its_limits():
    sure = 1e4 * torch.eye(4)
    assert mutual_information(sure).item() == pytest.approx(math.log(4))
    collapsed = sure[[0, 0, 0]].requires_grad_()
    value = mutual_information(collapsed)
    value.backward()
    assert value == 0 and collapsed.grad.isfinite().all()


def test_minent():
    algorithm, batch = build("minent"), batch_of()
    p = predictions(algorithm, batch)
    uncertainty = entropy(p[SOURCE:], axis=1, base=CLASSES).mean()
    assert_loss(algorithm, batch, cross_entropy(p) + RAMP * uncertainty)
    assert_loss(algorithm, batch_of(step=0), cross_entropy(p))


@pytest.mark.parametrize("images", [2, 5])
def test_bnm(images):
    algorithm, batch = build("bnm", weight=2), batch_of(target=images)
    p = predictions(algorithm, batch)
    nuclear = np.linalg.norm(p[SOURCE:], "nuc")
    assert_loss(algorithm, batch, cross_entropy(p) - 2 * nuclear / min(images, CLASSES))


@pytest.mark.parametrize(
    ("name", "apart"), [("minent", True), ("bnm", True), ("safn", True), ("dann", False)]
)
def test_batch_statistics_are_those_of_the_references_passes(name, apart):
    torch.manual_seed(0)
    algorithm, batch = build(name, SmallResNet(CLASSES)).train(), batch_of()
    twin, seen = copy.deepcopy(algorithm), []
    algorithm.backbone.register_forward_hook(lambda *call: seen.append(call[2]))
    algorithm.loss(batch, F.cross_entropy).backward()
    passes = batch.images.split([SOURCE, TARGET]) if apart else [batch.images]
    twin.backbone.register_forward_hook(lambda *call: seen.append(call[2]))
    for images in passes:
        twin(images)
    torch.testing.assert_close(seen[0], torch.cat(seen[1:]), atol=1e-4, rtol=0)
    torch.testing.assert_close(algorithm.backbone.state_dict(), twin.backbone.state_dict())

    # Afterwards a batch is whole again.
    torch.testing.assert_close(algorithm.backbone(batch.images), twin.backbone(batch.images))


def test_dann():
    algorithm, batch = build("dann", weight=2), batch_of()
    d = judge(algorithm.discriminator, algorithm.bottleneck(algorithm.backbone(batch.images)))
    assert_loss(algorithm, batch, cross_entropy(predictions(algorithm, batch)) + 2 * confusion(d))


def test_danns_discriminator_descends_while_its_features_ascend():
    algorithm, batch = build("dann"), batch_of()
    weights = [algorithm.discriminator.layers[0].weight, algorithm.backbone[1].weight]
    found = torch.autograd.grad(algorithm.loss(batch, no_criterion), weights)
    d = algorithm.discriminator.layers(algorithm.bottleneck(algorithm.backbone(batch.images)))
    plain = -(d[:SOURCE].sigmoid().log().mean() + (1 - d[SOURCE:].sigmoid()).log().mean()) / 2
    expected = torch.autograd.grad(plain, weights)
    torch.testing.assert_close(found[0], expected[0], atol=1e-8, rtol=1e-3)
    torch.testing.assert_close(found[1], -RAMP * expected[1], atol=1e-8, rtol=1e-3)


@pytest.mark.parametrize("randomised", [False, True])
@pytest.mark.parametrize("conditioned", [False, True])
def test_cdan(randomised, conditioned):
    algorithm = build("cdan", randomised=randomised, entropy_conditioning=conditioned)
    algorithm.head.weight.data *= 10  # so that the images' entropies differ
    algorithm.discriminator.layers[-1].weight.data *= 30
    batch = batch_of()
    p = predictions(algorithm, batch)
    f = array(algorithm.bottleneck(algorithm.backbone(batch.images)))
    if randomised:
        joint = (f @ array(algorithm.feature_map)) * (p @ array(algorithm.class_map)) / 32
    else:
        joint = np.stack([np.kron(one_p, one_f) for one_p, one_f in zip(p, f, strict=True)])
    w = 1 + np.exp(-entropy(p, axis=1))
    w = w * len(w) / w.sum() if conditioned else None
    assert_loss(
        algorithm, batch, cross_entropy(p) + confusion(judge(algorithm.discriminator, joint), w)
    )
    algorithm.loss(batch, no_criterion).backward()
    assert not algorithm.head.weight.grad.any(), "the predictions are a constant to the adversary"


def test_safn_has_a_constant_value_and_a_gradient_that_lengthens_features():
    algorithm, batch = build("safn", norm_step=0.3), batch_of()
    p = predictions(algorithm, batch)
    constant = cross_entropy(p) + 2 * 0.05 * 0.3**2
    assert_loss(algorithm, batch, constant)
    with_entropy = build("safn", norm_step=0.3, entropy_weight=0.1)
    assert_loss(with_entropy, batch, constant + 0.1 * entropy(p[SOURCE:], axis=1).mean())

    seen = []
    algorithm.bottleneck.register_forward_hook(lambda *call: seen.append(call[2]))
    [gradient] = torch.autograd.grad(algorithm.loss(batch, no_criterion), seen)
    direction = array(seen[0]) / np.linalg.norm(array(seen[0]), axis=1, keepdims=True)
    counts = np.array([SOURCE] * SOURCE + [TARGET] * TARGET)[:, None]
    np.testing.assert_allclose(gradient, -2 * 0.05 * 0.3 * direction / counts, rtol=1e-4)


def test_safns_dropout_keeps_the_squared_norm():
    dropout, ones = build("safn").bottleneck[-1], torch.ones(1000)
    assert torch.equal(dropout(ones), ones)
    assert dropout.train()(ones).unique().tolist() == pytest.approx([0, math.sqrt(2)])


def nearest_centroids(features, p):
    points = np.hstack([features, np.ones((len(features), 1))])
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    centroids = [np.average(points, axis=0, weights=column) for column in p.T]
    first = cdist(points, centroids, "cosine").argmin(1)
    used = np.unique(first)
    centroids = [points[first == label].mean(0) for label in used]
    return used[cdist(points, centroids, "cosine").argmin(1)]


@given(st.integers(0, 1000), st.integers(3, 40))
def test_shots_pseudo_labels(seed, images):
    rng = np.random.default_rng(seed)
    features, logits = rng.normal(size=(images, 4)), 2 * rng.normal(size=(images, 6))
    found = cluster(torch.tensor(features).float(), torch.tensor(logits).float())
    assert found.tolist() == nearest_centroids(features, softmax(logits, axis=1)).tolist()


def test_shot_smooths_the_sources_labels():
    algorithm, batch = build("shot"), batch_of("source", target=0)
    smoothed = F.cross_entropy(algorithm(batch.images), LABELS, label_smoothing=0.1)
    assert_loss(algorithm, batch, smoothed.item())


@pytest.mark.parametrize(("delay", "weight"), [(0, 0.3), (1, 0.3), (2, 0)])
def test_shot_on_the_target(delay, weight):
    algorithm, batch = build("shot", pseudo_label_delay=delay), batch_of("target", source=0)
    in_sample_order = batch.images.roll(-1, 0)
    algorithm.before_step(batch.step_info, Target(10, lambda function: function(in_sample_order)))
    p = predictions(algorithm, batch)
    labels = nearest_centroids(array(algorithm.features(batch.images)), p)
    assert len(set(labels)) > 1
    assert_loss(algorithm, batch, weight * cross_entropy(p, labels) - information(p))


def test_tvt():
    torch.manual_seed(0)
    options = {"global_weight": 0.5, "patch_weight": 2, "clustering_weight": 3}
    algorithm, batch = build("tvt", tiny_vit(), **options), batch_of()
    algorithm.head.weight.data *= 30  # so that the predictions differ
    attention, seen = algorithm.backbone.blocks[-1].attn, []
    attention.qkv.register_forward_hook(lambda *call: seen.append(call[2]))
    p = predictions(algorithm, batch)
    keys = seen[0][:, 1:, 16:32].unflatten(2, (2, 8))
    expected = (
        cross_entropy(p)
        + 0.5 * confusion(judge(algorithm.discriminator, algorithm.backbone(batch.images)))
        + 2 * confusion(judge(attention.discriminator, keys))
        - 3 * information(p[SOURCE:], base=2)
    )
    assert_loss(algorithm, batch, expected)
