"""A suite file, as its author writes it."""

import re
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    JsonValue,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from noisebench.errors import suggest
from noisebench.suite.corruption_names import CORRUPTIONS, SEVERITIES
from noisebench.suite.documents import Strict, explain
from noisebench.suite.manifest import Manifest, Subset
from noisebench.suite.matrix import Matrix
from noisebench.suite.recipe import SHARED_KEYS, Normalization, Recipe
from noisebench.suite.specs import (
    BASELINE,
    OWN_MODELS,
    PLAIN_ALGORITHM,
    SMALL_RESNET,
    Active,
    Options,
)

Item = TypeVar("Item")


def _as_list(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


def _without_repeats(items: list[Any]) -> list[Any]:
    return list({repr(item): item for item in items}.values())


# `stages: late` means `stages: [late]`, and an item given twice counts once.
Several = Annotated[list[Item], BeforeValidator(_as_list), AfterValidator(_without_repeats)]
NonEmpty = Field(min_length=1)
Stage = Annotated[str, AfterValidator(lambda stage: re.sub(r"\s*([+|])\s*", r"\1", stage.strip()))]


def stage_parts(stage: str) -> list[str]:
    return re.split("[+|]", stage)


class _Entry(Strict):
    """A method or an algorithm: its bare name, or a mapping."""

    name: str
    options: Options = {}
    recipe: Options = {}

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given

    @field_validator("recipe")
    @classmethod
    def _keep_shared_keys(cls, changes: Options) -> Options:
        for key in SHARED_KEYS:
            if key in changes:
                raise ValueError(
                    f"`{key}` would score this entry differently from the rest. "
                    "Set it in the suite's own recipe."
                )
        return changes


class MethodPart(_Entry):
    """One method of an entry. Only a combination has several."""

    strengths: Annotated[Several[NonNegativeFloat], NonEmpty] | None = None
    stages: Annotated[Several[Stage], NonEmpty] | None = None


class MethodEntry(MethodPart):
    label: Annotated[str, Field(min_length=1, max_length=100)] | None = None
    combine: Annotated[list[MethodPart], Field(min_length=2, max_length=8)] | None = None
    active: Active = "train"
    test_samples: Annotated[int, Field(ge=1, le=1000)] = 1
    ensemble: Annotated[int, Field(ge=1, le=100)] = 1
    # Weights that were trained elsewhere, and what a suite says beside its `weights`.
    checkpoints: Annotated[list[str], BeforeValidator(_as_list), NonEmpty] | None = None
    weights_key: str | None = None
    classes: Annotated[list[str], NonEmpty] | None = None
    normalize: Normalization | None = None

    @model_validator(mode="before")
    @classmethod
    def _name_checkpoints(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        about = {"checkpoints", "weights_key", "classes", "normalize"}
        if "checkpoints" not in given:
            for key in about & given.keys():
                raise ValueError(f"in an entry, `{key}` describes `checkpoints`. Add them.")
            return given
        for key in sorted(given.keys() & cls.model_fields.keys() - about - {"label"}):
            if (key, given[key]) != ("name", BASELINE):
                raise ValueError(f"`checkpoints` are scored as they are. Remove `{key}`.")
        return {"name": BASELINE, "label": "checkpoints"} | given

    @model_validator(mode="before")
    @classmethod
    def _name_combination(cls, given: Any) -> Any:
        if not (isinstance(given, dict) and isinstance(parts := given.get("combine"), list)):
            return given
        name = " + ".join(str(p.get("name") if isinstance(p, dict) else p) for p in parts)
        for key in ("name", "strengths", "stages", "options"):
            if given.get(key) not in (None, name):
                raise ValueError(f"`{key}` belongs to one method. Move it inside `combine`.")
        return given | {"name": name}

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if any(part.name == BASELINE or part.recipe for part in self.combine or ()):
            raise ValueError("`combine` takes methods that inject noise. Put `recipe` beside it.")
        if self.name == BASELINE and (self.active != "train" or any(self.strengths or ())):
            raise ValueError("`none` injects nothing, so it takes no `strengths` or `active`.")
        if self.test_samples > 1 and self.active == "train":
            raise ValueError("`test_samples` needs noise at test time. Add `active: both`.")
        if self.label == BASELINE and (self.name != BASELINE or self.recipe or self.is_derived):
            raise ValueError("the label `none` is the baseline's. Choose another.")
        return self

    @property
    def is_derived(self) -> bool:
        """Its row trains nothing of its own, and so has no search and a fixed number of seeds."""
        return self.ensemble > 1 or bool(self.checkpoints)

    @property
    def member(self) -> Self:
        """The entry whose runs an ensemble averages."""
        return self.model_copy(update={"label": None, "ensemble": 1})

    @property
    def parts(self) -> list[MethodPart]:
        return self.combine or [self]

    @property
    def row(self) -> str:
        """The label. Entries that differ only in what validation may pick share one."""
        marks = [f"{key}: {value}" for key, value in self.recipe.items()]
        marks += [f"active: {self.active}"] if self.active != "train" else []
        marks += [f"{self.test_samples} samples"] if self.test_samples > 1 else []
        marks += [f"ensemble of {self.ensemble}"] if self.ensemble > 1 else []
        return self.label or self.name + (f" ({', '.join(marks)})" if marks else "")


class AlgorithmEntry(_Entry):
    pass


class Adaptation(Strict):
    algorithms: Annotated[Several[AlgorithmEntry], NonEmpty]
    tasks: Annotated[list[tuple[str, str]], NonEmpty] | None = None  # None is every pair

    @field_validator("tasks", mode="before")
    @classmethod
    def _read_tasks(cls, given: Any) -> Any:
        if given == "all":
            return None
        if not isinstance(given, list) or not all(isinstance(task, list) for task in given):
            raise ValueError("write `all`, or a list of pairs such as [[photo, cartoon]].")
        return _without_repeats(given)

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        names = [algorithm.name for algorithm in self.algorithms]
        if len(set(names)) < len(names):
            raise ValueError("an algorithm is listed twice. Give each variant a suite of its own.")
        return self


class Corruptions(Strict):
    names: Several[str] = list(CORRUPTIONS)
    severities: Several[Annotated[int, Field(ge=1, le=5)]] = list(SEVERITIES)
    origin: Literal["released", "generated"] | None = None  # None: released, where they exist

    @model_validator(mode="before")
    @classmethod
    def _from_short_forms(cls, given: Any) -> Any:
        if given in ("all", True):
            return {}
        if given in ("none", False):
            return {"names": []}
        return {"names": given} if isinstance(given, list | str) else given

    @field_validator("names")
    @classmethod
    def _check_names(cls, names: list[str]) -> list[str]:
        if names == ["all"]:
            return list(CORRUPTIONS)
        for name in names:
            if name not in CORRUPTIONS:
                raise ValueError(f"unknown corruption '{name}'. {suggest(name, CORRUPTIONS)}")
        return names

    @property
    def conditions(self) -> list[tuple[str, int]]:
        return [(name, severity) for name in self.names for severity in sorted(self.severities)]


class Evaluation(Strict):
    batch_size: PositiveInt = 256


Seed = Annotated[int, Field(ge=0, lt=2**63)]
Seeds = Annotated[Several[Seed], NonEmpty]


class SeedLimit(Strict):
    """As many seeds as each comparison needs."""

    up_to: Annotated[int, Field(ge=2, le=1000)]
    start: Annotated[int, Field(ge=0, lt=2**62)] = 0


class Tune(Strict):
    budget: Annotated[int, Field(ge=1, le=1000)] = 8
    seeds: Seeds = [1000]
    baseline_seeds: Annotated[int, Field(ge=1, le=1000)] | None = None
    recipe: dict[str, Annotated[Several[JsonValue], NonEmpty]] | None = None

    @field_validator("recipe", mode="before")
    @classmethod
    def _read_recipe(cls, given: Any) -> Any:
        for key, values in given.items() if isinstance(given, dict) else ():
            if key not in Recipe.model_fields:
                raise ValueError(f"unknown key '{key}'. {suggest(str(key), Recipe.model_fields)}")
            if key in (*SHARED_KEYS, "precision", "devices"):
                raise ValueError(f"`{key}` is the same for all rows. Set it in the suite's recipe.")
            Recipe.read_value(key, values)
        return given


class Suite(Strict):
    description: str = ""
    extends: str | None = None
    include: Several[str] = []

    dataset: str
    subset: Subset | None = None
    label_noise: Annotated[float, Field(ge=0, lt=1)] = 0.0
    matrix: Matrix | None = None  # `dataset` and `model` are then those of one of its cells
    model: str = SMALL_RESNET
    pretrained: bool = False
    sites: dict[str, str] = {}
    weights: str | None = None
    weights_key: str | None = None  # where the file holds several state dicts
    classes: Annotated[list[str], NonEmpty] | None = None  # in the order of the weights' outputs
    recipe: Recipe = Recipe()
    tune: Tune | None = None
    seeds: list[int] | SeedLimit | None = None
    margin: dict[str, PositiveFloat] = {}
    methods: Annotated[Several[MethodEntry], NonEmpty]
    extra_tests: Several[str] = []
    ood_tests: Several[str] = []
    corruptions: Corruptions = Corruptions(names=[])
    evaluation: Evaluation = Evaluation()
    adaptation: Adaptation | None = None

    @field_validator("tune", mode="before")
    @classmethod
    def _from_switch(cls, given: Any) -> Any:
        return ({} if given else None) if isinstance(given, bool) else given

    @field_validator("seeds", mode="before")
    @classmethod
    def _read_seeds(cls, given: Any) -> Any:
        """A union would report a mistake in both of its forms at once."""
        try:
            if isinstance(given, dict | SeedLimit):
                return SeedLimit.model_validate(given)
            return Tune(seeds=given).seeds
        except ValidationError as error:
            raise ValueError(explain(error).removeprefix("seeds").lstrip(": ")) from None

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.pretrained and self.weights:
            raise ValueError("give `pretrained: true` or `weights`, not both.")
        if not self.recipe.trains and not (self.pretrained or self.weights):
            raise ValueError("`epochs: 0` trains nothing. Add `pretrained: true` or `weights`.")
        if self.label_noise and not self.recipe.trains:
            raise ValueError("`label_noise` changes training labels, and `epochs: 0` uses none.")
        if self.adaptation and not self.recipe.steps:
            raise ValueError("adaptation is counted in steps. Add `steps` to the recipe.")
        if self.seed_limit and not self.recipe.trains:
            raise ValueError("`epochs: 0` trains nothing, so more seeds add no evidence. List one.")
        if self.tune and (shared := set(self.tune.seeds) & set(self.seed_list)):
            raise ValueError(
                f"seed {min(shared)} would both choose a setting and be reported, which favours "
                "the winner. Give `tune` seeds of its own."
            )
        for entry in self.derived:
            self._check_derived(entry)
        kinds: dict[str, object] = {}
        for entry in [*self.entries, *self.derived]:
            own = (entry.name, entry.active, entry.test_samples, entry.recipe)
            kind = entry if entry.is_derived else own
            if kinds.setdefault(entry.row, kind) != kind:
                raise ValueError(
                    f"the label '{entry.row}' stands for different things. Entries with one label "
                    "may differ in strengths, stages and options only."
                )
        return self

    def _check_derived(self, entry: MethodEntry) -> None:
        if (wanted := len(entry.checkpoints or ()) or entry.ensemble) > len(self.seed_list):
            raise ValueError(
                f"'{entry.row}' needs {wanted} seeds, and the suite has {len(self.seed_list)}. "
                "Each checkpoint is paired with a seed, and each member of an ensemble is one."
            )
        if entry.checkpoints and self.adaptation:
            raise ValueError("adaptation takes no `checkpoints`. Score them in another suite.")
        if entry.ensemble > 1 and not self.recipe.trains:
            raise ValueError("`epochs: 0` trains nothing, so an ensemble's members are all alike.")
        member = entry.member
        listed = [each.member for each in self.entries if each.row == member.row]
        has_values = entry.strengths or entry.stages or entry.options or entry.combine
        if (
            entry.ensemble > 1
            and has_values
            and [e.model_dump() for e in listed] != [member.model_dump()]
        ):
            raise ValueError(
                f"'{entry.row}' averages runs of the row '{member.row}', and takes its settings. "
                "Give it only `name`, `label` and `ensemble`."
            )

    @property
    def entries(self) -> list[MethodEntry]:
        """The rows that train: the baseline and each ensemble's members, listed or not."""
        listed = [e for e in self.methods if e.row != BASELINE and not e.is_derived]
        entries = [MethodEntry(name=BASELINE), *listed]
        for member in (each.member for each in self.derived if each.ensemble > 1):
            entries += [] if member.row in {each.row for each in entries} else [member]
        return entries

    @property
    def derived(self) -> list[MethodEntry]:
        """The ensembles, and the rows of checkpoints."""
        return [entry for entry in self.methods if entry.is_derived]

    @property
    def rows(self) -> set[str]:
        return {entry.row for entry in [*self.entries, *self.derived]}

    @property
    def method_names(self) -> list[str]:
        return list(dict.fromkeys(part.name for entry in self.entries for part in entry.parts))

    @property
    def algorithms(self) -> dict[str, AlgorithmEntry]:
        listed = self.adaptation.algorithms if self.adaptation else []
        return {entry.name: entry for entry in listed or [AlgorithmEntry(name=PLAIN_ALGORITHM)]}

    @property
    def matrix_cell(self) -> dict[str, str]:
        return {key: getattr(self, key) for key in (self.matrix.axes if self.matrix else ())}

    @property
    def uses_timm(self) -> bool:
        return self.model not in OWN_MODELS and not self.model_file

    @property
    def model_file(self) -> str | None:
        """The `file.py` of `file.py:factory`."""
        path = self.model.rpartition(":")[0]
        return path if path.endswith(".py") else None

    def corruption_origin(self, manifest: Manifest) -> Literal["released", "generated"]:
        is_released = manifest.corruptions and not self.subset
        return self.corruptions.origin or ("released" if is_released else "generated")

    @property
    def seed_limit(self) -> int | None:
        return self.seeds.up_to if isinstance(self.seeds, SeedLimit) else None

    @property
    def seed_list(self) -> list[int]:
        """Return all the seeds that may be reported, in the order in which they are added."""
        if isinstance(self.seeds, SeedLimit):
            return list(range(self.seeds.start, self.seeds.start + self.seeds.up_to))
        # Without training, more seeds would repeat the same weights and pass for evidence.
        return self.seeds or ([0, 1, 2] if self.recipe.trains else [0])
