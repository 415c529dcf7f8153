import shutil

import pytest

from dashboard.blocks import Controls, Heading
from dashboard.content import PAGES
from dashboard.library import Library
from noisebench import load_results
from tests.dashboard.conftest import FORMULA, HOSTILE
from tests.dashboard.driving import lines_of, markup_of, page_test, text_of
from tests.dashboard.situations import publish
from tests.synthetic import Entry, build_results, write_trial


def by_method(page, table=0):
    return {line["Method"]: line for line in lines_of(page, table)}


def test_the_leaderboard_has_metrics_verdicts_and_explained_marks(demo_folder):
    page = page_test("Leaderboard", [demo_folder], benchmark="demo").run()
    lines, text = by_method(page), text_of(markup_of(page))
    top1 = load_results(demo_folder).query(
        "benchmark == 'demo' and label == 'none' and split == 'test' and severity == 0 "
        "and checkpoint == 'best'"
    )["top1"]
    assert lines["none"]["Top-1"] == f"{top1.mean():.3f}±{top1.std():.3f}"
    assert (lines["gch"]["#"], lines["gch"]["Verdict"]) == ("1", "better")
    assert lines["salt_and_pepper collapsed"]["#"] == "-"
    assert lines["gaussian_correlated incomplete"]["Seeds"] == "2/3"
    assert "linear_transform_optimal batch-dependent" in lines
    for meaning in ("collapsed Its validation", "incomplete Some of", "batch-dependent Other"):
        assert meaning in text


def test_a_filter_changes_no_rank_or_interval_and_travels_in_the_address(demo_folder):
    page = page_test("Leaderboard", [demo_folder], benchmark="demo").run()
    ranks, differences = by_method(page), by_method(page, 1)
    page.multiselect("method").select("dropout").run()
    assert by_method(page) == {name: ranks[name] for name in ("none", "dropout")}
    assert by_method(page, 1) == {"dropout": differences["dropout"]}

    page.selectbox("by").set_value("top1").run()
    assert set(page.query_params) == {"benchmark", "method", "by"}
    shared = page_test("Leaderboard", [demo_folder], **page.query_params).run()
    assert "Δ Top-1" in lines_of(shared)[0]
    assert lines_of(shared) == lines_of(page)


def test_an_address_that_no_longer_fits_gives_the_defaults_and_says_so(demo_folder):
    page = page_test(
        "Corruptions", [demo_folder], benchmark="gone", by="x", severity="9", method="y"
    )
    assert len(lines_of(page.run(), 1)) == 7
    text = text_of(markup_of(page))
    assert "Benchmark: there is no 'gone' here. This is demo." in text
    assert "Methods: there is no 'y' here." in text
    page.selectbox("severity").set_value("5").run()
    assert dict(page.query_params) == {"benchmark": "demo", "severity": "5"}


def test_one_benchmarks_default_metric_is_not_carried_to_the_next(tmp_path):
    build_results(tmp_path, [Entry(), Entry("gch")], name="a", images=16, validation=False)
    build_results(tmp_path, [Entry(), Entry("gch")], name="b", images=16)
    page = page_test("Leaderboard", [tmp_path]).run()
    assert page.selectbox("by").value == "nll"
    assert page.selectbox("benchmark").set_value("b").run().selectbox("by").value == "nll_scaled"


def test_an_empty_folder_says_what_to_run_and_the_papers_say_not_run(tmp_path):
    assert "<code>noisebench run</code>" in markup_of(page_test("Leaderboard", [tmp_path]).run())
    line = lines_of(page_test("Papers", [tmp_path]).run())[0]
    assert {cell for header, cell in line.items() if header.endswith("measured")} == {"not run"}


@pytest.mark.parametrize(
    ("entries", "options"),
    [
        ([Entry(outcomes={0: "pending"}), Entry("gch", outcomes={0: "pending"})], {}),
        ([Entry(outcomes={0: "failed"}), Entry("gch", leak=1)], {}),
        ([Entry(), Entry("gch", outcomes={0: "diverged"})], {"validation": False}),
        ([Entry()], {}),
    ],
    ids=["nothing finished", "no baseline", "no method", "baseline alone"],
)
def test_every_page_opens_on_next_to_nothing(tmp_path, entries, options):
    fog = [("fog", 1, "generated")]
    build_results(tmp_path, entries, seeds=(0,), images=16, corruptions=fog, **options)
    library = Library([tmp_path])
    for page in PAGES:
        blocks = page.build(library, Controls({}))
        assert [each for each in blocks if not isinstance(each, Heading)], page.title


@pytest.mark.parametrize("winners", [0, 2])
def test_every_page_opens_on_a_search_and_sweeps_shows_it(tmp_path, winners):
    search = [Entry(), Entry("gch", 1, skill=3), Entry("gch", 2, tuned={"lr": 0.3})]
    build_results(
        tmp_path, search[:winners], search=search, images=16, corruptions=[("fog", 1, "generated")]
    )
    library = Library([tmp_path])
    for page in PAGES:
        blocks = page.build(library, Controls({}))
        assert [each for each in blocks if not isinstance(each, Heading)], page.title
    lines = lines_of(page_test("Sweeps", [tmp_path]).run())
    assert [(line["Setting"], line["Chosen"]) for line in lines[1:]] == [
        ("1, late", "yes"),
        ("2, late, lr=0.3", ""),
    ]


def test_a_run_shows_up_once_it_has_finished(tmp_path):
    entries = [Entry(), Entry("gch", outcomes={1: "pending"})]
    benchmark = build_results(tmp_path, entries, seeds=(0, 1), images=16)
    page = page_test("Leaderboard", [tmp_path]).run()
    assert by_method(page)["gch incomplete"]["Seeds"] == "1/2"
    write_trial(tmp_path, benchmark, Entry("gch"), benchmark.trials[-1])
    assert by_method(page.run())["gch"]["Seeds"] == "2"


def test_a_damaged_benchmark_is_named_and_hides_no_other(demo_folder, tmp_path):
    shutil.copytree(demo_folder / "benchmarks", "benchmarks")
    (tmp_path / "benchmarks/adapt/metrics.arrow").write_text("cut short")
    page = page_test("Leaderboard", [tmp_path]).run()
    assert "metrics.arrow: not a readable Arrow file" in markup_of(page)
    assert "gch" in by_method(page)


def test_published_entries_stand_beside_the_users_results(tmp_path):
    theirs, own, published = tmp_path / "theirs", tmp_path / "own", tmp_path / "published"
    build_results(theirs, [Entry(), Entry("gch")], images=16)
    publish(theirs, published / "first", HOSTILE)

    page = page_test("Leaderboard", [own], published).run()
    assert page.selectbox("benchmark").options == ["demo (published)"]
    assert "<code>noisebench run</code>" in markup_of(page)
    credit = lines_of(page, -1)[0]
    assert (credit["Author"], credit["Bundle SHA-256"]) == (HOSTILE, "ab" * 32)
    assert lines_of(page_test("Runs", [own], published).run())[0]["Versions"] == "torch 2.13.0"

    build_results(own, [Entry(), Entry("mine")], images=16)
    assert set(by_method(page.run())) == {"none published", "mine", "gch published"}


def test_the_users_benchmarks_come_first_and_then_the_widest_published_one(tmp_path):
    own, published = tmp_path / "own", tmp_path / "published"
    build_results(own, [Entry()], name="mine", images=16)
    for name, entries in {"narrow": [Entry()], "wide": [Entry(), Entry("gch")]}.items():
        build_results(tmp_path / "theirs", entries, name=name, images=16)
        publish(tmp_path / "theirs", published / name, name=name)
    assert list(Library([published, own]).benchmarks) == ["mine", "wide", "narrow"]


def test_runs_name_a_failure_and_its_cause(demo_folder):
    page = page_test("Runs", [demo_folder], benchmark="demo").run()
    assert lines_of(page)[0]["Cause"] == "seed 1 diverged: the loss became NaN at step 7"
    assert {line["Precision"] for line in lines_of(page, 1)} == {"float32"}


def test_names_stay_text(hostile):
    lines = by_method(page_test("Leaderboard", [hostile]).run())
    assert set(lines) == {"none", FORMULA, f"{HOSTILE} batch-dependent incomplete"}
    for title in ("Audit", "Methods", "Runs"):
        markup = markup_of(page_test(title, [hostile]).run())
        assert HOSTILE in text_of(markup)
        assert "<img src=x" not in markup and "<script" not in markup
