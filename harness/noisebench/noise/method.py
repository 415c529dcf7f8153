"""A registered method, as the harness handles it: its options, its source and its instances."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import JsonValue

from noisebench import versions
from noisebench.errors import UserError
from noisebench.noise import methods as built_in
from noisebench.noise.contract import REGISTRATIONS, Noise, Registration
from noisebench.noise.options import REQUIRED, STRENGTH, declared_options, parse_options
from noisebench.sources.importer import import_source
from noisebench.sources.snapshots import read_snapshot, write_snapshot
from noisebench.sources.source import Source


@dataclass(frozen=True)
class Method:
    name: str
    description: str
    builtin: bool
    source: str  # a built-in method's version, or the id of a plugin's snapshot
    default_strength: float
    file: Path
    line: int
    noise: type[Noise]
    code: Source | None = field(repr=False, compare=False)

    def resolve_options(self, given: Mapping[str, object]) -> dict[str, JsonValue]:
        """All options as JSON values, with defaults filled in."""
        with self._explained():
            declared = declared_options(self.noise)
            parsed = parse_options(self.noise, given)
            return {
                name: None if value is None else declared[name].to_json(value)
                for name, value in parsed.items()
            }

    def changed_options(self, resolved: Mapping[str, JsonValue]) -> dict[str, JsonValue]:
        """Those of `resolve_options` that differ from their defaults."""
        declared = declared_options(self.noise)
        return {
            name: value
            for name, value in resolved.items()
            if (option := declared[name]).default is REQUIRED
            or option.to_json(option.default) != value
        }

    def describe_options(self) -> str:
        """Each option with its default, as a suite would write it."""
        try:
            options = declared_options(self.noise).values()
        except (UserError, NameError) as error:  # listing goes on past one faulty signature
            return f"unreadable: {error}"
        return ", ".join(map(str, options))

    def create(self, strength: float | None, options: Mapping[str, object]) -> Noise:
        with self._explained():
            strength = STRENGTH.parse(self.default_strength if strength is None else strength)
            noise = self.noise(strength, **parse_options(self.noise, options))
            if not hasattr(noise, "_prepared"):
                raise UserError("__init__ must call super().__init__(strength).")
            return noise

    def snapshot(self, store: Path) -> None:
        """Keep the text that this method was loaded from, whatever its file holds by now."""
        if self.code:
            write_snapshot(store, self.code)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            raise UserError(f"method '{self.name}': {error}") from None
        except Exception as error:
            if self.code is None:
                raise
            raise UserError(f"method '{self.name}': {self.code.blame(error)}") from error


def built_in_methods() -> list[Method]:
    return [
        as_method(registration, f"v{versions.METHODS[registration.name]}", builtin=True)
        for registration in REGISTRATIONS
        if registration.module.startswith(f"{built_in.__name__}.")
    ]


def methods_of(code: Source) -> list[Method]:
    """Load `code`, and return the methods that it registers."""
    import_source(code)
    # A load that failed half-way and was tried again has registered its first classes twice.
    latest = {
        (registration.name, registration.file, registration.line): registration
        for registration in REGISTRATIONS
        if registration.module.partition(".")[0] == code.namespace
    }
    return [as_method(registration, code.id, code=code) for registration in latest.values()]


def load_method(name: str, source: str, store: Path) -> Method:
    """The method as it was when the suite was resolved. Never reads plugins/."""
    if source.startswith("v"):  # ids of snapshots are hexadecimal
        found = built_in_methods()
    else:
        found = methods_of(read_snapshot(store, source))
    for method in found:
        if (method.name, method.source) == (name, source):
            return method
    raise UserError(
        f"there is no method '{name}' at version {source}: noisebench has changed since this "
        "run was planned. Run the suite again."
    )


def as_method(
    registration: Registration, source: str, builtin: bool = False, code: Source | None = None
) -> Method:
    noise = registration.noise
    summary = inspect.cleandoc(noise.__doc__ or "").split("\n\n")[0]
    return Method(
        name=registration.name,
        description=" ".join(summary.split()),
        builtin=builtin,
        source=source,
        default_strength=noise.default_strength,
        file=registration.file,
        line=registration.line,
        noise=noise,
        code=code,
    )
