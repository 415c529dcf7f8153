import shutil
from pathlib import Path

import pytest
import torch

from noisebench import create_noise


@pytest.fixture(autouse=True)
def examples():
    shutil.copytree(Path(__file__).parents[2] / "docs" / "examples", "plugins")


def test_learned_scale():
    noise, features = create_noise("learned_scale", 0.1), torch.ones(1, 2, 200, 200)
    noise.prepare(features)
    noise.load_state_dict({"shares": torch.tensor([3.0, 1]).log().view(2, 1, 1)})
    variances = noise(features).var((0, 2, 3))
    assert variances.tolist() == pytest.approx([0.015, 0.005], rel=0.03)
    variances[0].backward()  # of 0.02 p, p = 3/4: the slope is 0.02 p (1 - p)
    assert noise.shares.grad.flatten().tolist() == pytest.approx([0.00375, -0.00375], rel=0.03)
