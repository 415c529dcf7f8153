"""Settings, trials and conditions in words, for tables and messages."""

import json
from collections.abc import Mapping
from typing import Any

from noisebench.results.kinds import CORRUPTED, KINDS
from noisebench.suite.benchmark import Trial
from noisebench.suite.specs import Condition, Options

# What all methods of a combination share is said once.
_ALONE = {"combined": (), "active": "train", "test_samples": 1, "recipe_changes": {}, "tuned": {}}
_ALONE |= {"ensemble": 1}


def describe(trial: Trial) -> str:
    """A setting in a few words, such as `0.1, late, active=both`."""
    parts = [f"{trial.strength:g}", trial.stage] if trial.stage else []
    changes: Options = {}
    if trial.stage and trial.active != "train":
        changes["active"] = trial.active
    if trial.test_samples > 1:
        changes["test_samples"] = trial.test_samples
    if trial.ensemble > 1:
        changes["ensemble"] = trial.ensemble
    parts += ["trained elsewhere"] if trial.imported else []
    groups = (changes, trial.options, trial.recipe_changes, trial.tuned)
    for name, value in (item for group in groups for item in group.items()):
        parts.append(f"{name}={value if isinstance(value, str) else json.dumps(value)}")
    further = (
        " ".join([part.method, describe(trial.model_copy(update=dict(part) | _ALONE))])
        for part in trial.combined
    )
    return " + ".join([", ".join(parts), *further])


def name_setting(trial: Trial) -> str:
    return f"{trial.label} ({words})" if (words := describe(trial)) else trial.label


def name_trial(trial: Trial) -> str:
    task = f", {trial.algorithm}, {trial.source} to {trial.target}" if trial.target else ""
    return f"{name_setting(trial)}{task}, seed {trial.seed}"


def name_condition(condition: Condition) -> str:
    return name_place(dict(condition))


def name_place(row: Mapping[Any, Any]) -> str:
    """Name the condition of a row of a store."""
    return KINDS.get(row["origin"], CORRUPTED).name.format_map(row)
