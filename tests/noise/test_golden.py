"""A built-in method counts in a run's id by its version, so its output must not change unseen.

These values are a record of behaviour, not a proof of it; the other tests hold the references.
"""

import json
from functools import partial
from pathlib import Path

import pytest
import torch

from noisebench import versions
from noisebench.noise import find_method
from noisebench.seeding import seed_everything

GOLDEN = json.loads(Path(__file__).with_name("golden.json").read_text())
VARIANTS = {
    "dropout": [{"per_channel": False}],
    "dropblock": [{"per_channel": False}, {"block_size": 2}, {"ramp": True}],
    "gaussian_iid": [{"per_channel": False}, {"scale": "absolute"}],
    "gaussian_correlated": [{"per_channel": True}, {"scale": "absolute"}],
    "gch": [
        {"normalization": "wick", "beta": 2},
        {"boundary": "ring", "energy_budget": 5},
        {"boundary": "periodic", "mass": 0.5},
        {"boundary": "neumann", "conductance": [1, 3]},
        {"kernel": "white"},
        {"kernel": "white", "normalization": "wick"},
        {"alpha": 0.5, "per_channel": True, "base_resolution": 3},
    ],
    "linear_transform": [{"detach": True}],
}
BY_COIN = ("cutmix", "mixstyle", "dsu")  # seed 0 makes them skip the batch


def fingerprint(method):
    """Projections of the output and of the gradient, for each variant and memory layout."""
    steps = torch.arange(4 * 3 * 5 * 6.0).view(4, 3, 5, 6)
    values = []
    for options in [{}, *VARIANTS.get(method.name, [])]:
        for layout in (torch.contiguous_format, torch.channels_last):
            features = (steps.sin() + 0.5).contiguous(memory_format=layout).requires_grad_()
            noise = method.create(0.4, options)
            noise.progress = 0.5
            seed_everything(1 if method.name in BY_COIN else 0)
            projection = (noise(features) * (0.7 * steps).cos()).sum()
            projection.backward()
            values += [projection.item(), (features.grad * (0.3 * steps).cos()).sum().item()]
    if method.noise.overrides("loss", "training_loss"):
        seed_everything(1)
        model = torch.nn.Sequential(noise, torch.nn.Flatten(), torch.nn.Linear(90, 4))
        criterion = partial(noise.loss, criterion=torch.nn.functional.cross_entropy)
        values.append(noise.training_loss(model, steps.sin(), torch.arange(4), criterion).item())
    return [round(value, 4) for value in values]


@pytest.mark.parametrize("name", versions.METHODS)
def test_behaviour_changes_only_with_the_version(name):
    method = find_method(name)
    key, found = f"{name} {method.source}", fingerprint(method)
    assert key in GOLDEN, f'Add to golden.json: "{key}": {found}'
    assert found == pytest.approx(GOLDEN[key], abs=2e-3), (
        f"{name} behaves differently. Raise its version in versions.py."
    )
