"""Every suite of both papers, shrunk (see shrinking.py), from official files to tables."""

import json
import os
import subprocess
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

from noisebench import load_results
from noisebench.cli.data import fetch_data
from noisebench.cli.leaderboard import Format, leaderboard
from noisebench.errors import UserError
from noisebench.suite.loading import load_suites, shipped_suites
from noisebench.suite.yaml_files import read_yaml
from tests.command import NOISEBENCH
from tests.standins import write_standin

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("papers")]

TABLES = [
    name for paper in ("gch", "noisynn") for name in read_yaml(shipped_suites()[paper])["include"]
]
# A Swin step takes 16 images, and the tables name each of VisDA's twelve classes.
STANDINS = {
    "imagenet": {"train": 7, "test": 2},
    "imagenet_v2": {"test": 2},
    "imagenet_c": {"test": 1},
    "tiny_imagenet": {"train": 4, "test": 2},
    "pets": {"train": 4, "test": 2},
    "office_home": {"train": 4},
    "visda2017": {"classes": 12, "train": 2},
}
REAL_SUBSETS = {"pets": "pets-subset.zip", "tiny_imagenet": "tiny-imagenet-subset.zip"}


@pytest.fixture(scope="module")
def real(request):
    return request.getfixturevalue("real_data") if os.environ.get("NOISEBENCH_TEST_DATA") else None


@pytest.fixture(scope="module")
def shared_folder(tmp_path_factory, real):
    folder = tmp_path_factory.mktemp("papers")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NOISEBENCH_CACHE", str(folder / "cache"))
        for name, sizes in STANDINS.items():
            if real and name in REAL_SUBSETS:
                origin = real / REAL_SUBSETS[name]
            else:
                origin = write_standin(name, folder / "data", **sizes)
            fetch_data(name, str(origin), partial=True)
    return folder


@pytest.fixture
def folder(shared_folder, monkeypatch):
    monkeypatch.setenv("NOISEBENCH_CACHE", str(shared_folder / "cache"))
    return shared_folder


@pytest.fixture
def run(folder, real, monkeypatch):
    """Runs a shrunk suite into the results that all tests share, and returns its plan."""
    from tests.in_process import run_in_process
    from tests.papers import shrinking

    monkeypatch.setattr("timm.create_model", shrinking.narrow_model)
    weights = partial(shrinking.random_weights, folder)
    monkeypatch.setattr("noisebench.models.published.cached_weights", weights)

    def run(name, **changes):
        suite = shrinking.write_shrunk(name, folder, real=bool(real), **changes)
        return run_in_process(str(suite), folder / "results").plan

    return run


def rows_of(folder, name):
    benchmarks = folder / "results" / "benchmarks"
    return pd.concat(load_results(benchmarks / file.name) for file in load_suites(name))


def reported_figures(results, name, capsys):
    capsys.readouterr()
    leaderboard([results], [name], Format.json, reported=True)
    tables = json.loads(capsys.readouterr().out)["tables"]
    return [row for table in tables for row in table["rows"] if row["has_counterpart"]]


@pytest.mark.parametrize("name", TABLES)
def test_a_table_is_measured_wherever_it_has_a_counterpart(name, run, folder, capsys):
    plan = run(name)
    rows = rows_of(folder, name)
    assert set(rows["benchmark"]) == set(plan.benchmarks)
    assert set(rows["status"]) == {"ok"}
    assert rows["nll"].gt(0).all()

    figures = reported_figures(folder / "results", name, capsys)
    if name == "noisynn_table7":  # shrunk to its first task
        figures = [figure for figure in figures if figure["column"] in ("Ar→Cl", "Avg.")]
    assert figures
    assert [figure for figure in figures if figure["measured"] is None] == []

    leaderboard([folder / "results"], plan.benchmarks, Format.markdown)
    printed = capsys.readouterr().out.replace(r"\_", "_")
    assert all(benchmark in printed for benchmark in plan.benchmarks)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("gch_table1", "gch_table7"),
        ("gch_table3", "gch_table4"),
        ("gch_table5", "gch_table8"),
        ("gch_table6", "gch_table9"),
        ("gch_table1", "gch_table10"),
    ],
)
def test_a_table_has_the_run_ids_of_the_one_that_it_follows(first, second, run, folder):
    run(first)
    assert not run(second).due("train")
    assert set(rows_of(folder, second)["run_id"]) <= set(rows_of(folder, first)["run_id"])


@pytest.mark.parametrize("name", ["noisynn_table4", "noisynn_table5", "noisynn_table6"])
def test_only_the_published_linear_transforms_are_scored_in_class_order(name, run, folder):
    run(name)
    rows = rows_of(folder, name)
    for _, trial in rows.groupby(["trial", "split"]):
        first = trial.iloc[0]
        mixes = first["method"].startswith("linear") and first["active"] != "train"
        assert first["batch_dependent"] == mixes
        assert ("class_sorted" in set(trial["batching"])) == mixes


def test_weights_that_have_seen_the_classes_get_no_validation_data(run, folder):
    for name, validated in [("noisynn_table4", False), ("gch_table11_pretrained", True)]:
        run(name)
        rows = rows_of(folder, name)
        assert set(rows["nll_scaled"].notna()) == {validated}
        assert set(rows["checkpoint"]) == ({"best", "last"} if validated else {"last"})


def test_published_weights_that_do_not_fit_the_image_size_are_refused(run):
    with pytest.raises(UserError, match=r"convit_base.fb_in1k to 64 px. Set `image_size: 224`"):
        run("noisynn_table3_convit", recipe={"image_size": 64})


def test_a_table_runs_through_snakemake(folder, capsys):
    from tests.papers.shrinking import write_shrunk

    # The jobs are other processes, so the model is one that timm itself has at this size.
    suite = write_shrunk("gch_table10", Path(), model="test_resnet")
    command = [*NOISEBENCH, "run", suite, "--device=cpu", "--threads=1"]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr
    assert "gch_table10" in finished.stdout
    figures = reported_figures(Path("results"), "gch_table10", capsys)
    assert [figure["seeds"] for figure in figures] == [1] * 7 * 4
