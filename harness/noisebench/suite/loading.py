"""From a suite's name or path to the benchmarks that it stands for."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from noisebench import locations
from noisebench.errors import UserError, suggest
from noisebench.suite.documents import Strict, validate
from noisebench.suite.manifest import Manifest, find_manifest, locate
from noisebench.suite.matrix import Matrix, cell_name, inherit
from noisebench.suite.recipe import merge_recipes
from noisebench.suite.schema import MethodEntry, Several, Suite
from noisebench.suite.yaml_files import read_yaml

SUFFIXES = (".yaml", ".yml")
MAX_CHAIN = 100  # of files that extend or include each other


class _Collection(Strict):
    """A suite file that only gathers others."""

    description: str = ""
    include: Several[str]


@dataclass(frozen=True)
class SuiteFile:
    path: Path
    suite: Suite
    bases: dict[str, Path]  # for each key, the folder of the file that gave it

    @property
    def name(self) -> str:
        cell = self.suite.matrix_cell
        return f"{self.path.stem}-{cell_name(cell)}" if cell else self.path.stem

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Put this file's name in front of the mistakes found inside the block."""
        try:
            yield
        except UserError as error:
            raise UserError(f"{self.path}: {error}") from None

    def locate(self, key: str, reference: str) -> Path:
        """A path given under `key`; relative ones start at the file that gave it."""
        return locate(reference, self.bases[key])

    @property
    def model_file(self) -> Path | None:
        return self.locate("model", path) if (path := self.suite.model_file) else None

    @property
    def model_name(self) -> str:
        """Without the folders of a model's file, so that it is the same on every machine."""
        file, model = self.model_file, self.suite.model
        return f"{file.name}:{model.rpartition(':')[2]}" if file else model

    def manifest(self) -> Manifest:
        return find_manifest(self.suite.dataset, self.bases["dataset"])

    def extra_manifests(self) -> list[Manifest]:
        return [find_manifest(test, self.bases["extra_tests"]) for test in self.suite.extra_tests]

    def ood_manifests(self) -> list[Manifest]:
        return [find_manifest(test, self.bases["ood_tests"]) for test in self.suite.ood_tests]

    def released_manifest(self) -> Manifest | None:
        """The released corruption set to score on; None where we generate one, or use none."""
        if not self.suite.corruptions.conditions:
            return None
        manifest = self.manifest()
        if self.suite.corruption_origin(manifest) == "generated":
            return None
        if not manifest.corruptions:
            raise UserError("no corruptions were released for this data. Use `origin: generated`.")
        return find_manifest(manifest.corruptions, self.bases["dataset"])

    def manifests(self) -> list[Manifest]:
        released = self.released_manifest()
        further = [*self.extra_manifests(), *self.ood_manifests()]
        return [self.manifest(), *further, *([released] if released else [])]


def shipped_suites() -> dict[str, Path]:
    return {path.stem: path for path in sorted(locations.SUITES.rglob("*.yaml"))}


def find_suite(reference: str, base: Path, besides: Sequence[Path] = ()) -> Path:
    """A file under `base`, with or without its suffix, or else a shipped suite."""
    path = base / Path(reference).expanduser()
    for candidate in (path, *(Path(f"{path}{suffix}") for suffix in SUFFIXES)):
        # `besides` lets a user's quick.yaml say `extends: quick`.
        if candidate.is_file() and candidate.resolve() not in besides:
            return candidate.resolve()
    shipped = shipped_suites()
    if reference in shipped and shipped[reference] not in besides:
        return shipped[reference]
    if path.resolve() in besides or any(reference == seen.stem for seen in besides):
        raise UserError(f"'{reference}' leads back to itself. Break the circle.")
    nearby = [file.name for suffix in SUFFIXES for file in base.glob(f"*{suffix}")]
    raise UserError(
        f"no suite or file named '{reference}'. {suggest(reference, [*shipped, *nearby])}"
    )


def load_suites(reference: str, extra_methods: Sequence[str] = ()) -> list[SuiteFile]:
    """Every benchmark that `reference` stands for, each with `extra_methods` added."""
    files: dict[str, SuiteFile] = {}
    for file in _load(find_suite(reference, Path.cwd()), (), set(), extra_methods):
        if files.setdefault(file.name, file).path != file.path:
            raise UserError(
                f"{file.path} and {files[file.name].path} would both write the benchmark "
                f"'{file.name}'. Rename one."
            )
    return list(files.values())


def _load(
    path: Path, above: Sequence[Path], loaded: set[Path], extra_methods: Sequence[str]
) -> Iterator[SuiteFile]:
    if path in loaded:
        return
    loaded.add(path)
    document, bases = _read_extended(path, ())
    if "include" in document and document.keys() <= _Collection.model_fields.keys():
        included = validate(_Collection, document, path).include
    else:
        for cell in _matrix_cells(path, document):
            own_bases = bases | dict.fromkeys(cell, bases.get("matrix", path.parent))
            file = _suite_file(path, document | cell, own_bases, extra_methods)
            yield file
        included = file.suite.include
    for reference in included:
        chain = (*above, path)
        yield from _load(_follow(path, reference, chain), chain, loaded, extra_methods)


def _matrix_cells(path: Path, document: dict[str, Any]) -> list[dict[str, str]]:
    if document.get("matrix") is None:
        return [{}]
    matrix = validate(Matrix, document["matrix"], f"{path}: matrix")
    for key in matrix.axes:
        if document.get(key) is not None:
            raise UserError(f"{path}: gives `{key}` both by itself and in `matrix`. Keep one.")
    return list(matrix.cells())


def _suite_file(
    path: Path, document: dict[str, Any], bases: dict[str, Path], extra_methods: Sequence[str]
) -> SuiteFile:
    suite = validate(Suite, document, path)
    for entry in [*suite.methods, *(suite.adaptation.algorithms if suite.adaptation else ())]:
        suite.recipe.changed(entry.recipe, f"{path}: the recipe of '{entry.name}'")
    listed = suite.rows
    added = [MethodEntry(name=name) for name in extra_methods if name not in listed]
    return SuiteFile(path, suite.model_copy(update={"methods": suite.methods + added}), bases)


def _follow(path: Path, reference: str, chain: Sequence[Path]) -> Path:
    if len(chain) > MAX_CHAIN:
        raise UserError(f"{path}: is reached through over {MAX_CHAIN} suites. Shorten the chain.")
    try:
        return find_suite(reference, path.parent, besides=chain)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def _read_extended(path: Path, below: Sequence[Path]) -> tuple[dict[str, Any], dict[str, Path]]:
    """A file's keys over those of the suite that it extends. Recipes merge; other keys replace."""
    document = read_yaml(path)
    bases = dict.fromkeys(document, path.parent)
    if not isinstance(document.get("extends"), str):
        return document, bases
    chain = (*below, path)
    parent, parent_bases = _read_extended(_follow(path, document["extends"], chain), chain)
    for own_key in ("description", "include"):
        parent.pop(own_key, None)
    inherit(parent, document)
    if isinstance(parent.get("recipe"), dict) and isinstance(document.get("recipe"), dict):
        document["recipe"] = merge_recipes(parent["recipe"], document["recipe"])
    return parent | document, parent_bases | bases
