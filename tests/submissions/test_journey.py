"""From a new method to the leaderboard, and the honest variations on the way."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

from noisebench import locations
from noisebench.cli.submissions import submit, verify
from noisebench.errors import UserError
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.loading import load_benchmarks
from noisebench.results.previews import read_previews
from noisebench.submissions.records import read_entry
from tests import tiny
from tests.command import noisebench
from tests.in_process import run_in_process
from tests.submissions.support import BUNDLE, as_format_1, edited, faults_of, forge, members


def accepted_entries():
    return [read_entry(folder) for folder in sorted(Path("leaderboard").glob("[!.]*/"))]


def test_a_new_method_reaches_the_leaderboard(entrant):
    """The fixture ran `new`, `check`, `run` and `submit`. This folder is a maintainer's."""
    bundle, suite = entrant / BUNDLE, entrant / "small.yaml"
    done = noisebench("verify", bundle, "--suite", suite, "--accept")
    assert done.returncode == 0, done.stderr
    assert "by [red]A & B" in done.stdout and "Cannot prove" in done.stdout
    assert "Could not check" not in done.stdout

    (entry,) = accepted_entries()
    assert (entry.name, entry.credit.author) == ("small-wobble", "[red]A & B")
    assert entry.bundle_sha256 == hashlib.sha256(bundle.read_bytes()).hexdigest()
    (text,) = entry.folder.glob("sources/*/wobble.py.txt")
    assert text.read_text() == (entrant / "plugins" / "wobble.py").read_text()
    assert "wobble" in {subject.method for subject in read_previews(entry.folder)}
    verify(Path("leaderboard"), str(suite))

    published, own = (
        Leaderboard(load_benchmarks([folder])[0]).every_setting()
        for folder in (Path("leaderboard"), entrant / "results")
    )
    assert list(published["label"]) == ["none", "wobble"] and list(published["seeds"]) == [2, 2]
    assert_frame_equal(published, own, atol=1e-6)
    assert len(load_benchmarks([entrant / "results", Path("leaderboard")])) == 1


def test_a_suite_with_an_adaptation_study_gives_a_bundle_for_each(tiny_results, capsys):
    suite = str(tiny_results.parent / "tiny.yaml")
    submit(suite, "Us", results=tiny_results, out=Path("bundles"))
    for name in ("tiny", "tiny_adaptation"):
        verify(Path(f"bundles/{name}.noisebench.zip"), suite, retrain=0, accept=True)
    verify(Path("leaderboard"), suite)
    assert capsys.readouterr().out.count("agrees with its suite") == 2
    for own, published in zip(
        *map(load_benchmarks, ([tiny_results], [Path("leaderboard")])), strict=True
    ):
        assert_frame_equal(published.metrics, own.metrics, atol=1e-6)

    submit(suite, "Us", ["gch"], results=tiny_results)
    assert [file.name for file in Path().glob("*.zip")] == ["tiny-gch.noisebench.zip"]
    trials = json.loads(members("tiny-gch.noisebench.zip")["benchmark.json"])["trials"]
    assert {trial["method"] for trial in trials} == {"none", "gch"}
    assert not faults_of("tiny-gch.noisebench.zip", suite)


def test_the_default_suite_is_the_shipped_one_and_never_a_local_file(own_copy, monkeypatch):
    with pytest.raises(UserError, match=r"no shipped suite is named 'small'.*--suite"):
        verify(own_copy)
    shipped = shutil.copytree(locations.SUITES, Path("shipped").absolute())
    (shipped / "small.yaml").write_text(
        Path("small.yaml").read_text().replace("[0, 1]", "[0, 1, 2]")
    )
    monkeypatch.setattr(locations, "SUITES", shipped)
    assert faults_of(suite=None).keys() == {"seeds"}


def test_a_bundle_counts_as_the_suite_that_it_was_held_to(own_copy):
    Path("small.yaml").rename("official.yaml")
    verify(own_copy, "official", accept=True)
    (results,) = load_benchmarks([Path("leaderboard/official-wobble")])
    assert {results.title, *results.metrics["benchmark"]} == {"official"}
    verify(Path("leaderboard"), "official")


def test_a_bundle_is_repeatable_and_has_no_weights_or_trace_of_the_machine(own_copy, entrant):
    submit("small", "[red]A & B", ["wobble"], out=Path("again.zip"))
    assert Path("again.zip").read_bytes() == own_copy.read_bytes()
    assert {Path(name).suffix for name in members()} == {".json", ".arrow", ".txt"}
    assert not [name for name, content in members().items() if bytes(entrant.parent) in content]


def test_a_failed_run_travels_as_such_without_its_paths(own_copy, capsys):
    def fail(record, trial):
        record["provenance"]["image"] = "/scratch/private/noisebench.sif"
        if (trial.method, trial.seed) == ("wobble", 1):
            cause = "OSError: no '/home/private user/mask.pt' in C:\\private\\x.py, at 1/2"
            record |= {"status": "failed", "cause": cause}

    forge(run=fail)
    assert not [name for name, content in members().items() if b"private" in content]
    verify(own_copy, "small", accept=True)
    verify(Path("leaderboard"), "small")
    assert "1 trial(s) failed" in capsys.readouterr().out
    failed = load_benchmarks([Path("leaderboard")])[0].metrics.query("status == 'failed'")
    assert list(failed["cause"]) == ["OSError: no 'mask.pt' in x.py, at 1/2"]


def test_an_option_that_holds_a_path_is_not_published(own_copy):
    with pytest.raises(UserError, match="'per_channel' holds an absolute path"):
        forge(swaps={'"per_channel":true': '"per_channel":"/home/me/mask.pt"'})


def test_precision_and_devices_may_differ_and_are_reported(own_copy, capsys):
    forge(
        swaps={
            '"precision":"float32"': '"precision":"bfloat16"',
            '"devices":1': '"devices":2',
            '"processes":1': '"processes":2',
        }
    )
    verify(own_copy, "small")
    assert "2 x CPU" in (said := capsys.readouterr().out) and "in bfloat16" in said


@pytest.mark.parametrize(
    ("lost", "arguments", "message"),
    [
        ("runs/*/run.json", {}, "1 of 4 runs are unfinished"),
        ("runs/*/predictions/*/*", {}, "has been deleted"),
        ("benchmarks/*/benchmark.json", {}, "Run the suite first"),
        (None, {"method": ["woble"]}, "Did you mean 'wobble'"),
        (None, {"author": " "}, "author"),
        (None, {"out": Path("small.yaml")}, "a bundle is a zip file"),
    ],
)
def test_submit_refuses_and_writes_nothing(own_copy, lost, arguments, message):
    own_copy.unlink()
    if lost:
        next(Path("results").glob(lost)).unlink()
    with pytest.raises(UserError, match=message):
        submit(**{"suite": "small", "author": "Me"} | arguments)
    assert not list(Path().glob("*.zip*"))


def test_an_entry_is_replaced_only_by_its_own_bundle(own_copy):
    for _ in range(2):
        verify(own_copy, "small", accept=True)
    submit("small", "Someone else", ["wobble"])
    with pytest.raises(UserError, match="Choose another --name"):
        verify(own_copy, "small", accept=True)
    verify(own_copy, "small", accept=True, name="theirs")
    authors = [entry.credit.author for entry in accepted_entries()]
    assert authors == ["[red]A & B", "Someone else"]


def test_retraining_repeats_an_honest_seed(own_copy, capsys):
    verify(own_copy, "small", retrain=1, accept=True)
    assert capsys.readouterr().out.count("seed 1: identical") == 2
    assert accepted_entries()[0].record.retrained_seed == 1


@pytest.mark.parametrize("seeds", [{0, 1}, {0}])
def test_only_retraining_exposes_predictions_made_up_from_the_labels(own_copy, seeds):
    def perfect(table, trial):
        sure = dict.fromkeys(["confidence", "confidence_scaled"], lambda row: 1)
        sure |= dict.fromkeys(["rank", "brier", "log_prob", "log_prob_scaled"], lambda row: 0)
        made_up = edited(as_format_1(table), prediction=lambda row: row["label"], **sure)
        return made_up if trial.method == "wobble" and trial.seed in seeds else table

    forge(rows=perfect)
    assert not faults_of()
    with pytest.raises(UserError, match=r"retraining: wobble.*top1 0\.\d+ against 1\.0000 claimed"):
        verify(own_copy, "small", retrain=0, accept=True)
    assert not Path("leaderboard").exists()


def test_a_plugin_with_a_newer_built_in_name_and_its_own_stage_verifies():
    tiny.write_plugin("mixstyle", "default_stage = 'early|mid'\ndef perturb(self, x): return x * 2")
    metrics = tiny.run(methods=["mixstyle", "cutout"], recipe={"epochs": 1})
    assert set(metrics.query("method != 'none'").stage) == {"early|mid", "input"}
    submit("tiny", method=["mixstyle", "cutout"], author="A")
    [bundle] = Path().glob("*.noisebench.zip")
    assert any(name.endswith("mixstyle.py.txt") for name in members(bundle))
    assert faults_of(bundle, "tiny") == {}


def test_submit_finds_a_method_whose_label_another_benchmark_uses_too():
    recipe = {"epochs": 1}
    for name, method in (("first", "dropout"), ("second", "cutout")):
        tiny.write_suite(name, recipe, methods=[{"name": method, "label": "rival"}])
    Path("both.yaml").write_text("include: [first.yaml, second.yaml]")
    run_in_process("both", tiny.RESULTS)
    submit("both", "Us", ["dropout"])
    assert [path.name for path in Path().glob("*.zip")] == ["first-dropout.noisebench.zip"]


def test_a_study_in_two_entries_gives_the_table_of_the_whole():
    smoothed = {"name": "none", "label": "smoothed", "recipe": {"label_smoothing": 0.1}}
    tiny.run(methods=[smoothed, "dropout"], seeds=[0, 1])
    with pytest.raises(UserError, match=r"'smoothed' is the label of a row.*`--method none`"):
        submit("tiny", "Us", ["smoothed"])
    for method in ("none", "dropout"):
        submit("tiny", "Us", [method])
        verify(Path(f"tiny-{method}.noisebench.zip"), "tiny", accept=True)
    published, own = (
        Leaderboard(load_benchmarks([Path(folder)])[0]).every_setting().set_index("label")
        for folder in ("leaderboard", "results")
    )
    assert set(published.index) == {"none", "smoothed", "dropout"}
    assert_frame_equal(published, own, atol=1e-6, check_like=True)
