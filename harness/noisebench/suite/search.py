"""Which settings a row tries under `tune`. Nothing here is random, so `verify` can replay it.

A row spends half of its budget on points spread over its grid, and the rest on the neighbours of
the best one. The baseline goes first, and a method starts from the baseline's best recipe, so
that its larger grid does not leave it with a worse rate.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise, product
from typing import Any, NamedTuple

from noisebench.errors import UserError
from noisebench.suite.cards import Cards
from noisebench.suite.recipe import Recipe
from noisebench.suite.schema import MethodEntry, MethodPart, Suite, Tune
from noisebench.suite.settings import MAX_TRIALS, Applied, Setting, choices_of
from noisebench.suite.specs import BASELINE, Options

STRENGTH_LEVELS = 7  # of a range that a method declares
# Times the recipe's own value, where `tune` lists none.
DEFAULT_FACTORS = {"lr": (1 / 3, 1, 3), "weight_decay": (0.1, 1, 10)}
# Another stage or option is as far away as two steps along an axis.
VARIANT_DISTANCE = 2
MOST_BASELINE_SEEDS = 8  # by default

Axes = dict[str, list[Any]]


class RecipeGrid(NamedTuple):
    listed: Axes
    axes: Axes  # with values between the listed ones, where those are too few for the budget


class Point(NamedTuple):
    variant: int
    places: tuple[int, ...]  # on the axis of each method's strength, then on those of the recipe


def tuning_seeds(suite: Suite, label: str) -> list[int]:
    """Return the seeds on which a row tries each of its settings.

    What the baseline loses by an unlucky choice, every method seems to gain. The more seeds are
    reported, the smaller a loss they show, so the baseline chooses on a quarter as many.
    """
    assert suite.tune
    shared, reported = suite.tune.seeds, suite.seed_list
    if label != BASELINE:
        return shared
    wanted = suite.tune.baseline_seeds or min(len(reported) // 4, MOST_BASELINE_SEEDS)
    following = range(max(shared) + 1, max(shared) + 1 + wanted + len(reported))
    unused = [seed for seed in following if seed not in reported]
    return [*shared, *unused][: max(wanted, len(shared))]


def recipe_grid(tune: Tune, recipe: Recipe) -> RecipeGrid:
    """`recipe` has its defaults filled in."""
    listed: Axes = dict(tune.recipe or {})
    if tune.recipe is None and recipe.trains:
        for key, factors in DEFAULT_FACTORS.items():
            if own := getattr(recipe, key):
                listed[key] = [own if factor == 1 else _rounded(own * factor) for factor in factors]
    axes = listed = {
        key: _in_order(
            [recipe.changed({key: v}, "tune").model_dump(mode="json")[key] for v in values]
        )
        for key, values in listed.items()
    }
    while _size(axes) < tune.budget:
        finer = {key: _with_midpoints(values) for key, values in axes.items()}
        if finer == axes:
            break
        axes = finer
    return RecipeGrid(listed, axes)


class _Variant(NamedTuple):
    """A stage and options for each method of an entry, which leaves their strengths to vary."""

    entry: MethodEntry
    axes: list[list[Applied]]  # for each method, by rising strength

    @property
    def levels(self) -> int:
        return max(map(len, self.axes), default=1)


class Grid:
    """All settings that one row may try."""

    def __init__(
        self, entries: Sequence[MethodEntry], recipes: RecipeGrid, suite: Suite, cards: Cards
    ) -> None:
        assert suite.tune
        self.budget, fixed = suite.tune.budget, entries[0].recipe
        self.listed = {key: each for key, each in recipes.listed.items() if key not in fixed}
        self.recipe_axes = {key: recipes.axes[key] for key in self.listed}
        self.variants = [each for entry in entries for each in _variants(entry, suite, cards)]
        self.own_size = sum(math.prod(map(len, variant.axes)) for variant in self.variants)
        self.limits = {name: each.limit for name, each in cards.search_ranges.items()}
        if (size := self.own_size * _size(self.recipe_axes)) > MAX_TRIALS:
            raise UserError(f"'{entries[0].row}' has {size:,} settings to search. List fewer.")
        self.size = min(size, self.budget)

    @property
    def starts_from_baseline(self) -> bool:
        return self.own_size > 1

    @property
    def own_settings(self) -> list[Setting]:
        """All of them, apart from their recipes."""
        return [Setting(v.entry, each) for v in self.variants for each in product(*v.axes)]

    def explore(self, recipe: Options) -> list[Point]:
        """Return the first points. A method tries them all with the baseline's `recipe`."""
        half = math.ceil(self.budget / 2) if _size(self.recipe_axes) > 1 else self.budget
        if self.starts_from_baseline:
            return [self._point(*each, recipe) for each in self._spread_strengths(half)]
        values = list(self.listed.values())
        if _size(self.listed) <= self.budget:
            recipes: Iterable[Sequence[Any]] = product(*values)
        else:  # a Latin hypercube
            places = [_spread(len(axis), half) for axis in values]
            recipes = (
                [axis[places[k][(index + k) % half]] for k, axis in enumerate(values)]
                for index in range(half)
            )
        points = (self._point(0, 0, dict(zip(self.listed, each, strict=True))) for each in recipes)
        return list(dict.fromkeys(points))

    def refine(self, best: Point, tried: Sequence[Point]) -> list[Point]:
        """Return the untried points nearest to the best. The axes take turns among equals."""

        def novelty(point: Point) -> int:
            return min((_distance(point, each) for each in tried if each != best), default=0)

        turns: Counter[object] = Counter()
        order = {}
        for point in sorted((p for p in self._points if p not in tried), key=novelty, reverse=True):
            unmoved = [one == other for one, other in zip(point.places, best.places, strict=True)]
            direction = (_distance(point, best), point.variant != best.variant, *unmoved)
            turns[direction] += 1
            order[point] = (direction[0], turns[direction], direction)
        return sorted(order, key=order.__getitem__)[: self.size - len(tried)]

    def setting(self, point: Point) -> Setting:
        entry, axes = self.variants[point.variant]
        values = [
            axis[place] for axis, place in zip(self._axes(point.variant), point.places, strict=True)
        ]
        tuned = dict(zip(self.recipe_axes, values[len(axes) :], strict=True))
        return Setting(entry, tuple(values[: len(axes)]), tuned)

    def edges(self, point: Point) -> tuple[str, ...]:
        """Return the keys at an end of their range, where the range could be made wider."""
        entry, axes = self.variants[point.variant]
        ranges = [
            (
                f"{name} strength" if entry.combine else "strength",
                [a.noise.strength for a in axis],
                self.limits[name],
            )
            for axis in axes
            for name in [axis[0].noise.method]
        ]
        ranges += [(key, axis, None) for key, axis in self.recipe_axes.items()]
        return tuple(
            key
            for (key, axis, limit), place in zip(ranges, point.places, strict=True)
            if _is_numeric(axis) and len(axis) > 1 and place in (0, len(axis) - 1)
            if axis[place] not in (0, limit)
        )

    def _axes(self, variant: int) -> list[list[Any]]:
        return [*self.variants[variant].axes, *self.recipe_axes.values()]

    @cached_property
    def _points(self) -> list[Point]:
        return [
            Point(variant, places)
            for variant in range(len(self.variants))
            for places in product(*(range(len(axis)) for axis in self._axes(variant)))
        ]

    def _point(self, variant: int, level: int, recipe: Mapping[str, Any]) -> Point:
        """The strengths of a combination rise together."""
        own = self.variants[variant]
        strengths = (level * len(axis) // own.levels for axis in own.axes)
        places = (axis.index(recipe[key]) for key, axis in self.recipe_axes.items())
        return Point(variant, (*strengths, *places))

    def _spread_strengths(self, count: int) -> list[tuple[int, int]]:
        """Deal `count` points out to the variants in turn, and spread each one's share."""
        sizes = [variant.levels for variant in self.variants]
        turns = [index for turn in range(max(sizes)) for index, n in enumerate(sizes) if turn < n]
        return [
            (index, level)
            for index, share in Counter(turns[:count]).items()
            for level in sorted(_spread(sizes[index], share))
        ]


def _variants(entry: MethodEntry, suite: Suite, cards: Cards) -> list[_Variant]:
    """The methods of a combination go through their stages and options side by side."""
    parts = [_strength_axes(part, suite, cards) for part in entry.parts if part.name != BASELINE]
    count = max(map(len, parts), default=1)
    return [_Variant(entry, [axes[k % len(axes)] for axes in parts]) for k in range(count)]


def _strength_axes(part: MethodPart, suite: Suite, cards: Cards) -> list[list[Applied]]:
    """Return one for each stage and set of options. What a part leaves out, its method declares."""
    declared = cards.search_ranges[part.name]
    stages = part.stages or declared.stages
    strengths = sorted(part.strengths or _levels(*declared.strengths))
    options = {name: each for name, each in declared.options.items() if name not in part.options}
    axes = []
    for *values, stage in product(*options.values(), stages):
        chosen = part.options | dict(zip(options, values, strict=True))
        fixed = part.model_copy(
            update={"stages": [stage], "strengths": strengths, "options": chosen}
        )
        axes.append(choices_of(fixed, cards.methods[part.name], suite))
    return axes


def _levels(low: float, high: float) -> set[float]:
    steps = STRENGTH_LEVELS - 1
    inner = (_rounded(low * (high / low) ** (k / steps)) for k in range(1, steps) if 0 < low < high)
    return {low, high, *(each for each in inner if low < each < high)}


def _spread(size: int, count: int) -> list[int]:
    """Return `count` evenly spaced places among `size`, from the middle outwards."""
    places = [size * (index + 1) // (count + 1) for index in range(count)]
    return sorted(places, key=lambda place: abs(2 * place - size + 1))


def _distance(one: Point, other: Point) -> int:
    steps = sum(abs(a - b) for a, b in zip(one.places, other.places, strict=True))
    return steps + VARIANT_DISTANCE * (one.variant != other.variant)


def _size(axes: Axes) -> int:
    return math.prod(map(len, axes.values()))


def _is_numeric(values: list[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)


def _in_order(values: list[Any]) -> list[Any]:
    return sorted(values) if _is_numeric(values) else values


def _with_midpoints(values: list[Any]) -> list[Any]:
    if not all(isinstance(value, float) for value in values):
        return values
    between = ((a, _rounded(math.sqrt(a * b)), b) for a, b in pairwise(values))
    return sorted([*values, *(middle for a, middle, b in between if a < middle < b)])


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")
