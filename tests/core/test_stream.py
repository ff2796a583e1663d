"""`validator.stream()`."""

import json
import random
from dataclasses import dataclass

import pytest

from tests.core import generate
from tests.core.helpers import INTEGER, STRING, record
from toolwire import ValidationError, Validator, assert_dto, tool_for

CALL = record(
    unit={"enum": ["celsius", "kelvin"]},
    code={"type": "string", "maxLength": 3},
    days={"type": "array", "items": {"type": "integer", "maximum": 7}, "maxItems": 2},
    place={"anyOf": [record(city=STRING), record(zip=INTEGER)]},
    optional=["unit", "code", "days", "place"],
) | {"additionalProperties": False}


def test_partial_shows_open_strings_but_no_unfinished_numbers_or_keys():
    stream = Validator({}).stream()
    assert stream.partial is None
    for chunk, partial in [
        ('{"te', {}),
        ('xt": "a\\', {"text": "a"}),
        ("ud83d", {"text": "a"}),
        ('\\ude00", "n": [1', {"text": "a😀", "n": []}),
        ("2, tr", {"text": "a😀", "n": [12]}),
        ("ue]}", {"text": "a😀", "n": [12, True]}),
    ]:
        stream.feed(chunk)
        assert stream.partial == partial
    assert stream.finish() == partial


def test_a_string_taken_from_partial_does_not_change():
    stream = Validator({}).stream()
    stream.feed('["ab')
    stream.feed("cd")
    taken = stream.partial[0]
    stream.feed("ef")
    assert (taken, stream.partial) == ("abcd", ["abcdef"])


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("[", ()),
        ('{"unit": "cx', ("unit",)),
        ('{"unti"', ("unti",)),
        ('{"code": "abcd', ("code",)),
        ('{"code": 1', ("code",)),
        ('{"days": [8,', ("days", 0)),
        ('{"days": [1, 2,', ("days",)),
        ('{"code": "", "code"', ("code",)),
        ('{"place": {"city": 1}', ("place", "city")),
        ("{} x", ()),
    ],
)
def test_feed_raises_at_the_first_character_that_settles_it(text, path):
    stream = Validator(CALL).stream()
    for character in text[:-1]:
        stream.feed(character)
    for step in (lambda: stream.feed(text[-1]), lambda: stream.feed(" "), stream.finish):
        with pytest.raises(ValidationError) as caught:
            step()
        assert caught.value.issues[0].path == path


def test_finish_decodes_the_wire_form():
    @dataclass
    class Stock:
        counts: dict[str, int]
        note: str = "none"

    stream = tool_for(Stock, "openai-strict").validator.stream()
    stream.feed('{"counts": [{"key": "a", "value": 1}], "note": null')
    with pytest.raises(ValidationError, match="ends early"):
        stream.finish()
    stream.feed("}")
    assert stream.partial == {"counts": [{"key": "a", "value": 1}], "note": None}
    assert stream.finish() == Stock({"a": 1})
    assert Validator(CALL).stream().finish() == {}


def outcome(read, *args):
    try:
        return repr(read(*args))
    except ValidationError:
        return None


def streamed(validator, text, rng):
    stream, start = validator.stream(), 0
    while start < len(text):
        end = start + rng.choice([1, 1, 2, 3, 7, 40])
        stream.feed(text[start:end])
        start = end
    return stream.finish()


def test_any_chunking_gives_the_one_shot_result():
    rng = random.Random(8)
    accepted = 0
    for _ in range(600):
        schema, make = generate.tool_document(rng)
        spec = tool_for(
            schema, rng.choice(["openai-strict", "gemini", "mcp"]), "call", fallback="json-string"
        )
        valid = filter(Validator(schema).is_valid, [make() for _ in range(3)])
        cases = [
            (spec.validator, spec.encode(value))
            for value in valid
            if spec.parameters.get("properties")
        ]
        wild = Validator(generate.wild_document(rng))
        cases += [(wild, generate.value(rng)) for _ in range(4)] + [
            (Validator({}), ["é😀\n\\", generate.value(rng)])
        ]
        for validator, value in cases:
            text = json.dumps(value, ensure_ascii=rng.random() < 0.5)
            text = rng.choice(
                [text, text.encode(), text.encode("utf-8-sig"), text[: rng.randint(0, len(text))]]
            )
            expected = outcome(assert_dto, validator, text)
            assert outcome(streamed, validator, text, rng) == expected, text
            accepted += expected is not None
    assert accepted > 1000


def test_a_string_that_was_taken_from_partial_never_changes():
    rng, stream, sent, kept = random.Random(1), Validator({}).stream(), "", {}
    stream.feed('["')
    for _ in range(2000):
        piece = "".join(rng.choices("abé€😀", weights=[200, 200, 1, 1, 1], k=rng.randrange(4)))
        stream.feed(piece)
        sent += piece
        assert stream.partial == [sent]
        if rng.random() < 0.7:
            kept[rng.choice([0, 0, 0, 1])] = stream.partial[0], len(sent)
        assert all(shown == sent[:length] for shown, length in kept.values())


@pytest.mark.parametrize("absent", [0, 1, 63, 64, 65, 129])
def test_a_required_key_is_missed_wherever_it_stands_among_many(absent):
    names = [f"p{n}" for n in range(130)]
    required = ["p0", "p63", "p64", "p129"]
    validator = Validator({"properties": dict.fromkeys(names, True), "required": required})
    text = json.dumps({name: 1 for name in names if name != names[absent]})
    for read in (validator.validate_json, lambda text: validator.stream().feed(text)):
        if names[absent] in required:
            with pytest.raises(ValidationError, match=f"p{absent}: this key is required"):
                read(text)
        else:
            read(text)
