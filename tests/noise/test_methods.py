import copy

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from noisebench import entropy, versions
from noisebench.noise import create_noise, energy
from noisebench.seeding import seed_everything

MIXING = ["linear_transform", "linear_transform_optimal"]
# These draw on the host, as one number for the batch, which torch.compile cannot trace.
AUGMENTING = ["mixup", "cutmix", "manifold_mixup", "noisy_feature_mixup", "mixstyle", "dsu"]
SETTINGS = [(name, {}) for name in versions.METHODS] + [
    ("dropout", {"per_channel": False}),
    ("dropblock", {"per_channel": False, "block_size": 2, "ramp": True}),
    ("gaussian_iid", {"per_channel": False, "scale": "absolute"}),
    ("gaussian_correlated", {"per_channel": True}),
    ("gch", {"per_channel": True, "boundary": "ring", "alpha": 0.5}),
    ("gch", {"kernel": "white", "normalization": "wick", "base_resolution": 3}),
    ("linear_transform", {"detach": True}),
]
every_setting = pytest.mark.parametrize(("name", "options"), SETTINGS)


def seeded_call(noise, features):
    seed_everything(1)
    return noise(features)


def injected_energy(noise, features):
    return ((noise(features) - features).square().mean() / features.square().mean()).item()


@every_setting
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_dtype_and_layout_are_kept(name, options, layout):
    noise = create_noise(name, **options)  # one instance, for maps of every size
    for dtype in (torch.float16, torch.bfloat16, torch.float32, torch.float64):
        for shape in [(3, 4, 5, 7), (1, 4, 6, 6), (2, 3, 1, 1)]:
            output = noise(torch.randn(shape).to(dtype, memory_format=layout))
            assert (output.shape, output.dtype) == (shape, dtype)
            assert output.is_contiguous(memory_format=layout) and output.isfinite().all()


@every_setting
def test_only_mixing_methods_depend_on_other_samples(name, options):
    noise, features = create_noise(name, **options), torch.randn(4, 8, 7, 7)
    changed = torch.cat([features[:1], 10 * torch.randn(3, 8, 7, 7)])
    same = torch.equal(seeded_call(noise, features)[0], seeded_call(noise, changed)[0])
    assert same == (name not in MIXING + AUGMENTING)


@every_setting
def test_no_value_is_read_on_the_host(name, options, monkeypatch):
    monkeypatch.setattr("random.random", lambda: 0.01)  # some methods skip a share of the batches
    monkeypatch.setattr(torch, "_sample_dirichlet", torch.empty_like)  # it has no meta kernel
    # Reading a value of a meta tensor raises; on a GPU it would wait for the device.
    assert create_noise(name, **options)(torch.empty(2, 4, 7, 7, device="meta")).is_meta


@pytest.mark.parametrize(("name", "options"), [s for s in SETTINGS if s[0] not in AUGMENTING])
def test_compiles_to_one_graph(name, options):
    torch.compiler.reset()
    noise, features = create_noise(name, **options), torch.randn(2, 4, 7, 7, requires_grad=True)
    expected = seeded_call(noise, features)
    compiled = torch.compile(noise, backend="eager", fullgraph=True)
    torch.testing.assert_close(seeded_call(compiled, features), expected)


def test_compiled_gate_stays_float32_under_autocast():
    noise, features = create_noise("gch"), torch.randn(2, 4, 7, 7)
    expected = seeded_call(noise, features)
    with torch.autocast("cpu"):
        found = seeded_call(torch.compile(noise, backend="aot_eager", fullgraph=True), features)
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize("name", ["gch", "gaussian_correlated"])
def test_compiles_before_any_eager_call_and_at_new_sizes(name):
    torch.compiler.reset()
    compiled = torch.compile(create_noise(name, 0.123), backend="eager")
    for features in (torch.randn(2, 4, 7, 7), torch.randn(3, 4, 5, 6)):
        found = seeded_call(compiled, features)
        torch.testing.assert_close(found, seeded_call(create_noise(name, 0.123), features))


@pytest.mark.gpu
@every_setting
def test_never_waits_for_the_gpu(name, options):
    noise, features = create_noise(name, **options), torch.randn(4, 8, 7, 7, device="cuda").half()
    noise(features)
    torch.cuda.set_sync_debug_mode("error")
    try:
        with torch.autocast("cuda"):
            assert noise(features).dtype == torch.float16
    finally:
        torch.cuda.set_sync_debug_mode("default")


@every_setting
def test_trains_after_inference_and_after_a_copy(name, options):
    noise, features = create_noise(name, **options), torch.randn(2, 4, 5, 5, requires_grad=True)
    with torch.inference_mode():
        expected = seeded_call(noise, features)
    output = seeded_call(copy.deepcopy(noise), features)
    output.sum().backward()
    assert torch.equal(output, expected) and features.grad.any()
    assert not noise.state_dict()


def test_dropout_drops_at_its_rate_and_rescales():
    output = create_noise("dropout", 0.2)(torch.ones(64, 32, 7, 7))
    assert output.unique().tolist() == [0, 1.25]
    assert (output == 0).float().mean() == pytest.approx(0.2, abs=0.005)


@pytest.mark.parametrize("name", ["dropout", "dropblock", "gaussian_iid", "gaussian_correlated"])
@pytest.mark.parametrize("per_channel", [True, False])
def test_per_channel(name, per_channel):
    output = create_noise(name, 0.5, per_channel=per_channel)(torch.ones(8, 2, 7, 7))
    assert torch.equal(output[:, 0], output[:, 1]) != per_channel


@pytest.mark.parametrize("block_size", [2, 3, 7])
@pytest.mark.parametrize("size", [(4, 4), (7, 7), (14, 14), (28, 28), (56, 56), (5, 12), (9, 4)])
def test_dropblock_realises_its_rate(size, block_size):
    maps = max(400_000 // (size[0] * size[1]), 1000)
    output = create_noise("dropblock", 0.1, block_size=block_size)(torch.ones(8, maps // 8, *size))
    assert (output == 0).float().mean() == pytest.approx(0.1, rel=0.1)
    torch.testing.assert_close(output.mean((1, 2, 3)), torch.ones(8))


@given(height=st.integers(1, 9), width=st.integers(1, 9), block_size=st.integers(1, 6))
def test_dropblock_drops_whole_blocks_only(height, width, block_size):
    output = create_noise("dropblock", 0.3, block_size=block_size)(torch.ones(4, 8, height, width))
    dropped, block = output == 0, min(block_size, height, width)
    covered = torch.zeros_like(dropped)
    for top in range(height - block + 1):
        for left in range(width - block + 1):
            window = (..., slice(top, top + block), slice(left, left + block))
            covered[window] |= dropped[window].all(dim=(2, 3), keepdim=True)
    assert torch.equal(covered, dropped)


def test_dropblock_survives_a_sample_that_loses_everything():
    output = create_noise("dropblock", 0.5, per_channel=False)(torch.ones(32, 2, 3, 3))
    assert output.unique().tolist() == [0, 1]


@pytest.mark.parametrize(("ramp", "rate"), [(True, 0.025), (False, 0.1)])
def test_dropblock_ramp(ramp, rate):
    noise = create_noise("dropblock", 0.1, ramp=ramp)
    noise.progress = 0.25
    assert (noise(torch.ones(64, 128, 7, 7)) == 0).float().mean() == pytest.approx(rate, rel=0.1)


@pytest.mark.parametrize(
    ("gamma", "size"),
    [(0.1, (3, 3)), (0.1, (7, 7)), (0.1, (28, 28)), (0.35, (4, 9)), (1, (14, 14)), (4, (7, 7))],
)
def test_matched_energies(gamma, size):
    count = max(600_000 // (size[0] * size[1]), 3000)
    features = torch.randn(count, 1, *size).relu() * (1 + torch.rand(count, 1, 1, 1))
    gate = injected_energy(create_noise("gch", gamma), torch.ones_like(features))
    for name in ("gaussian_iid", "gaussian_correlated"):
        assert injected_energy(create_noise(name, gamma), features) == pytest.approx(gate, rel=0.03)


def test_matching_neither_reads_nor_moves_the_global_generator(monkeypatch):
    found = []
    for seed in (1, 2):
        monkeypatch.setattr(energy, "_RHO", {})
        state = torch.manual_seed(seed).get_state()
        with torch.autocast("cpu", enabled=seed == 2):
            found.append(energy.matched_sigma(torch.full((1, 2, 7, 7), 3.0), 0.35).item())
        assert torch.equal(torch.get_rng_state(), state)
    assert found[0] == found[1] == pytest.approx(3 * 0.2059, rel=0.01)


@pytest.mark.parametrize("name", ["gaussian_iid", "gaussian_correlated"])
def test_gaussian_scales(name):
    features = torch.full((4000, 1, 7, 7), 50.0, requires_grad=True)
    change = create_noise(name, 0.3, scale="absolute")(features) - features
    assert change.std().item() == pytest.approx(0.3, rel=0.02)
    create_noise(name, 0.3)(features).sum().backward()
    assert (features.grad == 1).all()  # none flows through the matched scale


def test_correlated_noise_has_the_free_fields_correlation():
    # On a 1x2 map L = [[4, -1], [-1, 4]], whose inverse is [[4, 1], [1, 4]] / 15.
    noise = create_noise("gaussian_correlated", 1, scale="absolute")(torch.zeros(50_000, 1, 1, 2))
    expected = torch.tensor([[1, 0.25], [0.25, 1]])
    torch.testing.assert_close(noise.flatten(1).T.cov(), expected, atol=0.02, rtol=0)


@pytest.mark.parametrize(
    ("name", "strength", "expected"),
    [
        ("linear_transform", 0.3, [1.3, 3.2, 4.5]),
        ("linear_transform_optimal", 1, [2.5, 2.75, 3.75]),  # (x + 9) / 4
        ("linear_transform_optimal", 0.5, [1.75, 2.375, 4.875]),
    ],
)
def test_linear_transforms_by_hand(name, strength, expected):
    output = create_noise(name, strength)(torch.tensor([1.0, 2, 6]).view(3, 1, 1, 1))
    assert output.flatten().tolist() == pytest.approx(expected)


@given(k=st.integers(1, 9), strength=st.floats(0, 1))
def test_linear_transforms_apply_the_theorys_matrices(k, strength):
    basis = torch.eye(k, dtype=torch.float64)
    for name, matrix in zip(MIXING, (entropy.cyclic_matrix, entropy.optimal_matrix), strict=True):
        applied = create_noise(name, strength)(basis[..., None, None]).flatten(1)
        torch.testing.assert_close(applied - basis, torch.from_numpy(matrix(k, strength)))


@pytest.mark.parametrize("name", MIXING)
def test_linear_transforms_leave_a_lone_sample_exactly(name):
    features = torch.randn(1, 4, 3, 3)
    assert torch.equal(create_noise(name)(features), features)


@pytest.mark.parametrize(("detach", "gradient"), [(False, [0.7, 0.3, 0]), (True, [1, 0, 0])])
def test_linear_transform_detach(detach, gradient):
    features = torch.randn(3, 1, 1, 1, requires_grad=True)
    create_noise("linear_transform", detach=detach)(features)[0].sum().backward()
    assert features.grad.flatten().tolist() == pytest.approx(gradient)


def test_salt_and_pepper_uses_each_samples_own_extremes():
    features = torch.randn(2, 100, 20, 20) * torch.tensor([1.0, 10]).view(2, 1, 1, 1)
    for clean, noisy in zip(features, create_noise("salt_and_pepper", 0.2)(features), strict=True):
        shares = [(noisy == value).float().mean() for value in (clean.max(), clean.min(), clean)]
        assert shares == pytest.approx([0.1, 0.1, 0.8], abs=0.007)


def test_rescale_multiplies_every_feature_alike():
    features = torch.tensor([2.0, -4.0]).view(1, 2, 1, 1)
    assert create_noise("rescale", 0.5)(features).flatten().tolist() == [3, -6]
