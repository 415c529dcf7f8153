"""Each forgery is refused by its cause, however much else was made to agree with it."""

import json
from pathlib import Path

import pyarrow.compute as pc
import pytest

from noisebench.cli.submissions import verify
from noisebench.errors import UserError
from noisebench.sources.snapshots import write_snapshot
from noisebench.sources.source import Source
from noisebench.submissions.verification import verify_bundle
from tests.submissions.support import (
    BUNDLE,
    as_bytes,
    edited,
    faults_of,
    forge,
    member_table,
    members,
    repack,
    swaps_for_labels,
    without_last,
)

pytestmark = pytest.mark.usefixtures("own_copy")


def no_data(file):
    return None


def some(ending):
    return next(name for name in members() if name.endswith(ending))


def test_forging_without_an_edit_changes_nothing():
    forge()
    assert not faults_of()


def test_an_edited_figure():
    flattered = edited(member_table("metrics.arrow"), ece=lambda row: row["ece"] - 1e-6)
    repack({"metrics.arrow": as_bytes(flattered)})
    with pytest.raises(UserError, match=r"figures: none, seed 0, .*: ece is claimed as"):
        verify(Path(BUNDLE), "small", accept=True)
    assert not Path("leaderboard").exists()


def test_edited_figures_whose_bins_and_classes_agree():
    honest = {name: content for name, content in members().items() if "predictions" in name}
    forge(rows=lambda table, _: edited(table, prediction=lambda row: row["label"]))
    assert "`rank` contradicts `prediction`" in faults_of()["rows"]
    repack(honest)
    assert (faults := faults_of()).keys() == {"figures"}
    assert "top1 is claimed as 1.0" in faults["figures"]


def test_a_row_left_out_of_the_claims():
    repack({"metrics.arrow": as_bytes(member_table("metrics.arrow").slice(1))})
    assert "metrics.arrow leaves it out" in faults_of()["figures"]


@pytest.mark.parametrize("methods", [{"wobble"}, {"wobble", "none"}])
def test_a_dropped_seed(methods):
    def drop(benchmark):
        trials = benchmark["trials"]
        benchmark["trials"] = [t for t in trials if not (t["seed"] and t["method"] in methods)]
        benchmark["seeds"] = sorted({trial["seed"] for trial in benchmark["trials"]})

    forge(drop)
    assert (faults := faults_of()).keys() == {"seeds"}
    assert "wobble (0.1, late) has the seeds [0], where the suite has [0, 1]" in faults["seeds"]


def test_a_deleted_run():
    run = some("run.json").removesuffix("run.json")
    repack({name: None for name in members() if name.startswith(run)})
    assert faults_of().keys() == {"seeds"}


def test_one_seed_passed_off_as_two():
    benchmark = json.loads(members()["benchmark.json"])
    *_, first, second = benchmark["trials"]
    second |= {"run_id": first["run_id"], "eval_id": first["eval_id"]}
    repack({"benchmark.json": json.dumps(benchmark)})
    assert "seed 1: its run has the seed 0" in faults_of()["seeds"]


@pytest.mark.parametrize(("dropped", "message"), [(7, "sample_id 7 is missing"), (-1, "rows for")])
def test_a_missing_image(dropped, message):
    table = member_table(name := some("-best-alone.arrow"))
    repack({name: as_bytes(table.filter(pc.field("sample_id") != dropped % len(table)))})
    assert (faults := faults_of()).keys() == {"images"}
    assert message in faults["images"]


def test_a_missing_image_that_every_record_agrees_with():
    verify(Path(BUNDLE), "small", accept=True)
    forge(rows=without_last, swaps=swaps_for_labels(lambda labels: labels[:99]))
    assert (faults := faults_of()).keys() == {"data"}
    assert "splits.test.n is 99, where the copy here has 100" in faults["data"]

    verified, findings = verify_bundle(Path(BUNDLE), "small", no_data)
    assert not verified.data_checked and "no whole copy" in findings.unchecked[0]
    faults = faults_of(data=no_data, leaderboards=[Path("leaderboard")])
    assert "99, where the entry 'small-wobble' has 100" in faults["data"]


def test_labels_changed_to_suit_the_predictions():
    forge(rows=lambda table, _: edited(table, label=lambda row: row["prediction"]))
    assert faults_of(data=no_data).keys() == {"labels"}


@pytest.mark.parametrize(
    ("old", "new", "cause", "message"),
    [
        ('"epochs":1,', '"epochs":9,', "recipe", "epochs is 9, where the suite has 1"),
        # The suite gives none of the next three.
        ('"weight_decay":0.0005', '"weight_decay":0.001', "recipe", "weight_decay is 0.001"),
        ('"flip":true,"test', '"flip":false,"test', "recipe", "flip is false"),
        ('"size":28', '"size":56', "model", "preprocessing.size is 56"),
        ('"weights":null', '"weights":"ab"', "model", 'weights is "ab", where the suite has null'),
        ('"name":"small_resnet"', '"name":"resnet50"', "model", 'name is "resnet50"'),
        ('"batch_size":256', '"batch_size":1', "recipe", "batch_size is 1"),
        ('"builtin":false', '"builtin":true', "source", "comes without its source"),
    ],
)
def test_another_recipe_or_model_throughout(old, new, cause, message):
    forge(swaps={old: new})
    faults = faults_of()
    assert message in faults[cause] and not faults.keys() & {"ids", "figures", "format"}


@pytest.mark.parametrize("declared", [False, True])
def test_another_recipe_for_the_entrant_alone(declared):
    def declare(benchmark):
        for trial in benchmark["trials"][2:]:
            trial["recipe_changes"] = {"epochs": 9} if declared else {}

    def lengthen(record, trial):
        record["spec"]["recipe"]["epochs"] = 9 if trial.method == "wobble" else 1

    forge(declare, lengthen)
    assert faults_of().keys() == {"recipe"}


def test_a_timm_model_must_have_timms_preprocessing():
    Path("timm.yaml").write_text("extends: small\nmodel: resnet18.a1_in1k")
    forge(swaps={'"name":"small_resnet"': '"name":"resnet18.a1_in1k"'})
    assert (
        'interpolation is "bilinear", where the suite has "bicubic"'
        in faults_of(suite="timm")["model"]
    )


def test_published_weights_must_be_those_of_an_earlier_entry():
    Path("timm.yaml").write_text(
        "extends: small\nmodel: resnet18.tv_in1k\npretrained: true\n"
        "recipe: {lr: 0.1, image_size: 28}"
    )
    starting = '"pretrained":true,"weights":"aa"'
    model = {'"small_resnet"': '"resnet18.tv_in1k"', '"pretrained":false,"weights":null': starting}
    forge(swaps=model)
    verify(Path(BUNDLE), "timm", accept=True)
    forge(swaps={'"weights":"aa"': '"weights":"bb"'})
    verified, findings = verify_bundle(Path(BUNDLE), "timm", no_data)
    assert verified and "the published weights of resnet18" in findings.unchecked[1]
    faults = faults_of(suite="timm", leaderboards=[Path("leaderboard")])
    assert 'weights is "bb", where the entry \'timm-wobble\' has "aa"' in faults["model"]


def test_training_on_the_test_images():
    test = json.loads(members()["benchmark.json"])["dataset"]["splits"]["test"]
    forge(run=lambda record, _: record["spec"].update(train=test))
    assert "other training images" in faults_of(data=no_data)["data"]


def test_options_that_differ_between_seeds():
    def tune(record, trial):
        if trial.method == "wobble":
            record["spec"]["noise"]["options"]["per_channel"] = bool(trial.seed)

    forge(run=tune)
    assert "its records have other noise" in faults_of()["settings"]


@pytest.mark.parametrize("label", ["wobble", "wobble again"])
def test_more_settings_than_the_suite_gives_others(label):
    def add(benchmark):
        benchmark["trials"] += [
            t | {"strength": 0.2, "label": label} for t in benchmark["trials"][2:]
        ]

    def strengthen(record, trial):
        if trial.method == "wobble":
            record["spec"]["noise"]["strength"] = trial.strength

    forge(add, strengthen)
    assert (faults := faults_of()).keys() == {"settings"}
    assert "wobble was tried at 2 settings" in faults["settings"]
    Path("richer.yaml").write_text("extends: small\nmethods: [{name: gch, strengths: [1, 2]}]")
    assert not faults_of(suite="richer")


def test_a_dropped_condition():
    forge(lambda benchmark: benchmark["tasks"][0]["conditions"].pop())
    assert faults_of() == {"conditions": "contrast at severity 3 is missing."}


def test_an_edited_record():
    name = some("run.json")
    repack({name: members()[name].replace(b'"algorithm_version":', b'"algorithm_version":7')})
    assert "ids" in faults_of()


def test_a_source_is_hashed_and_never_run():
    name = some("wobble.py.txt")
    text = members()[name].decode() + "\nopen('ran', 'w')\n"
    honest, trap = name.split("/")[1], Source(Path(), "wobble.py", {"wobble.py": text}, None)
    repack({name: text})
    assert "this is not the code that was run" in faults_of()["source"]
    write_snapshot(Path("results/sources"), trap)
    forge(swaps={honest: trap.id})
    verify(Path(BUNDLE), "small", accept=True)
    verify(Path("leaderboard"), "small")
    assert not Path("ran").exists()


def test_each_fault_is_named_and_its_text_stays_text():
    forge(swaps={'"epochs":1,': '"epochs":9,', '"label":"wobble"': '"label":"\\u001b[2J\\nok"'})
    repack({some("wobble.py.txt"): "", some("-last-alone.arrow"): None})
    with pytest.raises(UserError) as refusal:
        verify(Path(BUNDLE), "small")
    causes = {line.split(":")[0].strip() for line in str(refusal.value).splitlines()[1:]}
    assert causes == {"recipe", "source", "conditions"}
    assert "\\x1b[2J ok" in str(refusal.value)
