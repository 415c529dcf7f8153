from functools import partialmethod

import pytest
import torch
from torch._dynamo.utils import counters

from noisebench import versions
from tests.tiny import trainer_of

METHODS = versions.RESERVED_METHODS[1:]


def first_losses(method, compiled, stage="mid"):
    recipe = {"steps": 3, "lr": 0.01, "compile": compiled}
    trainer = trainer_of(1, recipe=recipe, methods=[{"name": method, "stages": stage}])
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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "stage"),
    [("dropconnect", "weights"), ("sam", "input"), ("mixup", "pixels|early|mid")],
)
def test_weights_second_passes_and_alternatives_survive_compiling(method, stage, monkeypatch):
    monkeypatch.setattr(
        torch.nn.Module, "compile", partialmethod(torch.nn.Module.compile, backend="aot_eager")
    )
    torch.compiler.reset()
    compiled = first_losses(method, True, stage)
    assert compiled == pytest.approx(first_losses(method, False, stage), abs=1e-4)
