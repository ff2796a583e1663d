"""`assert_dto` and `Validator`: what is accepted, and what an error says."""

import copy
import gc
import json
import pickle
import sys
import weakref
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

from tests.core.helpers import INTEGER, NULL, NUMBER, STRING, error_of, issues_of, record
from toolwire import SchemaError, ValidationError, Validator, assert_dto, tool_for

ITEM = record(sku=STRING, count={"type": "integer", "minimum": 1}) | {"additionalProperties": False}
ORDER = record(items={"type": "array", "items": ITEM}, note=STRING, optional=["note"])


@pytest.mark.parametrize("kind", [str, bytes, bytearray, memoryview])
def test_text_in_any_container(kind):
    text = '{"items": [], "note": "café"}'
    assert assert_dto(ORDER, text if kind is str else kind(text.encode())) == {
        "items": [],
        "note": "café",
    }


def test_blank_text_is_no_arguments_in_assert_dto_alone():
    assert assert_dto({"type": "object"}, " \n") == assert_dto({"type": "object"}, b"") == {}
    assert issues_of(ORDER, "") == [(("items",), "missing")]
    with pytest.raises(ValidationError, match="ends early"):
        Validator({"type": "object"}).validate_json("")


def test_data_that_needs_no_decoding_comes_back_as_it_came():
    data = OrderedDict(items=[{"sku": "a", "count": 1}])
    assert assert_dto(ORDER, data) is data


def test_decoding_never_changes_the_input():
    data = {"items": [{"sku": "a", "count": 2.0}], "note": None}
    before = repr(data)
    assert (
        repr(assert_dto(tool_for(ORDER, "openai-strict", "order"), data))
        == "{'items': [{'sku': 'a', 'count': 2}]}"
    )
    assert repr(data) == before


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("3.0", 3),
        ("-0.0", 0),
        ("12e2", 1200),
        ("9007199254740993.0", 2**53 + 1),
        (str(10**40), 10**40),
    ],
)
def test_integers_are_exact(text, value):
    assert repr(assert_dto(INTEGER, text)) == repr(value)


def test_bounds_are_exact_past_the_precision_of_a_float():
    schema = {"type": "integer", "maximum": 2**63 - 1, "exclusiveMinimum": 2**53}
    verdicts = [Validator(schema).is_valid(n) for n in (2**53, 2**53 + 1, 2**63 - 1, 2**63)]
    assert verdicts == [False, True, True, False]


@pytest.mark.parametrize(
    "value", [True, float("nan"), float("inf"), "true", "NaN", "-Infinity", "1e999"]
)
def test_what_is_no_number(value):
    assert error_of(NUMBER, value).issues


@pytest.mark.parametrize(
    "value", ['"\\ud83d"', '"\\ude00\\ud83d"', '"\ud83d"', b'"\xed\xa0\xbd"', ["\ud83d"]]
)
def test_lone_surrogates(value):
    assert error_of({}, value).issues[0].code == "json_invalid"


@pytest.mark.parametrize("value", [{1: 2}, [{1, 2}], [object()], [b"bytes"], {"a": [float("nan")]}])
def test_data_that_is_not_json(value):
    assert not Validator({}).is_valid(value)


@pytest.mark.parametrize("schema", [{}, ORDER, {"additionalProperties": STRING}])
def test_a_repeated_key_is_an_error_under_a_contract(schema):
    text = '{"note": "a", "not\\u0065": "b"}'
    assert (("note",), "repeated_key") in issues_of(schema, text)
    assert Validator(schema).check_many([text]) == [False]


def test_keys_keep_their_order_however_many_orders_there_are():
    validator = Validator(record(a=INTEGER, b=STRING, c={}, optional="abc"))
    for keys in ["abc", "cba", "b", "ca", "bac", "axb", "ac", "", "cab"] * 2:
        value = {key: {"a": 1, "b": "s", "c": [{}], "x": None}[key] for key in keys}
        assert list(validator.validate_json(json.dumps(value)).items()) == list(value.items())


@pytest.mark.parametrize("size", [1, 5, 6, 10, 11, 21, 22, 42, 43, 85, 86, 200])
def test_a_result_is_an_ordinary_dict_at_every_size(size):
    value = {f"key{n}": n for n in range(size)}
    result = assert_dto(record(**dict.fromkeys(value, INTEGER)), json.dumps(value))
    assert all(result[key] == n for key, n in value.items())
    assert (result.copy(), result.get("other")) == (value, None)
    for each in (result, value):
        each.pop("key0")
        each.update({str(n): n for n in range(size)} | {1: 2})
    assert list(result.items()) == list(value.items())


def test_results_are_independent_and_collectable():
    class Marker:
        pass

    validator = Validator(ORDER)
    results = [validator.validate_json('{"items": []}') for _ in range(3)]
    results[1]["added"] = 1
    results[2]["items"] += [results[2], marker := Marker()]
    assert results[0] == validator.validate_json('{"items": []}') == {"items": []}
    alive = weakref.ref(marker)
    del results, marker
    gc.collect()
    assert alive() is None


def test_no_reference_is_leaked():
    spec, data = (
        tool_for(ORDER, "openai-strict", "order"),
        {"items": [{"sku": "x" * 9, "count": 1}], "note": None},
    )
    bad = {**data, "note": 5}
    watched = [spec, data, data["items"], data["items"][0]["sku"]]
    before = [sys.getrefcount(each) for each in watched]
    for _ in range(100):
        assert_dto(spec, data)
        assert not spec.validator.is_valid(bad)
    assert [sys.getrefcount(each) for each in watched] == before


@pytest.mark.parametrize("as_text", [False, True])
def test_an_error_says_where_what_was_expected_and_what_came(as_text):
    value = {"items": [{"sku": 7, "count": 0}, {"skuu": "hunter2", "count": 1}]}
    error = error_of(ORDER, json.dumps(value) if as_text else value)
    assert str(error).splitlines() == [
        "items[0].sku: expected string, got number",
        "items[0].count: expected at least 1",
        'items[1].skuu: unknown key; did you mean "sku"?',
        "items[1].sku: this key is required",
    ]
    assert error.issues[0].path == ("items", 0, "sku")
    assert pickle.loads(pickle.dumps(error)).issues == error.issues


@pytest.mark.parametrize(
    "schema",
    [
        {"enum": ["a"]},
        {"pattern": "^a"},
        {"format": "date"},
        {"maxLength": 1},
        {"not": STRING},
        INTEGER,
        False,
    ],
)
def test_an_error_never_quotes_a_value(schema):
    assert "hunter2" not in repr(error_of(record(secret=schema), {"secret": "hunter2"}))


def test_at_most_twenty_issues():
    assert len(issues_of({"items": STRING}, list(range(100)))) == 20


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ('{"items": [', "truncated"),
        ('{"items": 5, "note": "ab', "truncated"),
        ('{"note": "é'.encode()[:-1], "truncated"),
        ('{"items": [],}', "json_invalid"),
        ('{"items": 5} x', "json_invalid"),
        (b'{"note": "\xff"}', "json_invalid"),
        ('{"x": ' + "[" * 128 + "]" * 128 + "}", "limit_exceeded"),
        ('{"x": ' + "9" * 4301 + "}", "limit_exceeded"),
    ],
)
def test_unreadable_text_has_one_issue(text, code):
    assert issues_of(ORDER, text) == [((), code)]


def test_values_at_the_limits_are_read():
    for text in ("[" * 128 + "]" * 128, "9" * 4300):
        assert assert_dto({}, text) == json.loads(text)


def test_a_union_reports_its_closest_member():
    circle, square = (
        record(kind={"const": "circle"}, radius=NUMBER),
        record(kind={"const": "square"}, side=NUMBER),
    )
    assert issues_of({"oneOf": [circle, square]}, '{"side": "x", "kind": "square"}') == [
        (("side",), "type")
    ]
    assert issues_of({"oneOf": [circle, square]}, {"kind": "oval"}) == [(("kind",), "enum")]
    untagged = {"anyOf": [record(a=STRING, b=STRING), record(c=STRING, d=STRING), NULL]}
    assert issues_of(untagged, {"c": "x", "d": 1}) == [(("d",), "type")]


def test_formats_are_asserted_unless_turned_off():
    schema = {"type": "string", "format": "email"}
    assert not Validator(schema).is_valid("nobody")
    assert Validator(schema, formats=False).is_valid("nobody")
    assert not Validator({"type": "integer", "format": "int64"}).is_valid(2**63)


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (r"^[\w-.]+$", "a-.", "a/"),
        (r"^[+-\d]$", "-", ","),
        (r"^{[a-z]+}$", "{a}", "a"),
        (r"^\<a{2}\>]$", "<aa>]", "aa]"),
        (r"^[^]{2}$", "\n\n", "\n"),
        (r"^\ud83d\ude00\p{L}$", "😀é", "😀1"),
        (r"^.{1,10000}$", "é" * 10_000, "é" * 10_001),
        (r"^(?=.*\d)\w{3,}$", "ab1", "abé1"),
    ],
    ids=lambda text: text[:20],
)
def test_patterns_are_read_as_javascript_reads_them(pattern, good, bad):
    draft_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
    for schema in (
        {"pattern": pattern},
        draft_7 | {"pattern": pattern},
        {"not": {"not": {"pattern": pattern}}},
    ):
        assert (Validator(schema).is_valid(good), Validator(schema).is_valid(bad)) == (True, False)


def test_defaults_of_a_schema_are_not_filled_in():
    assert assert_dto(record(n={"default": 6}, optional=["n"]), "{}") == {}


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"type": "strng"}, "#/type"),
        ({"pattern": "("}, "pattern"),
        ({"$ref": "#/$defs/nothing"}, "nothing"),
        ({"$ref": "#"}, "cycle"),
        ({"$ref": "urn:example:other"}, "resources"),
        ({"enum": [{1}]}, "not JSON"),
        ('{"type": "object"}', "a JSON Schema is a dict"),
    ],
)
def test_bad_schemas(schema, cause):
    with pytest.raises(SchemaError, match=cause):
        Validator(schema)


def test_resources_survive_a_pickle():
    validator = Validator({"$ref": "urn:example:id"}, resources={"urn:example:id": INTEGER})
    restored = pickle.loads(pickle.dumps(validator))
    assert (restored.is_valid(1), restored.is_valid("1")) == (True, False)


@pytest.mark.parametrize(
    "provider", ["openai", "openai-responses", "anthropic", "gemini", "bedrock", "mcp"]
)
def test_a_copied_definition_is_no_schema(provider):
    with pytest.raises(SchemaError, match="tool definition"):
        assert_dto(copy.copy(tool_for(ORDER, provider, "order")), {})


def test_a_changed_schema_is_compiled_again():
    schema = {"type": "integer"}
    assert assert_dto(schema, "1") == 1
    schema["minimum"] = 2
    assert issues_of(schema, "1") == [((), "too_small")]


def test_the_cache_of_declarations_is_bounded():
    @dataclass
    class Once:
        n: int

    assert assert_dto(Once, '{"n": 1}').n == 1
    alive = weakref.ref(Once)
    del Once
    for bound in range(600):
        assert_dto({"maximum": bound}, 0)
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("threads", [None, 1, 3])
def test_check_many(threads):
    texts = [
        '{"items": []}',
        b'{"items": 1}',
        "{",
        b"\xff",
        "\ud800",
        bytearray(b'{"items": []}'),
    ] * 500
    assert (
        Validator(ORDER).check_many(iter(texts), threads=threads)
        == [True, False, False, False, False, True] * 500
    )


def test_check_many_refuses_what_is_no_list_of_texts():
    for texts in ("{}", [{}]):
        with pytest.raises(TypeError):
            Validator(ORDER).check_many(texts)


def test_a_validator_is_shared_between_threads():
    validator = Validator(ORDER | {"not": {"required": ["x"]}})

    def work(number):
        value = {"items": [{"sku": str(number), "count": number + 1}]}
        text = json.dumps(value, sort_keys=number % 2)
        return all(
            validator.validate_json(text) == validator.validate(value) == value for _ in range(500)
        )

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(16)))


LAX = record(
    n=INTEGER, flag={"type": "boolean"}, tags={"type": "array", "items": INTEGER}, x=NUMBER
)
LAX["required"] = []


@pytest.mark.parametrize(
    ("sent", "value"),
    [
        ({"n": "5", "flag": "true"}, {"n": 5, "flag": True}),
        ({"tags": '["1", 2]'}, {"tags": [1, 2]}),
        ({"n": None, "x": "0.1"}, {"x": 0.1}),
        ({"n": "9007199254740993"}, {"n": 2**53 + 1}),
        ('{"n": 1}', {"n": 1}),
    ],
)
def test_lax_reads_what_the_declaration_rejects(sent, value):
    assert error_of(LAX, json.dumps(sent)).issues
    assert assert_dto(LAX, json.dumps(sent), lax=True) == value
    assert isinstance(sent, str) or assert_dto(LAX, sent, lax=True) == value


@pytest.mark.parametrize(
    "sent",
    [
        {"n": "5.5"},
        {"n": "05"},
        {"n": True},
        {"flag": "yes"},
        {"flag": 1},
        {"x": "0.12345678901234567890123"},
    ],
)
def test_lax_never_guesses_or_rounds(sent):
    assert error_of(LAX, sent, lax=True).issues[0].path == (*sent,)


def test_lax_reads_another_letter_case_where_one_choice_has_it():
    colours = {
        "anyOf": [{"enum": ["red", "Teal", "ß"]}, {"enum": ["TEAL", "red", 1]}, {"type": "null"}]
    }
    schema = record(colours={"type": "array", "items": colours}, on={"type": "boolean"})
    for form in (json.dumps, dict):
        sent = form({"colours": ["RED", "TEAL"], "on": "False"})
        assert assert_dto(schema, sent, lax=True) == {"colours": ["red", "TEAL"], "on": False}
        assert len(error_of(schema, sent).issues) == 2
        issues = error_of(schema, form({"colours": ["teal"], "on": "yes"}), lax=True).issues
        assert [issue.path for issue in issues] == [("colours", 0), ("on",)]
    assert assert_dto({"type": ["boolean", "string"]}, '"True"', lax=True) == "True"
    assert error_of({"enum": ["TRUE", True]}, '"True"', lax=True).issues


def test_lax_leaves_what_a_union_accepts():
    schema = record(
        v={"anyOf": [INTEGER, STRING]},
        w={"anyOf": [record(a=INTEGER), record(a=STRING)]},
        n=INTEGER,
    )
    assert assert_dto(schema, {"v": "5", "w": {"a": "5"}, "n": "5"}, lax=True) == {
        "v": "5",
        "w": {"a": "5"},
        "n": 5,
    }


def test_text_may_nest_128_levels_and_no_more():
    assert assert_dto({}, "[" * 128 + "]" * 128)
    with pytest.raises(ValidationError, match="more than 128 levels"):
        assert_dto({}, "[" * 129 + "]" * 129)
