"""The front page, a method's page and the newer views, beside values worked out here."""

import re
from pathlib import Path
from urllib.parse import parse_qsl

import pytest

from dashboard.blocks import Source
from dashboard.charts import sizing
from dashboard.charts.parts import to_spec
from dashboard.content import PAGES
from dashboard.library import Library
from noisebench import load_results
from noisebench.results.metrics import ALEXNET_ERRORS
from tests import tiny
from tests.dashboard.crowd import IMAGENET_C
from tests.dashboard.driving import blocks_of, cells_of, drawn, figures_of, notes_of, tables_of
from tests.dashboard.situations import PAIR, SMALL
from tests.synthetic import CLASSES, Entry, build_results

RESULTS = Path("results")


@pytest.fixture(scope="module")
def library(demo_folder):
    return Library([demo_folder])


@pytest.fixture(scope="module")
def rows(demo_folder):
    return load_results(demo_folder).query("split == 'test' and status == 'ok'")


def means(rows, query, metric, by="label"):
    return rows.query(query).groupby(by)[metric].mean()


def test_the_front_page_has_a_sentence_a_benchmark_and_a_verdict_a_cell(library, rows):
    assert notes_of("overview", library)[1].startswith("gch (0.5, late) is better than none")
    lines = {each["Method"]: each for each in cells_of(tables_of("overview", library)["verdicts"])}
    clean = "benchmark == 'demo' and severity == 0 and checkpoint == 'best'"
    top1 = means(rows, clean, "top1")
    assert (
        lines["salt_and_pepper"]["demo: Top-1"] == f"worse {top1.salt_and_pepper - top1.none:+.3f}"
    )
    assert lines["gaussian_correlated"]["demo: Top-1"].startswith("no verdict")
    assert "none" not in lines


def test_every_cell_leads_to_a_table_with_its_own_number_and_verdict(library):
    table = tables_of("overview", library, method="gch")["verdicts"]
    assert len(table.columns) == 1 + 3 + 2 + 2  # the names; clean, sketches and corrupted
    for column in table.columns[1:]:
        [cell] = column.cells
        page, _, query = cell.link.partition("?")
        evidence, seeds, *_ = tables_of(page, library, **dict(parse_qsl(query))).values()
        [row] = evidence.data.to_dict("records")
        assert str(cell) == f"{row['verdict']} {row['difference']:+.3f}"
        assert seeds.data.query("label == 'gch'")["difference"].mean() == pytest.approx(
            row["difference"]
        )


def test_a_methods_page_spans_the_benchmarks(library, rows):
    lines = cells_of(tables_of("method", library, name="gch")["benchmarks"])
    gains = {line["Benchmark"]: line["Δ"] for line in lines if line["Metric"] == "Top-1"}
    top1 = means(rows, "algorithm == 'bnm'", "top1")
    assert set(gains) == {"adapt · source_only", "adapt · bnm", "demo"}
    assert gains["adapt · bnm"] == f"{top1.gch - top1.none:+.4f}"


def test_one_choice_of_metric_and_severity_serves_chart_and_table(library, rows):
    chosen = {"benchmark": "demo", "metric": "brier", "severity": "5"}
    brier = means(rows, "benchmark == 'demo' and severity == 5", "brier")
    shaded, ranking = tables_of("corruptions", library, **chosen).values()
    [line] = (each for each in cells_of(ranking) if each["Method"] == "dropout")
    assert line["Δ Brier"] == f"{brier.dropout - brier.none:+.4f}"
    mean = shaded.data.query("label == 'dropout' and column == 'mean'")
    assert line["95% interval"] == f"{mean['low'].item():+.4f} to {mean['high'].item():+.4f}"
    assert ranking.title.endswith("severity 5), by NLL scaled, with verdicts on Brier against none")

    leaky = means(rows, "batching == 'class_sorted'", "brier").item()
    [line] = cells_of(tables_of("audit", library, **chosen)["audit"])
    assert line["Class-sorted"].startswith(f"{leaky:.3f}±")


@pytest.mark.parametrize(("page", "name"), [("Corruptions", "severity"), ("Sweeps", "strength")])
def test_a_collapsed_method_is_named_and_does_not_set_the_scale(demo_folder, page, name):
    hidden, shown = (
        figures_of(page, demo_folder, benchmark="demo", **choice)[name]
        for choice in ({}, {"collapsed": "shown"})
    )
    assert "salt_and_pepper" in set(drawn(shown)["label"]) - set(drawn(hidden)["label"])
    assert "salt_and_pepper" in hidden.caption.partition("Left out as collapsed")[2]


def test_without_validation_data_a_collapsed_method_is_left_out_too():
    build_results(RESULTS, [*PAIR, Entry("dropout", skill=0)], validation=False, seeds=(0,))
    assert set(drawn(figures_of("Sweeps", RESULTS)["strength"])["label"]) == {"gch"}


def test_the_gain_over_source_only_by_task(library, rows):
    top1 = means(rows, "benchmark == 'adapt'", "top1", ["target", "algorithm", "label"])
    gains = {
        at: top1[at, "bnm", "gch"] - top1[at, "source_only", "none"] for at in ("art", "photo")
    }
    lines = cells_of(tables_of("adaptation", library)["task_gains"])
    [line] = (each for each in lines if (each["Algorithm"], each["Method"]) == ("bnm", "gch"))
    assert (line["photo → art"], line["art → photo"]) == tuple(f"{x:+.3f}" for x in gains.values())
    most = max(gains, key=gains.get)
    assert f"→ {most}: {gains[most]:+.3f}, by bnm · gch" in notes_of("adaptation", library)[0]


def test_adaptation_that_is_scored_by_class():
    entries = [Entry(), Entry(algorithm="bnm", skill=3)]
    options = {"score": "mean_class_accuracy", "tasks": [("drawn", "real")]}
    build_results(RESULTS, entries, images=20, **options)
    line = cells_of(tables_of("adaptation", Library([RESULTS]))["classes"])[0]
    accuracy = means(load_results(RESULTS), "split == 'test'", "mean_class_accuracy", "algorithm")
    assert line["Average"].startswith(f"{accuracy.bnm:.3f}±")
    classes = [float(line[name].partition("±")[0]) for name in CLASSES]
    assert sum(classes) / len(classes) == pytest.approx(accuracy.bnm, abs=0.001)


def test_released_corruptions_have_mce():
    build_results(RESULTS, PAIR, images=8, seeds=(0,), corruptions=IMAGENET_C, mce=True)
    top1 = means(load_results(RESULTS), "label == 'gch' and severity > 0", "top1", "corruption")
    mce = sum((1 - top1[name]) / unit for name, unit in ALEXNET_ERRORS.items()) / 15
    library = Library([RESULTS])
    table = tables_of("corruptions", library)["test_released_corruptions_top1"]
    assert {line["Method"]: line["mCE"] for line in cells_of(table)}["gch"] == f"{mce:.3f}"
    [line] = cells_of(tables_of("overview", library)["verdicts"])
    assert "demo: mCE, released corruptions" in line
    assert (
        "Δ Top-1"
        in cells_of(
            tables_of("corruptions", library, by="mce", severity="2")["test_released_corruptions_2"]
        )[0]
    )


def test_a_search_has_a_panel_a_method_with_its_winner_ringed():
    winners = [Entry(), Entry("gch", 1, skill=4), Entry("dropout", 0.2, "mid", skill=4)]
    build_results(RESULTS, winners, search=[*winners, Entry("gch", 2), Entry("dropout")], **SMALL)
    panels = sizing.panels_of(to_spec(figures_of("Sweeps", RESULTS)["strength"].chart))
    assert {
        each["title"]["text"]: {
            row["x"]: row["ringed"] for row in each["datasets"][each["data"]["name"]]
        }
        for each in panels
    } == {"gch": {1: True, 2: False}, "dropout": {0.1: False, 0.2: True}}


def test_gain_against_cost_names_the_methods_that_no_cheaper_one_beats():
    entries = [
        Entry(seconds=10),
        Entry("gch", skill=2.5, seconds=11),
        Entry("rdrop", skill=2.3, seconds=18),
        Entry("sam", skill=3, seconds=20),
    ]
    build_results(RESULTS, entries, seeds=(0, 1))
    points = drawn(figures_of("Cost", RESULTS)["cost"]).set_index("label")
    assert points["cost"].to_dict() == pytest.approx({"gch": 1.1, "rdrop": 1.8, "sam": 2})
    assert list(points["tag"].dropna()) == ["gch", "sam"]


def test_uncertainty_has_the_newer_metrics_and_unknown_images():
    build_results(RESULTS, PAIR, ood_tests=["textures"], images=40, seeds=(0, 1))
    library, rows = Library([RESULTS]), load_results(RESULTS).query("checkpoint == 'best'")
    tables = tables_of("uncertainty", library, metric="aurc")
    for name, split, metric in (
        ("differences_aurc", "test", "aurc"),
        ("differences_ood_fpr95_ood_textures", "textures", "ood_fpr95"),
    ):
        values = means(rows, f"split == '{split}'", metric)
        assert tables[name].data["difference"].item() == pytest.approx(values.gch - values.none)
    for page in ("leaderboard", "sweeps", "calibration", "export"):
        assert tables_of(page, library, set="textures.ood", by="ood_auroc")


def test_export_gives_the_latex_of_what_is_chosen(library):
    blocks = blocks_of("export", library, benchmark="demo", method="gch", column="Top-1")
    [latex] = (each.text for each in blocks if isinstance(each, Source))
    assert r"\label{tab:demo-test}" in latex and r"Method & Top-1 (\%) \\" in latex
    assert re.search(r"GCh & \{\\bfseries\\boldmath \d\d\.\d\$", latex)


def test_a_chart_is_a_pdf_of_a_columns_width(demo_folder):
    pdf = sizing.to_pdf(figures_of("Audit", demo_folder)["audit"].chart)
    assert float(re.search(rb"/MediaBox ?\[0 0 ([\d.]+)", pdf)[1]) == pytest.approx(3.25 * 72)


def test_an_ensemble_and_a_combination_are_on_every_page():
    methods = [
        {"name": "none", "label": "pairs", "ensemble": 2},
        {"label": "both", "combine": ["dropout", "mixup"]},
    ]
    rows = tiny.run(recipe={"epochs": 1}, seeds=[0, 1], methods=methods)
    library = Library([RESULTS])
    for page in PAGES:
        assert blocks_of(page.path, library, name="both")
    assert library.problems == []
    top1 = means(rows, "split == 'test' and checkpoint == 'best'", "top1")
    lines = {each["Method"]: each for each in cells_of(tables_of("overview", library)["verdicts"])}
    assert lines["both"]["tiny: Top-1"].endswith(f" {top1.both - top1.none:+.3f}")
    costs = {each["Method"]: each["Cost"] for each in cells_of(tables_of("cost", library)["cost"])}
    assert costs["pairs"] == "2.00"
