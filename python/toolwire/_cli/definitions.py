"""A file of tool definitions, in any provider's envelope."""

from difflib import get_close_matches

from toolwire._cli.inputs import BadInput, read_json
from toolwire.envelopes import Definition, definitions_in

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


def read_definitions(source: str) -> list[Definition]:
    return checked_definitions(read_json(source), source)


def checked_definitions(document: object, source: str) -> list[Definition]:
    """`definitions_in`, but a document without any, or with a misspelt key, is bad input."""
    try:
        definitions = definitions_in(document)
    except ValueError as error:
        raise BadInput(source, error) from None
    _refuse_lost_schemas(document, source)
    if not definitions:
        raise BadInput(source, "holds no tool definitions")
    return definitions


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
