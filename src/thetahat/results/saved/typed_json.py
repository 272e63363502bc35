"""Records to JSON and back. Each value that is read is checked against the annotation of its field."""

import json
import math
import sys
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from thetahat.errors import InputError

AnyFloat = Annotated[float, "JSON has no NaN or infinity, so they are written null, 'inf' and '-inf'"]
_NOT_FINITE = {None: math.nan, "inf": math.inf, "-inf": -math.inf}
_WORDS = {
    str: "text",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    NoneType: "null",
    list: "a list",
    dict: "an object",
}


def as_json(value: Any, indent: str = "") -> str:
    """A list or an object takes one line, unless it has others in it."""
    value, inner = _plain(value), indent + "  "
    if not isinstance(value, dict | list):
        return json.dumps(value)
    keyed = isinstance(value, dict)
    items = list(map(_plain, value.values() if isinstance(value, dict) else value))
    if not any(isinstance(item, dict | list) for item in items):
        return json.dumps(dict(zip(value, items)) if keyed else items)
    heads = [f"{json.dumps(key)}: " if keyed else "" for key in value]
    lines = ",\n".join(inner + head + as_json(item, inner) for head, item in zip(heads, items))
    return f"{'[{'[keyed]}\n{lines}\n{indent}{']}'[keyed]}"


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if is_dataclass(value):
        return keys_of(value)
    return value.tolist() if isinstance(value, np.generic) else value


def keys_of(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}


def checked(value: Any, kind: Any, place: str = "") -> Any:
    """Parsed JSON as this type. `place` is the path of keys that leads to it."""
    choices = get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)
    if not (suited := [each for each in choices if _may_be(value, each)]):
        wanted = " or ".join(dict.fromkeys(map(_described, choices)))
        raise InputError(f"{place} must be {wanted}, and is {json.dumps(value):.40}")
    kind = max(suited, key=lambda each: _keys_shared(value, each))
    if is_dataclass(kind):
        return _record(value, kind, place)
    if get_origin(kind) is dict:
        return {key: checked(item, get_args(kind)[1], f"{place}[{key!r:.60}]") for key, item in value.items()}
    if get_origin(kind) is list:
        (each,) = get_args(kind)
        if each in (float, AnyFloat) and set(map(type, value)) == {float} and math.isfinite(sum(value)):
            return value  # at once, since a covariance may have millions
        return [checked(item, each, f"{place}[{i}]") for i, item in enumerate(value)]
    return float(_NOT_FINITE.get(value, value)) if kind in (float, AnyFloat) else value


def _keys_shared(value: Any, kind: Any) -> int:
    return sum(field.name in value for field in fields(kind)) if is_dataclass(kind) else 0


def _record(value: dict[str, Any], kind: Any, place: str) -> Any:
    types, prefix = _types(kind), place + "." * bool(place)
    for key in value:
        if key not in types:
            raise InputError(f"{prefix}{key!r:.60} is no key that this release of thetahat knows")
    for field in fields(kind):
        if field.name not in value and field.default is MISSING:
            raise InputError(f"{prefix}{field.name} is missing")
    return kind(**{key: checked(item, types[key], prefix + key) for key, item in value.items()})


@cache
def _types(record: Any) -> dict[str, Any]:
    return get_type_hints(record, include_extras=True)


def _may_be(value: Any, kind: Any) -> bool:
    if kind == AnyFloat:
        return _may_be(value, float) or value in list(_NOT_FINITE)
    if kind is float:
        return type(value) in (int, float) and abs(value) <= sys.float_info.max
    return value in get_args(kind) if get_origin(kind) is Literal else type(value) is _json_type(kind)


def _json_type(kind: Any) -> type:
    return dict if is_dataclass(kind) else float if kind == AnyFloat else get_origin(kind) or kind


def _described(kind: Any) -> str:
    return " or ".join(map(json.dumps, get_args(kind))) if get_origin(kind) is Literal else _WORDS[_json_type(kind)]
