"""Whether each trial's run and evaluation are what the benchmark and the suite say they are."""

from dataclasses import dataclass, field
from pathlib import Path

from noisebench import versions
from noisebench.results.aggregate import setting_id
from noisebench.results.naming import name_setting, name_trial
from noisebench.results.runs import EvalRecord, RunFolder, RunRecord
from noisebench.results.stores import Record
from noisebench.submissions.conditions import is_same_data
from noisebench.submissions.conformance import FREE_RECIPE_KEYS
from noisebench.submissions.findings import Findings
from noisebench.submissions.untrusted import Untrusted
from noisebench.suite import built_in
from noisebench.suite.defaults import with_defaults
from noisebench.suite.schema import Suite
from noisebench.suite.specs import (
    BASELINE,
    PLAIN_ALGORITHM,
    Benchmark,
    NoiseSpec,
    Options,
    Task,
    Trial,
)
from noisebench.suite.tasks import splits_of


@dataclass
class Records:
    """By the ids that the trials give. A run that failed has no evaluation."""

    runs: dict[str, RunRecord] = field(default_factory=dict)
    evaluations: dict[str, EvalRecord] = field(default_factory=dict)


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

    for trial in benchmark.trials:
        read(trial, in_bundle(trial).record_file, RunRecord, records.runs)
        if (run := records.runs.get(trial.run_id)) and run.status == "ok":
            path = in_bundle(trial).evaluation_file(trial.eval_id)
            read(trial, path, EvalRecord, records.evaluations)
    return records


def check_records(benchmark: Benchmark, records: Records, suite: Suite, findings: Findings) -> None:
    tasks = {(task.source, task.target): task for task in benchmark.tasks}
    options: dict[str, Options] = {}
    algorithms: dict[str, object] = {}
    for trial in benchmark.trials:
        if not (run := records.runs.get(trial.run_id)):
            continue
        task, evaluation = tasks[trial.source, trial.target], records.evaluations.get(trial.eval_id)
        _check_run(benchmark, task, trial, run, suite, findings)
        if evaluation:
            _check_evaluation(task, trial, evaluation, suite, findings)

        # A plugin's defaults are unknown, but they cannot differ between seeds.
        noise = run.spec.noise or (evaluation.spec.noise if evaluation else None)
        given = options.setdefault(setting_id(trial), noise.options) if noise else {}
        wanted = _noise_of(benchmark, trial, given)
        in_training = wanted if run.spec.recipe.trains and trial.active != "test" else None
        at_test = wanted if trial.active != "train" else None
        if run.spec.noise != in_training or (evaluation and evaluation.spec.noise != at_test):
            findings.fault("settings", f"{name_trial(trial)}: its records have other noise.")
        learner = (run.spec.version, run.spec.algorithm_version, run.spec.unlabelled is None)
        if algorithms.setdefault(trial.algorithm, learner) != learner:
            findings.fault("recipe", f"the runs of {trial.algorithm} were not all trained alike.")
    _note_versions(records, findings)


def _noise_of(benchmark: Benchmark, trial: Trial, options: Options) -> NoiseSpec | None:
    if trial.method == BASELINE:
        return None
    defaults = built_in.method_defaults(trial.method)
    return NoiseSpec(
        method=trial.method,
        source=benchmark.methods[trial.method].source,
        options=(defaults.options if defaults else options) | trial.options,
        strength=trial.strength,
        stage=trial.stage,
        sites={
            name: path
            for name, path in benchmark.model.sites.items()
            if benchmark.version > 1 and name in trial.stage.split("+")
        },
    )


def _check_run(
    benchmark: Benchmark, task: Task, trial: Trial, run: RunRecord, suite: Suite, findings: Findings
) -> None:
    spec, name = run.spec, name_trial(trial)
    if spec.run_id != trial.run_id:
        findings.fault("ids", f"{name}: its run's record has the id {spec.run_id}, not its own.")
    if spec.seed != trial.seed:
        findings.fault("seeds", f"{name}: its run has the seed {spec.seed}.")
    model = benchmark.model.model_copy(update={"sites": {}} if benchmark.version > 1 else {})
    findings.compare("model", name_setting(trial), spec.model, model, "the benchmark")
    with findings.catching("recipe"):
        changed = suite.recipe.changed(trial.recipe_changes, name_setting(trial))
        recipe = with_defaults(changed, benchmark.model, benchmark.dataset)
        recipe = recipe.model_copy(update={"checkpoint": benchmark.recipe.checkpoint})
        findings.compare(
            "recipe", name_setting(trial), spec.recipe, recipe, ignoring=FREE_RECIPE_KEYS
        )
    if algorithm := suite.algorithms.get(trial.algorithm):
        options = built_in.algorithm_defaults(algorithm.name) | algorithm.options
        wanted = spec.model_copy(update={"algorithm": algorithm.name, "algorithm_options": options})
        findings.compare("recipe", name_setting(trial), spec, wanted)

    train, validation, test = splits_of(benchmark.dataset, task.source, task.target)
    adapts = trial.algorithm != PLAIN_ALGORITHM
    for role, found, allowed in (
        ("training", spec.train, train if spec.recipe.trains else None),
        (
            "validation",
            spec.validation,
            validation if benchmark.ranked_checkpoint == "best" else None,
        ),
        ("unlabelled", spec.unlabelled, test if adapts else None),
    ):
        if not is_same_data(found, allowed):
            findings.fault("data", f"{name}: its run had other {role} images than the suite gives.")


def _check_evaluation(
    task: Task, trial: Trial, evaluation: EvalRecord, suite: Suite, findings: Findings
) -> None:
    spec, name = evaluation.spec, name_trial(trial)
    if (spec.eval_id, spec.run_id) != (trial.eval_id, trial.run_id):
        findings.fault("ids", f"{name}: its evaluation's record is that of another, or was edited.")
    clean = {
        each.split: each.data.fingerprint for each in task.conditions if each.origin == "clean"
    }
    if (spec.validation, spec.test) != (clean.get("validation"), clean.get("test")):
        findings.fault("data", f"{name}: it was evaluated on other images than the suite gives.")
    wanted = {"test_samples": trial.test_samples, "batch_size": suite.evaluation.batch_size}
    findings.compare("recipe", f"evaluating {trial.label}", spec, spec.model_copy(update=wanted))
    temperatures = evaluation.temperatures.values()
    is_scaled = bool(temperatures) and all(value > 0 for value in temperatures)
    if evaluation.status == "ok" and is_scaled != ("validation" in clean):
        findings.fault("rows", f"{name}: it needs a temperature with validation data, and only so.")


def _note_versions(records: Records, findings: Findings) -> None:
    for step, current, made in (
        ("training", versions.TRAINING, records.runs.values()),
        ("evaluation", versions.EVALUATION, records.evaluations.values()),
    ):
        if (found := {each.spec.version for each in made}) - {current}:
            findings.notes.append(f"{step} was at version {sorted(found)}, and is {current} here.")
