"""Scoring rule 1: the checkpoint and the temperature."""

import math

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar

from noisebench.results.runs import RunFolder
from noisebench.results.stores import read_table
from noisebench.training import loop
from noisebench.training.selection import fit_temperature, is_surely_better, replaces_best
from tests import tiny


def picked(rule, **columns):
    curves = [
        {f"validation_{name}": value for name, value in zip(columns, values, strict=True)}
        for values in zip(*columns.values(), strict=True)
    ]
    best = None
    for index in range(len(curves)):
        if replaces_best(rule, curves[: index + 1], None if best is None else curves[best]):
            best = index
    return best


@pytest.mark.parametrize(
    ("nlls", "eces", "best"),
    [
        ([0.9, 0.5, 0.7], [0.01, 0.2, 0.01], 1),
        ([0.5, 0.5005], [0.2, 0.1], 1),
        ([0.5005, 0.5], [0.1, 0.2], 0),
        ([0.5, 0.5008, 0.5016], [0.3, 0.2, 0.1], 1),
    ],
)
def test_under_nll_ece_breaks_near_ties(nlls, eces, best):
    assert picked("nll", nll=nlls, ece=eces) == best


def test_each_rule_reads_its_own_metric_and_the_later_checkpoint_wins_a_tie():
    columns = {
        "nll": [0.5, 0.6, 0.7, 0.8],
        "ece": [0.1] * 4,
        "top1": [0.7, 0.8, 0.8, 0.6],
        "nll_scaled": [0.5, 0.4, 0.6, 0.7],
    }
    assert [picked(rule, **columns) for rule in ("nll", "nll_scaled", "top1")] == [0, 1, 2]


def test_the_best_of_equally_good_checkpoints_rarely_replaces_the_last():
    generator = torch.Generator().manual_seed(0)

    def share_replaced(gain):
        replaced = 0
        for losses in torch.randn(400, 60, 150, generator=generator):
            earlier = losses[:-1] - gain
            replaced += is_surely_better(earlier[earlier.mean(1).argmin()], losses[-1], 59)
        return replaced / 400

    assert share_replaced(0.0) <= 0.05
    assert share_replaced(0.5) > 0.95


@pytest.mark.parametrize(("gain", "epoch"), [(0.02, 3), (1.0, 1)])
def test_an_earlier_checkpoint_needs_a_clear_lead_also_after_resuming(gain, epoch, monkeypatch):
    scatter = torch.tensor([-1.0, 1.0]).repeat(50)  # a standard error of 0.1
    last = torch.full((100,), 3.0)
    epochs = iter([last - gain + scatter, last + 1, last, last])

    def validate(*_):
        losses = next(epochs)
        return {"validation_nll_scaled": losses.mean().item()}, losses

    monkeypatch.setattr(loop, "validate", validate)
    for _ in ("whole", "resumed at the last epoch"):
        trainer = tiny.trainer_of(recipe={"epochs": 3, "batch_size": 225})
        trainer.train()
        assert trainer.state.best_step == 2 * epoch


def test_the_curves_scaled_nll_is_the_one_that_evaluation_finds():
    metrics = tiny.run()
    row = metrics.query("split == 'validation' and checkpoint == 'last'").iloc[0]
    curves = read_table(RunFolder(tiny.RESULTS, row.run_id).curves_file).to_pandas()
    assert curves.validation_nll_scaled.iloc[-1] == pytest.approx(row.nll_scaled, abs=1e-5)
    assert row.nll_scaled < row.nll


@given(seed=st.integers(0, 1000), scale=st.floats(0.3, 20))
def test_the_temperature_is_scipys_minimum(seed, scale):
    generator = torch.Generator().manual_seed(seed)
    logits = torch.randn(200, 7, generator=generator)
    labels = torch.multinomial((2 * logits).softmax(1), 1, generator=generator)[:, 0]
    logits *= scale
    best = minimize_scalar(
        lambda t: F.cross_entropy(logits.double() / t, labels).item(), bounds=(0.05, 20)
    )
    batches = list(zip(logits.split(64), labels.split(64), strict=True))
    assert fit_temperature(batches) == pytest.approx(best.x, rel=1e-3)


@given(seed=st.integers(0, 1000), log_scale=st.floats(-3, 6))
def test_a_fit_that_runs_to_a_bound_is_no_fit(seed, log_scale):
    logits = torch.randn(100, 5, generator=torch.Generator().manual_seed(seed))
    logits *= math.exp(log_scale)
    assert fit_temperature([(logits, logits.argmax(1))]) == 1
    assert fit_temperature([(logits, logits.argmin(1))]) == 1
