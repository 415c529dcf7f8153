"""Evaluations without a test set, and the Top-1 on training images."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from noisebench.data.pack import Pack
from noisebench.evaluation import evaluator
from noisebench.models.small_resnet import SmallResNet
from noisebench.pipeline import jobs
from noisebench.pipeline.work import RunJob
from noisebench.results.runs import RunFolder
from noisebench.results.stores import read_table
from noisebench.suite.specs import Condition
from noisebench.training import loop
from noisebench.training.devices import Devices
from tests import tiny
from tests.data.helpers import split_files, write_files
from tests.evaluation.test_audit import MEMORY


@pytest.fixture
def first_checkpoint_is_best(monkeypatch):
    """A high rate cannot stand in for this: whether it goes astray depends on the CPU."""
    monkeypatch.setattr(loop, "replaces_best", lambda rule, curves, best: best is None)


def folder_of(row):
    return RunFolder(tiny.RESULTS, row.run_id)


def evaluate_for_tuning(row):
    """Return the record and the scores of a finished trial, evaluated again without its test."""
    folder = folder_of(row)
    run, spec = folder.record().spec, folder.evaluation(row.eval_id).spec
    spec = type(spec)(**dict(spec.model_dump(), test=None))
    validation = Condition(split="validation", data=run.validation)
    job = RunJob(run=run, starting_weights=None)
    jobs.evaluate(job, spec, [validation], tiny.RESULTS, Devices())
    return folder.evaluation(spec.eval_id), read_table(folder.scores_file(spec.eval_id)).to_pandas()


def validation_row(metrics, method):
    rows = metrics.query("split == 'validation' and checkpoint == 'best' and method == @method")
    return rows.iloc[0]


@pytest.mark.usefixtures("first_checkpoint_is_best")
@pytest.mark.parametrize("epochs", [1, 4])
def test_tuning_scores_validation_at_the_ranked_checkpoint_and_audits_nothing(epochs, monkeypatch):
    recipe = {"checkpoint": "nll", "epochs": epochs}
    metrics = tiny.run(recipe=recipe, methods=[{"name": "dropout", "active": "test"}])
    row = validation_row(metrics, "dropout")
    assert (folder_of(row).record().best_step is None) == (epochs == 1)
    for name in ("depends_on_other_images", "measure_strength"):
        monkeypatch.delattr(evaluator, name)
    record, scores = evaluate_for_tuning(row)
    assert scores[["checkpoint", "nll_scaled"]].values.tolist() == [["best", row.nll_scaled]]
    assert record.temperatures == {"best": row.temperature}
    assert record.train_top1 == folder_of(row).evaluation(row.eval_id).train_top1


def test_tuning_takes_a_methods_memory_away_too():
    tiny.write_plugin("memory", MEMORY)
    metrics = tiny.run(recipe={"epochs": 1}, methods=[{"name": "memory", "active": "test"}])
    _, scores = evaluate_for_tuning(validation_row(metrics, "memory"))
    assert scores.nll.item() == pytest.approx(validation_row(metrics, "none").nll, abs=1e-5)


@pytest.mark.usefixtures("first_checkpoint_is_best")
def test_train_top1_is_the_plain_models_at_the_last_checkpoint():
    methods = [{"name": "dropout", "strengths": 0.9, "active": "test"}]
    recipe = {"checkpoint": "nll", "epochs": 4}
    row = tiny.ranked(tiny.run(recipe=recipe, methods=methods), method="dropout")
    assert folder_of(row).record().best_step is not None
    run = folder_of(row).record().spec
    model, pack, view = SmallResNet(10).eval(), Pack(run.train), run.model.preprocessing
    weights = tiny.weights(row.run_id).items()
    model.load_state_dict({k.removeprefix("algorithm.backbone."): v for k, v in weights})
    pixels = (pack.take(np.arange(len(pack))) / 255 - view.mean) / view.std
    predicted = model(torch.tensor(pixels).float().permute(0, 3, 1, 2)).argmax(1).numpy()
    expected = (predicted == pack.labels).mean()
    assert folder_of(row).evaluation(row.eval_id).train_top1 == pytest.approx(expected, abs=0.003)


def test_without_training_there_is_no_train_top1():
    torch.save(SmallResNet(10).state_dict(), "weights.pt")
    classes = list(tiny.resolved().benchmark.dataset.classes)
    recipe = {"epochs": 0, "normalize": "imagenet"}
    row = tiny.ranked(tiny.run(recipe=recipe, weights="weights.pt", classes=classes))
    assert folder_of(row).evaluation(row.eval_id).train_top1 is None


def test_a_finished_run_is_evaluated_after_its_data_has_moved():
    write_files(Path("here"), split_files())
    suite = {"dataset": "here", "subset": None, "recipe": {"epochs": 1, "batch_size": 8}}
    [first] = tiny.run(**suite)["run_id"].unique()
    Path("here").rename("there")
    shutil.rmtree("resources")
    rows = tiny.run(**suite | {"dataset": "there", "corruptions": ["contrast"]})
    assert set(rows["run_id"]) == {first}
    assert set(rows["status"]) == {"ok"} and set(rows["corruption"]) == {"none", "contrast"}
