"""A method's colour, which depends on its name alone, and a shape for each label."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from noisebench.hashing import derive_seed
from noisebench.suite.benchmark import Benchmark

# From Petroff, "Accessible Color Sequences for Data Visualization" (2021).
BUILT_IN = {
    "none": "#717581",
    "gch": "#3f90da",
    "dropout": "#ffa90e",
    "dropblock": "#a96b59",
    "gaussian_iid": "#832db6",
    "gaussian_correlated": "#92dadd",
    "linear_transform": "#bd1f01",
    "linear_transform_optimal": "#e76300",
    "salt_and_pepper": "#b9ac70",
}
# For the other methods, from the schemes of Okabe and Ito, and of Paul Tol.
SPARE = (
    *("#44bb99", "#cc79a7", "#117733", "#aa4499"),
    *("#ee8866", "#999933", "#6f63c4", "#cc6677"),
)
SHAPES = (
    *("circle", "square", "diamond", "triangle-up"),
    *("cross", "triangle-down", "triangle-right", "triangle-left"),
)


def colour_of(method: str) -> str:
    return BUILT_IN.get(method) or SPARE[derive_seed("colour", method) % len(SPARE)]


@dataclass(frozen=True)
class Palette:
    """By label. Labels of one colour differ in shape, so colour never tells rows apart alone."""

    colours: dict[str, str]
    shapes: dict[str, str]
    names: dict[str, str]  # as a legend prints them

    @classmethod
    def of(cls, benchmark: Benchmark, name: Callable[[str], str] = str) -> Self:
        colours = {
            trial.label: colour_of(trial.method) for trial in (*benchmark.search, *benchmark.trials)
        }
        every = [*BUILT_IN.values(), *SPARE]
        seen: Counter[str] = Counter()
        shapes = {}
        for label, colour in colours.items():
            shapes[label] = SHAPES[(every.index(colour) + seen[colour]) % len(SHAPES)]
            seen[colour] += 1
        return cls(colours, shapes, {label: name(label) for label in colours})
