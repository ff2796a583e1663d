"""A dialect that closes objects has room for the keys that a valid call needs, or refuses."""

import pytest

from toolwire import ToolSpecRefusalError, assert_dto, tool_for

CLOSING = pytest.mark.parametrize("provider", ["openai-strict", "anthropic-strict", "gemini"])


def needs(key):
    return {"properties": {key: {"type": "string"}}, "required": [key]}


WHO = [needs("name"), needs("id")]
WHAT = [needs("text"), needs("url")]


@CLOSING
@pytest.mark.parametrize(
    "schema",
    [
        {"type": "object", "anyOf": WHO, "oneOf": WHAT},
        {"type": "object", "allOf": [{"oneOf": WHO}, {"oneOf": WHAT}]},
        {"type": "object", "oneOf": WHO, "allOf": [{"if": needs("name"), "then": needs("text")}]},
    ],
)
def test_the_keys_of_a_second_union_or_a_condition(provider, schema):
    spec = tool_for(schema, provider, "call", fallback="json-string")
    value = {"name": "a", "text": "b"}
    assert assert_dto(spec, spec.encode(value)) == value


@CLOSING
@pytest.mark.parametrize(
    "schema",
    [
        {"enum": [{"b": 2}, {"b": 3}]},
        {"type": "object", "properties": {"a": {"type": "string"}}, "const": {"b": 2}},
        {"type": "object", "minProperties": 1},
    ],
)
def test_keys_that_no_property_lists(provider, schema):
    with pytest.raises(ToolSpecRefusalError, match="no properties"):
        tool_for(schema, provider, "call")
    spec = tool_for(schema, provider, "call", fallback="json-string")
    assert assert_dto(spec, spec.encode({"b": 2})) == {"b": 2}


def test_mcp_keeps_the_draft_and_the_anchors():
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "properties": {"from": {"$anchor": "place", "type": "string"}, "to": {"$ref": "#place"}},
    }
    assert tool_for(schema, "mcp", "move")["inputSchema"] == schema
