import sys
from pathlib import Path

import pytest

from noisebench.errors import UserError
from tests import tiny
from tests.in_process import run_in_process


def test_the_events_hold_each_point_of_a_resumed_run_once():
    reading = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    for _ in ("whole", "resumed at the last epoch"):
        trainer = tiny.trainer_of(recipe={"epochs": 3})
        trainer.train(Path("events"))
    events = reading.EventAccumulator("events").Reload()
    for tag, column in [("train/loss", "loss"), ("validation/nll_scaled", "validation_nll_scaled")]:
        assert [event.step for event in events.Scalars(tag)] == [14, 28, 42]
        expected = [point[column] for point in trainer.state.curves]
        assert [event.value for event in events.Scalars(tag)] == pytest.approx(expected)


def test_a_run_that_does_not_ask_for_it_needs_no_tensorboard(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch.utils.tensorboard", None)
    assert tiny.ranked(tiny.run(recipe={"epochs": 1})).status == "ok"
    assert not list(Path().rglob("*tfevents*"))


def test_each_run_has_a_folder_that_names_it_whatever_its_label():
    pytest.importorskip("tensorboard")
    suite = tiny.write_suite(methods=[{"name": "dropout", "label": "../a/b"}], recipe={"epochs": 1})
    run_in_process(suite, tiny.RESULTS, tensorboard=True)
    folders = sorted(file.parent for file in Path().rglob("*tfevents*"))
    assert {folder.parent for folder in folders} == {tiny.RESULTS / "tensorboard"}
    assert [folder.name[:4] for folder in folders] == ["_a_b", "none"]


def test_asking_for_it_without_the_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboard", None)
    with pytest.raises(UserError, match="pip install tensorboard"):
        run_in_process(tiny.write_suite(), tiny.RESULTS, tensorboard=True)
