"""What each method offers `tune`."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from noisebench import Noise, versions
from noisebench.errors import UserError
from noisebench.models.probe import SiteProbe
from noisebench.models.sites import find_sites
from noisebench.models.small_resnet import SmallResNet
from noisebench.noise import Method, find_method
from noisebench.noise.measuring import activations

OPTIONS = (
    "def __init__(self, strength, *, size: int = 3, cap: float = None): super().__init__(strength)"
)
# These stop at the strength at which a sample no longer outweighs the others in its mix.
CAPPED = {"linear_transform": 0.5, "linear_transform_optimal": 1.0}


@pytest.mark.parametrize(
    "name", [*versions.RESERVED_METHODS[1:], "spatial_dropout", "gaussian_dropout", "rdrop"]
)
def test_built_in_methods_get_equal_energies_and_as_many_usable_stages(name):
    method, features = find_method(name), activations(512, 8, 7, 7)
    low, high = (
        (
            (method.create(strength, {})(features) - features).square().sum()
            / features.square().sum()
        ).item()
        for strength in method.search_strengths
    )
    assert low == pytest.approx(0.03, rel=0.2)
    if name in CAPPED:
        assert method.search_strengths[1] == CAPPED[name] and high < 1
    else:
        assert high == pytest.approx(1, rel=0.2)
    assert len(method.search_stages) == 3 and not method.search_options
    probe = SiteProbe(SmallResNet(5), 28, 5)
    for stage in method.search_stages:
        noise = method.create(method.search_strengths[0], {})
        assert probe.check(noise, find_sites(probe.backbone, stage), training=True)


def test_the_baseline_has_no_strengths():
    assert find_method("none").search_strengths is None


@given(default=st.floats(1e-6, 1e3), room=st.floats(1, 100) | st.just(math.inf))
def test_the_default_range_holds_the_default_strength_and_keeps_within_the_limit(default, room):
    noise = type("Mine", (Noise,), {"default_strength": default, "max_strength": default * room})
    low, high = Method("mine", noise, "", None, 0).search_strengths
    assert 0 < low < default <= high <= default * room


def test_declarations_are_read_as_people_write_them(plugin):
    lines = ["search_strengths = [1, 2]", "search_stages = ('mid + late')", OPTIONS]
    plugin("mine", "\n".join([*lines, "search_options = {'size': [2.0, 5], 'cap': (None, 1)}"]))
    method = find_method("mine")
    assert (method.search_strengths, method.search_stages) == ((1, 2), ("mid+late",))
    assert method.search_options == {"size": (2, 5), "cap": (None, 1)}


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("search_strengths", "(0, 1)", "greater than 0"),
        ("search_strengths", "(0.5, 0.1)", "low <= high"),
        ("search_strengths", "(0.5, 2)", "max_strength"),
        ("search_strengths", "(0.1, 0.2, 0.3)", "at most 2"),
        ("search_strengths", "(0.1,)", "search_strengths"),
        ("search_stages", "()", "at least 1"),
        ("search_options", "{'sise': (1,)}", "Did you mean 'size'"),
        ("search_options", "{'size': 3}", "search_options.*tuple"),
        ("search_options", "{'size': ('big',)}", "size: .*integer"),
    ],
)
def test_a_wrong_declaration_is_named_and_stops_only_tuning(plugin, name, value, message):
    plugin("mine", f"max_strength = 1\n{name} = {value}\n{OPTIONS}")
    method = find_method("mine")
    with pytest.raises(UserError, match=f"method 'mine': .*{message}"):
        getattr(method, name)
    assert method.describe_search().startswith("unreadable")
    assert method.create(None, {}).strength == 0.1
