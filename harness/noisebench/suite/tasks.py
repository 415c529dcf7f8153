"""A suite's tasks: the images that each trains on, and the conditions that it is scored on."""

from collections.abc import Iterable
from dataclasses import dataclass

from noisebench.errors import UserError, suggest
from noisebench.suite.benchmark import Task
from noisebench.suite.cards import Cards
from noisebench.suite.corruption_names import CORRUPTIONS, SEVERITIES
from noisebench.suite.manifest import spelling
from noisebench.suite.schema import Suite
from noisebench.suite.specs import MIN_VALIDATION_IMAGES, Condition, CorruptionSpec, Dataset, Split


@dataclass(frozen=True)
class TaskData:
    task: Task
    train: Split | None
    validation: Split | None
    test: Split
    generated: list[CorruptionSpec]


def list_tasks(suite: Suite, domains: list[str]) -> list[tuple[str, str] | tuple[None, None]]:
    if not suite.adaptation:
        if domains:
            raise UserError(
                f"the data has domains ({', '.join(domains)}) and no splits. Add `adaptation`, "
                "or point `dataset` at one domain's folder."
            )
        return [(None, None)]
    if len(domains) < 2:
        raise UserError("adaptation needs data laid out as <domain>/<class>/<image>.")
    if not suite.adaptation.tasks:
        return [(source, target) for source in domains for target in domains if source != target]
    spelt = {spelling(domain): domain for domain in domains}
    for name in (name for task in suite.adaptation.tasks for name in task):
        if spelling(name) not in spelt:
            raise UserError(f"unknown domain '{name}'. {suggest(name, domains)}")
    tasks = [(spelt[spelling(s)], spelt[spelling(t)]) for s, t in suite.adaptation.tasks]
    for source, target in tasks:
        if source == target:
            raise UserError(f"'{source}' is both source and target of a task. Name two domains.")
    return list(dict.fromkeys(tasks))


def splits_of(
    dataset: Dataset, source: str | None, target: str | None
) -> tuple[Split | None, Split | None, Split | None]:
    """A task's training, validation and test images."""
    if source is None and target is None:
        splits = dataset.splits
        return splits.get("train"), splits.get("validation"), splits.get("test")
    learnt, scored = dataset.domains.get(source or ""), dataset.domains.get(target or "")
    if not (learnt and scored):
        return None, None, None
    return learnt.train, learnt.validation, scored.whole


def arrange_tasks(suite: Suite, cards: Cards) -> list[TaskData]:
    dataset = cards.inputs.dataset
    pairs = list_tasks(suite, list(dataset.domains))
    # Scoring rule 1: validation takes enough images, which the starting weights have not seen.
    is_seen = cards.has_seen_training_data and (dataset.validation_from_train or suite.adaptation)
    fewest = MIN_VALIDATION_IMAGES if cards.version > 1 else 1
    held_out = [splits_of(dataset, *pair)[1] for pair in pairs]
    validates = not is_seen and all(split and split.n >= fewest for split in held_out)
    return [_arrange_task(suite, cards, validates, *pair) for pair in pairs]


def _arrange_task(
    suite: Suite, cards: Cards, validates: bool, source: str | None, target: str | None
) -> TaskData:
    inputs = cards.inputs
    train, validation, test = splits_of(inputs.dataset, source, target)
    if not test:
        raise UserError("the data has no test images. Add a `test` or `val` split.")
    if suite.recipe.trains and not train:
        raise UserError("the data has no `train` split. Add one, or evaluate with `epochs: 0`.")
    if train and suite.label_noise:
        train = train.with_label_noise(suite.label_noise)
    validation = validation if validates else None
    generated = [
        CorruptionSpec(
            clean=test,
            preprocessing=cards.model.preprocessing,
            corruption=name,
            severity=severity,
            version=cards.corruptions_version,
        )
        for name, severity in ([] if inputs.released else suite.corruptions.conditions)
    ]
    clean = {"validation": validation, "test": test, **inputs.extra_tests}
    conditions = [Condition(split=name, data=data) for name, data in clean.items() if data]
    conditions += [Condition(split=n, origin="ood", data=d) for n, d in inputs.ood_tests.items()]
    conditions += [spec.condition for spec in generated]
    conditions += [
        Condition(split="test", corruption=name, severity=severity, origin="released", data=data)
        for (name, severity), data in inputs.released.items()
    ]
    task = Task(source=source, target=target, conditions=tuple(conditions))
    return TaskData(task, train, validation, test, generated)


def is_all_of_imagenet_c(dataset: Dataset, conditions: Iterable[Condition]) -> bool:
    """Scoring rule 8: AlexNet's errors, which mCE divides by, are those on the whole of it."""
    if not (dataset.name == "imagenet" and dataset.complete and "test" in dataset.splits):
        return False
    images = dataset.splits["test"].n
    whole = sum(each.origin == "released" and each.data.n == images for each in conditions)
    return whole == len(CORRUPTIONS) * len(SEVERITIES)
