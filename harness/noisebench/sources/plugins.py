"""Finding methods and algorithms: built in, in the working folder's plugins/, or installed."""

import inspect
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

from noisebench.errors import UserError, suggest
from noisebench.sources.importer import import_source
from noisebench.sources.reading import read_source
from noisebench.sources.snapshots import read_snapshot, write_snapshot
from noisebench.sources.source import Source, SourceError

PLUGINS = Path("plugins")
ENTRY_POINTS = "noisebench.methods"


class Registrable:
    """The base of the classes that `register` accepts: `Noise` and `Algorithm`."""


Registered = TypeVar("Registered", bound=Registrable)


@dataclass(frozen=True)
class Plugin(Generic[Registered]):
    """A class that `register` has named. Each subclass finds those of one kind."""

    noun: ClassVar[str]  # what messages call this kind
    base: ClassVar[Any]
    package: ClassVar[str]  # holds the built-in ones

    name: str
    definition: type[Registered]
    module: str
    file: Path
    line: int
    code: Source | None = field(default=None, repr=False, compare=False)

    @property
    def builtin(self) -> bool:
        return self.module.startswith(f"{self.package}.")

    @property
    def gives_way(self) -> bool:
        """Return whether this is built in, and yet a user's class of its name is used instead."""
        return False

    @property
    def version(self) -> int | str:
        """The number of a built-in class, or the id of a plugin's snapshot."""
        return self.code.id if self.code else self._built_in_version()

    def _built_in_version(self) -> int:
        raise NotImplementedError

    @property
    def source(self) -> str:
        """The version as text, which starts with `v` for a built-in class only."""
        return as_source(self.version)

    @property
    def description(self) -> str:
        summary = inspect.cleandoc(self.definition.__doc__ or "").split("\n\n")[0]
        return " ".join(summary.split())

    def snapshot(self, store: Path) -> None:
        """Keep the text that the class was loaded from, whatever its file holds by now."""
        if self.code:
            write_snapshot(store, self.code)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Name this plugin in an error, with the line of its own code that caused it."""
        try:
            yield
        except UserError as error:
            raise UserError(f"{self.noun} '{self.name}': {error}") from None
        except Exception as error:
            if self.code is None:
                raise
            raise UserError(f"{self.noun} '{self.name}': {self.code.blame(error)}") from error

    @classmethod
    def registered(cls, package: str = "", code: Source | None = None) -> list[Self]:
        """Return those that this process has registered in modules that start with `package`."""
        return [
            cls(name, definition, module, file, line, code)
            for (name, module, file, line), definition in _REGISTRATIONS.items()
            if module.startswith(package) and issubclass(definition, cls.base)
        ]

    @classmethod
    def built_in(cls) -> list[Self]:
        return cls.registered(f"{cls.package}.")

    @classmethod
    def defined_by(cls, code: Source) -> list[Self]:
        """Run `code`, and return those that it registers."""
        import_source(code)
        return cls.registered(code.namespace, code)

    @classmethod
    def discover(cls) -> tuple[dict[str, list[Self]], list[SourceError]]:
        """Return all that claim each name, and the errors of files that do not load."""
        files = sorted(f for f in PLUGINS.glob("*.py") if not f.name.startswith(("_", ".")))
        installed = sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.value)
        found: dict[tuple[str, Path, int], Self] = {}
        broken, unloaded = [], set()
        origins: list[Path | EntryPoint] = [*files, *installed]
        for origin in origins:
            try:
                code = read_source(origin) if isinstance(origin, Path) else _read_installed(origin)
                for plugin in cls.defined_by(code):
                    # A plugin that builds on another registers that one's classes again. They
                    # belong to their own file, or editing the first would retrain them.
                    place = (plugin.name, plugin.file, plugin.line)
                    if place not in found or plugin.file == code.root / code.entry:
                        found[place] = plugin
            except SourceError as error:
                broken.append(error)
                unloaded |= _names_in(origin)
        taken = unloaded | {plugin.name for plugin in found.values()}
        built_in = [each for each in cls.built_in() if not (each.gives_way and each.name in taken)]
        by_name: dict[str, list[Self]] = {}
        for plugin in [*built_in, *found.values()]:
            by_name.setdefault(plugin.name, []).append(plugin)
        return by_name, list({str(error): error for error in broken}.values())

    @classmethod
    def available(cls) -> tuple[list[Self], list[SourceError]]:
        """Return the usable ones and the errors. A plugin whose name is taken counts as broken."""
        by_name, broken = cls.discover()
        usable = []
        for sharing in by_name.values():
            for plugin in sharing:
                if plugin.builtin or len(sharing) == 1:
                    usable.append(plugin)
                else:
                    broken.append(SourceError(plugin.file, plugin.line, cls._clash(sharing)))
        return usable, broken

    @classmethod
    def find(cls, name: str) -> Self:
        by_name, broken = cls.discover()
        if name not in by_name:
            message = f"unknown {cls.noun} '{name}'. {suggest(name, by_name)}"
            if broken:
                message += " It may be in a plugin that does not load:"
            raise UserError("\n  ".join([message, *map(str, broken)]))
        if len(by_name[name]) > 1:
            raise UserError(cls._clash(by_name[name]))
        return by_name[name][0]

    @classmethod
    def load(cls, name: str, version: int | str, store: Path) -> Self:
        """Return it as it was when the suite was resolved. This never reads plugins/."""
        source = as_source(version)
        is_built_in = source.startswith("v")  # ids of snapshots are hexadecimal
        for plugin in (
            cls.built_in() if is_built_in else cls.defined_by(read_snapshot(store, source))
        ):
            if (plugin.name, plugin.source) == (name, source):
                return plugin
        raise UserError(
            f"there is no {cls.noun} '{name}' at version {source}: noisebench has changed since "
            "this run was planned. Run the suite again."
        )

    @classmethod
    def _clash(cls, sharing: list[Self]) -> str:
        places = " and ".join(f"{plugin.file}, line {plugin.line}" for plugin in sharing)
        return f"two {cls.noun}s cannot share the name '{sharing[0].name}': {places}. Rename one."


_REGISTRATIONS: dict[tuple[str, str, Path, int], type[Any]] = {}


def as_source(version: int | str) -> str:
    return f"v{version}" if isinstance(version, int) else version


def check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise UserError(
            f"{name!r} cannot name a method. Start with a letter, and use only letters, digits "
            "and underscores."
        )


def register(name: str) -> Callable[[type[Registered]], type[Registered]]:
    """A class decorator that gives a method or an algorithm the name by which suites ask for it."""
    if not isinstance(name, str):
        raise UserError('register needs the name of the method, as in @register("my_noise").')
    check_name(name)
    caller = sys._getframe(1)
    key = (name, caller.f_globals["__name__"], Path(caller.f_code.co_filename), caller.f_lineno)

    def decorate(definition: type[Registered]) -> type[Registered]:
        if not (isinstance(definition, type) and issubclass(definition, Registrable)):
            raise UserError(
                f"'{name}' must be a subclass of noisebench.Noise or noisebench.Algorithm."
            )
        # A notebook's cell, or a file that failed half-way, may run again. The latest goes last.
        _REGISTRATIONS.pop(key, None)
        _REGISTRATIONS[key] = definition
        return definition

    return decorate


def _names_in(origin: Path | EntryPoint) -> set[str]:
    """Return the names that a broken plugin may register, so that nothing runs in its place."""
    if not isinstance(origin, Path):
        return {origin.name}
    text = (
        origin.read_text("utf-8", "replace")
        if os.access(origin, os.R_OK) and origin.is_file()
        else ""
    )
    return {origin.stem, *re.findall(r"""register\(\s*["'](\w+)""", text)}


def _read_installed(entry: EntryPoint) -> Source:
    try:
        spec = find_spec(entry.module)  # runs the packages above it
        if spec is None or spec.origin is None:
            raise ModuleNotFoundError(f"No module named '{entry.module}'")
    except (Exception, SystemExit) as error:
        cause = f"the entry point '{entry.name}' does not load ({error!r}). Reinstall its package."
        raise SourceError(Path(entry.module), None, cause) from error
    return read_source(Path(spec.origin), entry.module)
