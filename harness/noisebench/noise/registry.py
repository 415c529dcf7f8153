"""Finding methods: built in, in plugins/ under the working folder, or in installed packages."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path

from pydantic import JsonValue

from noisebench import versions
from noisebench.errors import UserError, suggest
from noisebench.noise import methods as built_in
from noisebench.noise.contract import REGISTRATIONS, Noise, Registration
from noisebench.noise.options import REQUIRED, STRENGTH, declared_options, parse_options
from noisebench.sources import NAMESPACE, Source, SourceError, read_snapshot, read_source

PLUGINS = Path("plugins")
ENTRY_POINTS = "noisebench.methods"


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
            self.code.save(store)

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


@dataclass(frozen=True)
class BrokenPlugin:
    file: Path
    line: int | None
    cause: str

    def __str__(self) -> str:
        return str(SourceError(self.file, self.line, self.cause))


def list_methods() -> tuple[list[Method], list[BrokenPlugin]]:
    """Built-in methods, then plugins. A plugin whose name is taken counts as broken."""
    by_name, broken = discover()
    usable = []
    for sharing in by_name.values():
        for method in sharing:
            if method.builtin or len(sharing) == 1:
                usable.append(method)
            else:
                broken.append(BrokenPlugin(method.file, method.line, _clash(sharing)))
    return usable, broken


def find_method(name: str) -> Method:
    by_name, broken = discover()
    if name not in by_name:
        message = f"unknown method '{name}'. {suggest(name, by_name)}"
        if broken:
            message += " It may be in a plugin that does not load:"
        raise UserError("\n  ".join([message, *map(str, broken)]))
    if len(by_name[name]) > 1:
        raise UserError(_clash(by_name[name]))
    return by_name[name][0]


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


def create_noise(name: str, strength: float | None = None, **options: object) -> Noise:
    """A method as a module for any training code. It acts in training mode only."""
    # A class that the running script or notebook registered counts too, its latest version first.
    for registration in reversed(REGISTRATIONS):
        unsaved = not registration.module.startswith((NAMESPACE, built_in.__name__))
        if unsaved and registration.name == name and name not in discover()[0]:
            return _method(registration, "unsaved").create(strength, options)
    return find_method(name).create(strength, options)


def built_in_methods() -> list[Method]:
    return [
        _method(registration, f"v{versions.METHODS[registration.name]}", builtin=True)
        for registration in REGISTRATIONS
        if registration.module.startswith(f"{built_in.__name__}.")
    ]


def methods_of(code: Source) -> list[Method]:
    """Load `code`, and return the methods that it registers."""
    code.load()
    # A load that failed half-way and was tried again has registered its first classes twice.
    latest = {
        (registration.name, registration.file, registration.line): registration
        for registration in REGISTRATIONS
        if registration.module.partition(".")[0] == code.namespace
    }
    return [_method(registration, code.id, code=code) for registration in latest.values()]


def _method(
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


def discover() -> tuple[dict[str, list[Method]], list[BrokenPlugin]]:
    """Every method that claims each name, and the plugins that do not load."""
    files = sorted(file for file in PLUGINS.glob("*.py") if not file.name.startswith(("_", ".")))
    installed = sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.value)
    found: dict[tuple[str, Path, int], Method] = {}
    broken = []
    origins: list[Path | EntryPoint] = [*files, *installed]
    for origin in origins:
        try:
            code = read_source(origin) if isinstance(origin, Path) else _read_installed(origin)
            for method in methods_of(code):
                # A plugin that builds on another registers that one's methods again. They
                # belong to their own file, or editing the first would retrain them.
                place = (method.name, method.file, method.line)
                if place not in found or method.file == code.root / code.entry:
                    found[place] = method
        except SourceError as error:
            broken.append(BrokenPlugin(error.file, error.line, error.cause))
    by_name: dict[str, list[Method]] = {}
    for method in [*built_in_methods(), *found.values()]:
        by_name.setdefault(method.name, []).append(method)
    return by_name, list(dict.fromkeys(broken))


def _read_installed(entry: EntryPoint) -> Source:
    try:
        spec = find_spec(entry.module)  # runs the packages above it
        if spec is None or spec.origin is None:
            raise ModuleNotFoundError(f"No module named '{entry.module}'")
    except (Exception, SystemExit) as error:
        cause = f"the entry point '{entry.name}' does not load ({error!r}). Reinstall its package."
        raise SourceError(Path(entry.module), None, cause) from error
    return read_source(Path(spec.origin), entry.module)


def _clash(sharing: list[Method]) -> str:
    places = " and ".join(f"{method.file}, line {method.line}" for method in sharing)
    return f"two methods cannot share the name '{sharing[0].name}': {places}. Rename one."
