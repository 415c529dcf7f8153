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
from noisebench.pipeline.model_choice import choose_model
from noisebench.pipeline.work import RunJob
from noisebench.results.aggregate import collect, trials_by_id
from noisebench.results.naming import name_trial
from noisebench.results.runs import RunFolder, RunRecord
from noisebench.sources.snapshots import write_snapshot
from noisebench.submissions.agreement import compare, expects_same_weights
from noisebench.submissions.conformance import check_against_suite
from noisebench.submissions.findings import Findings
from noisebench.submissions.verification import Verified
from noisebench.suite.benchmark import Trial
from noisebench.suite.expand import PlannedTrial
from noisebench.suite.specs import BASELINE, EvalSpec, RunSpec
from noisebench.training.devices import Devices, has_native_bfloat16, open_devices


def retrain(
    verified: Verified,
    seed: int,
    methods: Collection[str],
    findings: Findings,
    say: Callable[[str], None],
) -> None:
    """Train every trial of `seed`, or those of `methods` and the baseline, in a scratch folder."""
    benchmark, file, records = verified.benchmark, verified.file, verified.records
    trials = _trials_of(verified, seed, methods)
    with file.blamed():
        inputs = prepare_inputs(file)
        model = choose_model(file, inputs.dataset)
    findings.compare("model", "its model", benchmark.model, model.spec)
    pairs = check_against_suite(benchmark, verified.record.methods, file, inputs, records, findings)
    if findings.faults:
        return
    was_on_cpu = all(run.provenance.on_cpu for run in records.runs.values())
    kind = "cuda" if torch.cuda.is_available() and not was_on_cpu else "cpu"
    with TemporaryDirectory() as temporary, open_devices(kind) as devices:
        results = Path(temporary)
        for source in verified.sources:
            write_snapshot(snapshots_folder(results), source)
        claimed = verified.stores["metrics"].to_pandas()
        for trial, planned in (pair for pair in pairs if pair[0] in trials):
            original = records.runs[trial.run_id]
            again = _run(planned, original, model.weights_file, results, devices)
            local = benchmark.model_copy(update={"tasks": (planned.data.task,), "trials": (again,)})
            found = collect(results, local, trials_by_id(local))[0]["metrics"].to_pandas()
            record = RunFolder(results, again.run_id).record()
            assert record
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
        and not trial.is_derived
        and (not methods or trial.label == BASELINE or trial.methods.intersection(methods))
    ]


def _run(
    planned: PlannedTrial,
    original: RunRecord,
    weights: Path | None,
    results: Path,
    devices: Devices,
) -> Trial:
    """Train and evaluate on one device. Return the trial with the ids that it has here."""
    is_native = has_native_bfloat16(devices.device.type)
    machine = {
        "precision": original.spec.recipe.precision if is_native else "float32",
        "devices": 1,
    }
    # `model_copy` would keep the cached ids.
    run = RunSpec(
        **planned.run.model_dump() | {"recipe": planned.run.recipe.model_dump() | machine}
    )
    evaluation = EvalSpec(**planned.evaluation.model_dump() | {"run_id": run.run_id})
    job = RunJob(run=run, starting_weights=weights)
    torch.set_num_threads(max(1, min(original.provenance.threads, os.cpu_count() or 1)))
    with redirect_stdout(StringIO()):
        jobs.train(job, results, devices)
        for spec in planned.data.generated:
            generate(spec, devices.device)
        jobs.evaluate(job, evaluation, planned.data.task.conditions, results, devices)
    return planned.trial.model_copy(update={"run_id": run.run_id, "eval_id": evaluation.eval_id})
