"""The schemas of scalar types."""

import base64
import datetime
import decimal
import enum
import ipaddress
import json
import math
import pathlib
import uuid
from collections.abc import Sequence
from typing import Any

from toolwire._declarations.bindings import Hooks, Schema, bind
from toolwire._native import DECIMAL_PATTERN
from toolwire._records import UNSTATED

# Each type's schema, the codec that checks it in the core, and the function that finishes it.
_SCALARS: dict[Any, tuple[Schema, str | None, Any]] = {
    Any: ({}, None, None),
    object: ({}, None, None),
    None: ({"type": "null"}, None, None),
    type(None): ({"type": "null"}, None, None),
    bool: ({"type": "boolean"}, None, None),
    int: ({"type": "integer"}, None, None),
    float: ({"type": "number"}, "float", None),
    str: ({"type": "string"}, None, None),
    bytes: ({"type": "string", "contentEncoding": "base64"}, "base64", base64.b64decode),
    datetime.datetime: ({"type": "string", "format": "date-time"}, "date-time", None),
    datetime.date: ({"type": "string", "format": "date"}, "date", None),
    datetime.time: ({"type": "string", "format": "time"}, "time", None),
    datetime.timedelta: ({"type": "string", "format": "duration"}, "duration", None),
    decimal.Decimal: ({"type": "string", "pattern": DECIMAL_PATTERN}, "decimal", None),
    uuid.UUID: ({"type": "string", "format": "uuid"}, "uuid", None),
    pathlib.Path: ({"type": "string"}, None, pathlib.Path),
    ipaddress.IPv4Address: ({"type": "string", "format": "ipv4"}, None, ipaddress.IPv4Address),
    ipaddress.IPv6Address: ({"type": "string", "format": "ipv6"}, None, ipaddress.IPv6Address),
}
_JSON_TYPES = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    type(None): "null",
    list: "array",
    dict: "object",
}


def is_scalar(annotation: object) -> bool:
    return (annotation is None or isinstance(annotation, type)) and annotation in _SCALARS


def scalar_schema(annotation: Any, hooks: Hooks) -> Schema:
    keywords, codec, finish = _SCALARS[annotation]
    schema = dict(keywords)
    if codec:
        bind(schema, codec=codec)
    return hooks.call(schema, finish) if finish else schema


def choices_schema(choices: Sequence[Any], hooks: Hooks) -> Schema | None:
    """For the values of a `Literal` or an `Enum`. None if one of them has no JSON form."""
    values = [as_json(choice) for choice in choices]
    if not values or any(value is UNSTATED for value in values):
        return None
    types = list(dict.fromkeys(_JSON_TYPES[type(value)] for value in values))
    schema = {"type": types[0] if len(types) == 1 else types, "enum": values}
    if all(choice is value for choice, value in zip(choices, values, strict=True)):
        return schema
    if {"null", "array", "object"}.isdisjoint(types):
        return bind(schema, members=[hooks.add(choice) for choice in choices])
    return hooks.call(schema, lambda value: choices[values.index(value)])


def as_json(value: Any) -> Any:
    """A default or a choice in the form that a call would give it, or UNSTATED."""
    match value:
        case enum.Enum():
            return as_json(value.value)
        case None | bool() | int() | str():
            return value
        case float():
            return value if math.isfinite(value) else UNSTATED
        case datetime.date() | datetime.time():
            return value.isoformat()
        case decimal.Decimal() | uuid.UUID() | pathlib.PurePath():
            return str(value)
        case list() | tuple() | dict() if type(value) in (list, tuple, dict):
            try:
                return json.loads(json.dumps(value, allow_nan=False))
            except (TypeError, ValueError):
                return UNSTATED
    return UNSTATED
