from functools import partialmethod

import pytest
import torch
from torch._dynamo.utils import counters

from noisebench.noise import list_methods
from tests.tiny import trainer_of

METHODS = [method.name for method in list_methods()[0] if method.builtin and method.name != "none"]


def first_losses(method, compiled):
    recipe = {"steps": 3, "lr": 0.01, "compile": compiled}
    trainer = trainer_of(1, recipe=recipe, methods=[{"name": method, "stages": "mid"}])
    trainer.validation = None
    trainer.train()
    return [point["loss"] for point in trainer.state.curves]


@pytest.mark.parametrize(
    ("method", "backend"),
    [("gch", "eager"), *(pytest.param(m, "inductor", marks=pytest.mark.slow) for m in METHODS)],
)
def test_a_compiled_backbone_meets_the_same_noise(method, backend, monkeypatch):
    monkeypatch.setattr(
        torch.nn.Module, "compile", partialmethod(torch.nn.Module.compile, backend=backend)
    )
    torch.compiler.reset()
    counters.clear()
    assert first_losses(method, True) == pytest.approx(first_losses(method, False), abs=1e-4)
    # One graph up to the site and one after it, and no more for later steps.
    assert counters["stats"]["unique_graphs"] >= 2
    assert counters["stats"]["unique_graphs"] < 6
