"""What providers reject in a schema, and the keys that a closed object must still carry."""

import json
import random
import re
import warnings

import jsonschema_rs
import pytest

from tests.core.dialect_rules import as_json_schema, broken_rules
from tests.core.helpers import INTEGER, NULL, STRING, issues_of, record
from toolwire import SchemaError, ValidationError, Validator, assert_dto, output_for, tool_for

STRICT = ["openai-strict", "anthropic-strict"]


def spec_for(schema, provider, **options):
    spec = tool_for(schema, provider, "call", **options)
    assert list(broken_rules(provider, spec.parameters)) == []
    return spec


def shown(schema, provider):
    return spec_for(record(a=schema), provider).parameters["properties"]["a"]


def round_trip(spec, value):
    wire = spec.encode(value)
    assert jsonschema_rs.is_valid(as_json_schema(spec.parameters), wire)
    assert spec.encode(value, validate=False) == wire
    stream = spec.validator.stream()
    stream.feed(json.dumps(wire))
    assert (
        assert_dto(spec, wire)
        == assert_dto(spec, json.dumps(wire))
        == stream.finish()
        == spec.decode(wire)
        == value
    )
    return wire


@pytest.mark.parametrize("provider", [*STRICT, "gemini"])
@pytest.mark.parametrize(
    "choices", [["c", "f", None], ['13"', "a\nb", "plain", "\r(", None], ["", "a"], [""], ['"']]
)
def test_choices_that_a_provider_rejects_in_an_enum_keep_their_wire_form(provider, choices):
    spec = spec_for(record(a={"enum": choices}), provider)
    for choice in choices:
        assert round_trip(spec, {"a": choice}) == {"a": choice}
    assert not jsonschema_rs.is_valid(as_json_schema(spec.parameters), {"a": "13"})


def test_anthropic_gets_an_enum_for_each_type():
    assert shown({"enum": ["auto", 1, None]}, "anthropic-strict") == {
        "anyOf": [{"type": "string", "enum": ["auto"]}, {"type": "integer", "enum": [1]}, NULL]
    }


def test_gemini_gets_the_siblings_of_a_union_inside_its_members():
    union = {
        "anyOf": [
            INTEGER,
            {"anyOf": [STRING | {"description": "A name."}, {"type": "boolean"}]},
            NULL,
        ]
    }
    assert shown(union | {"description": "Who.", "default": "me"}, "gemini")["anyOf"] == [
        {"type": "integer", "nullable": True, "description": "Who."},
        {"type": "string", "nullable": True, "description": "Who.\nA name.", "default": "me"},
        {"type": "boolean", "nullable": True, "description": "Who."},
    ]


@pytest.mark.parametrize("provider", ["gemini", "gemini-json-schema"])
def test_gemini_gets_described_choices_as_one_enum_and_no_titles(provider):
    options = [{"const": "c", "title": "Celsius"}, {"const": "f", "description": "Fahrenheit"}]
    assert shown({"oneOf": options}, provider) == {
        "type": "string",
        "enum": ["c", "f"],
        "description": '"c": Celsius\n"f": Fahrenheit',
    }
    assert shown(STRING | {"title": "A"}, provider) == STRING


def test_mcp_gets_no_boolean_property():
    schema = record(["b"], a=True, b=False) | {
        "anyOf": [{"required": ["a"]}],
        "additionalProperties": False,
    }
    assert spec_for(schema, "mcp").parameters == schema | {
        "properties": {"a": {}, "b": {"not": {}}}
    }


@pytest.mark.parametrize("provider", ["openai", "openai-strict", "openai-realtime"])
def test_openai_is_told_in_words_of_a_pattern_that_python_cannot_compile(provider):
    names = {
        "type": "object",
        "patternProperties": {r"^\p{Lu}": INTEGER},
        "additionalProperties": False,
    }
    spec = spec_for(record(a=STRING | {"pattern": r"^\p{L}+$"}, b=names), provider)
    assert r"\p{L}" in spec.parameters["properties"]["a"]["description"]
    round_trip(spec, {"a": "Zoë", "b": {"É": 1}})
    assert not spec.validator.is_valid(spec.encode({"a": "Z9", "b": {}}, validate=False))
    assert not spec.validator.is_valid(spec.encode({"a": "Z", "b": {"é": 1}}, validate=False))


def test_every_pattern_that_openai_is_sent_compiles_in_python():
    rng = random.Random(1)
    pieces = [
        *"ab^$|*+?-.()[]",
        "[^",
        "(?:",
        "(?=",
        "(?<=",
        "(?<n>",
        "{2}",
        "{1,}",
        "[a-z]",
        "(a)",
        "(?<!a)",
    ]
    pieces += [
        r"\d",
        r"\w",
        r"\b",
        r"\B",
        r"\1",
        r"\k<n>",
        r"\p{L}",
        r"\u0041",
        r"\u{41}",
        r"\x41",
        r"\cA",
        r"\-",
        r"\0",
    ]
    sent = 0
    for _ in range(6000):
        try:
            schema = shown(
                STRING | {"pattern": "".join(rng.choices(pieces, k=rng.randint(1, 5)))}, "openai"
            )
        except SchemaError:
            continue
        with warnings.catch_warnings(action="ignore"):
            sent += "pattern" in schema and bool(re.compile(schema["pattern"]))
    assert sent > 500


@pytest.mark.parametrize(
    "pattern", [r"^[\w.-]+@[a-z]{2,}$", r"^(\+\d{1,3})?(?:-\d+?)*$", r"(?<!x)(a|b)\1", r"^[-+\w]*$"]
)
def test_an_ordinary_pattern_reaches_openai(pattern):
    assert shown(STRING | {"pattern": pattern}, "openai")["pattern"] == pattern


def test_bedrock_is_told_in_words_of_lookaround():
    spec = spec_for(record(a=STRING | {"pattern": "^(?!tmp)"}), "bedrock")
    assert "^(?!tmp)" in spec.parameters["properties"]["a"]["description"]
    assert [spec.validator.is_valid({"a": name}) for name in ("log", "tmp")] == [True, False]


@pytest.mark.parametrize("provider", ["openai", "openai-responses", "openai-realtime"])
@pytest.mark.parametrize("rest", [True, STRING], ids=str)
def test_openai_gets_a_root_with_properties(provider, rest):
    spec = spec_for({"type": "object", "additionalProperties": rest}, provider)
    assert spec.get("function", spec)["parameters"]["properties"] == {}
    assert round_trip(spec, {"a": "x"}) == {"a": "x"}


class TestLetterCase:
    def read(self, schema, value, provider="anthropic"):
        spec, text = output_for(record(a=schema), provider), json.dumps({"a": value})
        stream = spec.validator.stream()
        for character in text:
            stream.feed(character)
        assert (
            assert_dto(spec, text)
            == assert_dto(spec, {"a": value})
            == stream.finish()
            == spec.decode({"a": value})
        )
        return assert_dto(spec, text)["a"]

    def test_a_single_match_is_that_choice(self):
        assert self.read({"enum": ["In progress", "Été", None]}, "In Progress") == "In progress"
        assert self.read({"enum": ["In progress", "Été"]}, "éTÉ") == "Été"
        tagged = {"anyOf": [record(kind={"const": "cat"}), record(kind={"const": "dog"})]}
        assert self.read(tagged, {"kind": "Dog"}) == {"kind": "dog"}

    def test_a_value_that_fits_as_it_is_stays(self):
        assert self.read({"anyOf": [{"enum": ["auto"]}, STRING]}, "Auto") == "Auto"

    @pytest.mark.parametrize(
        "schema", [{"enum": ["mb", "MB"]}, {"anyOf": [{"const": "mb"}, {"const": "MB"}]}], ids=min
    )
    def test_two_matches_are_an_error(self, schema):
        with pytest.raises(ValidationError):
            self.read(schema, "Mb")

    def test_other_providers_keep_the_case(self):
        with pytest.raises(ValidationError):
            self.read({"enum": ["done"]}, "Done", "openai-strict")


ADDRESSES = {
    "patternProperties": record(city=STRING)
    | {"patternProperties": {"^line": STRING}, "additionalProperties": False},
    "additionalProperties": record(city=STRING) | {"additionalProperties": STRING},
    "anyOf": {"anyOf": [record(city=STRING), record(line1=STRING)]},
}


@pytest.mark.parametrize("provider", STRICT)
@pytest.mark.parametrize("keyword", ADDRESSES)
def test_keys_beside_the_properties_can_be_sent(provider, keyword):
    spec = spec_for(record(a=ADDRESSES[keyword]), provider)
    round_trip(spec, {"a": {"city": "Oslo", "line1": "x"}})
    assert assert_dto(spec, {"a": {"city": "Oslo"}}) == {"a": {"city": "Oslo"}}
    assert not spec.validator.is_valid(spec.encode({"a": {"city": 1, "line1": 1}}, validate=False))


def test_other_keys_cannot_set_a_property_or_repeat():
    spec = spec_for(
        record(["n"], n=INTEGER, other_keys=NULL) | {"additionalProperties": STRING},
        "anthropic-strict",
    )
    assert round_trip(spec, {"other_keys": None, "k": "v"})["other_keys_"] == [
        {"key": "k", "value": "v"}
    ]
    for keys, code in [("n", "unknown_key"), ("kk", "repeated_key")]:
        wire = {"other_keys": None, "other_keys_": [{"key": key, "value": "v"} for key in keys]}
        assert (
            issues_of(spec, wire)
            == issues_of(spec, json.dumps(wire))
            == [(("other_keys_", len(keys) - 1, "key"), code)]
        )
        assert spec.decode(wire) == wire


def test_other_keys_that_cannot_be_said_do_not_refuse_the_tool():
    schema = record(a=STRING) | {"additionalProperties": {"type": "object"}}
    assert "closed" in str(spec_for(schema, "openai-strict").notes)
    round_trip(spec_for(schema, "openai-strict", fallback="json-string"), {"a": "", "b": {"c": 1}})


@pytest.mark.parametrize("provider", [*STRICT, "gemini"])
def test_a_member_that_nothing_satisfies_is_left_out(provider):
    optional = {"anyOf": [{"not": {}}, STRING]}
    assert shown(optional, provider) == STRING
    assert Validator(optional).is_valid("x")
