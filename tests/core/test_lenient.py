"""`lenient_parse`: fences, prose and damage."""

import itertools
import json
import pickle
import random
from dataclasses import dataclass

import pytest

from tests.core import generate
from tests.core.helpers import INTEGER, STRING, record
from tests.corpus import reported_faults
from toolwire import lenient_parse, tool_for

OPTIONS = [{"extract": extract, "repair": repair} for extract, repair in itertools.product([False, True], repeat=2)]
A = {"a": 1}


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize(
    "text",
    [
        '{"a": 1}',
        '\ufeff {"a": 1}\n',
        '```json\n{"a": 1}\n```',
        '\r\n```JSON\r\n{"a": 1}\r\n```\r\n',
        '```\n{"a": 1}\n```',
        '~~~json\n{"a": 1}\n~~~',
        '````json\n{"a": 1}\n````',
        '```json{"a": 1}```',
        '```json\n{"a": 1}\n',
        b'```json\n{"a": 1}\n```',
    ],
)
def test_one_outer_fence_is_stripped(text, options):
    result = lenient_parse(text, **options)
    assert (result.success, result.data, result.errors, result.repairs) == (True, A, [], [])


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ('{"a": 1,}', "repair=True"),
        ("{'a': 1}", "repair=True"),
        ('Sure: {"a": 1}', "extract=True"),
        ('```json\n{"a": 1}\n```\nDone.', "extract=True"),
        ("Sure: {a: 1}", "extract=True and repair=True"),
    ],
)
def test_the_default_is_strict_and_names_the_option_that_would_help(text, hint):
    result = lenient_parse(text)
    assert (result.success, result.data) == (False, None)
    assert f"; {hint} would read" in result.errors[0]


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("text", ["", "```", "```json\n25", "no JSON", "\ud800", b"\xff", '```python\n{"a": 1}\n```'])
def test_bad_text_never_raises(text, options):
    result = lenient_parse(text, **options)
    assert not result.success
    assert "would read" not in result.errors[0]


def test_coerce_is_a_contract_or_a_callable():
    @dataclass
    class Holder:
        a: int

    spec = tool_for(record(a=INTEGER, b=STRING, optional=["b"]), "openai-strict", "call")
    assert lenient_parse('{"a": 1, "b": null}', spec).data == A
    assert lenient_parse('{"a": 1}', Holder).data == Holder(1)
    assert lenient_parse('{"a": "1"}', spec).errors[0].startswith("a: expected integer, got string")
    assert lenient_parse('{"a": 1}', lambda data: data["a"]).data == 1
    assert lenient_parse('{"a": 1}', lambda data: data["b"]).errors == ["'b'"]
    result = lenient_parse("{'a': '1'}", spec, repair=True)
    assert (result.data, len(result.repairs)) == (A, 2)
    assert pickle.loads(pickle.dumps(result)) == result


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('As [3] says, it is {"a": 1} [4].', A),
        ('<think>{"a": 0} or {"a": </think>{"a": 1}', A),
        ('maybe {"a": 0}</think>\n{"a": 1}', A),
        ('```js\nf({"a": 0})\n```\n{"a": 1}', A),
        ('Not {"a": 0}, but\n```json\n{"a": 1}\n```', A),
        ('Fill in {name}: {"a": 1}. Again: {"a":1}', A),
        ("It's {\"a\": 1}, isn't it?", A),
        ('Here:\n```json\n{"a": "```"}\n```\nBye', {"a": "```"}),
        ('Here:\n```json\n{"a": 1}\nThat is all.', A),
        ("The primes are [2, 3].", [2, 3]),
        ('In the form {"a": <count>}, {"a": ...} or {"a": integer}: {"a": 1}', A),
        ('Styled with {color: red} and {0:.2f}, it is {"a": 1}', A),
        ('With {font-size: 12px}, ${HOME:-/root}, f"{user.name:>10}" and {x ∈ R : x > 0}: {"a": 1}', A),
        ('Here it is (starting with `{`): {"a": 1}', A),
        ('As in {"b": "<name>", "a": <count>} or {"a": list[str]}: {"a": 1}, note: no more.', A),
        ('```json\n{"a": <count>}\n```\nSo:\n```json\n{"a": 1}\n```', A),
        ('It starts with {. So: {"a": 1}', A),
        ('[TOOL_CALL] {"a": 1}}', A),
        ('The "arguments": {"a": 1}, "quoted" as asked.', A),
    ],
)
def test_extract(text, value):
    assert lenient_parse(text, extract=True).data == value


@pytest.mark.parametrize("repair", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        'Either {"a": 1} or {"a": 2}',
        'Either {"a": 1} or {"a": true}',
        '```json\n{"a": 1}\n```\n```json\n{"a": 2}\n```',
        'Here: {"rows": [{"a": 1}, {"a"',
        'Draft {"a": 1}, final {"a": 2',
        'Here: {"x": oops, "inner": {"a": 1}}',
        '<think>perhaps {"a": 1}',
        *(f'Format: {{"a": 0}}. Answer: {{"a": {bad}}}' for bad in [".5", "NaN", "undefined", "unknown", "“x”"]),
        'Format: {"a": 0}. Answer: {a: Infinity}',
        'Format: {"a": 0}. Answer: {“a”: 1}',
        '{first name: "x", inner: {"a": 1}, last: ',
        'Here: {“b”: 2, “inner”: {"a": 1}',
        'Here: [ ..., {"a": 1}, ',
        'Here: [NaN, {"a": 1}]',
        'Example: {"a": "x"}. Answer: {a: y}',
        'Example: {"a": 0}. Answer: {"a" = 5}',
        'Example: {"a": 0}. Answer: {"a": 1, ...}',
        'Given {"q": "x"}: {name: Ada, age: 36}',
        "As [1] says, it is {name: Ada}",
        '[\n ...\n {"a": 1},\n',
        "{'user': {'a': 1}}, 'b': 2}",
        "{user: {a: 1}}, b: 2}",
        '{"a": 1}, "b": "x"}',
        '{"a": 1}\n "b": "x"}',
        '"b": "x", "inner": {"a": 1}}',
    ],
)
def test_extract_never_picks(text, repair):
    assert not lenient_parse(text, extract=True, repair=repair).success


def test_a_contract_rules_candidates_out():
    assert lenient_parse('Given {"q": "x"}, I say {"a": 1}', record(a=INTEGER), extract=True).data == A


@pytest.mark.parametrize(
    ("text", "value", "repair"),
    [
        ("[1, 2, ]", [1, 2], "trailing comma"),
        ('{"a": 1 /* one */} // done', A, "comment"),
        ("['it\\'s \"so\"']", ['it\'s "so"'], "single quotes"),
        ("{a: 1}", A, "bare key"),
        ('[True, None, "None"]', [True, None, "None"], "Python literal"),
        ('["a\nb"]', ["a\nb"], "control character"),
        ('["\\d+\\s"]', ["\\d+\\s"], "backslash"),
    ],
)
def test_each_repair_is_listed(text, value, repair):
    result = lenient_parse(text, repair=True)
    assert result.data == value
    assert [repair in each for each in result.repairs] == [True]


@pytest.mark.parametrize(
    "text", ['["C:\\new\\maps"]', "[1 2]", "[1,,2]", "[NaN]", "{a: b}", '["a" "b"]', "[,]", "[01]"]
)
def test_repair_never_guesses(text):
    assert not lenient_parse(text, repair=True, extract=True).success


def test_reported_faults_in_text():
    for name, case in reported_faults("text").items():
        text, value = case["text"], case.get("value")
        assert lenient_parse(text, extract=True, repair=True).data == value, name
        assert lenient_parse(text, extract=True).data == (None if case.get("needs_repair") else value), name


def damaged(value, rng):
    """`value` as text, with any of the damage that `repair` lists."""

    def gap():
        return rng.choice(["", "", " ", "\r\n", " /* } ' */ ", ' // "]\n'])

    def string(text):
        quote = rng.choice("\"'")
        raw = rng.random() < 0.5
        escapes = {quote: "\\" + quote, "\\": "\\\\"}
        body = "".join(escapes.get(c) or (c if raw or c >= " " else json.dumps(c)[1:-1]) for c in text)
        return quote + body + quote

    def container(opening, parts, closing):
        comma = "," if parts and rng.random() < 0.5 else ""
        return opening + ",".join(gap() + part + gap() for part in parts) + comma + gap() + closing

    match value:
        case dict():
            keys = [key if key.isidentifier() and rng.random() < 0.5 else string(key) for key in value]
            members = zip(keys, value.values(), strict=True)
            return container("{", [f"{key}{gap()}:{gap()}{damaged(item, rng)}" for key, item in members], "}")
        case list():
            return container("[", [damaged(item, rng) for item in value], "]")
        case str():
            return string(value)
    return rng.choice([repr, json.dumps])(value)


def containers(rng, count):
    tricky = ["{}", "[1]", '{"a": 1}', "```json\n[]\n```", "it's", "// no", "a\\b\n", "</think>[1]", "é😀"]
    for _ in range(count):
        parts = [generate.value(rng), rng.choice(tricky), generate.value(rng)]
        yield rng.choice([parts, dict(zip(["k", "a b", "é"], parts, strict=True))])


def test_a_value_survives_any_mix_of_damage():
    rng = random.Random(6)
    for value in containers(rng, 3000):
        text = damaged(value, rng)
        assert repr(lenient_parse(text, repair=True).data) == repr(value), text
        wrapped = rng.choice(["Sure: {} Done.", "Here:\n```json\n{}\n```\nBye.", "<think>[0</think>{}"]).format(text)
        assert repr(lenient_parse(wrapped, repair=True, extract=True).data) == repr(value), wrapped


def test_no_proper_prefix_succeeds():
    rng = random.Random(7)
    for value in containers(rng, 200):
        for text in (json.dumps(value, ensure_ascii=False, indent=rng.choice([None, 1])), damaged(value, rng)):
            lead = rng.choice(["", "```json\n", "Sure: "])
            for end, options in itertools.product(range(len(text)), OPTIONS):
                assert not lenient_parse(lead + text[:end], **options).success, (lead + text[:end], options)
