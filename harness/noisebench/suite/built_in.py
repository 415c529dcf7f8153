"""Defaults of our methods and algorithms, read from their text since importing it imports torch."""

import ast
from functools import cache
from typing import Any, NamedTuple

from noisebench import versions
from noisebench.locations import PACKAGE
from noisebench.suite.specs import Options


class MethodDefaults(NamedTuple):
    strength: float
    options: Options


@cache
def method_defaults(name: str) -> MethodDefaults | None:
    """None for a plugin."""
    if name not in versions.METHODS:
        return None
    base = next(node for node in _classes("noise/contract") if node.name == "Noise")
    method = next(node for node in _classes(f"noise/methods/{name}") if _is_registered(node))
    options = {
        argument.arg: _literal(default)
        for node in method.body
        if isinstance(node, ast.FunctionDef) and node.name == "__init__"
        for argument, default in zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
        if default
    }
    return MethodDefaults(_assigned(base.body + method.body)["default_strength"], options)


@cache
def algorithm_defaults(name: str) -> Options:
    """Of an algorithm that a suite names. One without a file of its own has none."""
    module = f"training/algorithms/{name}"
    defaults: Options = {}
    for node in _classes(module) if (PACKAGE / f"{module}.py").is_file() else ():
        if node.name == "Options":
            for base in node.bases:
                if isinstance(base, ast.Attribute):  # another algorithm's, as in `Dann.Options`
                    defaults |= algorithm_defaults(ast.unparse(base.value).lower())
            defaults |= _assigned(node.body)
    return defaults


@cache
def _parse(module: str) -> ast.Module:
    return ast.parse((PACKAGE / f"{module}.py").read_bytes())


def _classes(module: str) -> list[ast.ClassDef]:
    return [node for node in ast.walk(_parse(module)) if isinstance(node, ast.ClassDef)]


def _is_registered(node: ast.ClassDef) -> bool:
    return any(ast.unparse(each).startswith("register(") for each in node.decorator_list)


def _assigned(body: list[ast.stmt]) -> dict[str, Any]:
    return {
        ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target): _literal(
            node.value
        )
        for node in body
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value
    }


def _literal(node: ast.expr) -> Any:
    """As JSON would hold it. A test makes sure that no default is anything but a literal."""
    try:
        value = ast.literal_eval(node)
    except ValueError:
        return None
    return list(value) if isinstance(value, tuple) else value
