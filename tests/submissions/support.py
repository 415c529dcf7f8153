"""A forger's tools. `forge` leaves every id, fingerprint and figure consistent with its edits."""

import json
import shutil
from pathlib import Path
from zipfile import ZipFile

import pyarrow as pa

from noisebench import corruptions
from noisebench.cli.submissions import submit
from noisebench.hashing import digest
from noisebench.pipeline.inputs import inputs_at_hand
from noisebench.results.aggregate import read_benchmark, write_benchmark
from noisebench.results.kinds import kind_of
from noisebench.results.runs import EvalRecord, RunFolder, RunRecord
from noisebench.results.scores import update_scores
from noisebench.results.stores import parse_table, read_table, write_record, write_table
from noisebench.submissions.verification import verify_bundle
from noisebench.suite.benchmark import Benchmark

SUITE = """
extends: tour
subset: {per_class: {train: 50, test: 10}}
recipe: {epochs: 1, batch_size: 16}
seeds: [0, 1]
methods: [none]
corruptions: {names: [contrast], severities: [3]}
"""
BUNDLE = "small-wobble.noisebench.zip"
RESULTS = Path("results")


def faults_of(bundle=BUNDLE, suite="small", data=inputs_at_hand, leaderboards=()):
    """What is wrong, as one text for each cause."""
    verified, findings = verify_bundle(Path(bundle), suite, data, leaderboards)
    assert (verified is None) == bool(findings.faults)
    return {cause: "\n".join(details) for cause, details in findings.faults.items()}


def members(bundle=BUNDLE):
    with ZipFile(bundle) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repack(changes, bundle=BUNDLE):
    """A member changed to None is dropped."""
    contents = members(bundle) | changes
    with ZipFile(bundle, "w") as archive:
        for name, content in contents.items():
            if content is not None:
                archive.writestr(name, content)


def as_bytes(table):
    write_table(Path("table.arrow"), table)
    return Path("table.arrow").read_bytes()


def member_table(name, bundle=BUNDLE):
    return parse_table(members(bundle)[name], Path(name))


def edited(table, **columns):
    """Each keyword is a function from a row to the column's new value."""
    rows = [row | {name: edit(row) for name, edit in columns.items()} for row in table.to_pylist()]
    return pa.Table.from_pylist(rows, table.schema)


def as_format_1(table):
    """Without the newer columns, which a forger would otherwise have to keep consistent too."""
    return edited(table, **dict.fromkeys(["origin", "log_odds", "other_classes"], lambda row: None))


def without_last(table, trial):
    return as_format_1(table.slice(0, 99)) if len(table) == 100 else table


def forge(benchmark=None, run=None, evaluation=None, rows=None, swaps=None):
    """Edit the results, and bundle them again.

    `benchmark(fields)`, `run(fields, trial)` and `evaluation(fields, trial)` edit JSON in place,
    `rows(table, trial)` returns new predictions, and `swaps` replaces text in all records first.
    """

    def fields_of(record):
        text = record.model_dump_json()
        for old, new in (swaps or {}).items():
            text = text.replace(old, new)
        return json.loads(text)

    before = read_benchmark(RESULTS / "benchmarks" / "small")
    fields = fields_of(before)
    if benchmark:
        benchmark(fields)
    after = Benchmark.model_validate(fields)
    conditions = list(zip(before.tasks[0].conditions, after.tasks[0].conditions, strict=False))
    shutil.rmtree("honest", ignore_errors=True)
    honest = RESULTS.rename("honest")
    shutil.copytree(honest / "sources", RESULTS / "sources")
    trials = []
    for trial in after.trials:
        old = RunFolder(honest, trial.run_id)
        fields = fields_of(old.record())
        if run:
            run(fields, trial)
        record = RunRecord.model_validate(fields)
        new = RunFolder(RESULTS, record.spec.run_id)
        fields = fields_of(old.evaluation(trial.eval_id))
        fields["spec"]["run_id"] = new.run_id
        fields["conditions"] = [each.key for _, each in conditions]
        if evaluation:
            evaluation(fields, trial)
        evaluated = EvalRecord.model_validate(fields)
        eval_id = evaluated.spec.eval_id
        write_record(new.record_file, record)
        write_record(new.evaluation_file(eval_id), evaluated)
        for was, now in conditions:
            for way in kind_of(was).ways(after.ranked_checkpoint):
                if (file := old.predictions_file(trial.eval_id, was.key, *way)).exists():
                    table = rows(read_table(file), trial) if rows else read_table(file)
                    write_table(new.predictions_file(eval_id, now.key, *way), table)
        update_scores(new, eval_id)
        trials.append(trial.model_copy(update={"run_id": new.run_id, "eval_id": eval_id}))
    write_benchmark(RESULTS, after.model_copy(update={"trials": tuple(trials)}))
    submit("small", "A forger", ["wobble"])


def swaps_for_labels(relabel):
    """What makes every record agree with test labels that `relabel` has changed."""
    benchmark = read_benchmark(RESULTS / "benchmarks" / "small")
    _, test, corrupted = benchmark.tasks[0].conditions
    trial = benchmark.trials[0]
    file = RunFolder(RESULTS, trial.run_id).predictions_file(
        trial.eval_id, test.key, "last", "alone"
    )
    labels = relabel(read_table(file)["label"].to_pylist())
    fingerprint = digest(test.data.images_fingerprint, digest(labels))
    how = (corruptions.VERSION, corrupted.corruption, corrupted.severity, None)
    return {
        test.data.labels_fingerprint: digest(labels),
        test.data.fingerprint: fingerprint,
        corrupted.data.fingerprint: digest(fingerprint, how),
        f'"n":{test.data.n},': f'"n":{len(labels)},',
    }
