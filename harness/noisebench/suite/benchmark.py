"""A benchmark's record: the tasks and trials that a suite expands to. It decides no id."""

from typing import Annotated, Self

from pydantic import (
    Field,
    JsonValue,
    NonNegativeFloat,
    PositiveInt,
    SerializerFunctionWrapHandler,
    model_serializer,
)

from noisebench.suite.recipe import Recipe
from noisebench.suite.specs import Active, Checkpoint, Condition, Dataset, ModelSpec, Options, Spec


class Task(Spec):
    """Classification has one task, without domains."""

    source: str | None = None
    target: str | None = None
    conditions: tuple[Condition, ...]

    def validation_only(self) -> Self:
        kept = tuple(each for each in self.conditions if each.split == "validation")
        return self.model_copy(update={"conditions": kept})


class Part(Spec):
    """One method of a combination, in the terms of a trial."""

    method: str
    options: Options
    strength: float
    stage: str


class Trial(Spec):
    """One setting of a method at one seed: a run, and the way it is evaluated."""

    run_id: str
    eval_id: str
    method: str
    label: str  # trials with one label compete on validation data for one leaderboard row
    options: Options  # those that differ from the method's defaults
    strength: float
    stage: str  # empty for the method `none`
    active: Active
    test_samples: int
    recipe_changes: Options  # what this entry changes in the benchmark's recipe
    tuned: Options = {}  # recipe values that a search chose, as it did for every row
    seed: int
    algorithm: str
    source: str | None
    target: str | None
    combined: tuple[Part, ...] = ()  # further methods, which act together with the first
    ensemble: int = 1  # the runs that it averages, from that of `seed` on
    imported: bool = False  # its weights were trained elsewhere, and `seed` only pairs them

    @model_serializer(mode="wrap", when_used="json")
    def _without_defaults(self, dump: SerializerFunctionWrapHandler) -> dict[str, JsonValue]:
        """A benchmark lists hundreds of trials, and an entry has few bytes to spend."""
        fields = Trial.model_fields
        return {k: v for k, v in dump(self).items() if getattr(self, k) != fields[k].default}

    @property
    def is_derived(self) -> bool:
        return self.ensemble > 1 or self.imported

    @property
    def parts(self) -> tuple[Part, ...]:
        return Part.model_validate(self, from_attributes=True), *self.combined

    @property
    def methods(self) -> set[str]:
        return {self.method, *(part.method for part in self.combined)}


class Choice(Spec):
    """How a search ended for one row of the leaderboard."""

    algorithm: str
    label: str
    tried: int
    edges: tuple[str, ...] = ()  # the keys whose winning value is the end of its range


class SearchRange(Spec):
    """What `tune` searches for a method, where the suite's entry does not say."""

    strengths: tuple[NonNegativeFloat, NonNegativeFloat]  # the ends of a logarithmic scale
    stages: Annotated[tuple[str, ...], Field(min_length=1)]
    options: dict[str, Annotated[tuple[JsonValue, ...], Field(min_length=1)]] = {}
    limit: float | None = None  # no strength can be higher


class MethodCard(Spec):
    description: str
    source: str  # as NoiseSpec.source
    builtin: bool
    searched: SearchRange | None = None  # under `tune`


class Benchmark(Spec):
    """What one suite compares. The baseline is the trials labelled `none`."""

    version: int = 1  # versions.SUITES: the rules and defaults that its suite was expanded by
    name: str
    description: str
    matrix: str | None = None  # the name of the suite whose `matrix` this is a cell of
    matrix_cell: dict[str, str] = {}  # the short names of its `dataset`, its `model` or both
    label_noise: float = 0.0
    dataset: Dataset
    model: ModelSpec
    recipe: Recipe
    seeds: tuple[int, ...]
    ranked_checkpoint: Checkpoint
    mce: bool  # complete ImageNet with all 15 x 5 released corruptions
    methods: dict[str, MethodCard]
    algorithms: dict[str, MethodCard] = {}  # those that are plugins
    tasks: tuple[Task, ...]
    trials: tuple[Trial, ...]  # after a search, those of its winners
    # The seed counts at which verdicts are taken, on the first of `seeds`. Empty: one look at all.
    looks: tuple[PositiveInt, ...] = ()
    margin: dict[str, float] = {}  # by metric, where it is not the metric's own
    comparisons: int = 0  # the rows of the whole suite that have a baseline, if some are not here
    search: tuple[Trial, ...] = ()  # tuning runs, which are scored on validation data only
    choices: tuple[Choice, ...] = ()
    entries: tuple[Options, ...] = ()  # the suite's `methods`, from which a search can be replayed
    growing: tuple[str, ...] = ()  # labels for which runs that have not ended may call for more

    @property
    def all_trials(self) -> tuple[Trial, ...]:
        return self.search + self.trials

    @property
    def is_search(self) -> bool:
        return all(each.split == "validation" for each in self.tasks[0].conditions)

    def search_benchmark(self) -> Self:
        """Return the search as a benchmark of its own."""
        tasks = tuple(task.validation_only() for task in self.tasks)
        seeds = tuple(dict.fromkeys(trial.seed for trial in self.search))
        changes = {"trials": self.search, "tasks": tasks, "seeds": seeds, "mce": False}
        return self.model_copy(update=changes | {"looks": (), "search": (), "choices": ()})

    def conditions_of(self, trial: Trial) -> tuple[Condition, ...]:
        return next(
            task.conditions
            for task in self.tasks
            if (task.source, task.target) == (trial.source, trial.target)
        )
