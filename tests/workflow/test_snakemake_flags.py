"""Snakemake's own commands do what its docs say, and ids still decide what is finished."""

import json
import os
import re
import shutil
import time
from pathlib import Path

import pytest

from noisebench import load_results
from tests import tiny
from tests.command import snakemake
from tests.in_process import run_in_process
from tests.resilience.outcomes import differences
from tests.tiny import RESULTS

SUITE = {"methods": ["dropout"], "recipe": {"epochs": 1}}
FOG = {"names": ["fog"], "severities": [3]}


def run(*arguments, suite="tiny", status=0):
    result = snakemake(*arguments, "--config", f"suite={suite}", "device=cpu")
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def job_counts(said):
    table = said.rpartition("Job stats:")[2]
    return {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", table, re.MULTILINE)}


def records(pattern):
    """A record names the moment at which it was finished, and a new one is a new file."""
    return {path: (path.stat().st_ino, path.read_text()) for path in RESULTS.glob(pattern)}


def test_a_dry_run_lists_each_missing_file_and_writes_no_results():
    tiny.write_suite(**SUITE, corruptions=FOG, seeds=[0, 1])
    said = run("-n")
    jobs = {"corrupt": 1, "train": 4, "evaluate": 4, "aggregate": 1, "all": 1}
    assert job_counts(said) == jobs | {"total": 11}
    assert not RESULTS.exists()
    run_in_process("tiny", RESULTS)
    made = {str(path) for path in RESULTS.glob("runs/*/**/*.json")}
    assert set(re.findall(r"output: (results/runs/\S+)", said)) == made
    assert "Nothing to be done" in run("-n")


def test_a_dry_run_fails_for_a_suite_that_does_not_exist():
    assert "no suite or file named 'nothing'" in run("-n", suite="nothing", status=2)


@pytest.mark.slow
def test_a_dry_run_downloads_nothing_and_stops_at_the_checkpoint():
    tiny.write_suite(dataset="cifar10")
    assert job_counts(run("-n")).keys() >= {"fetch", "prepare", "resolve", "aggregate"}
    assert not Path("resources/downloads").exists()


def test_the_rule_graph_leads_from_training_to_the_stores():
    tiny.write_suite(**SUITE, corruptions=FOG)
    said = run("--rulegraph")
    rules = dict(re.findall(r'(\d+)\[label = "(\w+)"', said))
    edges = {(rules[one], rules[other]) for one, other in re.findall(r"(\d+) -> (\d+)", said)}
    assert edges >= {("train", "evaluate"), ("corrupt", "evaluate"), ("evaluate", "aggregate")}


def test_until_train_then_one_store_then_a_report():
    tiny.write_suite("other", recipe={"epochs": 1}, seeds=[7])
    tiny.write_suite(**SUITE)
    tiny.write_suite("both", **SUITE, seeds=[8], include=["tiny", "other"])
    run("--until", "train")
    trained = records("runs/*/run.json")
    assert len(trained) == 2
    assert not records("runs/*/evaluations/*.json")

    run("results/benchmarks/tiny/metrics.arrow", suite="both")
    assert records("runs/*/run.json") == trained
    assert set(load_results(RESULTS).status) == {"ok"}
    assert [path.name for path in RESULTS.glob("benchmarks/*")] == ["tiny"]

    assert "Missing metadata" not in run("--report", "report.html")
    page = Path("report.html").read_text()
    assert all(f'"{rule}"' in page for rule in ("train", "evaluate", "aggregate"))
    assert "metrics.arrow" in page


def test_forcerun_repeats_what_it_names_and_what_follows():
    run_in_process(tiny.write_suite(**SUITE), RESULTS)
    shutil.copytree(RESULTS, "before")
    first, second = sorted(RESULTS.glob("runs/*"))
    every_file = "runs/*/**/*.json"
    before = records(every_file)
    run("--forcerun", first / "run.json")
    after = records(every_file)
    assert {path.parts[2] for path in before if before[path] != after[path]} == {first.name}
    assert sum(before[path] != after[path] for path in before) == 2

    predictions = {path: path.stat().st_mtime_ns for path in second.glob("predictions/*/*")}
    run("--forcerun", "evaluate")
    changed = {path for path, record in records(every_file).items() if record != after[path]}
    assert changed == set(RESULTS.glob("runs/*/evaluations/*.json"))
    assert all(path.stat().st_mtime_ns > then for path, then in predictions.items())
    assert differences(Path("before"), RESULTS) == []


def test_timestamps_repeat_nothing_and_a_failed_job_deletes_nothing():
    body = """
        def perturb(self, features):
            import os, sys
            if "evaluate" in sys.argv:
                os._exit(9)
            return features + self.strength * torch.randn_like(features)
        """
    tiny.write_plugin("fragile", body)
    keys = SUITE | {"methods": [{"name": "fragile", "active": "test"}]}
    run_in_process(tiny.write_suite(**keys), RESULTS)
    trained, evaluated = records("runs/*/run.json"), records("runs/*/evaluations/*.json")
    for path in trained:
        os.utime(path, (time.time() + 5, time.time() + 5))
    assert "Nothing to be done" in run("-n")
    for path in trained:
        path.touch()

    tiny.write_suite(**keys, corruptions=FOG)
    assert "1 run(s) lack some or all results" in run("--retries", 0, status=2)
    assert records("runs/*/run.json") == trained
    now = records("runs/*/evaluations/*.json")
    [extended] = (path for path in evaluated if now[path] != evaluated[path])
    assert len(json.loads(now[extended][1])["conditions"]) == 3
    assert set(load_results(RESULTS).query("method == 'none'").corruption) == {"none", "fog"}


@pytest.mark.slow
def test_a_limit_on_the_rate_of_jobs_is_kept():
    tiny.write_suite(recipe={"epochs": 1}, seeds=[0, 1, 2])
    run("--until", "train", "--cores", 3, "--max-jobs-per-timespan", "1/6s")
    # A job's first act is to link its log.
    links = RESULTS.glob(".workflow/*/logs/train/runs/*.log")
    first, second, third = sorted(link.lstat().st_mtime for link in links)
    assert min(second - first, third - second) > 5


@pytest.mark.parametrize(
    "flag",
    [
        ["--touch"],
        ["--rerun-triggers", "code"],
        pytest.param(["--prioritize", "all"], marks=pytest.mark.slow),
        pytest.param(["--no-hooks"], marks=pytest.mark.slow),
        pytest.param(["--forcerun", "corrupt"], marks=pytest.mark.slow),
    ],
)
def test_a_flag_that_cannot_work_is_refused_by_name(flag):
    last_line = run(*flag, status=2).splitlines()[-1]
    assert re.match(f"error: {flag[0]}.* cannot be used: .+", last_line)
    assert not RESULTS.exists()
