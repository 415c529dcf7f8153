"""One run in this process, where `print` and `breakpoint()` reach the terminal."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from noisebench.errors import UserError, suggest
from noisebench.locations import snapshots_folder
from noisebench.pipeline import jobs
from noisebench.pipeline.backlog import threads_for
from noisebench.pipeline.resolve import resolve
from noisebench.pipeline.work import Request, RunJob
from noisebench.results.naming import name_condition, name_trial
from noisebench.results.runs import RunFolder
from noisebench.results.stores import read_table
from noisebench.suite.expand import PlannedTrial
from noisebench.suite.loading import load_suites
from noisebench.suite.specs import Condition
from noisebench.training.devices import open_devices


def debug(request: Request, label: str, threads: int | None) -> None:
    """Train the first run with this label, and score its clean sets. Nothing is stored, since a
    debugger can change what a run does."""
    files = load_suites(request.suite, request.methods)
    labels = {entry.row: file for file in reversed(files) for entry in file.suite.entries}
    if label not in labels:
        raise UserError(f"{request.suite} has no row '{label}'. {suggest(label, labels)}")
    with TemporaryDirectory(prefix="noisebench-debug-") as scratch:
        results = Path(scratch)
        resolved = resolve(labels[label], request, snapshots_folder(results))
        planned = next(each for each in resolved.planned if each.trial.label == label)
        conditions = [each for each in planned.data.task.conditions if each.origin == "clean"]
        print(f"{name_trial(planned.trial)}, of {resolved.benchmark.name}. Nothing is stored.")
        torch.set_num_threads(threads or threads_for(planned.run, request))
        weights = resolved.weights_files.get(planned.run.model.weights)
        job = RunJob(run=planned.run, starting_weights=weights)
        with open_devices(request.device) as devices:
            jobs.train(job, results, devices)
            jobs.evaluate(job, planned.evaluation, conditions, results, devices)
        _print_outcome(RunFolder(results, planned.trial.run_id), planned, conditions)


def _print_outcome(
    folder: RunFolder, planned: PlannedTrial, conditions: Sequence[Condition]
) -> None:
    for record in (folder.record(), folder.evaluation(planned.trial.eval_id)):
        if record and record.status != "ok":
            raise UserError(f"{name_trial(planned.trial)}: {record.status}: {record.cause}")
    names = {condition.key: name_condition(condition) for condition in conditions}
    for row in read_table(folder.scores_file(planned.trial.eval_id)).to_pylist():
        if row["batching"] == "alone":
            where = f"{names[row['condition']]}, {row['checkpoint']} checkpoint"
            print(f"{where}: Top-1 {row['top1']:.3f}, NLL {row['nll']:.3f}")
