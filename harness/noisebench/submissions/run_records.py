"""Each trial's records, and whether they are of the run and evaluation that the suite plans."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from noisebench import versions
from noisebench.results.naming import name_setting, name_trial
from noisebench.results.runs import EvalRecord, RunFolder, RunRecord
from noisebench.results.stores import Record
from noisebench.submissions.findings import Findings
from noisebench.submissions.untrusted import Untrusted
from noisebench.suite.benchmark import Benchmark, Trial
from noisebench.suite.expand import PlannedTrial
from noisebench.suite.specs import EvalSpec, NoiseSpec, RunSpec

# These are a machine's own business. They are reported, and not compared.
FREE_RECIPE_KEYS = ("precision", "devices")


@dataclass
class Records:
    """By the ids that the trials give. A run that failed has no evaluation."""

    runs: dict[str, RunRecord] = field(default_factory=dict)
    evaluations: dict[str, EvalRecord] = field(default_factory=dict)

    stores: dict[str, pa.Table] = field(default_factory=dict)

    @property
    def noises(self) -> list[NoiseSpec]:
        kinds = (self.runs, self.evaluations)
        return [noise for kind in kinds for record in kind.values() for noise in record.spec.noises]


def in_bundle(trial: Trial) -> RunFolder:
    """A bundle is laid out like a results folder."""
    return RunFolder(Path(), trial.run_id)


def read_records(files: Untrusted, benchmark: Benchmark, findings: Findings) -> Records:
    records = Records()

    def read(trial: Trial, path: Path, schema: type[Record], into: dict[str, Record]) -> None:
        key = trial.run_id if schema is RunRecord else trial.eval_id
        if (name := path.as_posix()) not in files.sizes:
            findings.fault("seeds", f"{name_trial(trial)}: its record {name} is missing.")
        elif name in files.unread:
            with findings.catching("format"):
                into[key] = files.record(name, schema)

    for trial in benchmark.all_trials:
        read(trial, in_bundle(trial).record_file, RunRecord, records.runs)
        if (run := records.runs.get(trial.run_id)) and run.status == "ok":
            path = in_bundle(trial).evaluation_file(trial.eval_id)
            read(trial, path, EvalRecord, records.evaluations)
    return records


def check_records(
    pairs: Sequence[tuple[Trial, PlannedTrial]], records: Records, findings: Findings
) -> None:
    learners: dict[str, object] = {}
    submitted_ids = {planned.trial.run_id: trial.run_id for trial, planned in pairs}
    for trial, planned in pairs:
        if run := records.runs.get(trial.run_id):
            _check_run(trial, run.spec, planned.run, findings)
            learner = (run.spec.version, run.spec.algorithm_version)
            if learners.setdefault(trial.algorithm, learner) != learner:
                findings.fault(
                    "recipe", f"the runs of {trial.algorithm} were not all trained alike."
                )
        if evaluation := records.evaluations.get(trial.eval_id):
            _check_evaluation(trial, evaluation, planned.evaluation, findings)
            if evaluation.spec.members != tuple(map(submitted_ids.get, planned.evaluation.members)):
                findings.fault("seeds", f"{name_trial(trial)}: it averages the wrong runs.")
    for step, current, made in (
        ("training", versions.TRAINING, records.runs.values()),
        ("evaluation", versions.EVALUATION, records.evaluations.values()),
    ):
        if (found := {each.spec.version for each in made}) - {current}:
            findings.notes.append(f"{step} was at version {sorted(found)}, and is {current} here.")


def _check_run(trial: Trial, found: RunSpec, wanted: RunSpec, findings: Findings) -> None:
    name, setting = name_trial(trial), name_setting(trial)
    if found.run_id != trial.run_id:
        findings.fault("ids", f"{name}: its run's record has the id {found.run_id}, not its own.")
    if found.seed != wanted.seed:
        findings.fault("seeds", f"{name}: its run has the seed {found.seed}.")
    if found.noises != wanted.noises:
        findings.fault("settings", f"{name}: its records have other noise.")
    findings.compare("model", setting, found.model, wanted.model)
    same = {key: getattr(wanted, key) for key in ("recipe", "algorithm", "algorithm_options")}
    if isinstance(wanted.algorithm_version, str):  # a plugin's source; ours may have been older
        same["algorithm_version"] = wanted.algorithm_version
    findings.compare(
        "recipe", setting, found, found.model_copy(update=same), ignoring=FREE_RECIPE_KEYS
    )
    for role, own, allowed in (
        ("training", found.train, wanted.train),
        ("validation", found.validation, wanted.validation),
        ("unlabelled", found.unlabelled, wanted.unlabelled),
    ):
        if not (own.holds_same_data(allowed) if own and allowed else own is allowed):
            findings.fault("data", f"{name}: its run had other {role} images than the suite gives.")


def _check_evaluation(
    trial: Trial, record: EvalRecord, wanted: EvalSpec, findings: Findings
) -> None:
    found, name = record.spec, name_trial(trial)
    if (found.eval_id, found.run_id) != (trial.eval_id, trial.run_id):
        findings.fault("ids", f"{name}: its evaluation's record is that of another, or was edited.")
    if (found.validation, found.test) != (wanted.validation, wanted.test):
        findings.fault("data", f"{name}: it was evaluated on other images than the suite gives.")
    if found.noises != wanted.noises:
        findings.fault("settings", f"{name}: its records have other noise.")
    same = wanted.model_dump(include={"test_samples", "batch_size"})
    findings.compare("recipe", f"evaluating {trial.label}", found, found.model_copy(update=same))
    temperatures = record.temperatures.values()
    is_scaled = bool(temperatures) and all(value > 0 for value in temperatures)
    if record.status == "ok" and is_scaled != bool(wanted.validation):
        findings.fault("rows", f"{name}: it needs a temperature with validation data, and only so.")
