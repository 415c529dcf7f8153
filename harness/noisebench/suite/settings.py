"""A suite's method entries, multiplied out into settings."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product

from noisebench.errors import UserError
from noisebench.hashing import digest
from noisebench.suite.cards import MethodInfo
from noisebench.suite.schema import MethodEntry, Suite, stage_parts
from noisebench.suite.specs import BASELINE, NoiseSpec, Options

MAX_TRIALS = 100_000


@dataclass(frozen=True)
class Setting:
    entry: MethodEntry
    noise: NoiseSpec | None = None  # None for the method `none`
    changed_options: Options = field(default_factory=dict)
    tuned: Options = field(default_factory=dict)  # recipe values that a search tries


def list_settings(suite: Suite, methods: Mapping[str, MethodInfo]) -> list[Setting]:
    count = sum(len(entry.strengths or [0]) * len(entry.stages) for entry in suite.entries)
    check_size(count * len(suite.seed_list))
    distinct = {
        (entry.row, digest(setting.noise and setting.noise.model_dump())): setting
        for entry in suite.entries
        for setting in settings_of(entry, methods[entry.name], suite)
    }
    return list(distinct.values())


def settings_of(entry: MethodEntry, method: MethodInfo, suite: Suite) -> Iterator[Setting]:
    options = method.resolve_options(entry.options)
    if entry.name == BASELINE:
        yield Setting(entry)
        return
    if entry.active == "train" and not suite.recipe.trains:
        raise UserError(
            f"'{entry.row}' acts in training, and `epochs: 0` trains nothing. Add `active: test`."
        )
    stages = entry.stages if "stages" in entry.model_fields_set else [method.default_stage]
    for stage, strength in product(stages, entry.strengths or [method.default_strength]):
        noise = NoiseSpec(
            method=entry.name,
            source=method.source,
            options=options,
            strength=strength,
            stage=stage,
            sites={name: suite.sites[name] for name in stage_parts(stage) if name in suite.sites},
        )
        yield Setting(entry, noise, method.changed_options(options))


def check_size(trials: int) -> None:
    if trials > MAX_TRIALS:
        raise UserError(
            f"this comes to {trials:,} runs, and a suite may have {MAX_TRIALS:,}. "
            "Use fewer seeds, strengths or stages, or several suites."
        )
