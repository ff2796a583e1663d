"""The keywords that test a value beside its form."""

import json
from dataclasses import dataclass

import pytest

from tests.core.helpers import INTEGER, NUMBER, STRING, error_of, issues_of, record
from toolwire import Validator, assert_dto, tool_for

LINES = {
    "properties": {"city": STRING},
    "patternProperties": {"^line": STRING},
    "additionalProperties": False,
}
EITHER = record(["a", "b"], a=INTEGER, b=INTEGER) | {
    "oneOf": [{"required": ["a"]}, {"required": ["b"]}]
}


def test_a_patterned_key_is_blamed_by_name():
    assert issues_of(LINES, {"line1": 1, "zip": "x"}) == [
        (("line1",), "type"),
        (("zip",), "unknown_key"),
    ]
    assert "must match the pattern ^line" in str(error_of(LINES, {"zip": "x"}))


def test_a_property_that_a_pattern_matches_is_blamed_by_name():
    schema = {
        "properties": {"a": NUMBER},
        "required": ["b", "c"],
        "patternProperties": {"[ab]": INTEGER},
    }
    found = issues_of(schema | {"additionalProperties": STRING}, {"a": 0.5, "b": "x", "c": 1})
    assert found == [(("a",), "rule"), (("b",), "type"), (("c",), "type")]


def test_every_pattern_that_matches_a_key_applies():
    schema = {"properties": {"ab": {}}, "patternProperties": {"^a": INTEGER, "b$": {"minimum": 5}}}
    validator = Validator(schema)
    for key in ("ab", "aab"):
        assert [validator.is_valid({key: value}) for value in (5, 4, 5.5)] == [True, False, False]


@pytest.mark.parametrize(
    "schema",
    [
        LINES | {"additionalProperties": True},
        {"not": {"maxProperties": 0}},
        {"oneOf": [{"required": ["x"]}, {"required": ["y"]}]},
        {"anyOf": [{"required": ["y"]}, {"required": ["x"]}]},
    ],
)
def test_a_repeated_key_is_seen_under_a_rule(schema):
    text = '{"x": 1, "x": 2}'
    assert issues_of(schema, text) == [(("x",), "repeated_key")]
    assert Validator(schema).check_many([text]) == [False]


def test_a_null_that_stands_for_an_absent_key_is_not_counted():
    spec = tool_for(EITHER | {"maxProperties": 1}, "openai-strict", "call")
    assert assert_dto(spec, '{"a": 1, "b": null}') == {"a": 1}
    assert issues_of(spec, '{"a": null, "b": null}') == [((), "rule")]
    assert assert_dto(EITHER, {"a": 1, "b": None}, lax=True) == {"a": 1}


def test_keys_are_counted_and_required_past_the_sixty_fourth_property():
    names = [f"p{n}" for n in range(70)]
    validator = Validator(
        record(names, **dict.fromkeys(names, INTEGER))
        | {"maxProperties": 2, "dependentRequired": {"p69": ["p0"]}}
    )
    calls = [["p69", "p0"], ["p69"], ["p68", "p67", "other"]]
    assert [validator.is_valid(dict.fromkeys(keys, 1)) for keys in calls] == [True, False, False]


def test_rules_see_the_value_that_a_lax_run_gives():
    assert issues_of({"items": INTEGER, "uniqueItems": True}, [1, "1"], lax=True) == [
        ((), "repeated_item")
    ]


@pytest.mark.parametrize(
    ("items", "is_unique"),
    [
        ("[1, 1.0]", False),
        ("[0, -0.0]", False),
        ('[{"a": 1, "b": 2}, {"b": 2, "a": 1}]', False),
        ('["a", "\\u0061"]', False),
        ("[9007199254740992, 9007199254740993]", True),
        ("[[], {}, 0, false, null, [[]], [0]]", True),
    ],
)
def test_unique_items_compares_values_and_not_spellings(items, is_unique):
    validator = Validator({"uniqueItems": True})
    assert validator.check_many([items]) == [validator.is_valid(json.loads(items))] == [is_unique]


@pytest.mark.parametrize(
    ("divisor", "number", "is_multiple"),
    [
        (0.1, 0.3, True),
        (0.01, -19.99, True),
        (0.01, 0.015, False),
        (3, 3 * 10**30, True),
        (1e-8, 1e-7, True),
        (2, -7, False),
    ],
)
def test_multiples_are_decided_on_decimal_digits(divisor, number, is_multiple):
    validator = Validator(NUMBER | {"multipleOf": divisor})
    assert (
        validator.check_many([json.dumps(number)]) == [validator.is_valid(number)] == [is_multiple]
    )


def test_a_class_is_built_once_and_only_from_what_passes_the_rules():
    built = []

    @dataclass(frozen=True)
    class Item:
        n: int

        def __post_init__(self):
            built.append(self.n)

    assert issues_of(set[Item], [{"n": 1}, {"n": 1}]) == [((), "repeated_item")]
    assert len(assert_dto(set[Item], '[{"n": 2}, {"n": 3}]')) == 2
    assert built == [2, 3]


def test_constraints_beside_an_enum_drop_the_choices_that_break_them():
    choices = ["ab", "abc", "b", "a", 4, 5, 12, True]
    validator = Validator(
        {
            "enum": choices,
            "pattern": "^a",
            "minLength": 2,
            "maxLength": 2,
            "multipleOf": 2,
            "maximum": 9,
        }
    )
    assert [choice for choice in choices if validator.is_valid(choice)] == ["ab", 4, True]
