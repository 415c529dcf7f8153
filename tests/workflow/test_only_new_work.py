"""Ids decide what is finished."""

import shutil
from pathlib import Path

import pytest

from noisebench.errors import UserError
from noisebench.pipeline.backlog import find_unfinished, missing_corruptions
from tests import tiny

SCALE = "def perturb(self, features): return features * (1 + self.strength * torch.randn(()))"
FOG = {"names": ["fog"], "severities": [1]}
FINISHED = {"methods": ["scale", "dropout"], "corruptions": FOG, "recipe": {"epochs": 1}}


@pytest.fixture
def finished():
    tiny.write_plugin("scale", SCALE)
    return tiny.run(**FINISHED)


def left_to_do(**changes):
    """(method, seed) of the trials to train, and of those only to evaluate."""
    work = find_unfinished([tiny.resolved(**FINISHED | changes)], tiny.RESULTS).values()
    return tuple(
        {
            (n.trial.method, n.trial.seed)
            for each in work
            if each.trains == trains
            for n in each.planned
        }
        for trains in (True, False)
    )


def test_only_what_is_new_is_left_to_do(finished):
    nothing, everything = set(), {("none", 0), ("scale", 0), ("dropout", 0)}
    assert left_to_do() == (nothing, nothing)
    assert left_to_do(name="another_suite") == (nothing, nothing)
    assert left_to_do(seeds=[0, 1]) == ({(method, 1) for method, _ in everything}, nothing)
    assert left_to_do(methods=["dropout", "gch"]) == ({("gch", 0)}, nothing)
    assert left_to_do(recipe={"epochs": 1, "lr": 0.05}) == (everything, nothing)
    assert left_to_do(corruptions=FOG | {"severities": [1, 2]}) == (nothing, everything)
    for active in ("test", "both"):
        entry = {"name": "dropout", "active": active}
        assert left_to_do(methods=[entry]) == (nothing, {("dropout", 0)})
    # Spelling out a default, or naming a row, changes no run.
    spelt = {"name": "dropout", "label": "mine", "strengths": 0.1, "options": {"per_channel": True}}
    assert left_to_do(methods=[spelt], recipe={"epochs": 1, "lr": 0.1}) == (nothing, nothing)

    tiny.write_plugin("scale", SCALE.replace("1 +", "1 -"))
    assert left_to_do() == ({("scale", 0)}, nothing)


def test_a_deleted_cache_redoes_nothing_and_deleted_weights_only_when_needed(finished):
    shutil.rmtree("resources")
    for file in tiny.RESULTS.glob("runs/*/*.safetensors"):
        file.unlink()
    assert left_to_do() == (set(), set())
    assert not missing_corruptions(find_unfinished([tiny.resolved(**FINISHED)], tiny.RESULTS))
    # The baseline's run is trained again, so its own predictions may have to be made again too.
    again = {("gch", 0), ("none", 0)}
    assert left_to_do(methods=[{"name": "gch", "active": "test"}]) == (again, set())


def test_a_new_corruption_leaves_earlier_predictions_alone(finished):
    files = {path: path.stat().st_mtime_ns for path in tiny.RESULTS.glob("runs/*/predictions/*/*")}
    metrics = tiny.run(**FINISHED | {"corruptions": FOG | {"severities": [1, 2]}})
    assert set(metrics.severity) == {0, 1, 2}
    assert files and files == {path: path.stat().st_mtime_ns for path in files}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"methods": ["gchh"]}, "unknown method 'gchh'. Did you mean 'gch'"),
        ({"methods": [{"name": "gch", "stages": "lat"}]}, "Did you mean 'late'"),
        ({"methods": [{"name": "gch", "options": {"betta": 2}}]}, "Did you mean 'beta'"),
        ({"methods": [{"name": "dropout", "strengths": 10}]}, "strength must be"),
        ({"methods": ["gch"], "recipe": {"image_size": 8}}, "1x1 map"),
        ({"dataset": "data/nowhere"}, "data/nowhere does not exist"),
        ({"extra_tests": ["nowhere"]}, "nowhere does not exist"),
        ({"recipe": {"rand_augment": "m9"}}, "rand-m9"),
        (
            {
                "seeds": list(range(1000)),
                "methods": [{"name": "gch", "strengths": list(range(200))}],
            },
            "100,000",
        ),
    ],
)
def test_a_mistake_stops_the_suite_before_anything_trains(keys, message):
    with pytest.raises(UserError, match=f"tiny.yaml: .*{message}"):
        tiny.run(**keys)
    assert not Path("results/runs").exists()
