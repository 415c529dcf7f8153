"""Which images a task trains on, and the conditions that it is scored on."""

from dataclasses import dataclass

from noisebench.data.corrupted import Generation
from noisebench.data.pack import Pack
from noisebench.errors import UserError
from noisebench.pipeline.inputs import Inputs
from noisebench.pipeline.model_choice import ModelChoice
from noisebench.suite.schema import Suite
from noisebench.suite.specs import Condition, Split, Task
from noisebench.suite.tasks import can_validate, list_tasks, splits_of


@dataclass(frozen=True)
class TaskData:
    task: Task
    train: Split | None
    validation: Split | None
    test: Split
    generations: list[Generation]


def arrange_task(
    suite: Suite, inputs: Inputs, model: ModelChoice, source: str | None, target: str | None
) -> TaskData:
    dataset = inputs.dataset
    train, validation, test = splits_of(dataset, source, target)
    if not test:
        raise UserError("the data has no test images. Add a `test` or `val` split.")
    if suite.recipe.trains and not train:
        raise UserError("the data has no `train` split. Add one, or evaluate with `epochs: 0`.")
    is_seen = model.has_seen_training_data and (dataset.validation_from_train or source)
    sources = [each for each, _ in list_tasks(suite, list(dataset.domains))]
    if is_seen or not can_validate(dataset, sources):
        validation = None  # scoring rule 1

    clean = {"validation": validation, "test": test, **inputs.extra_tests}
    conditions = [Condition(split=name, data=data) for name, data in clean.items() if data]
    preprocessing = model.spec.preprocessing
    generations = [
        Generation(clean=test, preprocessing=preprocessing, corruption=name, severity=severity)
        for name, severity in ([] if inputs.released else suite.corruptions.conditions)
    ]
    conditions += [generation.condition for generation in generations]
    for (name, severity), data in inputs.released.items():
        conditions.append(
            Condition(
                split="test", corruption=name, severity=severity, origin="released", data=data
            )
        )
    if inputs.released and not test.thumbnail:
        _check_released_size(conditions[-1].data, preprocessing.size)
    task = Task(source=source, target=target, conditions=tuple(conditions))
    return TaskData(task, train, validation, test, generations)


def _check_released_size(data: Split, size: int) -> None:
    """Scoring rule 8: resizing would smooth away part of a corruption."""
    if (stored := Pack(data).image(0).size) != (size, size):
        raise UserError(
            f"the released corruptions are {stored[0]}x{stored[1]} px and are never resized, but "
            f"the model takes {size} px. Change `image_size`, or use `origin: generated`."
        )
