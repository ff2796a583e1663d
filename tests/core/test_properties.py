"""Seeded property tests against independent oracles."""

import json
import os
import random
import time
from functools import partial

import jsonschema_rs
import pytest

from tests.core import generate
from tests.core.dialect_rules import PROVIDERS, as_json_schema, broken_rules
from toolwire import SchemaError, ValidationError, Validator, assert_dto, lenient_parse, tool_for

SCALE = int(os.environ.get("TOOLWIRE_PROPERTY_SCALE", "1"))


# Rewriting one of these takes milliseconds. The bound is on processor time, and only tells that
# from a blow-up.
MOST_SECONDS = 2


def rewritten(schema, provider):
    start = time.process_time()
    spec = tool_for(schema, provider, "call", fallback="json-string")
    assert time.process_time() - start < MOST_SECONDS, schema
    assert len(json.dumps(spec.parameters)) <= 2000 + 20 * len(json.dumps(schema)), schema
    assert list(broken_rules(provider, spec.parameters)) == [], schema
    return spec


def outcome(read, *args):
    try:
        return True, read(*args)
    except ValidationError as error:
        assert 1 <= len(error.issues) <= 20
        return False, error.issues


def streamed(validator, text):
    stream = validator.stream()
    stream.feed(text)
    return stream.finish()


def wild_document(rng):
    return generate.wild_document(rng), lambda: generate.value(rng)


def damaged_recursive_document(rng):
    schema, make = generate.recursive_document(rng)
    return schema, lambda: json.loads(json.dumps(make()).replace("7", rng.choice(["7", "null"]), 1))


@pytest.mark.parametrize(
    ("document", "count"),
    [(wild_document, 1500), (generate.keyed_document, 1000), (damaged_recursive_document, 100)],
)
def test_the_plan_agrees_with_the_jsonschema_crate(document, count):
    rng = random.Random(1)
    verdicts = set()
    for _ in range(count * SCALE):
        schema, make = document(rng)
        oracle, validator = (
            jsonschema_rs.validator_for(schema, validate_formats=True),
            Validator(schema),
        )
        for _ in range(15):
            value = make()
            expected = oracle.is_valid(value)
            from_data, from_text = (
                outcome(validator.validate, value),
                outcome(validator.validate_json, json.dumps(value)),
            )
            assert from_data[0] == from_text[0] == validator.is_valid(value) == expected, (
                schema,
                value,
            )
            assert not expected or from_data[1] == from_text[1] == value, (schema, value)
            assert validator.check_many([json.dumps(value)], threads=1) == [expected], (
                schema,
                value,
            )
            assert outcome(streamed, validator, json.dumps(value))[0] == expected, (schema, value)
            is_taken, coerced = outcome(partial(assert_dto, lax=True), validator, json.dumps(value))
            assert oracle.is_valid(coerced) if is_taken else not expected, (schema, value)
            verdicts.add(expected)
    assert verdicts == {True, False}


def strict_loads(text):
    """`json.loads`, less what the design rules out: NaN, infinities and lone surrogates."""
    value = json.loads(text)
    # Pairs keep the values of repeated keys, which must be readable too.
    json.dumps(
        json.loads(text, object_pairs_hook=list), allow_nan=False, ensure_ascii=False
    ).encode()
    return value


def test_the_reader_agrees_with_json_loads():
    rng = random.Random(2)
    pieces = [
        *'{}[]",:\\ \n\t-+.eE0129ué\x01',
        "\\u",
        "\\ud83d",
        "\\ude00",
        "true",
        "null",
        "NaN",
        "1e999",
        "00",
    ]
    for _ in range(20_000 * SCALE):
        text = json.dumps(
            generate.value(rng), ensure_ascii=rng.random() < 0.5, indent=rng.choice([None, 1])
        )
        for _ in range(rng.randrange(3)):
            at = rng.randint(0, len(text))
            text = text[:at] + rng.choice(["", *pieces]) + text[at + rng.randrange(2) :]
        if text.lstrip().startswith("`"):
            continue
        try:
            expected = True, repr(strict_loads(text))
        except ValueError:
            expected = False, "None"
        for given in (text, text.encode()):
            result = lenient_parse(given)
            assert (result.success, repr(result.data)) == expected, text


def test_strings_of_every_length_and_width_are_read_exactly():
    rng = random.Random(3)
    validator = Validator({"type": "string"})
    for length in range(400):
        for alphabet in ("ab", 'abcdefghijklm\n"\\', "aaaaaaaaaé", "aaé€", "aaaaaaaa€😀\n\x00"):
            string = "".join(rng.choices(alphabet, k=length))
            for ensure_ascii in (False, True):
                read = validator.validate_json(json.dumps(string, ensure_ascii=ensure_ascii))
                assert (read, hash(read), read.isascii()) == (
                    string,
                    hash(string),
                    string.isascii(),
                )


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize(
    ("generator", "count"), [(generate.tool_document, 400), (generate.recursive_document, 25)]
)
def test_the_round_trip_law(provider, generator, count):
    rng = random.Random(4)
    checked = uncarried = 0
    for _ in range(count * SCALE):
        schema, make = generator(rng)
        spec = rewritten(schema, provider)
        document, declared = (
            jsonschema_rs.validator_for(as_json_schema(spec.parameters)),
            Validator(schema),
        )
        if schema.keys() == {"$defs"} or (schema.get("type") == "object" and len(schema) == 2):
            continue  # an empty root stands for no arguments
        for value in filter(declared.is_valid, [make() for _ in range(8)]):
            encodes, wire = outcome(spec.encode, value)
            if not encodes:
                # Made for one member of a oneOf, but valid only as the undeclared keys of another.
                assert "oneOf" in str(schema) and wire[0].code == "not_encodable", (schema, value)
                uncarried += 1
                continue
            assert document.is_valid(wire), (schema, value)
            assert spec.validator.validate(wire) == assert_dto(spec, json.dumps(wire)) == value, (
                schema,
                value,
            )
            assert spec.decode(wire) == value, (schema, value)
            checked += 1
    assert checked > max(2.5 * count, 200 * uncarried)


@pytest.mark.parametrize(
    "provider",
    ["openai", "openai-strict", "anthropic-strict", "gemini", "gemini-json-schema", "bedrock"],
)
def test_whatever_a_spec_accepts_is_valid_as_declared(provider):
    rng = random.Random(5)
    accepted = 0
    for _ in range(500 * SCALE):
        schema, make = rng.choice([wild_document, wild_document, generate.keyed_document])(rng)
        try:
            spec = rewritten(schema, provider)
        except SchemaError:
            continue
        oracle = jsonschema_rs.validator_for(schema, validate_formats=True)
        for _ in range(10):
            value = make()
            encodes, wire = outcome(spec.encode, value)
            if encodes:
                assert spec.validator.validate(wire) == value, (schema, value)
            for sent in (value, {"value": value}, {"value": json.dumps(value)}):
                is_valid, decoded = outcome(spec.validator.validate, sent)
                assert not is_valid or oracle.is_valid(decoded), (schema, sent)
                accepted += is_valid
    assert accepted > 100
