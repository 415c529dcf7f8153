"""Which output of a user's weights stands for which class."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from noisebench.errors import UserError, suggest
from noisebench.suite.specs import Dataset

MOST_CLASSES_SHOWN = 20


def outputs_of(classes: Sequence[str], listed: Sequence[str]) -> tuple[int, ...]:
    """Return the output for each of the data's `classes`, given a suite's list of outputs."""
    listed = [unicodedata.normalize("NFC", name) for name in listed]
    [(commonest, count)] = Counter(listed).most_common(1)
    if count > 1:
        raise UserError(f"`classes` lists '{commonest}' twice. Give each output its own name.")
    output_of = {name: output for output, name in enumerate(listed)}
    for name in classes:
        if name not in output_of:
            raise UserError(f"`classes` lacks the data's class '{name}'. {suggest(name, listed)}")
    return tuple(output_of[name] for name in classes)


def check_one_class_order(dataset: Dataset) -> None:
    """Raise UserError unless all the usual ways of numbering these classes agree."""
    classes = dataset.classes
    orders = {
        "noisebench": classes,
        "torchvision's ImageFolder": tuple(sorted(classes)),
        "the data's integer labels": dataset.label_order or classes,
    }
    with suppress(ValueError):
        orders["numeric order"] = tuple(sorted(classes, key=float))
    for source, order in orders.items():
        if order == classes:
            continue
        if len(classes) <= MOST_CLASSES_SHOWN:
            difference = f"{list(order)} by {source}, {list(classes)} by noisebench"
        else:
            i = next(i for i, name in enumerate(order) if name != classes[i])
            difference = f"output {i} is '{order[i]}' by {source}, '{classes[i]}' by noisebench"
        raise UserError(
            f"the weights' classes could be in several orders: {difference}. "
            "Add `classes: [...]`, in the order of the weights' outputs."
        )
