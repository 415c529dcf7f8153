"""The settings and seeds that were tried, against those that the suite gives."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import product

from noisebench.hashing import digest
from noisebench.results.naming import name_setting
from noisebench.submissions.findings import Findings
from noisebench.suite import built_in
from noisebench.suite.schema import MethodEntry, Suite
from noisebench.suite.specs import BASELINE, Benchmark, Trial

_SETTING = {"method", "label", "options", "strength", "stage", "active", "test_samples"}


@dataclass(frozen=True)
class _Listed:
    """One setting of the suite. A plugin's defaults are unknown, since it is never imported."""

    entry: MethodEntry
    strength: float | None
    stage: str

    def matches(self, trial: Trial) -> bool:
        entry, defaults = self.entry, built_in.method_defaults(self.entry.name)
        if defaults:
            same_options = defaults.options | entry.options == defaults.options | trial.options
        else:
            same_options = entry.options | trial.options == entry.options
        return (
            (entry.name, entry.active, entry.test_samples)
            == (trial.method, trial.active, trial.test_samples)
            and self.stage == trial.stage
            and self.strength in (None, trial.strength)
            and same_options
        )

    def __str__(self) -> str:
        strength = "its default strength" if self.strength is None else f"{self.strength:g}"
        return f"{self.entry.row} ({strength}, {self.stage})" if self.stage else self.entry.row


def check_tried(
    benchmark: Benchmark, about: Collection[str], suite: Suite, findings: Findings
) -> None:
    """`about` names the methods of the submission, or none for the whole benchmark."""
    settings = defaultdict(list)
    for trial in benchmark.trials:
        settings[digest(trial.model_dump(include=_SETTING))].append(trial)
    _check_seeds(benchmark, list(settings.values()), suite, findings)
    _check_recipe_changes(benchmark, suite, findings)

    listed = _listed_settings(suite)
    tried = defaultdict(list)
    for trials in settings.values():
        tried[trials[0].label].append(trials[0])
    for label, wanted in listed.items():
        if not about or label == BASELINE or wanted[0].entry.name in about or label in tried:
            _check_listed(wanted, tried.get(label, []), findings)
    _check_allowance(listed, tried, findings)
    present = {trial.method for trial in benchmark.trials if trial.label != BASELINE}
    if about and present != set(about):
        findings.fault("settings", f"it is about {sorted(about)}, and holds {sorted(present)}.")


def _listed_settings(suite: Suite) -> dict[str, list[_Listed]]:
    distinct: dict[str, dict[str, _Listed]] = defaultdict(dict)
    for entry in suite.entries:
        defaults = built_in.method_defaults(entry.name)
        options = (defaults.options if defaults else {}) | entry.options
        strengths: Sequence[float | None] = entry.strengths or [defaults and defaults.strength]
        for stage, strength in product(entry.stages, strengths):
            sites = "" if entry.name == BASELINE else stage
            distinct[entry.row][digest(options, strength, sites)] = _Listed(entry, strength, sites)
    return {label: list(settings.values()) for label, settings in distinct.items()}


def _check_listed(wanted: list[_Listed], tried: list[Trial], findings: Findings) -> None:
    for setting in wanted:
        if not any(map(setting.matches, tried)):
            findings.fault("settings", f"the suite's {setting} is missing.")
    strangers = [trial for trial in tried if not any(each.matches(trial) for each in wanted)]
    for trial in strangers:
        findings.fault("settings", f"{name_setting(trial)} is not among the suite's settings.")
    if len(tried) > len(wanted) and not strangers:
        findings.fault(
            "settings",
            f"{tried[0].label} has {len(tried)} settings, where the suite gives it {len(wanted)}.",
        )


def _check_allowance(
    listed: dict[str, list[_Listed]], tried: dict[str, list[Trial]], findings: Findings
) -> None:
    """A row may not have more than the suite's richest, nor a method more under several labels."""
    entrants = {label: trials for label, trials in tried.items() if label not in listed}
    most_a_row = max(map(len, listed.values()))
    most_a_method = max(Counter(s.entry.name for each in listed.values() for s in each).values())
    of_method = Counter(trial.method for trials in tried.values() for trial in trials)
    for label, trials in entrants.items():
        method = trials[0].method
        if len({(trial.method, trial.active, trial.test_samples) for trial in trials}) > 1:
            findings.fault("settings", f"the label '{label}' stands for different things.")
        for name, count, most in (
            (label, len(trials), most_a_row),
            (method, of_method[method], most_a_method),
        ):
            if count > most:
                findings.fault(
                    "settings",
                    f"{name} was tried at {count} settings, and the suite gives no other method "
                    f"more than {most}.",
                )
                break


def _check_seeds(
    benchmark: Benchmark, settings: list[list[Trial]], suite: Suite, findings: Findings
) -> None:
    seeds = suite.seed_list
    if sorted(benchmark.seeds) != sorted(seeds):
        findings.fault("seeds", f"it lists {list(benchmark.seeds)}, where the suite has {seeds}.")
    groups = list(product(suite.algorithms, benchmark.tasks))
    for trials in settings:
        found = defaultdict(list)
        for trial in trials:
            found[trial.algorithm, trial.source, trial.target].append(trial.seed)
        for algorithm, task in groups:
            if (own := sorted(found[algorithm, task.source, task.target])) != sorted(seeds):
                where = f", {algorithm}, {task.source} to {task.target}," if task.target else ""
                findings.fault(
                    "seeds",
                    f"{name_setting(trials[0])}{where} has the seeds {own}, where the suite has "
                    f"{seeds}.",
                )
                break


def _check_recipe_changes(benchmark: Benchmark, suite: Suite, findings: Findings) -> None:
    algorithms = suite.algorithms
    changes = {entry.row: entry.recipe for entry in suite.entries}
    for trial in benchmark.trials:
        if trial.algorithm not in algorithms:
            findings.fault("settings", f"the suite has no algorithm '{trial.algorithm}'.")
        elif trial.recipe_changes != algorithms[trial.algorithm].recipe | changes.get(
            trial.label, {}
        ):
            findings.fault(
                "recipe", f"{name_setting(trial)} has another recipe than the suite gives it."
            )
