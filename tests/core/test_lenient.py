"""`lenient_parse`: fences, prose and damage."""

import itertools
import json
import os
import pickle
import random
from dataclasses import dataclass

import pytest

from tests.core import generate
from tests.core.helpers import INTEGER, STRING, record
from toolwire import lenient_parse, tool_for

OPTIONS = [
    {"extract": extract, "repair": repair}
    for extract, repair in itertools.product([False, True], repeat=2)
]
A = {"a": 1}
SCALE = int(os.environ.get("TOOLWIRE_PROPERTY_SCALE", "1"))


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
@pytest.mark.parametrize(
    "text", ["", "```", "```json\n25", "no JSON", "\ud800", b"\xff", '```python\n{"a": 1}\n```']
)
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
        (
            'With {font-size: 12px}, ${HOME:-/root}, f"{user.name:>10}" and {x ∈ R : '
            'x > 0}: {"a": 1}',
            A,
        ),
        ('Here it is (starting with `{`): {"a": 1}', A),
        ('As in {"b": "<name>", "a": <count>} or {"a": list[str]}: {"a": 1}, note: no more.', A),
        ('```json\n{"a": <count>}\n```\nSo:\n```json\n{"a": 1}\n```', A),
        ('It starts with {. So: {"a": 1}', A),
        ('[TOOL_CALL] {"a": 1}}', A),
        ('The "arguments": {"a": 1}, "quoted" as asked.', A),
        ('Answer: {"a": 1}}', A),
        ('{{"a": 1}}', A),
        ("So \\boxed{[2, 3]}.", [2, 3]),
        ('{"a": 1}, as \\[ x = y \\]', A),
        ('{"a": 1} lies in (0, 1] and [0, 2), see [the notes](x) and [[wiki]] :-]', A),
        ("It opens with {. So: {\"a\": 1}. It closes with }, or `}`, or '}'.", A),
        ('From the set {"x", "y"}: {"a": 1}', A),
        ('a] First this. b] Then {"a": 1}', A),
        ('```json\n{"a": 1}\n```\nI dropped the last 2}', A),
        ('{"a": 1} Then: ```python\nf({"a": 2})', A),
        ('Try {"a": "zero\n</think>\n{"a": 1}', A),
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
        *(
            f'Format: {{"a": 0}}. Answer: {{"a": {bad}}}'
            for bad in [".5", "NaN", "undefined", "unknown", "“x”"]
        ),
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
        "inner: {a: 1}}",
        '{"a": 1}, "b": 2',
        'Example: {"a": 0}. Answer: [see {"a": 1}]',
        'Example: {"a": 0}. Answer: {\\"a\\": 1}',
        '{"note": "</think> [1]", "b": {"a": 1}, and so on}',
    ],
)
def test_extract_never_picks(text, repair):
    assert not lenient_parse(text, extract=True, repair=repair).success


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        *((f"<{tag}>", f"</{tag}>") for tag in ["think", "thinking", "thought", "reasoning"]),
        ("[THINK]", "[/THINK]"),
        ("<|channel>thought\n", "<channel|>"),
        ("<|open|>think<|sep|>", "<|close|>think<|sep|>"),
        ("<|channel|>analysis<|message|>", "<|end|>"),
    ],
)
def test_a_draft_in_reasoning_is_no_answer(opening, closing):
    draft = 'Say\n```json\n{"a": 0}\n```\nor <tool_call><function=f>, or [1, '
    assert lenient_parse(f'{opening}{draft}{closing}{{"a": 1}}', extract=True).data == A
    assert "ends early" in lenient_parse(f'{opening}{{"a": 0}}', extract=True).errors[0]
    if closing != "<|end|>":
        assert lenient_parse(f'{draft}{closing}{{"a": 1}}', extract=True).data == A


@pytest.mark.parametrize(
    ("format", "call"),
    [
        (
            "qwen-xml",
            "<tool_call>\n<function=f>\n<parameter=o>\n{}\n</parameter>\n</function>\n</tool_call>",
        ),
        ("glm", "<tool_call>f<arg_key>o</arg_key><arg_value>[1]</arg_value></tool_call>"),
        ("mistral", '[TOOL_CALLS]f[ARGS]{"a": 1}'),
        ("harmony", '<|channel|>commentary to=functions.f<|message|>{"a": 1}'),
        ("gemma", "<|tool_call>call:f{a:1}<tool_call|>"),
        ("pythonic", '[f(o={"a": 1})]'),
        ("hermes", '<tool_call>{"name": "f"}</tool_call><tool_call>{"name": "g"}</tool_call>'),
    ],
)
def test_calls_are_left_to_read_text(format, call):
    for text in (call, call + '\nAs in\n```json\n{"a": 0}\n```'):
        (error,) = lenient_parse(text, extract=True, repair=True).errors
        assert f"tools.read_text(text, '{format}')" in error


def test_a_call_that_is_json_beats_its_neighbours():
    text = (
        'Not\n```json\n{"a": 0}\n```\n<tool_call>{"name": "f", "arguments": {"a": 1}}</tool_call>'
    )
    assert lenient_parse(text, extract=True).data == {"name": "f", "arguments": A}
    assert "read_text" in lenient_parse(text, record(a=INTEGER), extract=True).errors[0]


@pytest.mark.parametrize(
    "text", ["I cannot give a string[] here.", "An int[][].", "x[0] is wrong", "- [ ] ask them"]
)
def test_notation_is_no_answer(text):
    assert not lenient_parse(text, extract=True).success
    assert lenient_parse(f"{text}\nSo: [7]", extract=True).data == [7]


@pytest.mark.parametrize(
    "text", [r'["C:\new", "C:\data"]', r'["\sigma", "\theta"]', r'{"a": "\frac{1}{2}", "b": "\pi"}']
)
def test_a_bare_backslash_casts_doubt_on_those_of_other_strings(text):
    assert not lenient_parse(text, repair=True).success


def test_line_breaks_and_indentation_stay_escapes_beside_a_bare_backslash():
    assert lenient_parse(r'["if a:\n\treturn\nelse", "\d+"]', repair=True).data == [
        "if a:\n\treturn\nelse",
        r"\d+",
    ]


def test_a_contract_rules_candidates_out():
    assert (
        lenient_parse('Given {"q": "x"}, I say {"a": 1}', record(a=INTEGER), extract=True).data == A
    )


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
        (r'["\alpha \vec \1"]', [r"\alpha \vec \1"], "backslash"),
        ("[(), (1,), ((2, 3), 4)]", [[], [1], [[2, 3], 4]], "tuple"),
        ('["""a "b"\nc""", \'\'\'d\'\'\']', ['a "b"\nc', "d"], "triple quotes"),
        ('{\u201ca\u201d: \u2018b "c" d\u2019}', {"a": 'b "c" d'}, "curly quotes"),
        ("[.5, -.5, 2., +1, 1_000, 1.e2]", [0.5, -0.5, 2.0, 1, 1000, 100.0], "number"),
        ("[TRUE, fAlse, NULL]", [True, False, None], "lower case"),
        (r"""["it\'s\xa0\033\U0001f600\a"]""", ["it's\xa0\033\U0001f600\a"], "escape of Python"),
        (r"{\n \"a\": \"b\\n\"}", {"a": "b\n"}, "level of escapes"),
    ],
)
def test_each_repair_is_listed(text, value, repair):
    result = lenient_parse(text, repair=True)
    assert result.data == value
    assert [repair in each for each in result.repairs] == [True]


@pytest.mark.parametrize(
    "text",
    [
        *['["C:\\new\\maps"]', "[1 2]", "[1,,2]", "[NaN]", "{a: b}", '["a" "b"]', "[,]", "[01]"],
        *[
            "[(1)]",
            "[1__0]",
            "[1.2.3]",
            "[.]",
            "2.",
            "[none]",
            r'["bin\x64"]',
            r"['\alpha']",
            r'{\"a\": "b"}',
        ],
        '{\u201ca": 1, "b\u201d: 2}',
    ],
)
def test_repair_never_guesses(text):
    assert not lenient_parse(text, repair=True, extract=True).success


def damaged(value, rng):
    """`value` as text, with any of the damage that `repair` lists."""

    def gap():
        return rng.choice(["", "", " ", "\r\n", " /* } ' */ ", ' // "]\n'])

    def string(text):
        quote = rng.choice("\"'")
        raw = rng.random() < 0.5
        escapes = {quote: "\\" + quote, "\\": "\\\\"}
        body = "".join(
            escapes.get(c) or (c if raw or c >= " " else json.dumps(c)[1:-1]) for c in text
        )
        return quote + body + quote

    def container(opening, parts, closing):
        comma = "," if parts and rng.random() < 0.5 else ""
        return opening + ",".join(gap() + part + gap() for part in parts) + comma + gap() + closing

    match value:
        case dict():
            keys = [
                key if key.isidentifier() and rng.random() < 0.5 else string(key) for key in value
            ]
            members = zip(keys, value.values(), strict=True)
            return container(
                "{", [f"{key}{gap()}:{gap()}{damaged(item, rng)}" for key, item in members], "}"
            )
        case list():
            return container("[", [damaged(item, rng) for item in value], "]")
        case str():
            return string(value)
    return rng.choice([repr, json.dumps])(value)


def containers(rng, count):
    tricky = [
        "{}",
        "[1]",
        '{"a": 1}',
        "```json\n[]\n```",
        "it's",
        "// no",
        "a\\b\n",
        "</think>[1]",
        "é😀",
    ]
    for _ in range(count):
        parts = [generate.value(rng), rng.choice(tricky), generate.value(rng)]
        yield rng.choice([parts, dict(zip(["k", "a b", "é"], parts, strict=True))])


def test_a_value_survives_any_mix_of_damage():
    rng = random.Random(6)
    for value in containers(rng, 3000):
        text = damaged(value, rng)
        assert repr(lenient_parse(text, repair=True).data) == repr(value), text
        wrapped = rng.choice(
            ["Sure: {} Done.", "Here:\n```json\n{}\n```\nBye.", "<think>[0</think>{}"]
        ).format(text)
        assert repr(lenient_parse(wrapped, repair=True, extract=True).data) == repr(value), wrapped


def test_no_proper_prefix_succeeds():
    rng = random.Random(7)
    for value in containers(rng, 200):
        for text in (
            json.dumps(value, ensure_ascii=False, indent=rng.choice([None, 1])),
            damaged(value, rng),
        ):
            lead = rng.choice(["", "```json\n", "Sure: "])
            for end, options in itertools.product(range(len(text)), OPTIONS):
                assert not lenient_parse(lead + text[:end], **options).success, (
                    lead + text[:end],
                    options,
                )


def test_what_python_prints_is_read_back():
    rng = random.Random(8)
    for _ in range(2000):
        text = "".join(
            rng.choices("ax01 '\"\\\n\0\a\v\x1b\x7f\xa0\xe9\u200b\U000e0001", k=rng.randrange(6))
        )
        printed = rng.choice([repr, ascii])({text: (text, 1e-7, None)})
        assert lenient_parse(printed, repair=True).data == {text: [text, 1e-7, None]}, printed


PUNCTUATION = "{}[]\",:'"
LEAVES = [
    1,
    -2.5,
    True,
    None,
    "",
    "a b",
    "}",
    "x]",
    "[y",
    "[1]",
    '{"a": 1}',
    "it's",
    "f(",
    "</think>[1]",
    "```sh\n```",
]


def nested(rng, depth):
    items = [
        nested(rng, depth - 1) if depth and rng.random() < 0.5 else rng.choice(LEAVES)
        for _ in range(3)
    ]
    del items[rng.choice([0, 1, 1, 2, 2, 3]) :]
    return rng.choice(
        [items, dict(zip(rng.sample(["k", "a b", "id", "é"], 3), items, strict=False))]
    )


def typos(text):
    for position, character in enumerate(text):
        if character in PUNCTUATION:
            before, after = text[:position], text[position + 1 :]
            yield before + after
            for other in PUNCTUATION:
                yield from (before + other + after, before + other + character + after)


def test_no_typo_gives_a_piece():
    rng = random.Random(9)
    for _ in range(150 * SCALE):
        value = nested(rng, 2)
        text = rng.choice([json.dumps(value), json.dumps(value, indent=1), repr(value)])
        for typo in typos(text):
            # Some typos leave a text that is another value from its first character to its last.
            allowed = (None, value, lenient_parse(typo, repair=True).data)
            wrapped = rng.choice(["{}", "Sure: {} Done.", "Here:\n```json\n{}\n```"]).format(typo)
            for repair in (False, True):
                assert lenient_parse(wrapped, extract=True, repair=repair).data in allowed, (
                    wrapped,
                    text,
                )


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("coerce", [None, lambda data: data])
def test_a_key_may_be_repeated_only_with_the_same_value(coerce, options):
    for text in ['{"a": 1, "a": 2}', '[{"b": {"a": 1, "\\u0061": true}}]']:
        (error,) = lenient_parse(text, coerce, **options).errors
        assert "more than once" in error
    assert lenient_parse('{"a": 1, "a": 1}', coerce, **options).data == A


@pytest.mark.parametrize("coerce", [None, dict[str, int]])
def test_a_value_with_a_repeated_key_stays_a_rival(coerce):
    for text in ["{a: 1, a: 2}", 'Send {"a": 1, "a": 2}, not {"a": 3}.']:
        assert not lenient_parse(text, coerce, extract=True, repair=True).success


@pytest.mark.parametrize(
    "text",
    [
        "Nothing matches, see [1].",
        "Nothing matches [2, 5].",
        "Nothing matches. [1][1]",
        "Nothing matches.\nSource: [4]",
        "Nothing matches.\n\n[1] The manual",
    ],
)
def test_a_citation_is_never_the_answer(text):
    (error,) = lenient_parse(text, list[int], extract=True).errors
    assert "citation" in error


@pytest.mark.parametrize(
    ("text", "data"),
    [
        ("The ids are [1].", [1]),
        ("Ids: [2, 5]", [2, 5]),
        ("Here you go\n[1]\nBye.", [1]),
        ("Delete `[1]` now.", [1]),
        ("Delete [5, 0] now.", [5, 0]),
    ],
)
def test_a_list_that_the_text_presents_is_no_citation(text, data):
    assert lenient_parse(text, list[int], extract=True).data == data


@pytest.mark.parametrize(
    "remark", ['It starts with "a, ["', 'Mind the "{".', "Mind the '[' there."]
)
def test_a_bracket_that_ends_a_quotation_hides_no_value(remark):
    for text in [f'{remark}\n\n{{\n  "a": 1\n}}', f'{{"a": 1}}\n{remark}']:
        assert lenient_parse(text, extract=True, repair=True).data == A
