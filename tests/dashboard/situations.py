"""Folders in the states that once misled a page, for the tests with and without a browser."""

import shutil

from noisebench.results.aggregate import aggregate, write_benchmark
from noisebench.results.naming import name_trial
from noisebench.results.runs import RunFolder
from noisebench.results.stores import write_record
from noisebench.submissions.records import Credit, EntryRecord, ProvenanceSummary
from noisebench.suite.loading import load_suites
from tests.synthetic import MODEL, Entry, build_results

SMALL = {"images": 16, "seeds": (0, 1)}
PAIR = [Entry(), Entry("gch")]
PAPER = "gch_table11_scratch"
DAMAGEABLE = {
    "reliability.arrow": "calibration",
    "classes.arrow": "leaderboard",
    "portraits.arrow": "methods",
    "curves.arrow": "runs",
    "run.json": "runs",
}


def publish(results, entry, author="Ada", name="demo"):
    """Make an entry of a benchmark, as `verify --accept` does."""
    shutil.copytree(results / "benchmarks" / name, entry)
    runs = ProvenanceSummary(
        runs=6,
        versions={"torch": ["2.13.0"]},
        commits=[],
        devices=["cpu"],
        precisions=["float32"],
        finished="2026-01-01T00:00:00Z",
        training_seconds=6,
    )
    record = EntryRecord.model_construct(
        credit=Credit(author=author),
        methods=("gch",),
        bundle_sha256="ab" * 32,
        provenance=runs,
        data_checked=True,
    )
    write_record(entry / "entry.json", record)


def damage(sound, damaged, file):
    """Write one benchmark into two folders, and cut short one file of the second. Return it."""
    build_results(sound, PAIR, **SMALL)
    benchmark = build_results(damaged, [Entry(), Entry("dropout")], **SMALL)
    run = RunFolder(damaged, benchmark.trials[-2].run_id).path
    path = (run if (run / file).exists() else damaged / "benchmarks/demo") / file
    path.write_text("cut short")
    return path


def kill(results):
    """Leave dropout diverged at seed 0, and gch killed at seed 0 and not begun at seed 1. Return
    the killed job's folder."""
    entries = [
        Entry(),
        Entry("cutout"),
        Entry("dropout", outcomes={0: "diverged"}),
        Entry("gch", outcomes={0: "pending", 1: "pending"}),
    ]
    trial = build_results(results, entries, **SMALL).trials[-2]
    folder = RunFolder(results, trial.run_id)
    folder.log_file("train").parent.mkdir(parents=True)
    folder.log_file("train").write_text(f"{name_trial(trial)}: started at 2026-01-01 on a node\n")
    return folder


def run_paper_suite(results, name, dataset="pets", **recipe):
    """Stand in for a run of PAPER, or of a suite that extends it, in which gch diverges."""
    suite = load_suites(PAPER)[0].suite
    entries = [Entry(), Entry("gch", outcomes={0: "diverged", 1: "diverged"})]
    recipe = suite.recipe.model_copy(update=recipe)
    benchmark = build_results(results, entries, name=name, recipe=recipe, **SMALL)
    changes = {
        "model": MODEL.model_copy(update={"name": suite.model}),
        "dataset": benchmark.dataset.model_copy(update={"name": dataset}),
    }
    write_benchmark(results, benchmark.model_copy(update=changes))
    aggregate(results, name)


def two_sets_of_options(results):
    """The second set wins."""
    entries = [Entry("gch", options={"beta": 1}), Entry("gch", options={"beta": 7}, skill=4)]
    build_results(results, [Entry(), *entries], **SMALL)
