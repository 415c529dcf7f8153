"""A registered method, as the harness handles it: its options, its source and its instances."""

import json
import math
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import JsonValue, PositiveFloat

from noisebench import versions
from noisebench.errors import UserError, suggest
from noisebench.noise import methods as built_in
from noisebench.noise.contract import Noise
from noisebench.noise.options import REQUIRED, STRENGTH, Option, declared_options, parse_options
from noisebench.sources.plugins import Plugin
from noisebench.sources.source import NAMESPACE
from noisebench.suite.benchmark import SearchRange
from noisebench.suite.schema import NonEmpty, Several, Stage

Values = Annotated[tuple[object, ...], NonEmpty]


class Method(Plugin[Noise]):
    noun, base, package = "method", Noise, built_in.__name__

    @property
    def noise(self) -> type[Noise]:
        return self.definition

    @property
    def default_strength(self) -> float:
        return self.noise.default_strength

    @property
    def default_stage(self) -> str:
        with self.explained():
            return self._declared("default_stage", Stage)

    @property
    def gives_way(self) -> bool:
        return self.builtin and self.name not in versions.RESERVED_METHODS

    @property
    def search_strengths(self) -> tuple[float, float] | None:
        """Return the range that `tune` searches on a log scale, or None if the method has none."""
        default, most = self.default_strength, self.noise.max_strength
        if self.noise.search_strengths is None:
            # The limit itself is often degenerate, as when a rate of 1 drops everything.
            return (default / 2, max(default, min(5 * default, most / 2))) if default else None
        with self.explained():
            low, high = self._declared("search_strengths", tuple[PositiveFloat, PositiveFloat])
            if not low <= high <= most:
                raise UserError(
                    f"search_strengths: write (low, high) with low <= high <= {most:g}, which is "
                    f"max_strength, not ({low:g}, {high:g})."
                )
        return low, high

    @property
    def search_stages(self) -> tuple[str, ...]:
        declares = any(
            "search_stages" in vars(each) for each in self.noise.__mro__ if each is not Noise
        )
        if not declares and self.default_stage != Noise.default_stage:
            return (self.default_stage,)
        with self.explained():
            return tuple(self._declared("search_stages", Annotated[Several[Stage], NonEmpty]))

    @property
    def search_options(self) -> dict[str, tuple[JsonValue, ...]]:
        """Return the values that `tune` tries for each option, as a suite would write them."""
        with self.explained():
            declared = declared_options(self.noise)
            searched = self._declared("search_options", dict[str, Values])
            for name in searched.keys() - declared.keys():
                raise UserError(
                    f"search_options: unknown option '{name}'. {suggest(name, declared)}"
                )
            return {
                name: tuple(declared[name].to_json(declared[name].parse(each)) for each in given)
                for name, given in searched.items()
            }

    @property
    def search_range(self) -> SearchRange:
        most = self.noise.max_strength
        return SearchRange(
            strengths=self.search_strengths or (self.default_strength,) * 2,
            stages=self.search_stages,
            options=self.search_options,
            limit=most if math.isfinite(most) else None,
        )

    def _declared(self, name: str, annotation: object) -> Any:
        return Option(name, annotation, REQUIRED).parse(getattr(self.noise, name))

    def describe_search(self) -> str:
        """Return what `tune` searches, or nothing for a method without strengths."""
        try:
            if not (strengths := self.search_strengths):
                return ""
            options = (f"{name} in {json.dumps(v)}" for name, v in self.search_options.items())
            where = f"{strengths[0]:g} to {strengths[1]:g} at {', '.join(self.search_stages)}"
            return "; ".join([where, *options])
        except UserError as error:
            return f"unreadable: {error}"

    def _built_in_version(self) -> int:
        return versions.METHODS[self.name]

    def resolve_options(self, given: Mapping[str, object]) -> dict[str, JsonValue]:
        """Return all options as JSON values, with defaults filled in."""
        with self.explained():
            declared = declared_options(self.noise)
            parsed = parse_options(self.noise, given)
            return {name: declared[name].to_json(value) for name, value in parsed.items()}

    def changed_options(self, resolved: Mapping[str, JsonValue]) -> dict[str, JsonValue]:
        """Return the resolved options that differ from their defaults."""
        declared = declared_options(self.noise)
        return {
            name: value
            for name, value in resolved.items()
            if (option := declared[name]).default is REQUIRED
            or option.to_json(option.default) != value
        }

    def describe_options(self) -> str:
        """Return each option with its default, as a suite would write it."""
        try:
            options = declared_options(self.noise).values()
        except (UserError, NameError) as error:  # listing goes on past one faulty signature
            return f"unreadable: {error}"
        return ", ".join(map(str, options))

    def create(self, strength: float | None, options: Mapping[str, object]) -> Noise:
        with self.explained():
            strength = STRENGTH.parse(self.default_strength if strength is None else strength)
            noise = self.noise(strength, **parse_options(self.noise, options))
            if not hasattr(noise, "_prepared"):
                raise UserError("__init__ must call super().__init__(strength).")
            return noise


find_method, list_methods, load_method = Method.find, Method.available, Method.load


def create_noise(name: str, strength: float | None = None, **options: object) -> Noise:
    """Return a method as a module for any training code. It acts in training mode only."""
    # A class that the running script or notebook registered counts too, its latest version first.
    for method in reversed(Method.registered()):
        unsaved = not (method.builtin or method.module.startswith(NAMESPACE))
        if not (unsaved and method.name == name):
            continue
        if all(other.gives_way for other in Method.discover()[0].get(name, [])):
            return method.create(strength, options)
    return find_method(name).create(strength, options)
