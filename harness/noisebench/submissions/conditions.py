"""A benchmark's tasks, test sets and corruptions, against its suite."""

from collections.abc import Iterator, Mapping
from typing import Protocol

from noisebench import versions
from noisebench.errors import UserError
from noisebench.hashing import digest
from noisebench.results.naming import name_condition
from noisebench.submissions.findings import Findings
from noisebench.suite.defaults import generated_fingerprints
from noisebench.suite.manifest import WORDNET_ID, Manifest
from noisebench.suite.schema import Suite
from noisebench.suite.specs import Benchmark, Condition, Dataset, Split, Task
from noisebench.suite.tasks import (
    can_validate,
    is_all_of_imagenet_c,
    list_tasks,
    ranked_checkpoint,
    splits_of,
)


class Data(Protocol):
    """A suite's data as this machine has prepared it."""

    @property
    def dataset(self) -> Dataset: ...
    @property
    def extra_tests(self) -> Mapping[str, Split]: ...
    @property
    def released(self) -> Mapping[tuple[str, int], Split]: ...


def is_same_data(one: Split | None, other: Split | None) -> bool:
    """Where a pack lies in the cache differs between machines."""
    if one is None or other is None:
        return one is other
    return one.model_copy(update={"pack": other.pack}) == other


def check_conditions(
    benchmark: Benchmark,
    suite: Suite,
    manifest: Manifest | None,
    data: Data | None,
    findings: Findings,
) -> None:
    _check_tasks(benchmark, suite, findings)
    for task in benchmark.tasks:
        _check_listed(benchmark, task, suite, manifest, findings)
        _check_condition_data(benchmark, task, data, findings)


def _check_tasks(benchmark: Benchmark, suite: Suite, findings: Findings) -> None:
    try:
        wanted = set(list_tasks(suite, list(benchmark.dataset.domains)))
    except UserError as error:
        findings.fault("conditions", str(error))
        return
    found = {(task.source, task.target) for task in benchmark.tasks}
    for source, target in sorted(wanted ^ found, key=str):
        fault = "is missing" if (source, target) in wanted else "is not in the suite"
        findings.fault("conditions", f"the task from {source} to {target} {fault}.")


def _check_listed(
    benchmark: Benchmark, task: Task, suite: Suite, manifest: Manifest | None, findings: Findings
) -> None:
    dataset = benchmark.dataset
    clean = [each.split for each in task.conditions if _place(each) == ("none", 0, "clean")]
    validates = can_validate(dataset, [each.source for each in benchmark.tasks], benchmark.version)
    if dataset.validation_from_train or task.source:
        # Starting weights may have seen it. Only timm knows which classes a published head has.
        if not suite.recipe.trains:
            validates = False
        elif suite.pretrained and all(map(WORDNET_ID.fullmatch, dataset.classes)):
            validates = "validation" in clean
    first = ["validation", "test"] if validates else ["test"]
    if clean[: len(first)] != first or len({*clean}) != len(first) + len(suite.extra_tests):
        further = f" and {len(suite.extra_tests)} further" if suite.extra_tests else ""
        findings.fault("conditions", f"it is scored on {clean}, not on {first}{further}.")

    origin = suite.corruption_origin(manifest) if manifest else suite.corruptions.origin
    origins = [origin] if origin else ["generated", "released"]
    wanted = dict.fromkeys(suite.corruptions.conditions)
    for each in task.conditions:
        if _place(each) == ("none", 0, "clean"):
            continue
        key = (each.corruption, each.severity)
        if each.split != "test" or each.origin not in origins or wanted.pop(key, True):
            findings.fault(
                "conditions", f"{name_condition(each)} ({each.origin}) is not one of the suite's."
            )
    for name, severity in wanted:
        findings.fault("conditions", f"{name} at severity {severity} is missing.")
    if len(set(clean)) < len(clean):
        findings.fault("conditions", "a test set is listed twice.")

    if benchmark.ranked_checkpoint != (ranked := ranked_checkpoint(suite, validates)):
        findings.fault("recipe", f"it must rank the {ranked} checkpoint, and ranks the other.")
    if benchmark.mce and not is_all_of_imagenet_c(dataset, task.conditions):
        findings.fault("conditions", "it claims an mCE without all of ImageNet-C.")


def _place(condition: Condition) -> tuple[str, int, str]:
    return condition.corruption, condition.severity, condition.origin


def _check_condition_data(
    benchmark: Benchmark, task: Task, data: Data | None, findings: Findings
) -> None:
    _, validation, test = splits_of(benchmark.dataset, task.source, task.target)
    for condition in task.conditions:
        own, name = condition.data, name_condition(condition)
        candidates: list[Split | None]
        if condition.origin == "generated":
            candidates = list(_generated(benchmark, condition, test)) if test else []
        elif own.fingerprint != digest(own.images_fingerprint, own.labels_fingerprint):
            findings.fault("data", f"the fingerprint of {name} is not that of images and labels.")
            continue
        elif condition.origin == "clean" and condition.split in ("validation", "test"):
            candidates = [test if condition.split == "test" else validation]
        elif condition.origin == "clean" and data and data.extra_tests:
            candidates = [data.extra_tests.get(condition.split)]
        elif condition.origin == "released" and data and data.released:
            candidates = [data.released.get((condition.corruption, condition.severity))]
        else:
            if data:
                findings.unchecked.append(
                    "further test sets and released corruptions: not all of them are here."
                )
            continue
        if not any(is_same_data(own, each) for each in candidates):
            findings.fault("data", f"the images or labels of {name} are not the suite's.")
        elif not is_same_data(own, candidates[0]):
            findings.notes.append("its corruptions were generated by an earlier version.")


def _generated(benchmark: Benchmark, condition: Condition, test: Split) -> Iterator[Split]:
    """What each version of the corruptions makes of `test`, the current one first."""
    preprocessing = benchmark.model.preprocessing
    for version in range(versions.CORRUPTIONS, 0, -1):
        both = generated_fingerprints(
            test, preprocessing, condition.corruption, condition.severity, version
        )
        update = dict(zip(("fingerprint", "images_fingerprint"), both, strict=True))
        yield test.model_copy(update=update | {"thumbnail": condition.data.thumbnail})
