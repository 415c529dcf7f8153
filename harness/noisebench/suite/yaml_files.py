"""Reading a YAML file the way its author meant it."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from noisebench.errors import UserError

MAX_BYTES = 1 << 20
MAX_VALUES = 100_000
MAX_DEPTH = 50

_INT, _FLOAT = "tag:yaml.org,2002:int", "tag:yaml.org,2002:float"


class Written:
    """A number that remembers its text, since only the schema knows that `0.10` names a module."""

    text: str
    # It follows another whole number and a comma without a space, as in `[0,25]`.
    may_be_decimals_of: str | None = None


class _Int(Written, int):
    pass


class _Float(Written, float):
    pass


class _Loader(yaml.SafeLoader):
    """Numbers are decimal and dates stay text. YAML 1.1 reads `010` as 8 and `1:30` as 90."""

    yaml_implicit_resolvers = {
        first: [(tag, form) for tag, form in known if not tag.endswith(("timestamp", "int"))]
        for first, known in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_number(self, node: yaml.ScalarNode) -> Written:
        number = _Int(node.value) if node.tag == _INT else _Float(self.construct_yaml_float(node))
        number.text = node.value
        return number

    def construct_sequence(self, node: yaml.SequenceNode, deep: bool = False) -> list[Any]:
        items = super().construct_sequence(node, deep)
        runs: list[list[_Int]] = []
        end = None
        for item, child in zip(items, node.value, strict=True):
            if isinstance(item, _Int):
                runs += [] if end == child.start_mark.index - 1 else [[]]
                runs[-1].append(item)
                end = child.end_mark.index
        # `[1,2,4]` can only be three numbers, but `[0,1,0,5]` may be two.
        for run in runs:
            if len(run) == 2 or (len(run) % 2 == 0 and len(set(run)) < len(run)):
                run[1].may_be_decimals_of = run[0].text
        return items

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        """PyYAML keeps the last of two equal keys, which would silently drop half a suite."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"the key '{key.value}' is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver(_INT, re.compile(r"[-+]?[0-9]+(_[0-9]+)*$"), list("-+0123456789"))
_Loader.add_constructor(_INT, _Loader.construct_number)
_Loader.add_constructor(_FLOAT, _Loader.construct_number)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path}: over 1 MB, so it cannot be a suite or a manifest.")
        content = path.read_bytes()
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}.") from None
    _refuse_no_break_spaces(path, content)
    try:
        document = yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(
            f"{path}{line}: not valid YAML: {error.problem}. Check the colons, quotes and "
            "indentation (spaces, not tabs) there."
        ) from None
    except yaml.reader.ReaderError as error:
        raise UserError(f"{path}: not text ({error.reason}). Save it as UTF-8.") from None
    except RecursionError:
        raise _too_deep(path) from None
    except (ValueError, LookupError, AttributeError) as error:  # as in `!!int many`
        raise UserError(f"{path}: a value is not of the type it claims ({error}).") from None
    if not isinstance(document, dict):
        raise UserError(f"{path}: expected `key: value` lines, and found none.")
    _refuse_explosion(path, document)
    return document


def _too_deep(path: Path) -> UserError:
    return UserError(f"{path}: is nested over {MAX_DEPTH} deep. Check its brackets and aliases.")


def _refuse_no_break_spaces(path: Path, content: bytes) -> None:
    """Text copied from a web page has them where YAML needs a space, and they look the same."""
    if found := re.search(rb"(?m)(^ *-?|[:,])\xc2\xa0", content):
        line = content.count(b"\n", 0, found.end()) + 1
        raise UserError(f"{path}, line {line}: has a no-break space. Retype it as a plain space.")


def _refuse_explosion(path: Path, document: object) -> None:
    """Nested aliases let a few lines stand for billions of values, or for a cycle."""
    waiting = [(document, 0)]
    for _ in range(MAX_VALUES):
        if not waiting:
            return
        value, depth = waiting.pop()
        if depth > MAX_DEPTH:
            raise _too_deep(path)
        if isinstance(value, dict | list):
            parts = value.values() if isinstance(value, dict) else value
            waiting += [(part, depth + 1) for part in parts]
    raise UserError(f"{path}: holds over {MAX_VALUES:,} values. Check its YAML aliases.")
