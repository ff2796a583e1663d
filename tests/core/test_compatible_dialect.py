"""`openai-compatible` sends only what the other Chat servers take, and enforces the rest itself."""

import pytest

from toolwire import tool_for

STRING = {"type": "string"}


def holding(schema):
    return {"type": "object", "properties": {"it": schema}, "required": ["it"]}


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        (STRING | {"pattern": r"\S"}, "a", " "),
        (STRING | {"pattern": r"^\d+$"}, "1", "a"),
        (STRING | {"pattern": "^a|b$"}, "ac", "c"),
        (STRING | {"maxLength": 5000}, "a", "a" * 5001),
        ({"enum": ["image/png", "text"]}, "image/png", "image/gif"),
    ],
)
def test_what_some_server_refuses_is_said_in_words(schema, valid, invalid):
    spec = tool_for(holding(schema), "openai-compatible", "call")
    assert spec.parameters["properties"]["it"].keys() == {"type", "description"}
    assert spec.validator.is_valid({"it": valid})
    assert not spec.validator.is_valid({"it": invalid})


def test_plain_rules_and_open_objects_stay():
    for schema in [
        STRING | {"pattern": "^[a-z]+$", "maxLength": 80},
        {"type": "object", "properties": {}, "additionalProperties": True},
        {"type": "object", "additionalProperties": STRING},
    ]:
        assert tool_for(holding(schema), "openai-compatible", "call").parameters == holding(schema)


def test_type_never_stands_beside_any_of():
    either = {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]}
    schema = {"type": "object", "properties": {"a": STRING, "b": STRING}, **either}
    spec = tool_for(holding(schema), "openai-compatible", "call")
    assert "anyOf" not in spec.parameters["properties"]["it"]
    assert not spec.validator.is_valid({"it": {}})
