"""TVT's attention, and the models that it fits."""

import copy
import math

import numpy as np
import pytest
import torch
from scipy.special import expit, softmax
from timm.models.vision_transformer import ParallelScalingBlock

from noisebench.errors import UserError
from noisebench.training.algorithms.base import Batch, Problem, StepInfo
from noisebench.training.algorithms.tvt import Tvt, transferability
from tests.adaptation.support import SIDE, tiny_vit


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def lively_vit(**changes):
    """Freshly made, a ViT attends almost evenly, which would hide mistakes."""
    vit = tiny_vit(**changes)
    for parameter in vit.parameters():
        parameter.data.normal_(std=0.4)
    return vit.eval()


def tvt_on(vit, **options):
    return Tvt(vit, Problem(3, 1), Tvt.Options(**options)).eval()


def test_transferability_is_the_binary_entropy_in_bits():
    domain_logits = torch.tensor([0, math.log(3), -math.log(3), 200, -200], requires_grad=True)
    found = transferability(domain_logits)
    assert found.tolist() == pytest.approx([1, 0.811278, 0.811278, 0, 0], abs=1e-6)
    found.sum().backward()
    assert domain_logits.grad.isfinite().all()
    assert domain_logits.grad[1] == pytest.approx(-0.75 * 0.25 * math.log2(3))


@torch.no_grad()
def test_attention_against_dense_matrices():
    attention = tvt_on(lively_vit()).backbone.blocks[-1].attn.double()
    tokens = torch.randn(2, 17, 16, dtype=torch.float64)
    for image, found in zip(tokens, attention(tokens), strict=True):
        queries, keys, values = np.split(attention.qkv(image).numpy(), 3, axis=1)
        heads = []
        for head in (slice(0, 8), slice(8, 16)):
            a = softmax(queries[:, head] @ keys[:, head].T / math.sqrt(8), axis=1)
            d = expit(attention.discriminator.layers(torch.tensor(keys[1:, head])).numpy()[:, 0])
            a[0, 1:] *= -d * np.log2(d) - (1 - d) * np.log2(1 - d)
            assert a[0].sum() < 0.999
            heads.append(a @ values[:, head])
        expected = attention.proj(torch.tensor(np.hstack(heads)))
        torch.testing.assert_close(found, expected, atol=1e-6, rtol=0)


@pytest.mark.parametrize(
    "variant", [{}, {"reg_tokens": 2}, {"qk_norm": True, "scale_attn_norm": True}], ids=str
)
def test_with_all_transferabilities_at_one_it_is_the_plain_vit(variant):
    plain, images = lively_vit(**variant), torch.randn(4, 3, SIDE, SIDE)
    tvt = tvt_on(copy.deepcopy(plain))
    assert not torch.allclose(tvt(images), plain(images), atol=1e-4)
    tvt.backbone.blocks[-1].attn.discriminator.layers[-1].weight.data.zero_()  # undecided
    torch.testing.assert_close(tvt(images), plain(images))


@pytest.mark.parametrize(("which", "rate"), [("global", 5), ("patch", 10)])
def test_each_discriminator_reverses_at_its_own_rate(which, rate):
    weights = {"global_weight": 0, "patch_weight": 0, "clustering_weight": 0}
    tvt, seen = tvt_on(lively_vit(), **weights | {f"{which}_weight": 1}), []
    discriminator = (tvt if which == "global" else tvt.backbone.blocks[-1].attn).discriminator
    for module in (discriminator, discriminator.layers):  # before the reversal, and after it
        module.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    images, labels = torch.randn(4, 3, SIDE, SIDE), torch.tensor([0, 1])
    batch = Batch(images, labels, torch.arange(2), StepInfo("train", 500, 5000))
    before, after = torch.autograd.grad(tvt.loss(batch, lambda *_: 0), seen)
    assert after.any()
    torch.testing.assert_close(before, -math.tanh(rate * 0.1 / 2) * after, atol=0, rtol=1e-5)


def test_classification_sends_gradient_into_the_patch_discriminator():
    tvt = tvt_on(lively_vit())
    tvt(torch.randn(2, 3, SIDE, SIDE)).square().sum().backward()
    assert tvt.backbone.blocks[-1].attn.discriminator.layers[0].weight.grad.any()


def test_only_the_head_learns_at_the_full_rate():
    tvt = tvt_on(tiny_vit())
    assert set(tvt.parameters()) - set(tvt.body_parameters()) == set(tvt.head.parameters())


@pytest.mark.parametrize(
    "variant", [{"global_pool": "avg"}, {"block_fn": ParallelScalingBlock}], ids=["avg", "parallel"]
)
def test_a_vit_of_another_kind_is_refused(variant):
    with pytest.raises(UserError, match="plain ViT's class token"):
        tvt_on(tiny_vit(**variant))
