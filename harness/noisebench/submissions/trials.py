"""Which settings a submission may hold, and whether its trials are the planned ones."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from noisebench.errors import UserError
from noisebench.results.naming import name_setting
from noisebench.submissions.findings import Findings
from noisebench.suite.benchmark import Benchmark, Trial
from noisebench.suite.cards import MethodInfo
from noisebench.suite.documents import validate
from noisebench.suite.expand import Expansion, PlannedTrial
from noisebench.suite.schema import MethodEntry, MethodPart, Suite
from noisebench.suite.settings import list_settings
from noisebench.suite.specs import BASELINE

_SETTING = {
    "method",
    "label",
    "options",
    "strength",
    "stage",
    "active",
    "test_samples",
    "tuned",
    "combined",
    "ensemble",
    "imported",
}


def submitted_suite(
    benchmark: Benchmark,
    about: Collection[str],
    suite: Suite,
    methods: Mapping[str, MethodInfo],
    findings: Findings,
) -> Suite:
    """Return the suite with the entries that the submission must hold, and those that it adds."""
    labels = {trial.label for trial in benchmark.trials}
    new_labels = labels - suite.rows
    if suite.tune:
        stated = (validate(MethodEntry, entry, "its entries") for entry in benchmark.entries)
        own = (entry for entry in stated if entry.row in new_labels and not entry.is_derived)
        added = [entry.model_copy(update={"recipe": {}}) for entry in own]
    else:
        new = {
            _setting_key(trial): trial for trial in benchmark.trials if trial.label in new_labels
        }
        added = [_entry_of(trial) for trial in new.values()]
    if unknown := {part.name for entry in added for part in entry.parts} - methods.keys():
        raise UserError(f"it does not describe the method '{min(unknown)}'.")
    kept = [e for e in suite.methods if _is_about(e, about) or e.row in labels]
    submitted = suite.model_copy(update={"methods": kept + added})
    tried = [entry for entry in _tries(submitted, methods) if entry.row in new_labels]
    _check_budget(_tries(suite, methods), tried, findings)
    rows = [trial.methods for trial in benchmark.trials if trial.label != BASELINE]
    present = set[str]().union(*rows)
    if about and (set(about) - present or any(each.isdisjoint(about) for each in rows)):
        findings.fault("settings", f"it is about {sorted(about)}, and holds {sorted(present)}.")
    return submitted


def _is_about(entry: MethodEntry, about: Collection[str]) -> bool:
    return not about or any(part.name in about for part in entry.parts)


def _entry_of(trial: Trial) -> MethodEntry:
    parts: list[dict[str, Any]] = [
        {"name": p.method, "options": p.options, "strengths": [p.strength], "stages": [p.stage]}
        for p in trial.parts
    ]
    own = parts[0]
    if trial.combined:
        name = " + ".join(part.method for part in trial.parts)
        own = {"name": name, "combine": [MethodPart.model_construct(**part) for part in parts]}
    return MethodEntry.model_construct(
        **own, **trial.model_dump(include={"label", "active", "test_samples"})
    )


def _setting_key(trial: Trial) -> str:
    """Options count as numbers, since only a plugin's code knows that it reads 2 as 2.0."""
    fields = json.dumps(trial.model_dump(include=_SETTING), sort_keys=True)
    return repr(json.loads(fields, parse_int=float))


def _tries(suite: Suite, methods: Mapping[str, MethodInfo]) -> list[MethodEntry]:
    """Return an entry for each setting, or under `tune` for each row, since all have one budget."""
    if suite.tune:
        return list({(e.row, e.name, e.active, e.test_samples): e for e in suite.entries}.values())
    return [setting.entry for setting in list_settings(suite, methods)]


def _check_budget(listed: list[MethodEntry], added: list[MethodEntry], findings: Findings) -> None:
    """A new row may not have more settings than the suite's largest, nor a method more under
    several labels."""
    kinds = {(e.row, e.name, e.active, e.test_samples) for e in added}
    for label, count in Counter(kind[0] for kind in kinds).items():
        if count > 1:
            findings.fault("settings", f"the label '{label}' stands for different things.")
    for key in ("row", "name"):
        allowed, new = (Counter(getattr(e, key) for e in each) for each in (listed, added))
        for name, count in new.items():
            if (tried := count + allowed[name]) > (most := max(allowed.values())):
                findings.fault(
                    "settings",
                    f"{name} was tried at {tried} settings, and the suite gives no other method "
                    f"more than {most}.",
                )


def match_trials(
    benchmark: Benchmark, expansion: Expansion, findings: Findings
) -> list[tuple[Trial, PlannedTrial]]:
    """Pair each trial with its planned one. Ids are not compared: they depend on the machine."""
    planned, count = expansion.planned, len(expansion.benchmark.search)
    tuning = _match(benchmark.search, planned[:count], "tuning run ", findings)
    return tuning + _match(benchmark.trials, planned[count:], "", findings)


def in_submitted_trials(planned: Benchmark, submitted: Benchmark) -> Benchmark:
    """Return a planned benchmark with the submission's own ids, by which its rows are found."""
    changes: dict[str, object] = {
        "tasks": submitted.tasks,
        "ranked_checkpoint": submitted.ranked_checkpoint,
    }
    for part in ("search", "trials"):
        own = {(_key(trial), trial.seed): trial for trial in getattr(submitted, part)}
        changes[part] = tuple(own.get((_key(t), t.seed), t) for t in getattr(planned, part))
    return planned.model_copy(update=changes)


def _match(
    submitted: Sequence[Trial], planned: Sequence[PlannedTrial], kind: str, findings: Findings
) -> list[tuple[Trial, PlannedTrial]]:
    found, wanted = _by_setting(submitted), _by_setting(each.trial for each in planned)
    for key, trials in (wanted | found).items():
        first = trials[0]
        name = kind + name_setting(first)
        if key not in found:
            findings.fault("settings", f"the suite's {name} is missing.")
        elif key not in wanted:
            findings.fault("settings", f"{name} is not among the suite's settings.")
        elif (own := sorted(t.seed for t in trials)) != (
            seeds := sorted(t.seed for t in wanted[key])
        ):
            where = (
                f", {first.algorithm}, {first.source} to {first.target}," if first.target else ""
            )
            findings.fault(
                "seeds", f"{name}{where} has the seeds {own}, where the suite has {seeds}."
            )
        elif any(trial.recipe_changes != wanted[key][0].recipe_changes for trial in trials):
            findings.fault("recipe", f"{name} has another recipe than the suite gives it.")
    by_key = {(_key(each.trial), each.trial.seed): each for each in planned}
    return [(t, plan) for t in submitted if (plan := by_key.get((_key(t), t.seed)))]


def _key(trial: Trial) -> tuple[str | None, ...]:
    return _setting_key(trial), trial.algorithm, trial.source, trial.target


def _by_setting(trials: Iterable[Trial]) -> dict[tuple[str | None, ...], list[Trial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[_key(trial)].append(trial)
    return dict(groups)
