"""Finding methods: built in, in plugins/ under the working folder, or in installed packages."""

from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path

from noisebench.errors import UserError, suggest
from noisebench.noise import methods as built_in
from noisebench.noise.contract import REGISTRATIONS, Noise
from noisebench.noise.method import Method, as_method, built_in_methods, methods_of
from noisebench.sources.reading import read_source
from noisebench.sources.source import NAMESPACE, Source, SourceError

PLUGINS = Path("plugins")
ENTRY_POINTS = "noisebench.methods"


def list_methods() -> tuple[list[Method], list[SourceError]]:
    """Built-in methods, then plugins. A plugin whose name is taken counts as broken."""
    by_name, broken = discover()
    usable = []
    for sharing in by_name.values():
        for method in sharing:
            if method.builtin or len(sharing) == 1:
                usable.append(method)
            else:
                broken.append(SourceError(method.file, method.line, _clash(sharing)))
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


def create_noise(name: str, strength: float | None = None, **options: object) -> Noise:
    """A method as a module for any training code. It acts in training mode only."""
    # A class that the running script or notebook registered counts too, its latest version first.
    for registration in reversed(REGISTRATIONS):
        unsaved = not registration.module.startswith((NAMESPACE, built_in.__name__))
        if unsaved and registration.name == name and name not in discover()[0]:
            return as_method(registration, "unsaved").create(strength, options)
    return find_method(name).create(strength, options)


def discover() -> tuple[dict[str, list[Method]], list[SourceError]]:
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
            broken.append(error)
    by_name: dict[str, list[Method]] = {}
    for method in [*built_in_methods(), *found.values()]:
        by_name.setdefault(method.name, []).append(method)
    return by_name, list({str(error): error for error in broken}.values())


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
