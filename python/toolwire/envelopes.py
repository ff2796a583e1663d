"""Reads definitions and calls out of any provider's JSON, and compiles nothing."""

import json
import re
from typing import Any, NamedTuple

from toolwire import _native

__all__ = ["Definition", "call_in", "definitions_in", "is_definition"]

_WRAPPERS, _ARGUMENT_KEYS = _native.call_keys()


class Definition(NamedTuple):
    """A tool, without its provider's envelope.

    Attributes:
        name: What the model calls it.
        description: What the model reads of it, if anything.
        schema: The JSON Schema of its arguments, as it was written.
    """

    name: str
    description: str | None
    schema: dict[str, Any]


def is_definition(data: dict[str, Any]) -> bool:
    """Whether `data` is some provider's definition of a tool, and not a JSON Schema."""
    return _native.is_definition(data)


def definitions_in(document: object) -> list[Definition]:
    """The functions that a document defines. Built-in tools are passed over.

    Args:
        document: A list of tools, a request, or an MCP `tools/list` result.

    Raises:
        ValueError: An entry is no definition.
    """
    functions, built_ins = _native.read_tools(document, "$", None)
    for _, _, held in built_ins:
        functions += held
    return [Definition(name, description, schema) for name, description, schema, _ in functions]


def call_in(data: object) -> tuple[str, str]:
    """The name of a call, and its arguments as JSON text. Whether it was cut off is not known.

    Args:
        data: `name` and `arguments`, or one call as a provider or an MCP client sends it.

    Raises:
        ValueError: It is no call.
    """
    if isinstance(data, dict) and "name" not in data:
        data = _unwrapped(data)
    if not isinstance(data, dict) or not isinstance(data.get("name"), str):
        raise ValueError('not a tool call: expected an object with "name" and "arguments"')
    return data["name"], _arguments_of(data)


def _unwrapped(envelope: dict[str, object]) -> object:
    """What stands under a key such as "function" or "toolUse"; None if there is no such key."""
    for key in _WRAPPERS:
        if isinstance(envelope.get(key), dict):
            return envelope[key]
    return None


def _arguments_of(call: dict[str, object]) -> str:
    for key in _ARGUMENT_KEYS:
        arguments = call.get(key)
        if isinstance(arguments, str):
            return arguments
        if arguments is not None:
            return json.dumps(arguments)
    # A call may have no arguments, but those under a misspelt key must not pass for none.
    for key, value in call.items():
        if value and re.search("arg|input|param", key.lower()):
            raise ValueError(f'not a tool call: expected "arguments", not {json.dumps(key[:64])}')
    return "{}"
