"""A suite's entries, multiplied out and checked against the methods and algorithms that exist."""

from dataclasses import dataclass
from itertools import product

from noisebench.errors import UserError
from noisebench.hashing import digest
from noisebench.noise import Method, find_method
from noisebench.suite.schema import AlgorithmEntry, MethodEntry, Suite
from noisebench.suite.specs import BASELINE, NoiseSpec, Options
from noisebench.training.algorithms import find_algorithm

MAX_TRIALS = 100_000


@dataclass(frozen=True)
class Setting:
    entry: MethodEntry
    method: Method
    noise: NoiseSpec | None  # None for the method `none`
    changed_options: Options

    def in_training(self, trains: bool) -> NoiseSpec | None:
        return self.noise if trains and self.entry.active != "test" else None

    @property
    def at_test(self) -> NoiseSpec | None:
        return self.noise if self.entry.active != "train" else None


def list_settings(suite: Suite) -> list[Setting]:
    settings = sum(len(entry.strengths or [0]) * len(entry.stages) for entry in suite.entries)
    check_size(settings * len(suite.seed_list))
    methods = {name: find_method(name) for name in dict.fromkeys(e.name for e in suite.entries)}
    distinct: dict[tuple[str, str], Setting] = {}
    for entry in suite.entries:
        is_idle = (
            entry.active == "train" and not suite.recipe.changed(entry.recipe, "recipe").trains
        )
        if is_idle and entry.name != BASELINE:
            raise UserError(
                f"'{entry.row}' acts in training, and `epochs: 0` trains nothing. "
                "Add `active: test`."
            )
        for setting in _settings_of(entry, methods[entry.name], suite.sites):
            distinct[entry.row, digest(setting.noise and setting.noise.model_dump())] = setting
    return list(distinct.values())


def _settings_of(entry: MethodEntry, method: Method, sites: dict[str, str]) -> list[Setting]:
    options = method.resolve_options(entry.options)
    if entry.name == BASELINE:
        return [Setting(entry, method, None, {})]
    changed = method.changed_options(options)
    given = entry.strengths or [method.default_strength]
    strengths = [method.create(strength, options).strength for strength in given]
    return [
        Setting(
            entry,
            method,
            NoiseSpec(
                method=method.name,
                source=method.source,
                options=options,
                strength=strength,
                stage=stage,
                sites={name: sites[name] for name in stage.split("+") if name in sites},
            ),
            changed,
        )
        for stage, strength in product(entry.stages, strengths)
    ]


def list_algorithms(suite: Suite) -> list[AlgorithmEntry]:
    """With every option filled in."""
    filled = []
    for entry in suite.algorithms.values():
        options = find_algorithm(entry.name).resolve_options(entry.options)
        filled.append(entry.model_copy(update={"options": options}))
    return filled


def check_size(trials: int) -> None:
    if trials > MAX_TRIALS:
        raise UserError(
            f"this comes to {trials:,} runs, and a suite may have {MAX_TRIALS:,}. "
            "Use fewer seeds, strengths or stages, or several suites."
        )
