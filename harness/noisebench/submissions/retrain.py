"""Training one seed of a verified bundle again. This alone runs the submitted source."""

import os
from collections.abc import Callable, Collection
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from noisebench.data.corrupted import generate
from noisebench.errors import UserError, suggest
from noisebench.locations import snapshots_folder
from noisebench.pipeline import jobs
from noisebench.pipeline.inputs import prepare_inputs
from noisebench.pipeline.model_choice import ModelChoice, choose_model
from noisebench.pipeline.tasks import TaskData, arrange_task
from noisebench.pipeline.work import RunJob
from noisebench.results.aggregate import collect, trials_by_id
from noisebench.results.naming import name_trial
from noisebench.results.runs import RunFolder
from noisebench.sources.snapshots import write_snapshot
from noisebench.submissions.agreement import compare, expects_same_weights
from noisebench.submissions.conformance import FREE_DATA_KEYS
from noisebench.submissions.findings import Findings
from noisebench.submissions.verification import Verified
from noisebench.suite.specs import BASELINE, EvalSpec, RunSpec, Trial
from noisebench.training.devices import Devices, has_native_bfloat16, open_devices


def retrain(
    verified: Verified,
    seed: int,
    methods: Collection[str],
    findings: Findings,
    say: Callable[[str], None],
) -> None:
    """Every trial of `seed`, or those of `methods` and the baseline, in a temporary folder."""
    benchmark, file = verified.benchmark, verified.file
    trials = _trials_of(verified, seed, methods)
    with file.blamed():
        inputs = prepare_inputs(file)
    was_on_cpu = all(run.provenance.on_cpu for run in verified.records.runs.values())
    kind = "cuda" if torch.cuda.is_available() and not was_on_cpu else "cpu"
    with TemporaryDirectory() as temporary, open_devices(kind) as devices:
        results = Path(temporary)
        with file.blamed():
            model = choose_model(file, inputs.dataset, snapshots_folder(results))
        findings.compare("model", "its model", benchmark.model, model.spec)
        findings.compare(
            "data", "its data", benchmark.dataset, inputs.dataset, "this copy", FREE_DATA_KEYS
        )
        tasks = {
            (task.source, task.target): arrange_task(
                file.suite, inputs, model, task.source, task.target
            )
            for task in benchmark.tasks
        }
        if findings.faults:
            return
        for source in verified.sources:
            write_snapshot(snapshots_folder(results), source)
        claimed = verified.stores["metrics"].to_pandas()
        for trial in trials:
            data = tasks[trial.source, trial.target]
            again = _run(verified, trial, model, data, results, devices)
            local = benchmark.model_copy(update={"tasks": (data.task,), "trials": (again,)})
            found = collect(results, local, trials_by_id(local))[0]["metrics"].to_pandas()
            record = RunFolder(results, again.run_id).record()
            assert record
            original = verified.records.runs[trial.run_id]
            alike = expects_same_weights(record.provenance, original.provenance)
            verdict = compare(trial, claimed, found, benchmark.ranked_checkpoint, alike, findings)
            say(f"{name_trial(trial)}: {verdict}")


def _trials_of(verified: Verified, seed: int, methods: Collection[str]) -> list[Trial]:
    benchmark = verified.benchmark
    if seed not in benchmark.seeds:
        raise UserError(f"the bundle has no seed {seed}. Choose from {list(benchmark.seeds)}.")
    for method in methods:
        if method not in benchmark.methods:
            raise UserError(f"the bundle has no '{method}'. {suggest(method, benchmark.methods)}")
    return [
        trial
        for trial in benchmark.trials
        if trial.seed == seed
        and (not methods or trial.label == BASELINE or trial.method in methods)
    ]


def _run(
    verified: Verified,
    trial: Trial,
    model: ModelChoice,
    data: TaskData,
    results: Path,
    devices: Devices,
) -> Trial:
    """On this machine's packs and one device. Returns the trial with the ids that it has here."""
    record, evaluation = verified.records.runs[trial.run_id], None
    recipe = record.spec.recipe
    precision = recipe.precision if has_native_bfloat16(devices.device.type) else "float32"
    # Not `model_copy`, which would keep the cached id.
    run = RunSpec.model_validate(
        record.spec.model_dump()
        | {
            "recipe": recipe.model_dump() | {"precision": precision, "devices": 1},
            "train": record.spec.train and data.train,
            "validation": record.spec.validation and data.validation,
            "unlabelled": record.spec.unlabelled and data.test,
        }
    )
    if claimed := verified.records.evaluations.get(trial.eval_id):
        evaluation = EvalSpec.model_validate(claimed.spec.model_dump() | {"run_id": run.run_id})
    job = RunJob(run=run, starting_weights=model.weights_file)
    torch.set_num_threads(max(1, min(record.provenance.threads, os.cpu_count() or 1)))
    with redirect_stdout(StringIO()):
        jobs.train(job, results, devices)
        if evaluation:
            for generation in data.generations:
                generate(generation, devices.device)
            jobs.evaluate(job, evaluation, data.task.conditions, results, devices)
    eval_id = evaluation.eval_id if evaluation else trial.eval_id
    return trial.model_copy(update={"run_id": run.run_id, "eval_id": eval_id})
