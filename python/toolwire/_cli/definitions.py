"""Tool definitions, taken out of any provider's envelope."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from toolwire._cli.gemini import fields_of, to_json_schema
from toolwire._cli.inputs import BadInput, read_json

# What holds one definition, or a list of them.
_WRAPPERS = ("tools", "functions", "functionDeclarations", "toolSpec", "toolConfig", "session", "result")
_SCHEMA_KEYS = ("parameters", "parametersJsonSchema", "inputSchema", "schema")
# Entries of Gemini's and Bedrock's lists that are not functions. Other providers mark theirs with `type`.
_BUILT_INS = {
    *("codeExecution", "computerUse", "fileSearch", "googleMaps", "googleSearch", "retrieval", "urlContext"),
    *("cachePoint", "systemTool"),
}
_NO_ARGUMENTS = {"type": "object", "properties": {}, "additionalProperties": False}


class Definition(NamedTuple):
    name: str
    description: str | None
    schema: dict[str, Any]


def read_definitions(source: str) -> list[Definition]:
    try:
        definitions = list(_definitions(read_json(source), "$"))
    except ValueError as error:
        raise BadInput(source, error) from None
    if not definitions:
        raise BadInput(source, "holds no tool definitions")
    return definitions


def _definitions(node: Any, where: str) -> Iterator[Definition]:
    if isinstance(node, list):
        for index, item in enumerate(node):
            yield from _definitions(item, f"{where}[{index}]")
        return
    if not isinstance(node, dict):
        raise ValueError(f"{where} is not a tool definition: expected an object")

    fields = fields_of(node)
    if isinstance(fields.get("function"), dict):  # OpenAI Chat, flattened into the form of Responses
        fields, where = {**fields_of(fields["function"]), "type": "function"}, f"{where}.function"
    schema_key = next((key for key in _SCHEMA_KEYS if key in fields), None)
    if schema_key:
        yield _definition(fields, schema_key, where)
    elif wrapper := next((key for key in _WRAPPERS if key in fields), None):
        yield from _definitions(fields[wrapper], f"{where}.{wrapper}")
    elif fields.get("type", "function") == "function" and _BUILT_INS.isdisjoint(fields):
        yield _definition(fields, None, where)


def _definition(fields: dict[str, Any], schema_key: str | None, where: str) -> Definition:
    name, description = fields.get("name"), fields.get("description")
    if not isinstance(name, str):
        raise ValueError(f'{where} is not a tool definition: expected a string for "name"')
    if not isinstance(description, str | None):
        raise ValueError(f"{where}: the description of {name} is not a string")

    schema = fields[schema_key] if schema_key else _NO_ARGUMENTS
    if not isinstance(schema, dict):
        raise ValueError(f"{where}: the schema of {name} is not an object")
    if schema_key == "inputSchema" and schema.keys() == {"json"}:  # Bedrock
        return _definition({**fields, "schema": schema["json"]}, "schema", where)
    if schema_key == "parameters" and "type" not in fields:  # OpenAI's have a `type`, and are JSON Schema as written.
        schema = to_json_schema(schema)
    return Definition(name, description, schema)
