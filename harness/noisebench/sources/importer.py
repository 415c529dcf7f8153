"""Running a source from the very text that was hashed, under a package name of its own.

So no bytecode can be stale, `sys.path` is left alone, and two files may each have a different
`helper.py`.
"""

import builtins
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from pathlib import PurePosixPath
from types import ModuleType
from typing import Any

from noisebench.sources.source import Source, may_be_local, module_parts


def import_source(source: Source) -> ModuleType:
    _IMPORTER.sources[source.namespace] = source
    if _IMPORTER not in sys.meta_path:
        sys.meta_path.insert(0, _IMPORTER)
    try:
        return import_module(".".join([source.namespace, *module_parts(source.entry)]))
    except (Exception, SystemExit) as error:
        raise source.blame(error) from error


class _Importer:
    """Finds and runs the modules of every loaded `Source`, from memory."""

    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        namespace, *parts = name.split(".")
        if (source := self.sources.get(namespace)) is None:
            return None
        inside = [file for file in source.texts if module_parts(file)[: len(parts)] == parts]
        if not inside:
            return None
        file = next((file for file in inside if module_parts(file) == parts), None)
        is_package = file is None or PurePosixPath(file).stem == "__init__"
        spec = ModuleSpec(name, self, loader_state=(source, file), is_package=is_package)  # type: ignore[arg-type]
        if file:
            spec.origin, spec.has_location = str(source.root / file), True
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        source, file = module.__spec__.loader_state
        if file is None:  # a folder without an __init__.py
            return
        tops = {top for path in source.texts for top in module_parts(path)[:1]}
        local = {top: f"{source.namespace}.{top}" for top in tops if may_be_local(top, file)}
        if source.alias:
            local[source.alias] = source.namespace

        def import_locally(
            name: str,
            globals: Any = None,
            locals: Any = None,
            fromlist: Sequence[str] = (),
            level: int = 0,
        ) -> ModuleType:
            top, dot, rest = name.partition(".")
            if level or top not in local:
                return __import__(name, globals, locals, fromlist, level)
            found = __import__(local[top] + dot + rest, fromlist=fromlist)
            return found if fromlist else sys.modules[local[top]]

        vars(module)["__builtins__"] = vars(builtins) | {"__import__": import_locally}
        exec(compile(source.texts[file], str(source.root / file), "exec"), vars(module))


_IMPORTER = _Importer()
