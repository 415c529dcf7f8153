"""Reading a Python file with all that it imports from its own folder or package."""

import ast
from collections.abc import Iterator
from importlib.util import decode_source
from pathlib import Path, PurePosixPath

from noisebench.sources.source import Source, SourceError, may_be_local, syntax_error


def read_source(file: Path, module: str | None = None) -> Source:
    """Read `file` and, transitively, what it imports from its own folder.

    For a file of an installed package, `module` is its dotted name, and local means that package.
    """
    file = file.absolute()
    depth = module.count(".") + (file.stem == "__init__") if module else 0
    root = file.parents[depth]
    entry = file.relative_to(root).as_posix()
    texts: dict[str, str] = {}
    alias = None
    waiting = [entry, *(_files_of(root, module.split(".")) if module else [])]
    while waiting:
        if (path := waiting.pop()) in texts:
            continue
        texts[path], tree = _parse(root / path)
        for parts, relative in _imports(tree, path):
            if module and parts[0] != module.partition(".")[0]:
                continue
            if not (relative or may_be_local(parts[0], path)):
                continue
            found = _files_of(root, parts)
            if not module and (relative or (parts[0] == root.name and not found)):
                # The folder is being used as a package.
                found = _files_of(root, ["__init__"]) + (
                    found if relative else _files_of(root, parts[1:])
                )
                if found and not relative:
                    alias = root.name
            waiting += found
    return Source(root, entry, texts, alias)


def _parse(file: Path) -> tuple[str, ast.Module]:
    try:
        text = decode_source(file.read_bytes())
        return text, ast.parse(text, str(file))
    except OSError as error:
        raise SourceError(file, None, f"{error.strerror}.") from None
    except (SyntaxError, ValueError) as error:
        if isinstance(error, SyntaxError) and error.lineno:
            raise syntax_error(file, error) from None
        raise SourceError(file, None, "not UTF-8 text. Save it as UTF-8.") from None


def _imports(tree: ast.Module, path: str) -> Iterator[tuple[list[str], bool]]:
    """Each dotted name that may be a module, and whether it was relative."""
    package = PurePosixPath(path).parent.parts
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield alias.name.split("."), False
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) + 1 - node.level] if node.level else ()
            middle = node.module.split(".") if node.module else []
            for alias in node.names:
                yield [*start, *middle, alias.name], node.level > 0


def _files_of(root: Path, parts: list[str]) -> list[str]:
    """The files under `root` that importing this dotted name would run."""
    stems = ["/".join(parts[: end + 1]) for end in range(len(parts))]
    paths = [stem + ending for stem in stems for ending in (".py", "/__init__.py")]
    files = [root / path for path in paths if (root / path).is_file()]
    # Listing the folder keeps `import Helper` from finding helper.py where case is ignored.
    return [file.relative_to(root).as_posix() for file in files if file in file.parent.iterdir()]
