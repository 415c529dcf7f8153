"""What the charts draw, beside values worked out here from the metrics store."""

import pytest

from dashboard.charts.parts import to_spec
from dashboard.palette import Palette
from noisebench import load_results
from tests.dashboard.driving import drawn, figures_of
from tests.synthetic import Entry, build_results, make_benchmark


@pytest.fixture(scope="module")
def rows(demo_folder):
    ranked = "benchmark == 'demo' and split == 'test' and checkpoint == 'best'"
    return load_results(demo_folder).query(ranked)


def valid(figure):
    figure.chart.to_dict()  # checks it against Vega-Lite's schema
    return drawn(figure)


def test_the_heat_map_holds_differences_from_the_baseline(demo_folder, rows):
    figures = figures_of("Corruptions", demo_folder, severity="5", corruption="snow")
    cells = valid(figures["corruptions"]).set_index(["name", "column"])["value"]
    top1 = rows.query("severity == 5").groupby(["label", "corruption"])["top1"].mean()
    assert cells["dropout", "fog"] == pytest.approx(top1["dropout", "fog"] - top1["none", "fog"])
    curve = valid(figures["severity"]).set_index(["name", "x"])["value"]
    assert curve["dropout", 5] == pytest.approx(top1["dropout", "snow"])


@pytest.mark.parametrize(("metric", "positive"), [("top1", "#4393c3"), ("nll", "#e08214")])
def test_blue_is_better_whichever_way_the_metric_runs(demo_folder, metric, positive):
    spec = to_spec(figures_of("Corruptions", demo_folder, metric=metric)["corruptions"].chart)
    assert spec["encoding"]["color"]["scale"]["range"][-1] == positive


def test_a_sweep_has_a_line_a_stage_with_seed_bands(demo_folder, rows):
    figures = figures_of(
        "Sweeps",
        demo_folder,
        benchmark="demo",
        x="injected_energy",
        metric="top1",
        collapsed="shown",
    )
    line = valid(figures["strength"]).query("label == 'gch' and name.str.endswith('late')")
    assert list(line["x"]) == pytest.approx([0.34 * each**2 for each in (0.1, 0.5, 4)])
    top1 = rows.query("label == 'gch' and stage == 'late' and severity == 0").groupby("strength")
    assert list(line["low"]) == pytest.approx(list(top1["top1"].mean() - top1["top1"].std()))
    assert list(valid(figures["depth"])["x"]) == ["mid", "late"]
    assert len(valid(figures["accuracy_and_calibration"])) == 10


def test_reliability_bins_add_up_to_top1(demo_folder, rows):
    figures = figures_of("Calibration", demo_folder, benchmark="demo", severity="5")
    for name, severity in (("reliability_clean", 0), ("reliability_shifted", 5)):
        bins = valid(figures[name]).query("label == 'none'")
        top1 = rows.query(f"label == 'none' and severity == {severity}")["top1"].mean()
        assert (bins["share"] * bins["accuracy"]).sum() == pytest.approx(top1)
        assert bins["confidence"].between(bins["start"], bins["end"]).all()


def test_the_audit_draws_the_three_batchings(demo_folder, rows):
    ways = valid(figures_of("Audit", demo_folder)["audit"]).set_index("way")["value"]
    leaky = rows.query("label == 'linear_transform_optimal' and severity == 0")
    top1 = leaky.groupby("batching")["top1"].mean()
    assert ways.to_dict() == pytest.approx(
        {"Alone (ranked)": top1.alone, "Shuffled": top1.shuffled, "Class-sorted": top1.class_sorted}
    )


def test_adaptation_by_class(demo_folder):
    figures = figures_of("Adaptation", demo_folder, task="art:photo")
    wanted = "algorithm == 'bnm' and label == 'gch' and target == 'photo' and split == 'test'"
    top1 = load_results(demo_folder).query(wanted)["top1"].mean()
    classes = valid(figures["class_accuracies"]).query("name == 'bnm · gch'")
    assert classes["value"].mean() == pytest.approx(top1)  # the classes are of one size


def test_a_method_keeps_its_colour_and_labels_of_one_colour_differ_in_shape():
    few = Palette.of(make_benchmark([Entry("mine"), Entry("gch")]))
    entries = [Entry(), Entry("gch"), Entry("gch", label="white"), Entry("other"), Entry("mine")]
    many = Palette.of(make_benchmark(entries))
    assert few.colours.items() <= many.colours.items()
    assert len({(many.colours[each], many.shapes[each]) for each in many.colours}) == 5


def test_stages_under_labels_of_their_own_make_one_line_over_depth(tmp_path):
    entries = [
        Entry(),
        Entry("gch"),
        Entry("gch", stage="early", label="gch early"),
        Entry("dropout"),
    ]
    build_results(tmp_path, entries, images=16)
    line = valid(figures_of("Sweeps", tmp_path)["depth"])
    assert line[["label", "x"]].values.tolist() == [["gch", "early"], ["gch", "late"]]
