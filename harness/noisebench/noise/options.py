"""A method's options: read from the signature of its `__init__`, checked by their annotations."""

import inspect
import json
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import ConfigDict, JsonValue, PydanticUserError, TypeAdapter, ValidationError

from noisebench.errors import UserError, suggest
from noisebench.noise.contract import Noise
from noisebench.suite.documents import explain

REQUIRED = inspect.Parameter.empty
_CONFIG = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


@dataclass(frozen=True)
class Option:
    name: str
    annotation: Any
    default: Any

    def __str__(self) -> str:
        if self.default is REQUIRED:
            return f"{self.name} (required)"
        return f"{self.name}={json.dumps(self.default, default=str)}"

    def parse(self, given: object) -> Any:
        if given is None and self.default is None:  # `limit: float = None` is loose, but plain
            return None
        try:
            value = _adapter(self.annotation).validate_python(given)
        except ValidationError as error:
            # For a union, pydantic's location is the name of a type, which helps nobody.
            cause = explain(error).partition(": ")[2] if error.errors()[0]["loc"] else ""
            raise UserError(f"{self.name}: {cause or explain(error)}") from None
        except PydanticUserError:
            raise UserError(
                f"{self.name}: a suite cannot give a {self.annotation}. Annotate it as a number, "
                "text, bool, Literal, or a list of those."
            ) from None
        # YAML reads `yes` and `on` as true, which pydantic would then take for the number 1.
        if isinstance(given, bool) and not isinstance(value, bool):
            raise UserError(f"{self.name}: expected a number, not {given}.")
        return value

    def to_json(self, value: object) -> JsonValue:
        if value is None:
            return None
        return _adapter(self.annotation).dump_python(value, mode="json")


STRENGTH = Option("strength", float, REQUIRED)


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation, config=_CONFIG)


def declared_options(noise: type[Noise]) -> dict[str, Option]:
    """Return the options of `noise`, and those that `**options` passes on to its parents."""
    options: dict[str, Option] = {}
    for parent in noise.__mro__:
        if (init := vars(parent).get("__init__")) is None:
            continue
        parameters = list(inspect.signature(init).parameters.values())[1:]
        if not parameters or parameters[0].kind is inspect.Parameter.KEYWORD_ONLY:
            raise UserError("__init__ must start with (self, strength), before any option.")
        hints = typing.get_type_hints(init, include_extras=True)
        for parameter in parameters[1:]:
            if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                name, default = parameter.name, parameter.default
                inferred = JsonValue if default is None or default is REQUIRED else type(default)
                options.setdefault(name, Option(name, hints.get(name, inferred), default))
        if parameters[-1].kind is not inspect.Parameter.VAR_KEYWORD:
            break
    return options


def parse_options(noise: type[Noise], given: Mapping[str, object]) -> dict[str, Any]:
    """Return every option as the value that `__init__` expects, with defaults filled in."""
    declared = declared_options(noise)
    for name in given:
        if name not in declared:
            raise UserError(f"unknown option '{name}'. {suggest(str(name), declared)}")
    parsed = {}
    for name, option in declared.items():
        value = given.get(name, option.default)
        if value is REQUIRED:
            raise UserError(f"the option '{name}' has no default. Give it under `options`.")
        parsed[name] = option.parse(value)
    return parsed
