"""A registered method, as the harness handles it: its options, its source and its instances."""

from collections.abc import Mapping

from pydantic import JsonValue

from noisebench import versions
from noisebench.errors import UserError
from noisebench.noise import methods as built_in
from noisebench.noise.contract import Noise
from noisebench.noise.options import REQUIRED, STRENGTH, declared_options, parse_options
from noisebench.sources.plugins import Plugin
from noisebench.sources.source import NAMESPACE


class Method(Plugin[Noise]):
    noun, base, package = "method", Noise, built_in.__name__

    @property
    def noise(self) -> type[Noise]:
        return self.definition

    @property
    def default_strength(self) -> float:
        return self.noise.default_strength

    def _built_in_version(self) -> int:
        return versions.METHODS[self.name]

    def resolve_options(self, given: Mapping[str, object]) -> dict[str, JsonValue]:
        """Return all options as JSON values, with defaults filled in."""
        with self.explained():
            declared = declared_options(self.noise)
            parsed = parse_options(self.noise, given)
            return {
                name: None if value is None else declared[name].to_json(value)
                for name, value in parsed.items()
            }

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
        if unsaved and method.name == name and name not in Method.discover()[0]:
            return method.create(strength, options)
    return find_method(name).create(strength, options)
