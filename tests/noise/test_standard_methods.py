"""The standard baselines, each against a closed form or a peer library."""

import copy
import math
import random

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from scipy import stats
from timm.data.mixup import cutmix_bbox_and_lam
from torch import nn
from torchvision.ops import stochastic_depth

from noisebench import create_noise, inject
from noisebench.seeding import seed_everything


@pytest.fixture(autouse=True)
def seeded():
    seed_everything(0)


def follows(values, distribution):
    """`distribution` is a CDF, or a sample."""
    return stats.kstest(np.ravel(values), distribution).pvalue > 0.001


def test_spatial_dropout_gives_what_dropout2d_gives():
    features = torch.ones(200, 50, 3, 3)
    ours, torchs = create_noise("spatial_dropout", 0.3)(features), F.dropout2d(features, 0.3)
    assert torch.equal(ours.amin((2, 3)), ours.amax((2, 3)))
    torch.testing.assert_close(ours.unique(), torchs.unique())
    assert (ours == 0).float().mean() == pytest.approx(0.3, abs=0.015)
    assert ours[:, :, 0, 0].std(1).min() > 0


def test_gaussian_dropout_is_normal_with_the_variance_of_dropout():
    gate = create_noise("gaussian_dropout", 0.2)(torch.full((20, 20, 5, 5), 3.0)) / 3
    assert follows(gate, stats.norm(1, F.dropout(torch.ones(10**6), 0.2).std()).cdf)


def test_stochastic_depth_is_torchvisions_at_a_rate_that_rises_linearly():
    noise, branch = create_noise("stochastic_depth", 0.6), torch.ones(10000, 2, 2, 2)
    noise.site_count = 3
    for noise.site_index, rate in enumerate((0.2, 0.4, 0.6)):
        ours = noise(branch).flatten(1)
        assert torch.equal(ours.amin(1), ours.amax(1))
        torch.testing.assert_close(ours.unique(), stochastic_depth(branch, rate, "row").unique())
        assert (ours == 0).float().mean() == pytest.approx(rate, abs=0.015)


def coverage(length, side):
    """The chance that a place lies within [c - side / 2, c + side / 2), for a uniform c."""
    hits = torch.zeros(length)
    for centre in range(length):
        hits[max(0, centre - side // 2) : centre + side // 2] += 1
    return hits / length


def test_cutout_zeroes_a_square_with_a_uniform_centre_that_the_border_cuts():
    output = create_noise("cutout", 0.5)(torch.ones(10000, 2, 8, 12))
    assert output.unique().tolist() == [0, 1] and torch.equal(output[:, 0], output[:, 1])
    holes = 1 - output[:, 0]
    assert (holes.sum((1, 2)).min(), holes.sum((1, 2)).max()) == (4, 16)
    expected = torch.outer(coverage(8, 4), coverage(12, 4))
    torch.testing.assert_close(holes.mean(0), expected, atol=0.015, rtol=0)


def test_pixel_noise_is_a_clipped_normal_on_a_share_of_the_images():
    output = create_noise("pixel_noise", 0.2, share=0.25)(torch.full((4000, 3, 4, 4), 0.8))
    noisy = output[(output != 0.8).flatten(1).all(1)]
    assert len(noisy) == pytest.approx(1000, abs=90)
    assert (output != 0.8).sum() == noisy.numel()
    assert (noisy == 1).float().mean() == pytest.approx(stats.norm.sf(1), abs=0.01)
    assert follows(noisy[noisy < 1], stats.truncnorm(-4, 1, 0.8, 0.2).cdf)


def test_patch_gaussian_has_a_uniform_deviation_inside_one_square():
    change = create_noise("patch_gaussian", 0.1, side=0.5)(torch.full((3000, 64, 8, 8), 0.5)) - 0.5
    inside = (change != 0).any(1)
    expected = torch.outer(coverage(8, 4), coverage(8, 4))
    torch.testing.assert_close(inside.float().mean(0), expected, atol=0.03, rtol=0)
    deviations = (change.square().sum((1, 2, 3)) / (64 * inside.sum((1, 2)))).sqrt()
    quartiles = deviations.quantile(torch.tensor([0.25, 0.5, 0.75]))
    assert quartiles.tolist() == pytest.approx([0.025, 0.05, 0.075], abs=0.003)
    strong = create_noise("patch_gaussian")(torch.rand(50, 3, 8, 8))
    assert (strong.min(), strong.max()) == (0, 1)


def one_hot_images(count, side=1):
    """Each channel of a mix of these shows how much of that image it holds."""
    return torch.eye(count)[:, :, None, None].expand(-1, -1, side, side)


@pytest.mark.parametrize("name", ["mixup", "cutmix", "manifold_mixup"])
@pytest.mark.parametrize("labels", [torch.arange(5), torch.eye(5)])
def test_labels_are_mixed_as_the_images_were(name, labels):
    noise, logits = create_noise(name), torch.randn(5, 5)
    for _ in range(20):
        shares = noise(one_hot_images(5, 9)).mean((2, 3))
        torch.testing.assert_close(
            noise.loss(logits, labels, F.cross_entropy), F.cross_entropy(logits, shares)
        )
    assert noise.eval().loss(logits, labels, F.cross_entropy) == F.cross_entropy(logits, labels)


@pytest.mark.parametrize(("name", "alpha"), [("mixup", 1), ("manifold_mixup", 2)])
def test_mixup_weights_follow_beta(name, alpha):
    noise = create_noise(name)
    larger = [noise(one_hot_images(2))[0, 0].item() for _ in range(1000)]
    assert follows(larger, lambda x: 2 * stats.beta(alpha, alpha).cdf(x) - 1)


def test_cutmix_pastes_as_much_as_timm_in_a_share_of_the_batches():
    always, half, images = create_noise("cutmix", 1), create_noise("cutmix"), one_hot_images(2, 128)
    ours = [always(images)[0, 0].mean().item() for _ in range(1000)]
    assert follows(ours, [cutmix_bbox_and_lam((128, 128), random.random())[1] for _ in range(1000)])
    assert sum(half(images) is images for _ in range(400)) == pytest.approx(200, abs=35)


def test_manifold_mixup_mixes_at_one_site_a_pass_and_its_loss_follows():
    model, logits = nn.Sequential(nn.Identity(), nn.Identity()), torch.randn(5, 5)
    injection = inject(model, create_noise("manifold_mixup"), "input|0|1")
    for _ in range(20):
        shares = model(one_hot_images(5)).flatten(1)
        assert (shares > 0).sum(1).tolist() == [2] * 5
        loss = injection.loss(logits, torch.arange(5), F.cross_entropy)
        torch.testing.assert_close(loss, F.cross_entropy(logits, shares))


def test_noisy_feature_mixup_has_the_published_noise_levels():
    # Mixing equal samples changes nothing. E B^2 is 3/28 for Beta(2, 5), and E U^2 is 1/3.
    noise, features = create_noise("noisy_feature_mixup"), torch.zeros(2, 2, 16, 16)
    features[:, 1] = 100
    changes = torch.stack([noise(features) - features for _ in range(2000)])
    added, scaled = changes.square().mean((0, 1, 3, 4)).tolist()
    assert added == pytest.approx(0.4**2 * 3 / 28, rel=0.08)
    assert scaled == pytest.approx((100 * 0.2) ** 2 * 3 / 28 / 3, rel=0.08)
    quiet = create_noise("noisy_feature_mixup", additive=0, multiplicative=0)
    assert follows(
        [quiet(one_hot_images(2))[0, 0].item() for _ in range(500)], stats.uniform(0.5, 0.5).cdf
    )


def test_mixstyle_blends_mean_and_deviation_by_one_beta_draw():
    pattern = torch.tensor([-1.0, 0, 1]).view(1, 1, 1, 3)
    features = torch.cat([2 + pattern, 10 + 5 * pattern]).repeat(1000, 1, 1, 1)
    output = create_noise("mixstyle", 1, alpha=0.5)(features)[::2]
    own = (10 - output.mean((1, 2, 3), keepdim=True)) / 8
    torch.testing.assert_close(output, 10 - 8 * own + (5 - 4 * own) * pattern, atol=1e-4, rtol=0)
    assert follows(own, stats.beta(0.5, 0.5).cdf)


def test_dsu_jitters_each_statistic_by_its_deviation_over_the_batch():
    pattern = torch.tensor([-1.0, 0, 1]).view(1, 1, 1, 3)
    means, deviations = 3 * torch.randn(2000, 1, 1, 1), 10 + torch.randn(2000, 1, 1, 1)
    output = create_noise("dsu", 1)(means + deviations * pattern)
    assert follows(output.mean(3, keepdim=True) - means, stats.norm(0, means.std()).cdf)
    assert follows(output.std(3, keepdim=True) - deviations, stats.norm(0, deviations.std()).cdf)


@pytest.mark.parametrize("name", ["mixstyle", "dsu"])
def test_the_strength_of_a_style_method_is_how_often_it_acts(name):
    noise, features = create_noise(name, 0.25), torch.randn(2, 1, 2, 2)
    assert sum(noise(features) is not features for _ in range(400)) == pytest.approx(100, abs=25)


def weights_in_use(name, strength, weight, **options):
    layer = nn.Linear(*weight.shape[::-1], bias=False)
    layer.weight.data = weight.clone()
    inject(layer, create_noise(name, strength, **options))
    used = layer(torch.eye(weight.shape[1])).T
    used.sum().backward()
    assert torch.equal(layer.weight, weight) and list(layer.state_dict()) == ["weight"]
    return used.detach(), layer.weight.grad


def test_weight_noise_is_normal_at_each_filters_scale():
    weight = torch.tensor([[1.0], [-10]]).expand(2, 1000)
    used, gradient = weights_in_use("weight_noise", 0.2, weight)
    assert follows(used[0], stats.norm(1, 0.2).cdf) and follows(used[1], stats.norm(-10, 2).cdf)
    assert (gradient == 1).all()
    used, _ = weights_in_use("weight_noise", 0.2, weight, scale="absolute")
    assert follows(used - weight, stats.norm(0, 0.2).cdf)


def test_dropconnect_drops_weights_and_their_gradients():
    used, gradient = weights_in_use("dropconnect", 0.75, torch.full((100, 100), 3.0))
    assert used.unique().tolist() == [0, 12] and torch.equal(gradient, used / 3)
    assert (used == 0).float().mean() == pytest.approx(0.75, abs=0.015)


def test_rdrop_is_half_of_the_papers_loss():
    p, q = np.array([[0.7, 0.3], [0.5, 0.5]]), np.array([[0.4, 0.6], [0.1, 0.9]])
    passes = iter(torch.tensor(np.log([p, q])).float())
    loss = create_noise("rdrop", alpha=5).training_loss(
        lambda _: next(passes), None, torch.tensor([0, 1]), F.cross_entropy
    )
    kl = (stats.entropy(p, q, axis=1) + stats.entropy(q, p, axis=1)).mean()
    assert 2 * loss.item() == pytest.approx(-math.log(0.7 * 0.5 * 0.4 * 0.9) / 2 + 5 / 2 * kl)


def test_sam_gives_the_gradient_of_the_two_step_algorithm_and_the_first_passs_statistics():
    model = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Tanh(), nn.Linear(8, 3))
    plain, images, labels = copy.deepcopy(model), torch.randn(6, 4), torch.arange(6) % 3
    create_noise("sam", 0.5).training_loss(model, images, labels, F.cross_entropy).backward()

    F.cross_entropy(plain(images), labels).backward()
    torch.testing.assert_close(model.state_dict(), plain.state_dict())
    norm = torch.cat([each.grad.flatten() for each in plain.parameters()]).norm()
    for each in plain.parameters():
        each.data += 0.5 * each.grad / norm
    plain.zero_grad()
    F.cross_entropy(plain(images), labels).backward()
    for ours, theirs in zip(model.parameters(), plain.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad)
