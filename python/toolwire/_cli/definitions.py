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
    name: str
    description: str | None
    schema: dict[str, Any]


def read_definitions(source: str) -> list[Definition]:
    return definitions_in(read_json(source), source)


def definitions_in(document: Any, source: str) -> list[Definition]:
    try:
        functions, built_ins = read_tools(document, "$", None)
    except ValueError as error:
        raise BadInput(source, error) from None
    _refuse_lost_schemas(document, source)
    functions += [function for _, _, held in built_ins for function in held]
    if not functions:
        raise BadInput(source, "holds no tool definitions")
    return [Definition(name, description, schema) for name, description, schema, _ in functions]


def _refuse_lost_schemas(node: Any, source: str) -> None:
    """A definition without a schema takes no arguments, so a misspelt key would pass unnoticed."""
    if isinstance(node, list):
        for item in node:
            _refuse_lost_schemas(item, source)
    elif isinstance(node, dict):
        if "name" in node and node.keys().isdisjoint(_SCHEMA_KEYS):
            for key, value in node.items():
                is_schema = isinstance(value, dict) and not key.lower().startswith(
                    ("output", "response")
                )
                if is_schema and (meant := get_close_matches(key, _SCHEMA_KEYS, 1)):
                    raise BadInput(
                        source, f'{node["name"]}: unknown key "{key}"; did you mean "{meant[0]}"?'
                    )
        for key in _HOLDERS:
            _refuse_lost_schemas(node.get(key), source)
