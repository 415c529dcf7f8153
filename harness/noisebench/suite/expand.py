"""From a suite to its runs. `run`, `plan` and `verify` all call `expand`, which reads no file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from noisebench import versions
from noisebench.comparison import looks_for
from noisebench.errors import UserError
from noisebench.suite.benchmark import Benchmark, MethodCard, Part, Trial
from noisebench.suite.cards import Cards, Evidence
from noisebench.suite.defaults import with_defaults
from noisebench.suite.matrix import cell_name, short_name
from noisebench.suite.recipe import Recipe, merge_recipes
from noisebench.suite.rounds import ByRow, Candidates, Search, SeedCounts, add_seeds
from noisebench.suite.schema import AlgorithmEntry, MethodEntry, Suite
from noisebench.suite.search import Grid, recipe_grid, tuning_seeds
from noisebench.suite.settings import Setting, check_size, list_settings
from noisebench.suite.specs import (
    BASELINE,
    MIN_VALIDATION_IMAGES,
    PLAIN_ALGORITHM,
    EvalSpec,
    ModelSpec,
    Options,
    RowName,
    RunSpec,
)
from noisebench.suite.tasks import TaskData, arrange_tasks, is_all_of_imagenet_c


@dataclass(frozen=True)
class PlannedTrial:
    """A trial, with the run and the evaluation that stand behind it."""

    trial: Trial
    run: RunSpec
    evaluation: EvalSpec
    data: TaskData
    setting: Setting

    @property
    def run_ids(self) -> tuple[str, ...]:
        return self.trial.run_id, *self.evaluation.members


@dataclass(frozen=True)
class Expansion:
    benchmark: Benchmark
    planned: list[PlannedTrial]  # the tuning runs first
    settings: Sequence[Setting]  # under `tune`, all that may be tried, without their recipes
    most_trials: int  # more than are planned, while results may still call for others


def expand(name: str, suite: Suite, cards: Cards, evidence: Evidence | None = None) -> Expansion:
    """Return all trials that are known to be needed. Without `evidence`, the first round's."""
    planner = _Planner(name, suite, cards, evidence)
    seeds, looks = suite.seed_list, planner.shell.looks
    search = Search(planner.grids)
    if suite.tune:
        settings = [setting for grid in search.grids.values() for setting in grid.own_settings]
        sizes = {r: g.size * len(tuning_seeds(suite, r[1])) for r, g in search.grids.items()}
        check_size((sum(sizes.values()) + len(sizes) * len(seeds)) * len(planner.tasks))
        search.advance(lambda tried: planner.best(tried, planner.tuning_runs(tried), []))
        candidates = search.winners
    else:
        settings, sizes, candidates = list_settings(suite, cards.methods), {}, {}
        check_size(len(settings) * len(suite.algorithms) * len(planner.tasks) * len(seeds))
        for algorithm, setting in product(suite.algorithms, settings):
            candidates.setdefault((algorithm, setting.entry.row), []).append(setting)

    counts = {row: [planner.first_seeds(row[1])] * len(each) for row, each in candidates.items()}

    def look() -> tuple[ByRow, ByRow]:
        reported = planner.plan_rows(candidates, counts, planner.tasks, seeds)
        wanted = evidence.seeds_wanted(planner.benchmark([], reported)) if evidence else {}
        return wanted, {} if suite.tune else planner.best(candidates, [], reported)

    waiting = add_seeds(counts, look) if looks and candidates else set()
    tuning = planner.tuning_runs(search.candidates)
    reported = planner.plan_rows(candidates, counts, planner.tasks, seeds)
    derived = [each for entry in suite.derived for each in planner.plan_derived(entry, reported)]
    reported += derived

    # While any row is undecided, its baseline may have to keep up with it.
    growing = waiting | (search.grids.keys() - search.best.keys())
    growing |= {(algorithm, BASELINE) for algorithm, _ in growing if looks}
    to_come = {row: len(seeds) - max(counts.get(row, [0])) for row in growing}
    most = sum(sizes.values()) + sum(map(sum, counts.values())) + sum(to_come.values())
    most = most * len(planner.tasks) + len(derived)
    labels = tuple(sorted({label for (_, label), count in to_come.items() if count}))
    benchmark = planner.benchmark(tuning, reported)
    benchmark = benchmark.model_copy(update={"choices": search.choices, "growing": labels})
    return Expansion(benchmark, tuning + reported, settings, most)


@dataclass(frozen=True)
class _Planner:
    name: str
    suite: Suite
    cards: Cards
    evidence: Evidence | None

    @cached_property
    def tasks(self) -> list[TaskData]:
        return arrange_tasks(self.suite, self.cards)

    @cached_property
    def validation_tasks(self) -> list[TaskData]:
        """Scoring rule 1: a tuning run is given no test set."""
        return [
            replace(data, task=data.task.validation_only(), generated=[]) for data in self.tasks
        ]

    @cached_property
    def grids(self) -> dict[RowName, Grid]:
        suite, grids = self.suite, {}
        if not suite.tune:
            return {}
        if not self.tasks[0].validation:
            raise UserError(
                f"`tune` needs at least {MIN_VALIDATION_IMAGES} validation images that the "
                "starting weights have not seen. Add a `val` split, or remove `tune`."
            )
        for name, algorithm in suite.algorithms.items():
            recipes = recipe_grid(suite.tune, self.recipe(algorithm.recipe))
            for label in dict.fromkeys(entry.row for entry in suite.entries):
                entries = [entry for entry in suite.entries if entry.row == label]
                grids[name, label] = Grid(entries, recipes, suite, self.cards)
        return grids

    @cached_property
    def shell(self) -> Benchmark:
        """The benchmark without its trials."""
        suite, cards, recipe = self.suite, self.cards, self.recipe({})
        methods = {
            name: MethodCard.model_validate(cards.methods[name], from_attributes=True).model_copy(
                update={"searched": cards.search_ranges.get(name)}
            )
            for name in suite.method_names
        }
        rows = len(suite.rows) - 1
        searched = [entry for entry in suite.methods if suite.tune and not entry.is_derived]
        cell = suite.matrix_cell
        return Benchmark(
            version=cards.version,
            name=self.name,
            description=suite.description,
            matrix=self.name.removesuffix(f"-{cell_name(cell)}") if cell else None,
            matrix_cell={key: short_name(value) for key, value in cell.items()},
            label_noise=suite.label_noise,
            dataset=cards.inputs.dataset,
            model=cards.model,
            recipe=recipe,
            seeds=tuple(suite.seed_list),
            ranked_checkpoint="last" if recipe.checkpoint == "last" else "best",
            mce=is_all_of_imagenet_c(cards.inputs.dataset, self.tasks[0].task.conditions),
            methods=methods,
            algorithms={
                name: MethodCard.model_validate(each, from_attributes=True)
                for name, each in cards.algorithms.items()
                if isinstance(each.version, str)
            },
            tasks=tuple(data.task for data in self.tasks),
            trials=(),
            looks=looks_for(suite.seed_limit) if suite.seed_limit else (),
            margin=suite.margin,
            comparisons=max(cards.comparisons, rows * len(suite.algorithms)),
            entries=tuple(e.model_dump(exclude_unset=True) for e in searched),
        )

    def benchmark(self, tuning: list[PlannedTrial], reported: list[PlannedTrial]) -> Benchmark:
        search, trials = (tuple(each.trial for each in part) for part in (tuning, reported))
        return self.shell.model_copy(update={"search": search, "trials": trials})

    def best(
        self, candidates: Candidates, tuning: list[PlannedTrial], reported: list[PlannedTrial]
    ) -> ByRow:
        """Return the place among `candidates` of each row's best setting on validation data."""
        winners = self.evidence.winners(self.benchmark(tuning, reported)) if self.evidence else {}
        settings = {id(each.trial): each.setting for each in tuning + reported}
        return {row: candidates[row].index(settings[id(trial)]) for row, trial in winners.items()}

    def tuning_runs(self, candidates: Candidates) -> list[PlannedTrial]:
        if not self.suite.tune:
            return []
        counts = {
            row: [len(tuning_seeds(self.suite, row[1]))] * len(settings)
            for row, settings in candidates.items()
        }
        seeds = tuning_seeds(self.suite, BASELINE)  # they start with every other row's
        return self.plan_rows(candidates, counts, self.validation_tasks, seeds)

    def plan_rows(
        self, candidates: Candidates, counts: SeedCounts, tasks: list[TaskData], seeds: list[int]
    ) -> list[PlannedTrial]:
        algorithms = self.suite.algorithms
        return [
            planned
            for data, (row, settings) in product(tasks, candidates.items())
            for setting, count in zip(settings, counts[row], strict=True)
            for planned in self.plan(data, algorithms[row[0]], setting, seeds[:count])
        ]

    def first_seeds(self, label: str) -> int:
        """Return how many seeds a row starts with: the first look, or what derived rows need."""
        every = len(self.suite.seed_list)
        needed = [
            len(entry.checkpoints or ()) or every
            for entry in self.suite.derived
            if label in (BASELINE, entry.member.row)
        ]
        return max([min(self.shell.looks or [every]), *needed])

    def plan_derived(self, entry: MethodEntry, reported: list[PlannedTrial]) -> list[PlannedTrial]:
        if entry.checkpoints:
            models = zip(self.suite.seed_list, self.cards.checkpoints[entry.row], strict=False)
            return [self._imported(entry, seed, model) for seed, model in models]
        series: dict[object, list[PlannedTrial]] = {}
        for each in (each for each in reported if each.trial.label == entry.member.row):
            series.setdefault((id(each.data), each.trial.algorithm, id(each.setting)), []).append(
                each
            )
        # Scoring rule 6 needs independent repeats, so no two share a run.
        return [
            _ensemble(entry, runs[start : start + entry.ensemble])
            for runs in series.values()
            for start in range(0, len(runs) - entry.ensemble + 1, entry.ensemble)
        ]

    def _imported(self, entry: MethodEntry, seed: int, model: ModelSpec) -> PlannedTrial:
        algorithm = self.suite.algorithms[PLAIN_ALGORITHM]
        [plain] = self.plan(self.tasks[0], algorithm, Setting(entry, ()), [seed])
        kept = plain.run.recipe.model_dump(include={"image_size", "checkpoint", "precision"})
        changes = {"model": model, "recipe": Recipe(epochs=0, **kept), "train": None}
        run = RunSpec(**plain.run.model_dump() | changes)
        return _changed(replace(plain, run=run), {"run_id": run.run_id}, {"imported": True})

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
        return with_defaults(recipe, suite, cards).model_copy(update=settled)

    def plan(
        self, data: TaskData, algorithm: AlgorithmEntry, setting: Setting, seeds: Sequence[int]
    ) -> list[PlannedTrial]:
        entry, noises, model = setting.entry, setting.noises, self.cards.model
        # Version 1 counted every name of `sites` in every run.
        if self.cards.version > 1:
            model = model.model_copy(update={"sites": {}})
        else:
            noises = [noise.model_copy(update={"sites": {}}) for noise in noises]
        trained = noises if self.suite.recipe.trains and entry.active != "test" else []
        tested = noises if entry.active != "train" else []
        first, *combined = [
            Part(method=n.method, options=changed, strength=n.strength, stage=n.stage)
            for n, changed in setting.applied
        ] or [Part(method=BASELINE, options={}, strength=0, stage="")]
        changes = merge_recipes(algorithm.recipe, entry.recipe)
        recipe = self.recipe(merge_recipes(changes, setting.tuned))
        learner = self.cards.algorithms[algorithm.name]
        is_tested = any(condition.split == "test" for condition in data.task.conditions)
        options = learner.resolve_options(algorithm.options)
        planned = []
        for seed in seeds:
            run = RunSpec(
                version=versions.TRAINING,
                model=model,
                recipe=recipe,
                noise=next(iter(trained), None),
                combined=tuple(trained[1:]),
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
                noise=next(iter(tested), None),
                combined=tuple(tested[1:]),
                test_samples=entry.test_samples,
                batch_size=self.suite.evaluation.batch_size,
                validation=data.validation.fingerprint if data.validation else None,
                test=data.test.fingerprint if is_tested else None,
            )
            trial = Trial(
                run_id=run.run_id,
                eval_id=evaluation.eval_id,
                label=entry.row,
                **dict(first),
                combined=tuple(combined),
                active=entry.active,
                test_samples=entry.test_samples,
                recipe_changes=changes,
                tuned=setting.tuned,
                seed=seed,
                algorithm=algorithm.name,
                source=data.task.source,
                target=data.task.target,
            )
            planned.append(PlannedTrial(trial, run, evaluation, data, setting))
        return planned


def _ensemble(entry: MethodEntry, members: Sequence[PlannedTrial]) -> PlannedTrial:
    """It takes the seed of its first member, and so is paired with that seed's baseline."""
    others = tuple(each.trial.run_id for each in members[1:])
    return _changed(members[0], {"members": others}, {"label": entry.row, "ensemble": len(members)})


def _changed(
    planned: PlannedTrial, in_evaluation: dict[str, object], in_trial: dict[str, object]
) -> PlannedTrial:
    # `model_copy` would keep the cached id.
    evaluation = EvalSpec(**planned.evaluation.model_dump() | in_evaluation)
    ids = {"run_id": evaluation.run_id, "eval_id": evaluation.eval_id}
    return replace(
        planned, evaluation=evaluation, trial=planned.trial.model_copy(update=in_trial | ids)
    )
