"""A tool as an entry of `tools/list`."""

import json
from typing import Any

import mcp_types as types

from toolwire.integrations.mcp._host import MCP, check_contexts
from toolwire.toolbox import Tool

Schema = dict[str, Any]

_ROOT_KEYWORDS = ("$schema", "$id", "$defs")
_ANY_LIST = {"type": "array", "items": {}}
"""What `-> list` says. Such a list often holds content blocks, which are no structured content."""


def definition_of(tool: Tool) -> types.Tool:
    """The entry for the newest revision of the protocol."""
    check_contexts(tool)
    input_schema = tool.spec("mcp").parameters
    output_schema = tool.result_schema(MCP)
    if isinstance(tool.origin, types.Tool):
        changes = {
            "name": tool.name,
            "input_schema": input_schema,
            "output_schema": output_schema,
            # This server runs no call as a task.
            "execution": None,
        }
        return tool.origin.model_copy(update=changes)
    annotations = None
    if tool.annotations:
        annotations = types.ToolAnnotations.model_validate(tool.annotations)
    return types.Tool(
        name=tool.name,
        title=tool.annotations.get("title"),
        description=tool.description,
        input_schema=input_schema,
        output_schema=_structured_schema(output_schema),
        annotations=annotations,
    )


def has_object_output(definition: types.Tool) -> bool:
    """True if the tool has no output schema, or one for an object."""
    return definition.output_schema is None or definition.output_schema.get("type") == "object"


def for_older_clients(definition: types.Tool) -> types.Tool:
    """Revisions up to 2025-11-25 take only an object as structured content."""
    if definition.output_schema is None or has_object_output(definition):
        return definition
    return definition.model_copy(update={"output_schema": _wrapped(definition.output_schema)})


def _structured_schema(schema: Schema | None) -> Schema | None:
    """The schema of `structuredContent`: an object as it is, anything else as `{"result": ...}`."""
    if not schema or schema.get("type") == "null":
        return None
    if schema == _ANY_LIST:
        return None
    kinds = _kinds(schema, schema.get("$defs", {}))
    if kinds == {"object"}:
        return {"type": "object", **schema}
    wrapper = _wrapped(schema)
    if wrapper is None or not kinds & {"object", None}:
        return wrapper
    root, wrapped = _split_root(wrapper)
    return {**root, "type": "object", "anyOf": [wrapped["properties"]["result"], wrapped]}


def _wrapped(schema: Schema) -> Schema | None:
    """The schema of `{"result": value}`; None if a reference would then point elsewhere."""
    text = json.dumps(schema)
    if text.count('"$ref": "#') != text.count('"$ref": "#/$defs/'):
        return None
    root, value = _split_root(schema)
    return {**root, "type": "object", "properties": {"result": value}, "required": ["result"]}


def _split_root(schema: Schema) -> tuple[Schema, Schema]:
    """The keywords that belong to the whole document, and the others."""
    root = {key: value for key, value in schema.items() if key in _ROOT_KEYWORDS}
    others = {key: value for key, value in schema.items() if key not in _ROOT_KEYWORDS}
    return root, others


def _kinds(schema: object, definitions: Schema) -> set[str | None]:
    """The JSON types that a value can have. None stands for any."""
    if not isinstance(schema, dict):
        return {None}
    if kind := schema.get("type"):
        return {kind} if isinstance(kind, str) else set(kind)
    if reference := schema.get("$ref"):
        # Each definition is followed once, so that a cycle ends.
        others = dict(definitions)
        target = others.pop(reference.rpartition("/")[2], None)
        return _kinds(target, others)
    members = schema.get("anyOf") or schema.get("oneOf") or [None]
    return {kind for member in members for kind in _kinds(member, definitions)}
