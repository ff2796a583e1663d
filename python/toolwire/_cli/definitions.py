"""A file of tool definitions, in any provider's envelope."""

from difflib import get_close_matches
from typing import Any, NamedTuple

from toolwire._cli.inputs import BadInput, read_json
from toolwire._native import read_tools

_SCHEMA_KEYS = (
    "parameters",
    "input_schema",
    "inputSchema",
    "parametersJsonSchema",
    "parameters_json_schema",
)
_HOLDERS = (
    "result",
    "toolConfig",
    "tools",
    "toolSpec",
    "function",
    "functionDeclarations",
    "function_declarations",
)


class Definition(NamedTuple):
    """A tool, without its provider's envelope."""

    name: str
    description: str | None
    schema: dict[str, Any]


def read_definitions(source: str) -> list[Definition]:
    return definitions_in(read_json(source), source)


def definitions_in(document: object, source: str) -> list[Definition]:
    """The functions in a list of tools, a request or a `tools/list` result."""
    try:
        functions, built_ins = read_tools(document, "$", None)
    except ValueError as error:
        raise BadInput(source, error) from None
    _refuse_lost_schemas(document, source)
    for _, _, held in built_ins:
        functions += held
    if not functions:
        raise BadInput(source, "holds no tool definitions")
    return [Definition(name, description, schema) for name, description, schema, _ in functions]


def _refuse_lost_schemas(node: object, source: str) -> None:
    """A definition without a schema takes no arguments, so a misspelt key would pass unnoticed."""
    if isinstance(node, list):
        for item in node:
            _refuse_lost_schemas(item, source)
    elif isinstance(node, dict):
        if "name" in node and node.keys().isdisjoint(_SCHEMA_KEYS):
            _refuse_misspelt_key(node, source)
        for key in _HOLDERS:
            _refuse_lost_schemas(node.get(key), source)


def _refuse_misspelt_key(definition: dict[str, object], source: str) -> None:
    for key, value in definition.items():
        if not isinstance(value, dict) or key.lower().startswith(("output", "response")):
            continue
        similar = get_close_matches(key, _SCHEMA_KEYS, 1)
        if similar:
            name = definition["name"]
            raise BadInput(source, f'{name}: unknown key "{key}"; did you mean "{similar[0]}"?')
