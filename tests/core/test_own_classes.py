"""A call builds what Pydantic or msgspec would have built from the same JSON, whoever does the
building.

The documented differences:

1. A class is closed unless it sets `extra`: an unknown key is an error, where the library would
ignore it. 2. A number for a Pydantic `Decimal` is read exactly, as if it were a string. 3. A strict
mode's rewrites are undone first. There, null for an optional field means that it is absent.
"""

import copy
import datetime as dt
import json
import pickle
import random
import uuid
from collections import Counter
from typing import Any, NamedTuple

import msgspec
import pydantic
import pytest

from tests.core.own_classes import Models, Structs, text_of
from toolwire import ValidationError, Validator, assert_dto, tool_for

FAMILIES = 120
ODDNESS = [0, 0, 0, 0.03, 0.05, 0.08, 0.1, 0.15, 0.2, 0.3]
REFUSED = object()

# A default need not be of its field's type, and a dump warns of that.
pytestmark = pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")


class Outcome(NamedTuple):
    value: Any
    runs: Counter


def outcome(family, read, given, refusal):
    family.module.RUNS.clear()
    try:
        value = read(given)
    except refusal:
        value = REFUSED
    return Outcome(value, family.module.RUNS.copy())


def by_library(family, text):
    if isinstance(family, Models):
        return outcome(family, family.cls.model_validate_json, text, pydantic.ValidationError)
    return outcome(
        family,
        lambda text: msgspec.json.decode(text, type=family.cls),
        text,
        msgspec.ValidationError,
    )


def parts_of(value):
    """What an object holds, in its own order; None for a scalar."""
    if isinstance(value, pydantic.BaseModel):
        return [
            vars(value),
            value.__pydantic_fields_set__,
            value.__pydantic_extra__,
            value.__pydantic_private__,
        ]
    if isinstance(value, msgspec.Struct):
        return list(msgspec.structs.astuple(value))
    if isinstance(value, dict):
        return [part for pair in value.items() for part in pair]
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    return list(value) if isinstance(value, list | tuple) else None


def portrait(value):
    """Equal only for values that are alike in type, order and spelling, at every depth."""
    if (parts := parts_of(value)) is not None:
        return type(value), [portrait(part) for part in parts]
    if isinstance(value, dt.datetime | dt.time):
        return type(value), repr(value), type(value.tzinfo), value.utcoffset()
    return type(value), repr(value), value.is_safe if isinstance(value, uuid.UUID) else None


def mutable_parts(value):
    own = (
        [id(value)]
        if isinstance(value, list | dict | set | pydantic.BaseModel | msgspec.Struct)
        else []
    )
    return own + [each for part in parts_of(value) or () for each in mutable_parts(part)]


def uses(value):
    """What a program goes on to do with an instance."""
    copies = [copy.copy(value), copy.deepcopy(value), pickle.loads(pickle.dumps(value))]
    if isinstance(value, msgspec.Struct):
        return [*copies, msgspec.structs.replace(value), msgspec.structs.asdict(value)]
    dumps = [
        value.model_dump(),
        value.model_dump(exclude_unset=True, by_alias=True),
        value.model_fields_set,
    ]
    return [*copies, value.model_copy(deep=True), *dumps]


def check(family, read, given, expected, has_unknown_key, *, is_thorough=False):
    """Holds `read(given)` to the library's outcome, and says whether the call was accepted."""
    story = f"{family.source}\ncall: {given!r}"
    before = portrait(given)
    found = outcome(family, read, given, ValidationError)
    assert portrait(given) == before, story
    assert found.runs["validator"] <= expected.runs["validator"], story
    if has_unknown_key or expected.value is REFUSED:
        assert found.value is REFUSED, story
        return False
    assert found.value is not REFUSED, story
    assert portrait(found.value) == portrait(expected.value), story
    assert found.runs == expected.runs, story
    again = read(given)
    held = mutable_parts([found.value, again, expected.value, given])
    assert len(held) == len(set(held)), f"a mutable part is shared: {story}"
    if is_thorough:
        assert portrait(uses(found.value)) == portrait(uses(expected.value)), story
    return True


def strict_takes(strict, data):
    try:
        strict.encode(data)
    except ValidationError:
        return False
    return True


@pytest.mark.parametrize("first_seed", range(0, FAMILIES, 20))
@pytest.mark.parametrize("library", [Models, Structs])
def test_a_call_builds_what_the_library_builds(library, first_seed):
    verdicts = Counter()
    for seed in range(first_seed, first_seed + 20):
        family, rng = library(seed), random.Random(seed)
        validator, spec = Validator(family.cls), tool_for(family.cls, "json-schema")
        strict = tool_for(family.cls, "openai-strict", fallback="json-string")
        for oddness in ODDNESS * 2:
            call, draw = family.call(rng, oddness)
            text = text_of(call)
            data = json.loads(text)
            closed = draw.has_unknown_key

            expected = by_library(family, text_of(call, quote_decimals=True))
            accepted = check(
                family, validator.validate_json, text, expected, closed, is_thorough=True
            )
            verdicts[accepted, draw.is_odd] += 1
            check(family, lambda text: assert_dto(spec, text), text, expected, closed)  # noqa: B023
            check(family, validator.validate_json, text.encode(), expected, closed)

            if text != text_of(call, quote_decimals=True):
                continue  # Once parsed, such a number has lost its spelling.
            expected = by_library(family, json.dumps(data))
            check(family, validator.validate, data, expected, closed, is_thorough=True)
            check(family, lambda data: assert_dto(spec, data), data, expected, closed)  # noqa: B023

            if "surplus" in text or (draw.is_odd and not strict_takes(strict, data)):
                continue  # A strict mode offers the declared keys alone.
            wire = strict.encode(data, validate=False)
            expected = by_library(family, json.dumps(strict.decode(wire)))
            for given in (wire, json.dumps(wire)):
                check(family, lambda given: assert_dto(strict, given), given, expected, closed)  # noqa: B023
    # Valid calls, odd ones that are taken all the same, and refused ones were all met.
    assert min(verdicts[True, False], verdicts[True, True], verdicts[False, True]) >= 3, verdicts
