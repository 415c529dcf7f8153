"""From a suite and its prepared data to a benchmark, and the runs that it needs."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from noisebench import versions
from noisebench.errors import UserError
from noisebench.files import write_text
from noisebench.locations import snapshots_folder
from noisebench.pipeline.checks import check_before_training
from noisebench.pipeline.inputs import prepare_inputs
from noisebench.pipeline.model_choice import ModelChoice, choose_model, fill_recipe, refuse_guesses
from noisebench.pipeline.settings import Setting, check_size, list_algorithms, list_settings
from noisebench.pipeline.tasks import TaskData, arrange_task
from noisebench.pipeline.work import Request
from noisebench.results.aggregate import benchmark_folder
from noisebench.suite.loading import SuiteFile, shipped_suites
from noisebench.suite.recipe import Recipe
from noisebench.suite.schema import AlgorithmEntry, Suite
from noisebench.suite.specs import Benchmark, EvalSpec, MethodCard, Options, RunSpec, Trial
from noisebench.suite.tasks import (
    checkpoint_rule,
    is_all_of_imagenet_c,
    list_tasks,
    ranked_checkpoint,
)
from noisebench.training.algorithms import find_algorithm


@dataclass(frozen=True)
class Need:
    """What stands behind one trial."""

    trial: Trial
    run: RunSpec
    evaluation: EvalSpec
    data: TaskData


@dataclass(frozen=True)
class Resolved:
    benchmark: Benchmark
    needs: list[Need]
    starting_weights: Path | None


def resolve(file: SuiteFile, request: Request, snapshots: Path | None = None) -> Resolved:
    """Plugins and model files are copied to `snapshots`, by default the results folder's."""
    with file.blamed():
        _claim_name(file, request.results, writes=snapshots is None)
        return _resolve(file, request, snapshots or snapshots_folder(request.results))


def _claim_name(file: SuiteFile, results: Path, writes: bool) -> None:
    """A benchmark takes its suite's name, and must not replace that of another file."""
    note = benchmark_folder(results, file.name) / "suite.txt"
    is_shipped = file.path == shipped_suites().get(file.name)
    if note.exists():
        path = note.read_text(encoding="utf-8")
        owner = (results.resolve() / path).resolve() if path else shipped_suites().get(file.name)
        if owner and owner != file.path and owner.exists():
            raise UserError(
                f"{note.parent} is the benchmark of {owner}. Rename this file, or choose another "
                "--out. To replace that benchmark, delete its folder: its runs stay."
            )
    if writes:
        write_text(note, "" if is_shipped else os.path.relpath(file.path, results.resolve()))


def _resolve(file: SuiteFile, request: Request, snapshots: Path) -> Resolved:
    suite = file.suite
    settings, algorithms = list_settings(suite), list_algorithms(suite)
    inputs = prepare_inputs(file)
    dataset = inputs.dataset
    pairs = list_tasks(suite, list(dataset.domains))
    check_size(len(settings) * len(algorithms) * len(pairs) * len(suite.seed_list))
    refuse_guesses(suite, dataset)
    model = choose_model(file, dataset, snapshots)
    tasks = [arrange_task(suite, inputs, model, *pair) for pair in pairs]

    def recipe_with(changes: Options) -> Recipe:
        changes = changes | ({"devices": request.devices} if request.devices else {})
        recipe = suite.recipe.changed(changes, "recipe")
        if recipe.trains != suite.recipe.trains:
            raise UserError("either all entries train or none does. Use two suites.")
        rule = checkpoint_rule(suite, tasks[0].validation is not None)
        recipe = recipe.model_copy(update={"checkpoint": rule})
        return fill_recipe(recipe, model.spec, dataset, request.device)

    needs = [
        need
        for data, algorithm, setting in product(tasks, algorithms, settings)
        for recipe in [recipe_with(algorithm.recipe | setting.entry.recipe)]
        for need in _needs(suite, model, data, algorithm, setting, recipe)
    ]
    for entry in algorithms:
        find_algorithm(entry.name).snapshot(snapshots)
    recipes = list({need.run.recipe for need in needs})
    check_before_training(model, settings, algorithms, recipes, snapshots)
    methods = {setting.method.name: setting.method for setting in settings}
    for method in methods.values():
        method.snapshot(snapshots)
    benchmark = Benchmark(
        version=versions.SUITES,
        name=file.name,
        description=suite.description,
        dataset=dataset,
        model=model.spec,
        recipe=recipe_with({}),
        seeds=tuple(suite.seed_list),
        ranked_checkpoint=ranked_checkpoint(suite, tasks[0].validation is not None),
        mce=is_all_of_imagenet_c(dataset, tasks[0].task.conditions),
        methods={
            name: MethodCard(description=m.description, source=m.source, builtin=m.builtin)
            for name, m in methods.items()
        },
        tasks=tuple(data.task for data in tasks),
        trials=tuple(need.trial for need in needs),
    )
    return Resolved(benchmark, needs, model.weights_file)


def _needs(
    suite: Suite,
    model: ModelChoice,
    data: TaskData,
    algorithm: AlgorithmEntry,
    setting: Setting,
    recipe: Recipe,
) -> Iterator[Need]:
    kind = find_algorithm(algorithm.name)
    unlabelled = data.test if kind.uses_target else None
    train = data.train if recipe.trains else None
    selects = ranked_checkpoint(suite, data.validation is not None) == "best"
    for split in filter(None, (train, unlabelled)):
        if split.n < (fewest := 2 * recipe.accumulate * recipe.devices):
            raise UserError(f"{split.n} images are too few to train on: a step takes {fewest}.")
    if train:
        recipe.check_schedule(train.n)
    for seed in suite.seed_list:
        run = RunSpec(
            version=versions.TRAINING,
            model=model.spec.model_copy(update={"sites": {}}),
            recipe=recipe,
            noise=setting.in_training(recipe.trains),
            seed=seed,
            algorithm=algorithm.name,
            algorithm_version=kind.version,
            algorithm_options=algorithm.options,
            train=train,
            validation=data.validation if selects else None,
            unlabelled=unlabelled,
        )
        evaluation = EvalSpec(
            version=versions.EVALUATION,
            run_id=run.run_id,
            noise=setting.at_test,
            test_samples=setting.entry.test_samples,
            batch_size=suite.evaluation.batch_size,
            validation=data.validation.fingerprint if data.validation else None,
            test=data.test.fingerprint,
        )
        trial = Trial(
            run_id=run.run_id,
            eval_id=evaluation.eval_id,
            method=setting.method.name,
            label=setting.entry.row,
            options=setting.changed_options,
            strength=setting.noise.strength if setting.noise else 0.0,
            stage=setting.noise.stage if setting.noise else "",
            active=setting.entry.active,
            test_samples=setting.entry.test_samples,
            recipe_changes=algorithm.recipe | setting.entry.recipe,
            seed=seed,
            algorithm=algorithm.name,
            source=data.task.source,
            target=data.task.target,
        )
        yield Need(trial, run, evaluation, data)
