"""A suite's tasks and how each is scored. Running and verifying both follow these rules."""

from collections.abc import Iterable

from noisebench import versions
from noisebench.errors import UserError, suggest
from noisebench.suite.corruption_names import CORRUPTIONS, SEVERITIES
from noisebench.suite.manifest import spelling
from noisebench.suite.recipe import CheckpointRule
from noisebench.suite.schema import Suite
from noisebench.suite.specs import MIN_VALIDATION_IMAGES, Checkpoint, Condition, Dataset, Split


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


def checkpoint_rule(
    suite: Suite, validates: bool, version: int = versions.SUITES
) -> CheckpointRule:
    """Adaptation ranks the last checkpoint: source data says little about the target."""
    if not (validates and suite.recipe.trains) or suite.adaptation:
        return "last"
    return suite.recipe.checkpoint or ("nll_scaled" if version > 1 else "nll")


def ranked_checkpoint(suite: Suite, validates: bool) -> Checkpoint:
    return "last" if checkpoint_rule(suite, validates) == "last" else "best"


def can_validate(
    dataset: Dataset, sources: Iterable[str | None], version: int = versions.SUITES
) -> bool:
    """Whether every task has enough validation images to decide anything."""
    fewest = MIN_VALIDATION_IMAGES if version > 1 else 1
    splits = [splits_of(dataset, source, source)[1] for source in sources]
    return all(split and split.n >= fewest for split in splits)


def is_all_of_imagenet_c(dataset: Dataset, conditions: Iterable[Condition]) -> bool:
    """Scoring rule 8: AlexNet's errors, which mCE divides by, are those on the whole of it."""
    if not (dataset.name == "imagenet" and dataset.complete and "test" in dataset.splits):
        return False
    images = dataset.splits["test"].n
    whole = sum(each.origin == "released" and each.data.n == images for each in conditions)
    return whole == len(CORRUPTIONS) * len(SEVERITIES)
