"""Training one seed of a verified bundle or entry again. This alone runs the submitted source."""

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
from noisebench.results import setups
from noisebench.results.aggregate import collect, trials_by_id
from noisebench.results.naming import name_trial
from noisebench.sources.snapshots import write_snapshot
from noisebench.submissions.agreement import compare
from noisebench.submissions.compact import BIN_PRECISION
from noisebench.submissions.conformance import check_against_suite
from noisebench.submissions.findings import Findings
from noisebench.submissions.verification import Checked, Verified
from noisebench.suite.benchmark import Benchmark, Trial
from noisebench.suite.expand import PlannedTrial
from noisebench.suite.specs import BASELINE, EvalSpec, RunSpec
from noisebench.training.devices import Devices, has_native_bfloat16, open_devices


def retrain(
    checked: Checked,
    seed: int,
    methods: Collection[str],
    findings: Findings,
    say: Callable[[str], None],
) -> None:
    """Train every trial of `seed`, or those of `methods` and the baseline, in a scratch folder."""
    benchmark, file, records = checked.benchmark, checked.file, checked.records
    trials = _trials_of(benchmark, seed, methods)
    with file.blamed():
        inputs = prepare_inputs(file)
        model = choose_model(file, inputs.dataset)
    findings.compare("model", "its model", benchmark.model, model.spec)
    pairs = check_against_suite(benchmark, checked.record.methods, file, inputs, records, findings)
    if findings.faults:
        return
    claimed = records.stores["metrics"].to_pandas()
    setup_of = claimed.dropna(subset="provenance").set_index("run_id")["provenance"].to_dict()
    was_on_cpu = all(map(setups.ran_on_cpu, setup_of.values()))
    kind = "cuda" if torch.cuda.is_available() and not was_on_cpu else "cpu"
    rounding = 0 if isinstance(checked, Verified) else BIN_PRECISION
    with TemporaryDirectory() as temporary, open_devices(kind) as devices:
        results = Path(temporary)
        for source in checked.sources:
            write_snapshot(snapshots_folder(results), source)
        for trial, planned in (pair for pair in pairs if pair[0] in trials):
            setup = setup_of.get(trial.run_id, "")
            again = _run(planned, setup, model.weights_file, results, devices)
            local = benchmark.model_copy(update={"tasks": (planned.data.task,), "trials": (again,)})
            found = collect(results, local, trials_by_id(local))[0]["metrics"].to_pandas()
            verdict = compare(
                trial, claimed, found, benchmark.ranked_checkpoint, rounding, findings
            )
            say(f"{name_trial(trial)}: {verdict}")


def _trials_of(benchmark: Benchmark, seed: int, methods: Collection[str]) -> list[Trial]:
    if seed not in benchmark.seeds:
        raise UserError(f"it has no seed {seed}. Choose from {list(benchmark.seeds)}.")
    for method in methods:
        if method not in benchmark.methods:
            raise UserError(f"it has no '{method}'. {suggest(method, benchmark.methods)}")
    return [
        trial
        for trial in benchmark.trials
        if trial.seed == seed
        and not trial.is_derived
        and (not methods or trial.label == BASELINE or trial.methods.intersection(methods))
    ]


def _run(
    planned: PlannedTrial,
    setup: str,
    weights: Path | None,
    results: Path,
    devices: Devices,
) -> Trial:
    """Train and evaluate on one device. Return the trial with the ids that it has here.

    `setup` is the original's `provenance` in the metrics.
    """
    wanted = setups.precision(setup) or planned.run.recipe.precision
    is_native = has_native_bfloat16(devices.device.type)
    machine = {
        "precision": wanted if is_native else "float32",
        "devices": 1,
    }
    # `model_copy` would keep the cached ids.
    run = RunSpec(
        **planned.run.model_dump() | {"recipe": planned.run.recipe.model_dump() | machine}
    )
    evaluation = EvalSpec(**planned.evaluation.model_dump() | {"run_id": run.run_id})
    job = RunJob(run=run, starting_weights=weights)
    torch.set_num_threads(min(setups.threads(setup) or 1, os.cpu_count() or 1))
    with redirect_stdout(StringIO()):
        jobs.train(job, results, devices)
        for spec in planned.data.generated:
            generate(spec, devices.device)
        jobs.evaluate(job, evaluation, planned.data.task.conditions, results, devices)
    return planned.trial.model_copy(update={"run_id": run.run_id, "eval_id": evaluation.eval_id})
