"""Checking a user's document against a schema, with errors that a person can act on."""

import re
import typing
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from noisebench.errors import UserError, suggest
from noisebench.suite.yaml_files import Written


class Strict(BaseModel):
    """A part of a user's file. An unknown key is an error that offers the nearest known one."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _read_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        read = {}
        for key, value in given.items():
            if isinstance(key, int):  # {lr: 0,01} reads as {lr: 0, 01: null}
                raise ValueError(
                    f"found the stray number {key}. Write a point, not a decimal comma."
                )
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'. {suggest(str(key), cls.model_fields)}")
            # A key with nothing after it, as when its lines are commented out, is a key left out.
            if value is not None:
                read[key] = cls.read_value(key, value)
        return read

    @classmethod
    def read_value(cls, key: str, value: Any) -> Any:
        """Return what YAML gave for `key` as its author meant it. Raises ValueError."""
        return _as_meant(key, value, _value_types(cls, key))


@cache
def _value_types(schema: type[BaseModel], key: str) -> set[object]:
    """What a field holds, inside any lists, mappings and unions."""
    types: set[object] = set()
    waiting = [schema.model_fields[key].annotation]
    while waiting:
        annotation = waiting.pop()
        origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
        if origin is typing.Annotated:
            waiting.append(parts[0])
        elif origin and origin is not typing.Literal:
            waiting += parts[1:] if origin is dict else parts
        elif annotation not in (type(None), ...):
            types.add(annotation)
    return types


def _as_meant(key: str, value: Any, types: set[object]) -> Any:
    if not types <= {str, Path, int, float}:
        return value
    if isinstance(value, dict):
        return {name: _as_meant(key, each, types) for name, each in value.items()}
    if isinstance(value, list):
        return [_as_meant(key, each, types) for each in value]
    if types <= {str, Path}:
        return value.text if isinstance(value, Written) else value
    # YAML reads `yes` and `on` as true, which pydantic would then take for the number 1.
    if isinstance(value, bool):
        raise ValueError(f"`{key}` takes a number, not {str(value).lower()}.")
    if isinstance(value, str) and re.fullmatch(r"\d+,\d+", value):
        raise ValueError(f"`{key}` is {value}. Write a point, not a decimal comma.")
    if float in types and isinstance(value, Written) and (whole := value.may_be_decimals_of):
        raise ValueError(
            f"`{key}` has {whole},{value.text}, which may be a decimal comma. Write "
            f"{whole}.{value.text} for one number, or `{whole}, {value.text}` for two."
        )
    return value


Model = TypeVar("Model", bound=BaseModel)


def validate(schema: type[Model], document: object, origin: object) -> Model:
    """Check `document` against `schema`; `origin` names it in the message."""
    try:
        return schema.model_validate(document)
    except ValidationError as error:
        raise UserError(f"{origin}: {explain(error)}") from None


def explain(error: ValidationError) -> str:
    """The first fault that pydantic found, as one sentence."""
    fault = error.errors()[0]
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
    where = where.removeprefix(".")
    if fault["type"] == "missing":
        return f"the key '{where}' is required. Add it."
    if fault["type"] == "value_error":
        cause = str(typing.cast(dict[str, Any], fault)["ctx"]["error"])
    else:
        cause = f"{fault['msg'][0].lower()}{fault['msg'][1:]}, not {fault['input']!r:.80}."
    return f"{where}: {cause}" if where else cause
