"""Pages say what is true of namesakes, entries, damaged files, killed jobs and papers' suites."""

import csv
from pathlib import Path

import pytest

from dashboard.library import Library
from noisebench import load_results, locations
from noisebench.files import lock
from noisebench.reporting.rendering import to_csv, to_latex, to_markdown
from noisebench.suite.recipe import Recipe
from tests.dashboard import situations
from tests.dashboard.driving import blocks_of, cells_of, notes_of, tables_of
from tests.dashboard.situations import DAMAGEABLE, PAIR, PAPER, SMALL
from tests.synthetic import Entry, build_results

MINE, THEIRS = Path("a/mine"), Path("b/theirs")


def test_namesakes_have_stable_titles_without_paths():
    build_results(MINE.absolute(), PAIR, **SMALL)
    build_results(THEIRS.absolute(), [Entry(), Entry("gch", source="edited")], **SMALL)
    both = Library([MINE.absolute(), THEIRS.absolute()])
    assert list(both.benchmarks) == ["demo (mine)", "demo (theirs)"]
    note = notes_of("leaderboard", both, benchmark="demo")[0]
    assert note.startswith("2 benchmarks are called demo: demo (mine), demo (theirs).")
    assert Library([THEIRS]).meant_by("demo (theirs)") == ["demo"]

    THEIRS.rename("b/mine")
    titles = list(Library([MINE, Path("b/mine")]).benchmarks)
    assert len(titles) == 2 and "/" not in "".join(titles)


def test_an_entry_keeps_its_credit_and_mark_whoever_else_has_its_runs():
    build_results(THEIRS, PAIR, **SMALL)
    situations.publish(THEIRS, Path("leaderboard/first"), "Ada")
    situations.publish(THEIRS, Path("leaderboard/second"), "Grace")
    build_results(MINE, [*PAIR, Entry("dropout")], **SMALL)
    tables = tables_of("leaderboard", Library([MINE], [Path("leaderboard")]))
    assert [line["Author"] for line in cells_of(tables["entries"])] == ["Ada", "Grace"]
    rows = csv.DictReader(to_csv([tables["test"]]).splitlines())
    credit = "first, by Ada; second, by Grace"
    assert {row["label"]: (row["published"], row["credit"]) for row in rows} == {
        "none": ("True", credit),
        "gch": ("True", credit),
        "dropout": ("False", ""),
    }
    for write in (to_markdown, to_latex):
        text = write([tables["test"]])
        assert "gch (published)" in text and "dropout (" not in text and credit in text


@pytest.mark.parametrize("file", DAMAGEABLE)
def test_a_damaged_file_is_named_and_the_rest_is_shown(file):
    build_results(Path("whole"), PAIR, **SMALL)
    path = situations.damage(MINE, THEIRS, file)
    library = Library([MINE, THEIRS])
    shown = blocks_of(DAMAGEABLE[file], library)
    [problem] = library.problems
    assert str(path) in problem
    expected = blocks_of(DAMAGEABLE[file], Library([Path("whole")]))
    assert list(map(type, shown)) == list(map(type, expected))


def test_a_damaged_record_of_an_unfinished_run_hides_no_other_run():
    folder = situations.kill(MINE)
    folder.path.mkdir()
    folder.record_file.write_text("{")
    library = Library([MINE])
    assert "run.json: not readable JSON" in library.problems[0]
    assert len(cells_of(tables_of("leaderboard", library)["test"])) == 4


def test_runs_tell_diverged_killed_running_and_waiting_apart_whatever_the_filter():
    folder = situations.kill(MINE)

    def causes():
        table = tables_of("runs", Library([MINE]), method="cutout")["unfinished_runs"]
        return {line["Cause"]: line["Log"] for line in cells_of(table)}

    log = f"mine/logs/train/{folder.run_id}.log"
    assert causes() == {
        "seed 0 diverged: the loss became NaN at step 7": "",
        "seed 0 stopped: its job died. Check memory and time limits": log,
        "seed 1 pending: training has not finished": "",
    }
    with lock(folder.record_file):
        assert causes()["seed 0 running: training has not finished"] == log


def test_papers_leave_out_a_namesake_with_other_data():
    situations.run_paper_suite(MINE, PAPER, dataset="digits")
    table = tables_of("papers", Library([MINE]))["reported_1"]
    assert {line["Top-1 measured"] for line in cells_of(table)} == {"not run"}
    assert "on digits, where the paper has resnet18.tv_in1k from scratch on pets" in table.notes[-1]


def test_papers_find_a_suite_under_another_name_and_say_what_differs_and_what_diverged():
    situations.run_paper_suite(MINE, "shorter", epochs=2)
    tables = tables_of("papers", Library([MINE]))
    top1 = load_results(MINE).query("split == 'test' and checkpoint == 'best'")["top1"]
    assert {line["Row"]: line["Top-1 measured"] for line in cells_of(tables["reported_1"])} == {
        "None in shorter": f"{top1.mean():.4f}±{top1.std():.4f} (2)",
        "Dropout (p=0.1) in shorter": "not run",
        "DropBlock (p=0.1) in shorter": "not run",
        "GCh in shorter": "diverged",
    }
    assert (
        "shorter differs from the paper's suite: epochs 2 (not 40)." in tables["reported_1"].notes
    )
    assert not tables["reported_2"].data["seeds"].any()  # that one starts from ImageNet weights


def test_papers_take_no_other_study_of_their_model_and_data_for_a_measurement():
    situations.run_paper_suite(MINE, "another", **Recipe().model_dump())
    library = Library([MINE], [locations.LEADERBOARD / "vit_audit_tiny"])
    for suite in ("gch_table11", "noisynn_table5"):
        assert not tables_of("papers", library, suite=suite)["reported_1"].data["seeds"].any()


def test_a_card_shows_the_chosen_options():
    situations.two_sets_of_options(MINE)
    [_, card] = blocks_of("methods", Library([MINE]))[-1]
    assert card.facts["Setting"] == "0.1, late, beta=7"


@pytest.mark.parametrize(("entry", "is_lost"), [("vit_audit", True), ("mnist_dropout", False)])
def test_an_entry_says_when_its_images_cannot_be_drawn_again(entry, is_lost):
    notes = notes_of("leaderboard", Library([], [locations.LEADERBOARD / entry]))
    assert any("cannot be drawn again" in each for each in notes) == is_lost
