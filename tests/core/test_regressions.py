"""Kinds of fault that users have reported against other tool-calling libraries."""

import json

import jsonschema_rs
import pytest

from tests.core.dialect_rules import broken_rules, subschemas
from tests.core.helpers import INTEGER, NULL, NUMBER, STRING, error_of, issues_of, record
from toolwire import ToolSpecRefusalError, assert_dto, lenient_parse, tool_for


def sent(schema, provider="openai-strict"):
    spec = tool_for(schema, provider, "call")
    assert list(broken_rules(provider, spec.parameters)) == []
    return spec, spec.parameters["properties"]


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def test_a_nullable_enum_keeps_null():
    spec, properties = sent(
        record(seat={"anyOf": [STRING | {"enum": ["aisle", "window"]}, NULL]}, optional=["seat"])
    )
    assert spec.parameters["required"] == ["seat"]
    wire = [spec.encode({"seat": seat})["seat"] for seat in ("aisle", "window", None)]
    assert all(jsonschema_rs.is_valid(properties["seat"], each) for each in [*wire, None])
    assert not any(
        jsonschema_rs.is_valid(properties["seat"], each) for each in ["roof", {"value": "roof"}]
    )


def test_a_reference_keeps_its_description():
    schema = record(payer=ref("Party") | {"description": "Who pays."}) | {
        "$defs": {"Party": record(iban=STRING)}
    }
    payer = sent(schema)[1]["payer"]
    assert (payer["description"], payer["required"]) == ("Who pays.", ["iban"])


@pytest.mark.parametrize("provider", ["mcp", "gemini", "openai-strict"])
def test_a_property_named_like_a_keyword_stays(provider):
    names = ["title", "default", "type", "description", "required"]
    schema = record(**{name: STRING | {"title": name.title()} for name in names})
    assert list(sent(schema, provider)[1]) == names


def test_a_map_is_not_closed():
    spec, _ = sent(record(votes={"type": "object", "additionalProperties": INTEGER}))
    assert assert_dto(spec, {"votes": [{"key": "aye", "value": 4}]}) == {"votes": {"aye": 4}}


def test_a_tuple_has_items():
    three = {"type": "array", "minItems": 3, "maxItems": 3}
    assert sent(record(rgb=three | {"prefixItems": [NUMBER] * 3}), "gemini")[1]["rgb"] == three | {
        "items": NUMBER
    }


def test_a_cycle_of_two_definitions_is_named():
    definitions = {
        "Team": record(staff={"type": "array", "items": ref("Member")}),
        "Member": record(leads=ref("Team")),
    }
    with pytest.raises(ToolSpecRefusalError, match="Team is recursive"):
        sent(record(team=ref("Team")) | {"$defs": definitions}, "gemini")


def test_a_discriminated_union_in_a_list_keeps_its_tags():
    definitions = {
        kind: record(kind=STRING | {"const": kind}, size=NUMBER) for kind in ("disc", "square")
    }
    union = {"oneOf": [*map(ref, definitions)], "discriminator": {"propertyName": "kind"}}
    _, properties = sent(record(shapes={"type": "array", "items": union}) | {"$defs": definitions})
    members = properties["shapes"]["items"]["anyOf"]
    assert [member["properties"]["kind"]["enum"] for member in members] == [["disc"], ["square"]]


def test_an_integer_enum_is_sent_as_strings():
    spec, properties = sent(record(dpi=INTEGER | {"enum": [72, 300]}), "gemini")
    assert properties["dpi"]["enum"] == ["72", "300"]
    assert assert_dto(spec, {"dpi": "300"}) == {"dpi": 300}


def test_a_root_combinator_is_said_and_enforced():
    either = {"oneOf": [{"required": ["url"]}, {"required": ["file"]}]}
    spec, _ = sent(record(url=STRING, file=STRING, optional=["url", "file"]) | either, "anthropic")
    assert "exactly one" in spec.parameters["description"]
    assert not any("oneOf" in each for each in subschemas(spec.parameters))
    calls = [{}, {"url": ""}, {"url": "", "file": ""}]
    assert [spec.validator.is_valid(call) for call in calls] == [
        False,
        True,
        False,
    ]


def test_bounds_are_said_and_enforced_and_an_enum_stays_a_keyword():
    schema = record(
        month=INTEGER | {"minimum": 1, "maximum": 12}, half=STRING | {"enum": ["first", "second"]}
    )
    spec, properties = sent(schema, "anthropic-strict")
    assert "12" in properties["month"]["description"]
    assert properties["half"]["enum"] == ["first", "second"]
    assert issues_of(spec, {"month": 13, "half": "first"}) == [(("month",), "too_large")]


def test_null_is_read_as_left_out():
    spec, properties = sent(record(limit=INTEGER | {"default": 20}, optional=["limit"]))
    assert properties["limit"]["type"] == ["integer", "null"]
    assert assert_dto(spec, {"limit": None}) == {}


SNIPPET = {"answer": "Try\n```js\nalert(1)\n```\nand reload."}
FOUND = {
    "a fence inside a string": (f"Done.\n```json\n{json.dumps(SNIPPET)}\n```", SNIPPET),
    "program code first": (
        'Using\n```python\nmax([1, 8])\n```\nI get\n```json\n{"most": 8}\n```',
        {"most": 8},
    ),
    "a draft in the reasoning": (
        '<think>Maybe\n```json\n{"n": 1}\n```\nor not.</think>\n{"n": 5}',
        {"n": 5},
    ),
    "braces after the fence": (
        '```json\n{"mute": true}\n```\nThe opposite is {"mute": false}.',
        {"mute": True},
    ),
    "Windows line ends": ('```json\r\n{\r\n\t"n": 3\r\n}\r\n```\r\n', {"n": 3}),
    "a list at the root": ('I found these: [{"n": 1}, {"n": 2}]', [{"n": 1}, {"n": 2}]),
}
REPAIRED = {
    "Python's literals": (
        "{'a': False, 'b': None, 'c': 'None'}",
        {"a": False, "b": None, "c": "None"},
    ),
    "raw control characters": ('{"table": "a\tb\nc\td"}', {"table": "a\tb\nc\td"}),
    "LaTeX": (r'{"tex": "\sum_i \gamma"}', {"tex": r"\sum_i \gamma"}),
}
UNREADABLE = {
    "a Windows path that is partly escapes": (r'{"path": "C:\work\temp\notes"}', None),
    "cut short": ('{"to": "savings", "amount": 10', None),
}
TEXTS = FOUND | REPAIRED | UNREADABLE


@pytest.mark.parametrize("name", TEXTS)
def test_a_value_in_text(name):
    text, value = TEXTS[name]
    assert lenient_parse(text, extract=True, repair=True).data == value
    assert lenient_parse(text, extract=True).data == (value if name in FOUND else None)


NOTE = record(
    text=STRING, rows={"type": "array", "items": record(n=INTEGER)}, optional=["text", "rows"]
)


def test_empty_text_is_a_call_without_arguments():
    assert assert_dto(record(), "") == {}


@pytest.mark.parametrize("lax", [False, True])
@pytest.mark.parametrize(
    "text", ['{"text": "a"}{"text": "b"}', '{"text": "a"', r'{"text": "half \ud83d"}']
)
def test_arguments_with_no_safe_reading(text, lax):
    assert error_of(NOTE, text, lax=lax).issues


@pytest.mark.parametrize(
    "text",
    [json.dumps('{"rows": [{"n": 1}]}'), json.dumps({"rows": '[{"n": 1}]'})],
    ids=["whole", "one list"],
)
def test_what_is_encoded_twice_needs_lax(text):
    assert error_of(NOTE, text).issues
    assert assert_dto(NOTE, text, lax=True) == {"rows": [{"n": 1}]}
