"""The cost of one call.

Each contender runs the same loop, with its own statement written into it.
"""

import json
import random

import fastjsonschema
import json_repair
import jsonschema_rs
import msgspec
import orjson
import pydantic
import pytest

from benches.workloads import (
    SIZES,
    compact,
    dataclass,
    msgspec_dict,
    msgspec_struct,
    pydantic_model,
    workload,
)
from tests.core.dialect_rules import uses_declared_keys
from toolwire import ValidationError, assert_dto, lenient_parse, tool_for

NAMES = {
    "assert_dto": assert_dto,
    "lenient_parse": lenient_parse,
    "loads": orjson.loads,
    "repair": json_repair.loads,
}
UNFENCED = "sent.strip().removeprefix('```json').removesuffix('```')"


def spec(schema):
    return tool_for(schema, "anthropic", "call")


def nothing(schema):
    return None


def crate(schema):
    return jsonschema_rs.validator_for(schema, offline=True).validate


def fast(schema):
    return fastjsonschema.compile(schema, use_default=False)


# What each contender makes of a schema, and its statement.
OURS = {"toolwire": (spec, "assert_dto(made, sent)")}
ORJSON = {"orjson.loads, no validation": (nothing, "loads(sent)")}
PYDANTIC = {"Pydantic": (lambda schema: pydantic_model(schema).model_validate_json, "made(sent)")}
TEXT = {
    **OURS,
    **ORJSON,
    "msgspec to dicts": (
        lambda schema: msgspec.json.Decoder(msgspec_dict(schema)).decode,
        "made(sent)",
    ),
    "msgspec to Structs": (
        lambda schema: msgspec.json.Decoder(msgspec_struct(schema)).decode,
        "made(sent)",
    ),
    "orjson + jsonschema-rs": (crate, "made(loads(sent))"),
    **PYDANTIC,
    "orjson + fastjsonschema": (fast, "made(loads(sent))"),
}
DATA = {**OURS, "jsonschema-rs": (crate, "made(sent)"), "fastjsonschema": (fast, "made(sent)")}
FENCED = {
    "toolwire": (spec, "lenient_parse(sent, made)"),
    "strip fence + orjson.loads": (nothing, f"loads({UNFENCED})"),
    "json-repair": (nothing, "repair(sent)"),
}


def run(race, group, name, statement, calls, errors=()):
    """`calls` holds pairs of `made` and `sent`."""
    calls = calls * max(1, 20_000 // sum(len(str(sent)) for _, sent in calls))
    if errors:
        statement = f"try: {statement}\n  except errors: pass"
    scope = NAMES | {"calls": calls, "errors": errors}
    exec(f"def loop():\n for made, sent in calls:\n  {statement}", scope)
    race(group, name, scope["loop"], len(calls))


def prepared(size, make, write):
    return [
        (made, write(value))
        for schema, values in workload(size)
        for made in [make(schema)]
        for value in values
    ]


@pytest.mark.parametrize("name", TEXT)
@pytest.mark.parametrize("size", SIZES)
def test_text(race, size, name):
    make, statement = TEXT[name]
    run(race, f"text, {size}", name, statement, prepared(size, make, compact))


@pytest.mark.parametrize("name", DATA)
@pytest.mark.parametrize("size", SIZES)
def test_parsed_data(race, size, name):
    make, statement = DATA[name]
    run(
        race,
        f"parsed data, {size}",
        name,
        statement,
        prepared(size, make, lambda value: json.loads(compact(value))),
    )


@pytest.mark.parametrize("name", FENCED)
@pytest.mark.parametrize("size", SIZES)
def test_fenced_text(race, size, name):
    make, statement = FENCED[name]
    calls = prepared(
        size, make, lambda value: f"```json\n{json.dumps(value, indent=2, ensure_ascii=False)}\n```"
    )
    run(race, f"fenced text, {size}", name, statement, calls)


@pytest.mark.parametrize("name", [*OURS, *PYDANTIC])
@pytest.mark.parametrize("size", SIZES)
def test_strict_spec(race, size, name):
    """Both read the same calls: toolwire in the wire form, with a null for each key that is left
    out.
    """
    calls = []
    for schema, values in workload(size):
        strict, theirs = (
            tool_for(schema, "openai-strict", "call"),
            pydantic_model(schema).model_validate_json,
        )
        for value in (value for value in values if uses_declared_keys(schema, value)):
            calls.append(
                (strict, compact(strict.encode(value)))
                if name in OURS
                else (theirs, compact(value))
            )
    run(race, f"strict spec, {size}", name, TEXT[name][1], calls)


@pytest.mark.parametrize("name", [*OURS, *PYDANTIC])
@pytest.mark.parametrize("size", SIZES[1:])
def test_dataclass(race, size, name):
    make = (lambda schema: spec(dataclass(schema))) if name in OURS else TEXT[name][0]
    run(race, f"dataclass, {size}", name, TEXT[name][1], prepared(size, make, compact))


@pytest.mark.parametrize("name", [*OURS, "orjson + jsonschema-rs"])
@pytest.mark.parametrize("size", SIZES[1:])
def test_outside_the_plan(race, size, name):
    """A keyword at the root that the plan leaves to the `jsonschema` crate."""
    make, statement = TEXT[name]
    calls = prepared(
        size, lambda schema: make(schema | {"unevaluatedProperties": False, "anyOf": [{}]}), compact
    )
    run(race, f"outside the plan, {size}", name, statement, calls)


def rebuilt(value, order=lambda items: items, string=lambda text: text):
    match value:
        case dict():
            return {key: rebuilt(item, order, string) for key, item in order(list(value.items()))}
        case list():
            return [rebuilt(item, order, string) for item in value]
    return string(value) if isinstance(value, str) else value


@pytest.mark.parametrize("name", [*OURS, *ORJSON])
@pytest.mark.parametrize("size", SIZES[:4])
def test_shuffled_keys(race, size, name):
    """Each object has an order of its own, in each of eight calls."""
    make, statement = TEXT[name]
    rng = random.Random(1)
    shuffled = prepared(size, make, lambda value: value) * 8
    calls = [
        (made, compact(rebuilt(value, lambda items: rng.sample(items, len(items)))))
        for made, value in shuffled
    ]
    run(race, f"shuffled keys, {size}", name, statement, calls)


@pytest.mark.parametrize("name", [*OURS, *ORJSON])
@pytest.mark.parametrize("escaped", [False, True])
@pytest.mark.parametrize("letters", ["áéíóú", "あえいおう"])
@pytest.mark.parametrize("size", SIZES[1:])
def test_non_ascii_text(race, size, letters, escaped, name):
    """Every vowel of every string is replaced, except in the choices of an enum."""
    ((schema, _),) = workload(size)
    table, (make, statement) = str.maketrans("aeiou", letters), TEXT[name]

    def write(value):
        value = rebuilt(
            value, string=lambda text: text if repr(text) in repr(schema) else text.translate(table)
        )
        return json.dumps(value, separators=(",", ":"), ensure_ascii=escaped)

    group = f"non-ASCII text, {size}, {letters[0]}{', escaped' * escaped}"
    run(race, group, name, statement, prepared(size, make, write))


@pytest.mark.parametrize("name", [*OURS, *PYDANTIC])
@pytest.mark.parametrize("fault", ["wrong type", "missing key"])
@pytest.mark.parametrize("size", SIZES[1:3])
def test_failing_call(race, size, fault, name):
    def write(value):
        first, *others = value
        return compact(
            {first: None} | {key: value[key] for key in others}
            if fault == "wrong type"
            else {key: value[key] for key in others}
        )

    make, statement = TEXT[name]
    calls, errors = prepared(size, make, write), (ValidationError, pydantic.ValidationError)
    with pytest.raises(errors):
        eval(statement, NAMES | dict(zip(["made", "sent"], calls[0], strict=True)))
    run(race, f"failing call, {size}, {fault}", name, statement, calls, errors)


@pytest.mark.parametrize(
    "name", ["toolwire", "toolwire, openai-strict", "toolwire, gemini", "jsonschema-rs"]
)
def test_compiling(race, name):
    schemas = [schema for schema, _ in workload("real")]
    provider = name.partition(", ")[2] or "anthropic"

    def ours():
        return [tool_for(schema, provider, "call") for schema in schemas]

    def theirs():
        return [jsonschema_rs.validator_for(schema, offline=True) for schema in schemas]

    race("compiling a real tool", name, theirs if name == "jsonschema-rs" else ours, len(schemas))
