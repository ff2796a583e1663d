"""Leads from `{**spec, "cache_control": ...}` back to the spec's class and rules.

Such a dict is plain, but its values are the spec's own. So one of them holds the validator.
"""

from typing import Any, SupportsIndex

from toolwire._frozen import FrozenDict
from toolwire._validator import Validator

_WRAPPER_KEYS = ("function", "toolSpec")
_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema", "parametersJsonSchema")


class _LinkedSchema(FrozenDict):
    """A spec's schema, which holds the link."""

    __slots__ = ("validator",)
    validator: Validator[Any]


class _LinkedName(str):
    """Holds the link where a definition has no schema, as Gemini's has none without parameters."""

    validator: Validator[Any]

    def __reduce_ex__(self, _protocol: SupportsIndex) -> tuple[type, tuple[str]]:
        return str, (str(self),)


def link_to_validator(definition: dict[str, Any], validator: Validator[Any]) -> None:
    """Replaces one value of a new spec by an equal one that holds `validator`."""
    fields = _fields_of(definition)
    for key in _SCHEMA_KEYS:
        if isinstance(fields.get(key), dict):
            schema = dict.__new__(_LinkedSchema)
            dict.update(schema, fields[key])
            schema.validator = validator
            dict.__setitem__(fields, key, schema)
            return
    name = _LinkedName(fields["name"])
    name.validator = validator
    dict.__setitem__(fields, "name", name)


def validator_behind(definition: dict[str, Any]) -> Validator[Any] | None:
    """The validator of the spec whose parameters `definition` has; None if there is none."""
    fields = _fields_of(definition)
    for value in fields.values():
        if type(value) is _LinkedSchema:
            schema: _LinkedSchema = value
            return schema.validator
    name = fields.get("name")
    if isinstance(name, _LinkedName) and fields.keys().isdisjoint(_SCHEMA_KEYS):
        return name.validator
    return None


def _fields_of(definition: dict[str, Any]) -> dict[str, Any]:
    """The level of an envelope that has the name and the schema."""
    for key in _WRAPPER_KEYS:
        inner = definition.get(key)
        if isinstance(inner, dict):
            return inner
    return definition
