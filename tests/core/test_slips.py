"""Slips in third-party schemas: `tool_for` reads them with a note, and `Validator` does not."""

import json
import pickle

import jsonschema_rs
import pytest

from tests.core.dialect_rules import PROVIDERS, broken_rules
from tests.core.helpers import INTEGER, STRING, record
from toolwire import SchemaError, Validator, assert_dto, tool_for, tool_from_schema

ABSENT = object()
SLIPS = {
    "required: true": (STRING | {"required": True}, "x", ABSENT),
    "required: false": (STRING | {"required": False}, ABSENT, 1),
    "required: null": (record(b=STRING) | {"required": None}, {}, 1),
    "required repeats": (record(b=STRING) | {"required": ["b", "b"]}, {"b": "x"}, {}),
    "properties: []": (STRING | {"properties": []}, "x", 1),
    "one example": (STRING | {"examples": "x"}, "x", 1),
    "$id": (STRING | {"$id": "#/properties/a"}, "x", 1),
    "description: null": (STRING | {"description": None}, "x", 1),
    "exclusiveMinimum: true": (INTEGER | {"minimum": 0, "exclusiveMinimum": True}, 1, 0),
    "exclusiveMaximum: false": (INTEGER | {"maximum": 3, "exclusiveMaximum": False}, 3, 4),
    "prefixItems": (
        {"type": "array", "items": [STRING, INTEGER], "additionalItems": False},
        ["x", 1],
        ["x", 1, 2],
    ),
    'type: "any"': ({"type": "any", "maxLength": 1}, [1], "xy"),
    "pattern": (STRING | {"pattern": r"\A(?P<year>\d{4})[A\\Z]\Z"}, "2030Z", " 2030Z"),
    "in Python": (STRING | {"pattern": r"\A(?P<first>.)(?P=first)\Z"}, "aa", "ab"),
}


def call(value):
    return {} if value is ABSENT else {"a": value}


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("said", SLIPS)
def test_a_slip_is_read_with_a_note(provider, said):
    slipped, good, bad = SLIPS[said]
    spec = tool_for(
        {"type": "object", "properties": {"a": slipped}}, provider, "call", fallback="json-string"
    )
    assert list(broken_rules(provider, spec.parameters)) == []
    assert jsonschema_rs.meta.is_valid(spec.parameters)
    assert spec.notes[0].path == ("a",)
    assert said in spec.notes[0].message
    assert assert_dto(spec, json.dumps(spec.encode(call(good)))) == call(good)
    assert not spec.validator.is_valid(spec.encode(call(bad), validate=False))


@pytest.mark.parametrize("said", SLIPS)
def test_a_validator_stays_exact(said):
    with pytest.raises(SchemaError):
        Validator({"properties": {"a": SLIPS[said][0]}})


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize(
    "nullable",
    [
        STRING,
        {"enum": ["x"]},
        {"const": "x"},
        {"$ref": "#/$defs/text"},
        {"oneOf": [STRING, INTEGER]},
    ],
    ids=min,
)
def test_nullable_lets_null_in(provider, nullable):
    schema = record(a=nullable | {"nullable": True}) | {"$defs": {"text": STRING}, "nullable": True}
    spec = tool_for(schema, provider, "call")
    assert [spec.validator.is_valid({"a": value}) for value in ("x", None, [])] == [
        True,
        True,
        False,
    ]
    assert not Validator(schema).is_valid({"a": None})


def test_data_and_names_that_look_like_slips_are_left_alone():
    schema = record(
        required={"const": {"required": True}},
        nullable={"default": {"type": "any"}},
        description=STRING,
    )
    spec = tool_for(schema, "anthropic", "call")
    assert (spec.parameters, spec.notes) == (schema, [])


@pytest.mark.parametrize(
    "unclear",
    [{"exclusiveMinimum": True}, {"type": None}, {"anyOf": [STRING | {"required": True}]}],
    ids=min,
)
def test_what_has_no_one_meaning_is_refused(unclear):
    with pytest.raises(SchemaError):
        tool_for(record(a=unclear), "anthropic", "call")


def test_a_valid_schema_is_not_rewritten_for_no_provider():
    schema = record(a=STRING | {"nullable": True})
    assert tool_from_schema("call", schema)["parameters"] == schema


def test_a_pickled_spec_keeps_its_notes():
    spec = tool_for(
        {"type": "object", "properties": {"a": STRING | {"required": True}}}, "anthropic", "call"
    )
    assert pickle.loads(pickle.dumps(spec)).notes == spec.notes != []
