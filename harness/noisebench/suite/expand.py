"""From a suite to its runs. `run`, `plan` and `verify` all call `expand`, which reads no file."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from noisebench import versions
from noisebench.errors import UserError
from noisebench.suite.cards import Cards
from noisebench.suite.defaults import with_defaults
from noisebench.suite.recipe import Recipe, merge_recipes
from noisebench.suite.schema import AlgorithmEntry, Suite
from noisebench.suite.settings import Setting, check_size, list_settings
from noisebench.suite.specs import Benchmark, EvalSpec, MethodCard, Options, RunSpec, Trial
from noisebench.suite.tasks import TaskData, arrange_tasks, is_all_of_imagenet_c


@dataclass(frozen=True)
class PlannedTrial:
    """A trial, with the run and the evaluation that stand behind it."""

    trial: Trial
    run: RunSpec
    evaluation: EvalSpec
    data: TaskData


@dataclass(frozen=True)
class Expansion:
    benchmark: Benchmark
    planned: list[PlannedTrial]
    settings: Sequence[Setting]


def expand(name: str, suite: Suite, cards: Cards) -> Expansion:
    settings = list_settings(suite, cards.methods)
    planner = _Planner(suite, cards)
    tasks, dataset = planner.tasks, cards.inputs.dataset
    check_size(len(settings) * len(suite.algorithms) * len(tasks) * len(suite.seed_list))
    planned = [
        trial
        for data, algorithm, setting in product(tasks, suite.algorithms.values(), settings)
        for trial in planner.plan(data, algorithm, setting, suite.seed_list)
    ]
    recipe = planner.recipe({})
    benchmark = Benchmark(
        version=cards.version,
        name=name,
        description=suite.description,
        dataset=dataset,
        model=cards.model,
        recipe=recipe,
        seeds=tuple(suite.seed_list),
        ranked_checkpoint="last" if recipe.checkpoint == "last" else "best",
        mce=is_all_of_imagenet_c(dataset, tasks[0].task.conditions),
        methods={
            name: MethodCard.model_validate(cards.methods[name], from_attributes=True)
            for name in dict.fromkeys(each.entry.name for each in settings)
        },
        algorithms={
            name: MethodCard.model_validate(each, from_attributes=True)
            for name, each in cards.algorithms.items()
            if isinstance(each.version, str)
        },
        tasks=tuple(data.task for data in tasks),
        trials=tuple(each.trial for each in planned),
    )
    return Expansion(benchmark, planned, settings)


@dataclass(frozen=True)
class _Planner:
    suite: Suite
    cards: Cards

    @cached_property
    def tasks(self) -> list[TaskData]:
        return arrange_tasks(self.suite, self.cards)

    def recipe(self, changes: Options) -> Recipe:
        """Return the suite's recipe with `changes`, and with every default filled in."""
        suite, cards = self.suite, self.cards
        changes = changes | ({"devices": cards.devices} if cards.devices else {})
        recipe = suite.recipe.changed(changes, "recipe")
        if recipe.trains != suite.recipe.trains:
            raise UserError("either all entries train or none does. Use two suites.")
        # Adaptation ranks the last checkpoint: source data says little about the target.
        picks = self.tasks[0].validation and recipe.trains and not suite.adaptation
        rule = recipe.checkpoint or ("nll_scaled" if cards.version > 1 else "nll")
        settled = {
            "checkpoint": rule if picks else "last",
            "precision": cards.precision(recipe.precision),
        }
        return with_defaults(recipe, cards.model, cards.inputs.dataset).model_copy(update=settled)

    def plan(
        self, data: TaskData, algorithm: AlgorithmEntry, setting: Setting, seeds: Sequence[int]
    ) -> list[PlannedTrial]:
        entry, noise, model = setting.entry, setting.noise, self.cards.model
        # Version 1 counted every name of `sites` in every run.
        if self.cards.version > 1:
            model = model.model_copy(update={"sites": {}})
        elif noise:
            noise = noise.model_copy(update={"sites": {}})
        changes = merge_recipes(algorithm.recipe, entry.recipe)
        recipe, learner = self.recipe(changes), self.cards.algorithms[algorithm.name]
        options = learner.resolve_options(algorithm.options)
        planned = []
        for seed in seeds:
            run = RunSpec(
                version=versions.TRAINING,
                model=model,
                recipe=recipe,
                noise=noise if recipe.trains and entry.active != "test" else None,
                seed=seed,
                algorithm=algorithm.name,
                algorithm_version=learner.version,
                algorithm_options=options,
                train=data.train if recipe.trains else None,
                validation=None if recipe.checkpoint == "last" else data.validation,
                unlabelled=data.test if learner.uses_target else None,
            )
            evaluation = EvalSpec(
                version=versions.EVALUATION,
                run_id=run.run_id,
                noise=noise if entry.active != "train" else None,
                test_samples=entry.test_samples,
                batch_size=self.suite.evaluation.batch_size,
                validation=data.validation.fingerprint if data.validation else None,
                test=data.test.fingerprint,
            )
            trial = Trial(
                run_id=run.run_id,
                eval_id=evaluation.eval_id,
                method=entry.name,
                label=entry.row,
                options=setting.changed_options,
                strength=noise.strength if noise else 0.0,
                stage=noise.stage if noise else "",
                active=entry.active,
                test_samples=entry.test_samples,
                recipe_changes=changes,
                seed=seed,
                algorithm=algorithm.name,
                source=data.task.source,
                target=data.task.target,
            )
            planned.append(PlannedTrial(trial, run, evaluation, data))
        return planned
