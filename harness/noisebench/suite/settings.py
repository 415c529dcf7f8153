"""A suite's method entries, multiplied out into settings."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from noisebench.errors import UserError
from noisebench.hashing import digest
from noisebench.suite.cards import MethodInfo
from noisebench.suite.schema import MethodEntry, MethodPart, Suite, stage_parts
from noisebench.suite.specs import BASELINE, NoiseSpec, Options

MAX_TRIALS = 100_000


class Applied(NamedTuple):
    """One method of a setting."""

    noise: NoiseSpec
    changed_options: Options


@dataclass(frozen=True)
class Setting:
    entry: MethodEntry
    applied: tuple[Applied, ...]  # none for the method `none`, and several for a combination
    tuned: Options = field(default_factory=dict)  # recipe values that a search tries

    @property
    def noises(self) -> list[NoiseSpec]:
        return [each.noise for each in self.applied]


def list_settings(suite: Suite, methods: Mapping[str, MethodInfo]) -> list[Setting]:
    sizes = (
        [len(p.strengths or [0]) * len(p.stages or [0]) for p in e.parts] for e in suite.entries
    )
    check_size(sum(map(math.prod, sizes)) * len(suite.seed_list))
    distinct = {}
    for entry in suite.entries:
        if entry.name != BASELINE and entry.active == "train" and not suite.recipe.trains:
            raise UserError(
                f"'{entry.row}' acts in training, and `epochs: 0` trains nothing. "
                "Add `active: test`."
            )
        methods[entry.parts[0].name].resolve_options(entry.parts[0].options)  # `none` takes none
        choices = [choices_of(p, methods[p.name], suite) for p in entry.parts if p.name != BASELINE]
        for applied in product(*choices):
            key = digest([each.noise.model_dump() for each in applied])
            distinct[entry.row, key] = Setting(entry, applied)
    return list(distinct.values())


def choices_of(part: MethodPart, method: MethodInfo, suite: Suite) -> list[Applied]:
    """Return the method at each of the part's stages and strengths."""
    options, choices = method.resolve_options(part.options), []
    stages = part.stages or [method.default_stage]
    for stage, strength in product(stages, part.strengths or [method.default_strength]):
        noise = NoiseSpec(
            method=part.name,
            source=method.source,
            options=options,
            strength=strength,
            stage=stage,
            sites={name: suite.sites[name] for name in stage_parts(stage) if name in suite.sites},
        )
        choices.append(Applied(noise, method.changed_options(options)))
    return choices


def check_size(trials: int) -> None:
    if trials > MAX_TRIALS:
        raise UserError(
            f"this comes to {trials:,} runs, and a suite may have {MAX_TRIALS:,}. "
            "Use fewer seeds, strengths or stages, or several suites."
        )
