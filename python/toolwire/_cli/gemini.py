"""Gemini's `parameters`, a subset of OpenAPI 3.0, read as JSON Schema."""

import re
from typing import Any

from toolwire import lenient_parse

# Protocol buffers write these 64-bit integers as strings.
_COUNTS = ("minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties")


def fields_of(message: dict[str, Any]) -> dict[str, Any]:
    """The fields that are set, in camel case. An SDK's dump is in snake case, and writes null for the rest."""
    is_dump = any(value is None and key not in ("const", "default") for key, value in message.items())
    return {
        re.sub(r"(?<=[a-z])_([a-z])", lambda match: match[1].upper(), key): value
        for key, value in message.items()
        if value is not None or not is_dump
    }


def to_json_schema(node: Any) -> Any:
    """`node` in standard terms. One that already is keeps its meaning, and one that is malformed stays so."""
    if not isinstance(node, dict):
        return node
    schema = fields_of(node)
    for key in ("properties", "defs"):
        if isinstance(schema.get(key), dict):
            schema[key] = {name: to_json_schema(child) for name, child in schema[key].items()}
    for key in schema.keys() & {"items", "additionalProperties"}:
        schema[key] = to_json_schema(schema[key])
    if isinstance(schema.get("anyOf"), list):
        schema["anyOf"] = [to_json_schema(member) for member in schema["anyOf"]]

    if "defs" in schema:
        schema["$defs"] = schema.pop("defs")
    if isinstance(schema.get("ref"), str):
        schema["$ref"] = schema.pop("ref").replace("#/defs/", "#/$defs/", 1)
    for key in schema.keys() & _COUNTS:
        schema[key] = _unquoted(schema[key])
    if schema.get("type") in ("INTEGER", "NUMBER") and isinstance(schema.get("enum"), list):
        schema["enum"] = [_unquoted(value) for value in schema["enum"]]
    if schema.get("format") == "enum":
        del schema["format"]
    if schema.get("type") == "TYPE_UNSPECIFIED":
        del schema["type"]
    elif isinstance(schema.get("type"), str):
        schema["type"] = schema["type"].lower()
    return {"anyOf": [schema, {"type": "null"}]} if schema.pop("nullable", False) is True else schema


def _unquoted(value: Any) -> Any:
    return parsed.data if isinstance(value, str) and (parsed := lenient_parse(value)).success else value
