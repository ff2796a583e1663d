"""Recursion and providers' size limits: only the part that has to is sent as a JSON string."""

import json

import pytest

from tests.core.dialect_rules import PROVIDERS, broken_rules
from tests.core.generate import reference
from tests.core.helpers import INTEGER, NUMBER, STRING, record
from toolwire import ToolSpecRefusalError, assert_dto, tool_for


def spec_for(schema, provider):
    spec = tool_for(schema, provider, "call", fallback="json-string")
    assert list(broken_rules(provider, spec.parameters)) == []
    assert len(json.dumps(spec.parameters)) <= 2000 + 20 * len(json.dumps(schema))
    return spec


def round_trip(spec, value):
    wire = spec.encode(value)
    assert (
        assert_dto(spec, wire) == assert_dto(spec, json.dumps(wire)) == spec.decode(wire) == value
    )
    return wire


def optionals(count, schema=STRING):
    return {"type": "object", "properties": {f"p{n}": schema for n in range(count)}}


def calculator(count):
    names = [f"Op{n}" for n in range(count)]
    operand = {"anyOf": [*map(reference, names), NUMBER]}
    return record(a=operand) | {
        "$defs": {name: record(op={"const": name}, l=operand, r=operand) for name in names}
    }


INNER = {"op": "Op1", "l": 2, "r": {"op": "Op0", "l": 3, "r": 4}}


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("count", [2, 8, 30])
def test_a_calculator_is_in_proportion_in_every_dialect(provider, count):
    round_trip(spec_for(calculator(count), provider), {"a": {"op": "Op0", "l": 1, "r": INNER}})


def test_recursion_is_cut_where_it_first_closes():
    wire = spec_for(calculator(8), "gemini").encode({"a": {"op": "Op0", "l": 1, "r": INNER}})["a"]
    assert (wire["l"], json.loads(wire["r"])) == (1, INNER)


def test_going_round_a_cycle_is_no_depth_where_references_are_allowed():
    assert tool_for(calculator(30), "openai-strict", "call").parameters["$defs"]


@pytest.mark.parametrize(
    "provider", ["gemini", "anthropic-strict", "bedrock", "openai", "openai-strict"]
)
def test_definitions_that_all_refer_to_each_other(provider):
    names = [f"T{n}" for n in range(25)]
    node = {"type": "object", "properties": {name: reference(name) for name in names}}
    schema = record(a=reference("T0")) | {"$defs": dict.fromkeys(names, node)}
    round_trip(spec_for(schema, provider), {"a": {"T1": {"T2": {"T1": {}}}}})
    round_trip(
        spec_for(optionals(14, {"type": "object", "$ref": "#"}), provider),
        {"p0": {"p1": {"p0": {}}}},
    )


@pytest.mark.parametrize("provider", ["gemini", "anthropic-strict", "bedrock", "openai"])
def test_references_that_double(provider):
    levels = {
        f"d{n}": record(["r"], l=reference(f"d{n + 1}"), r=reference(f"d{n + 1}"))
        for n in range(12)
    }
    spec = spec_for(
        record(a=reference("d0"), b=record(c=STRING)) | {"$defs": levels | {"d12": STRING}},
        provider,
    )
    assert spec.parameters["properties"]["b"]["type"] == "object"


def nested(levels):
    return STRING if levels == 0 else record(a=nested(levels - 1))


@pytest.mark.parametrize(
    ("provider", "large"),
    [
        ("anthropic-strict", optionals(45)),
        ("anthropic-strict", record(**{f"p{n}": {"type": ["string", "null"]} for n in range(17)})),
        ("openai-strict", optionals(5001)),
    ],
    ids=["optionals", "unions", "properties"],
)
def test_only_the_part_that_breaks_a_limit_is_a_string(provider, large):
    spec = spec_for(record(small=optionals(2), outer=record(id=INTEGER, large=large)), provider)
    shown = spec.parameters["properties"]
    assert (shown["small"]["type"], shown["outer"]["type"]) == ("object", "object")
    assert shown["outer"]["properties"]["large"]["type"] == "string"
    assert [note.path for note in spec.notes if "holds JSON" in note.message] == [
        ("outer", "large")
    ]


def test_each_part_is_read_only_in_the_form_that_is_offered():
    spec = spec_for(record(small=optionals(2), large=optionals(45)), "anthropic-strict")
    assert round_trip(spec, {"small": {}, "large": {}}) == {"small": {}, "large": "{}"}
    assert not spec.validator.is_valid({"small": "{}", "large": "{}"})
    assert not spec.validator.is_valid({"small": {}, "large": {}})


def test_only_the_branch_that_is_too_deep_is_cut():
    maps = {
        "type": "object",
        "additionalProperties": {"type": "object", "additionalProperties": nested(7)},
    }
    shown = spec_for(record(deep=maps, tall=nested(9)), "openai-strict").parameters["properties"]
    assert ["JSON" in json.dumps(shown[key]) for key in ("deep", "tall")] == [True, False]


def test_a_root_that_breaks_a_limit_is_a_string_too():
    assert round_trip(spec_for(optionals(45), "anthropic-strict"), {"p3": "x"}) == {
        "value": '{"p3":"x"}'
    }
    with pytest.raises(ToolSpecRefusalError, match=r"45 optional properties.*json-string"):
        tool_for(optionals(45), "anthropic-strict", "call")
