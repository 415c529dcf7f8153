"""Rows that train nothing of their own: ensembles, and checkpoints from elsewhere."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import noisebench
from noisebench.cli.submissions import submit
from noisebench.data.pack import Pack
from noisebench.errors import UserError
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.loading import load_benchmarks
from noisebench.results.runs import RunFolder
from noisebench.suite import expand
from tests import tiny
from tests.in_process import plan_in_process
from tests.submissions.support import faults_of
from tests.suite.test_rounds import Bowl, expanded
from tests.test_golden import write_images

PAIRS = {"name": "none", "label": "pairs", "ensemble": 2}
SHORT = {"recipe": {"epochs": 1, "batch_size": 64}, "seeds": [0, 1, 2, 3], "methods": [PAIRS]}


def board():
    return Leaderboard(*load_benchmarks([tiny.RESULTS], ["tiny"]))


def rows():
    return board().rows().set_index("label")


def test_an_ensemble_averages_the_probabilities_of_finished_seeds_and_verifies(monkeypatch):
    tiny.run(**SHORT | {"methods": ["none"]})
    plan = plan_in_process(tiny.write_suite(**SHORT), tiny.RESULTS).plan
    assert (len(plan.due("train")), len(plan.due("evaluate"))) == (0, 2)
    metrics = tiny.run(**SHORT)
    test = Pack(tiny.resolved(**SHORT).benchmark.dataset.splits["test"])
    expected = []
    for seeds in ([0, 1], [2, 3]):
        loaded = [noisebench.load_model(seed=seed) for seed in seeds]
        images = torch.stack([loaded[0][1](test.image(row)) for row in range(50)])
        mean = sum(model(images).softmax(1) for model, _ in loaded).detach().numpy() / 2
        expected.append(-np.log(mean[np.arange(50), test.labels]).mean())
        assert tiny.ranked(metrics, label="pairs", seed=seeds[0]).nll == pytest.approx(
            expected[-1], abs=1e-5
        )
    row = rows().loc["pairs"]
    assert row["nll"] == pytest.approx(np.mean(expected), abs=1e-5)
    assert (row["seeds"], row["pairs"], row["incomplete"]) == (2, 2, False)
    assert board().costs[board().settings.query("label == 'pairs'").index].item() == 2
    submit("tiny", "Us", [])
    assert not faults_of("tiny.noisebench.zip", "tiny")

    honest = expand._ensemble
    with monkeypatch.context() as patch:  # a seed with itself, as a stand-in for any other choice
        patch.setattr(expand, "_ensemble", lambda entry, runs: honest(entry, [runs[0]] * 2))
        tiny.run(**SHORT)
        Path("tiny.noisebench.zip").unlink()
        submit("tiny", "Us", [])
    assert "averages the wrong runs" in faults_of("tiny.noisebench.zip", "tiny")["seeds"]


def test_an_ensemble_follows_its_members_weights(monkeypatch):
    keys = SHORT | {"seeds": [0, 1]}
    before = tiny.run(**keys)
    RunFolder(tiny.RESULTS, tiny.ranked(before, label="none", seed=1).run_id).weights_file(
        "last"
    ).unlink()
    backward = torch.Tensor.backward
    monkeypatch.setattr(torch.Tensor, "backward", lambda loss: backward(2 * loss))
    fog = {"names": ["fog"], "severities": [1]}
    tiny.run(name="other", **keys | {"methods": ["none"], "seeds": [1], "corruptions": fog})
    stored = noisebench.load_results().query("benchmark == 'tiny' and label == 'pairs'")
    assert set(stored.status) == {"pending"}
    after = tiny.run(**keys)
    assert tiny.ranked(after, label="pairs").nll != tiny.ranked(before, label="pairs").nll

    for file in tiny.RESULTS.glob("runs/*/*.safetensors"):
        file.unlink()
    more = keys | {"methods": [PAIRS | {"name": "dropout", "active": "test"}]}
    plan = plan_in_process(tiny.write_suite(**more), tiny.RESULTS).plan
    [ensemble] = (job for job in plan.due("evaluate") if "pairs" in job.title)
    assert ensemble.after == [job.output for job in plan.due("train")] and len(ensemble.after) == 2


def test_a_member_that_fails_fails_its_own_repeat(monkeypatch):
    backward, calls = torch.Tensor.backward, iter(range(10**6))
    factor = lambda: float("nan") if next(calls) == 8 else 1  # noqa: E731 (in the second run)
    monkeypatch.setattr(torch.Tensor, "backward", lambda loss: backward(loss * factor()))
    with pytest.raises(UserError, match="diverged: its member of seed 1"):
        tiny.run(**SHORT)
    stored = noisebench.load_results().query("label == 'pairs'")
    assert dict(zip(stored.seed, stored.status, strict=True)) == {0: "diverged", 2: "ok"}


def test_under_tune_an_ensemble_takes_its_methods_winner_and_no_two_repeats_share_a_run():
    methods = [{"name": "gch", "ensemble": 3}, "dropout"]
    keys = {"methods": methods, "tune": {"budget": 4}, "seeds": {"up_to": 10}}
    expansion = expanded(Bowl(strength=0.7), **keys)
    assert {trial.label for trial in expansion.benchmark.search} == {"none", "gch", "dropout"}
    assert expansion.benchmark.comparisons == 3 and not expansion.benchmark.growing
    single = [trial for trial in expansion.benchmark.trials if trial.label == "gch"]
    repeats = [each for each in expansion.planned if each.trial.label == "gch (ensemble of 3)"]
    assert [run for each in repeats for run in each.run_ids] == [t.run_id for t in single[:9]]
    assert [each.trial.seed for each in repeats] == [0, 3, 6]


def test_a_row_with_fewer_repeats_than_a_look_has_its_interval():
    tiny.run(**SHORT | {"seeds": {"up_to": 4}})
    row = rows().loc["pairs"]
    assert row["pairs"] == 2 and row["low"] < row["difference"] < row["high"]


def test_checkpoints_score_as_they_did_where_they_were_trained():
    write_images()
    data = {"dataset": "images", "subset": {}, "seeds": [0, 1, 2]}
    normalize = {"mean": [0.3] * 3, "std": [0.4] * 3}
    recipe = {"epochs": 1, "batch_size": 16}
    old = tiny.run(name="old", recipe=recipe | {"normalize": normalize}, **data)
    for seed in (0, 1):
        state = noisebench.load_model(benchmark="old", seed=seed)[0].state_dict()
        for name in ("fc.weight", "fc.bias"):
            state[name] = state[name].flip(0)
        torch.save({"net": {f"module.{k}": v for k, v in state.items()}}, f"{seed}.pt")
    entry = {"label": "old runs", "checkpoints": ["0.pt", "1.pt"], "normalize": normalize}
    entry["classes"] = [str(label) for label in reversed(range(10))]
    metrics = tiny.run(methods=[entry], recipe=recipe, **data)
    expected = [tiny.ranked(old, seed=seed).nll_scaled for seed in (0, 1)]
    found = [tiny.ranked(metrics, label="old runs", seed=seed).nll_scaled for seed in (0, 1)]
    assert found == pytest.approx(expected, abs=1e-6)
    row = rows().loc["old runs"]
    assert row["nll_scaled"] == pytest.approx(np.mean(expected), abs=1e-6)
    assert (row["description"], row["pairs"]) == ("trained elsewhere", 2)

    submit("tiny", "Us", [])
    assert not faults_of("tiny.noisebench.zip", "tiny")
    shutil.copy(RunFolder(tiny.RESULTS, old.run_id.iloc[-1]).weights_file("last"), "1.pt")
    assert "model" in faults_of("tiny.noisebench.zip", "tiny")
    Path("1.pt").unlink()
    assert not faults_of("tiny.noisebench.zip", "tiny")
    tiny.write_suite("without", recipe=recipe, **data)
    assert "settings" in faults_of("tiny.noisebench.zip", "without")


OWN = {"checkpoints": "a.pt", "normalize": "imagenet", "classes": list("0123456789")}


def test_validation_that_was_cut_from_the_training_images_cannot_judge_checkpoints():
    classes = list(tiny.resolved().benchmark.dataset.classes)
    torch.save(tiny.trainer_of().network.weights(), "a.pt")
    benchmark = tiny.resolved(methods=[OWN | {"classes": classes}]).benchmark
    assert [each.split for each in benchmark.tasks[0].conditions] == ["test"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (PAIRS | {"ensemble": 3}, "needs 3 seeds, and the suite has 2"),
        (PAIRS | {"label": "none"}, "is the baseline's"),
        (PAIRS | {"label": "gch"}, "stands for different things"),
        ({"name": "gch", "strengths": 0.3, "ensemble": 2}, "takes its settings"),
        (OWN | {"checkpoints": ["a.pt", "b.pt", "c.pt"]}, "needs 3 seeds"),
        (OWN | {"checkpoints": ["a.pt", "./a.pt"]}, "twice"),
        (OWN | {"checkpoints": "b.pt"}, r"b\.pt does not exist"),
        (OWN | {"name": "dropout"}, "Remove `name`"),
        ({"checkpoints": "a.pt"}, "normalised.*beside `checkpoints`"),
        ({"name": "gch", "normalize": "imagenet"}, "describes `checkpoints`"),
        (OWN, "not a state dict of this model"),
    ],
)
def test_a_mistake_is_named_before_anything_trains(entry, message):
    write_images()
    torch.save({"weight": torch.ones(1)}, "a.pt")
    with pytest.raises(UserError, match=message):
        tiny.resolved(dataset="images", subset={}, methods=["gch", entry], seeds=[0, 1])
