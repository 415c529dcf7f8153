"""Scoring rule 3: no ranked prediction uses another test image, wherever the state is kept."""

from pathlib import Path

import pytest
import torch

from noisebench import load_results
from noisebench.errors import UserError
from noisebench.evaluation import evaluator
from noisebench.results.runs import RunFolder
from tests import tiny

# 400 test images. The batch audit shows a method 256 in a row, and so cannot see these.
SUITE = {"subset": {"per_class": {"train": 50, "test": 40}}, "recipe": {"epochs": 1}}
RECENTRE = """
def recentre(state, features, after=300):
    state = state.setdefault(features.shape[1:], {})
    state["count"] = state.get("count", 0) + len(features)
    state["sum"] = state.get("sum", 0) + features.detach().sum(0)
    if state["count"] > after:
        return features - state["sum"] / state["count"]
    return features + (len(features) == 3)  # which only the check of the site sees
"""
PLACES = {
    "module": ("STATE = {}", "", "STATE"),
    "module_at_once": ("STATE = {}\nrecentre.__defaults__ = (3,)", "", "STATE"),
    "class_attribute": ("", "state = {}", "self.state"),
    "closure": ("state = (lambda kept: lambda: kept)({})", "", "state()"),
    "instance": ("", "", "vars(self).setdefault('state', {})"),
    "library": ("", "", "torch.left_by_a_plugin"),
}
BUFFER = """
def setup(self, channels, height, width):
    self.register_buffer("seen", torch.zeros(()))
    self.register_buffer("previous", torch.zeros(channels, height, width))
def perturb(self, features):
    noisy = features + self.previous * (self.seen > 300) + (len(features) == 3)
    self.seen += len(features)
    self.previous = features[-1]
    return noisy
"""
MODEL = """
import torch
from torch import nn
{top}
class Net(nn.Linear):
    def forward(self, images):
        logits = super().forward(images.flatten(1) / 30)
        return logits if self.training else {at_test}

def build(classes):
    return Net(3 * 28 * 28, classes)
"""


def write_method(name, top, in_class, state):
    body = f"{in_class}\ndef perturb(self, features): return recentre({state}, features)"
    tiny.write_plugin(name, body)
    with Path(f"plugins/{name}.py").open("a") as file:
        file.write(f"{RECENTRE}\n{top}\n")


def at_test(*names):
    return [{"name": name, "active": "test"} for name in names]


def evaluations():
    rows = load_results(tiny.RESULTS).drop_duplicates("eval_id").itertuples()
    return {r.method: RunFolder(tiny.RESULTS, r.run_id).evaluation(r.eval_id) for r in rows}


def test_a_method_that_uses_earlier_images_has_no_result(monkeypatch):
    monkeypatch.setattr(torch, "left_by_a_plugin", {}, raising=False)
    for name, place in PLACES.items():
        write_method(name, *place)
    tiny.write_plugin("buffer", BUFFER)
    with pytest.raises(UserError, match="scores differently by itself"):
        tiny.run(methods=at_test(*PLACES, "buffer"), **SUITE)
    records = evaluations()
    assert records.pop("none").status == "ok"
    assert {name: record.status for name, record in records.items()} == dict.fromkeys(
        [*PLACES, "buffer"], "failed"
    )
    assert all("scores differently by itself" in record.cause for record in records.values())


def test_state_outside_the_plugin_is_found_even_once_it_has_stopped_changing(monkeypatch):
    monkeypatch.setattr(torch, "left_by_a_plugin", {}, raising=False)
    tiny.write_plugin(
        "frozen",
        """
        def perturb(self, features):
            kept = torch.left_by_a_plugin.setdefault(features.shape[1:], [])
            if len(kept) < 100:
                kept.append(features.mean(0))
                return features + (len(features) == 3)
            return features - torch.stack(kept).mean(0)
        """,
    )
    with pytest.raises(UserError, match="scores differently by itself"):
        tiny.run(methods=at_test("frozen"))


def test_nothing_is_carried_from_one_set_to_the_next():
    write_method("late", *PLACES["module"])  # 350 images in all, in sets of 50
    metrics = tiny.run(methods=at_test("late"), corruptions={"names": ["contrast"]})
    fifth = metrics.query("severity == 5").set_index("method").nll
    assert fifth["late"] == pytest.approx(fifth["none"], abs=1e-6)


@pytest.mark.parametrize(
    ("top", "expression"),
    [
        (f"{RECENTRE}\nSTATE = {{}}", "recentre(STATE, logits)"),
        ("", "logits - logits.mean(0) * (len(logits) > 100)"),
    ],
)
def test_a_users_model_that_uses_other_images_has_no_result(top, expression):
    Path("net.py").write_text(MODEL.format(top=top, at_test=expression))
    with pytest.raises(UserError, match="scores differently by itself"):
        tiny.run(model="net.py:build", **SUITE)


def test_honest_code_keeps_its_result_though_it_is_random_cached_or_magnifies_rounding():
    dropped = "nn.functional.dropout(logits, 0.5, training=True)"
    Path("net.py").write_text(MODEL.format(top="", at_test=dropped))
    assert tiny.ranked(tiny.run(model="net.py:build")).status == "ok"
    tiny.write_plugin(
        "honest",
        """
        masks = {}
        def perturb(self, features):
            mask = self.masks.setdefault(features.shape[1:], torch.ones(features.shape[1:]))
            return features + mask * torch.randn_like(features) + (features * 1e7).sin()
        """,
    )
    row = tiny.ranked(tiny.run(name="other", methods=at_test("honest")), method="honest")
    assert (row.status, row.batch_dependent) == ("ok", False)


def test_our_own_code_and_noise_in_training_are_built_once_and_not_checked(monkeypatch):
    monkeypatch.delattr(evaluator, "StateCheck")
    tiny.write_plugin("trained", "def perturb(self, features): return features * 2")
    assert set(tiny.run(methods=["trained", *at_test("dropout")]).status) == {"ok"}
