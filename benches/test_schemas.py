"""Real schemas that use all of JSON Schema, and the time that a schema takes to compile as it
grows.
"""

import json
import time
from statistics import median, quantiles

import jsonschema_rs
import orjson
import pytest

from tests.core.helpers import INTEGER, STRING, record
from tests.core.test_large_schemas import calculator, optionals
from tests.corpus import corpus_lines
from toolwire import SchemaError, Validator, assert_dto, tool_for

ROW = record(["note"], id=INTEGER, name=STRING, note=STRING)
ROWS = [{"id": n, "name": f"name {n}", "x-tag": "t"} for n in range(50)]
KEYWORDS = {
    "no rule": {"items": ROW},
    "patternProperties": {
        "items": ROW | {"patternProperties": {"^x-": STRING}, "additionalProperties": False}
    },
    "minProperties": {"items": ROW | {"minProperties": 2}},
    "dependentRequired": {"items": ROW | {"dependentRequired": {"note": ["name"]}}},
    "oneOf of required": {
        "items": ROW | {"oneOf": [{"required": ["name"]}, {"required": ["note"]}]}
    },
    "not": {"items": ROW | {"not": {"required": ["note"]}}},
    "if": {
        "items": ROW | {"if": {"properties": {"id": {"const": -1}}}, "then": {"required": ["note"]}}
    },
    "contains": {"items": ROW, "contains": {"properties": {"id": {"const": 25}}}},
    "uniqueItems": {"items": ROW, "uniqueItems": True},
    "unevaluatedProperties": {"items": ROW | {"unevaluatedProperties": STRING}},
}


def speedup(schema, text):
    """The best time of orjson with jsonschema-rs over ours, in turns so short that a slow spell
    hits both.
    """
    ours, is_valid = (
        Validator(schema),
        jsonschema_rs.validator_for(schema, validate_formats=True, offline=True).is_valid,
    )
    texts, loads, our_times, their_times = (
        [text] * max(5, 10_000 // len(text)),
        orjson.loads,
        [],
        [],
    )
    for _ in range(20):
        start = time.perf_counter()
        for each in texts:
            assert_dto(ours, each)
        middle = time.perf_counter()
        for each in texts:
            is_valid(loads(each))
        their_times.append(time.perf_counter() - middle)
        our_times.append(middle - start)
    return min(their_times) / min(our_times)


def test_real_schemas(figures):
    rows = corpus_lines("schemas.jsonl")
    ratios = [
        speedup(row["schema"], json.dumps(row["valid"][0], ensure_ascii=False)) for row in rows
    ]
    slower = sum(ratio < 1 for ratio in ratios) / len(rows)
    figures[f"{len(rows)} real schemas, against orjson + jsonschema-rs"] = (
        f"median {median(ratios):.2f}, lowest tenth {quantiles(ratios, n=10)[0]:.2f}, "
        f"slower on {slower:.1%}"
    )


@pytest.mark.parametrize("provider", ["openai-strict", "anthropic-strict", "gemini"])
def test_real_schemas_as_tools(figures, provider):
    growth, refused = [], 0
    for row in corpus_lines("schemas.jsonl"):
        try:
            sent = tool_for(row["schema"], provider, "call", fallback="json-string").parameters
        except SchemaError:
            refused += 1
        else:
            growth.append(len(json.dumps(sent)) / len(json.dumps(row["schema"])))
    figures[f"real schemas for {provider}"] = (
        f"{refused} refused; size over the schema's: median {median(growth):.1f}, "
        f"most {max(growth):.1f}"
    )


@pytest.mark.parametrize("contender", ["toolwire", "orjson + jsonschema-rs"])
@pytest.mark.parametrize("keyword", KEYWORDS)
def test_keyword(race, keyword, contender):
    schema, text = {"type": "array", **KEYWORDS[keyword]}, json.dumps(ROWS)
    ours, peer = Validator(schema), jsonschema_rs.validator_for(schema)
    action = (
        (lambda: assert_dto(ours, text))
        if contender == "toolwire"
        else lambda: peer.is_valid(orjson.loads(text))
    )
    assert race(f"fifty records, {keyword}", contender, action)


GROWING = {
    "a calculator": lambda size: calculator(4 * size),
    "renamed keys": lambda size: record(
        **{chr(0x4E00 + n): INTEGER for n in range(400 * size * size)}
    ),
    "wide parts": lambda size: record(**{f"k{n}": optionals(30) for n in range(10 * size * size)}),
}


@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.parametrize("provider", ["gemini", "anthropic-strict", "openai-strict"])
@pytest.mark.parametrize("kind", GROWING)
def test_a_larger_schema(race, kind, provider, size):
    schema = GROWING[kind](size)
    contender = f"toolwire, {len(json.dumps(schema)) / 1e3:.0f} kB"
    assert race(
        f"tool_for, {kind}, {provider}",
        contender,
        lambda: tool_for(schema, provider, "t", fallback="json-string"),
    )
