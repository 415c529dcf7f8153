"""An algorithm of the user's own: the example in docs/adaptation.md, from plugins/ to weights."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch.nn.functional as F
from typer.testing import CliRunner

from noisebench.cli.app import app
from noisebench.errors import UserError
from noisebench.noise import find_method
from noisebench.training.algorithms import find_algorithm
from tests.adaptation.support import needs_of, trained_weights, write_domains
from tests.adaptation.test_losses import CLASSES, SOURCE, array, batch_of, build
from tests.tiny import same

MANUAL = Path(__file__).parents[2] / "docs/adaptation.md"
[EXAMPLE] = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
PLUGIN = Path("plugins/coral.py")


@pytest.fixture(autouse=True)
def plugin(own_folder):
    PLUGIN.parent.mkdir()
    PLUGIN.write_text(EXAMPLE)


def test_the_example_adds_the_loss_of_its_paper():
    algorithm, batch = build("coral", weight=3), batch_of()
    logits = algorithm(batch.images)
    gap = np.cov(array(logits[:SOURCE]).T) - np.cov(array(logits[SOURCE:]).T)
    coral = np.linalg.norm(gap, "fro") ** 2 / (4 * CLASSES**2)  # Eq. 1
    expected = F.cross_entropy(logits[:SOURCE], batch.labels).item() + 3 * coral
    assert algorithm.loss(batch, F.cross_entropy).item() == pytest.approx(expected, rel=1e-5)


def test_a_run_counts_the_plugins_text_and_trains_from_its_snapshot():
    write_domains()
    first = needs_of("coral")[0].run
    weights = trained_weights(first)
    PLUGIN.write_text(EXAMPLE.replace("/ 4", "/ 2"))
    edited = needs_of("coral")[0].run
    PLUGIN.unlink()
    assert edited.run_id != first.run_id
    assert not same(trained_weights(edited), weights)
    assert same(trained_weights(first), weights)


def test_it_is_listed_as_an_algorithm_and_is_no_method():
    methods, _, algorithms = CliRunner().invoke(app, ["methods"]).output.partition("Algorithm ")
    assert "coral" not in methods
    assert all(word in algorithms for word in ("dann", "coral", "covariances", "weight=1.0"))
    with pytest.raises(UserError, match="unknown method 'coral'"):
        find_method("coral")


def test_it_cannot_take_the_name_of_a_built_in_algorithm():
    PLUGIN.write_text(EXAMPLE.replace('"coral"', '"dann"'))
    with pytest.raises(UserError, match=r"two algorithms cannot share .*dann\.py.*coral\.py"):
        find_algorithm("dann")


def test_a_fault_that_an_edit_brings_is_shown_with_its_line_before_anything_trains():
    write_domains()
    needs_of("coral")
    PLUGIN.write_text(EXAMPLE + "\n    def __init__(self, *given):\n        1 / 0\n")
    line = PLUGIN.read_text().count("\n")
    with pytest.raises(UserError, match=rf"algorithm 'coral': .*coral\.py, line {line}: Zero"):
        needs_of("coral")
