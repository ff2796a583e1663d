"""A call builds what Pydantic or msgspec would have built from the same JSON, whoever does the
building.

The documented differences:

1. A class is closed unless it sets `extra`: an unknown key is an error.
2. A number for a Pydantic `Decimal` is read exactly, as if it were a string.
3. A strict mode's rewrites are undone first. There, null for an optional field means absent.

The user's code is called just as the library would call it, also when the call is refused.
"""

import copy
import datetime as dt
import functools
import json
import pickle
import random
import uuid
from collections import Counter
from typing import Any, NamedTuple

import msgspec
import pydantic
import pydantic_core
import pytest

from tests.core.own_classes import Models, Structs, text_of
from toolwire import ValidationError, Validator, assert_dto, tool_for
from toolwire._declarations import translate
from toolwire._native import Engine

FAMILIES = 120
ODDNESS = [0, 0, 0, 0.03, 0.05, 0.08, 0.1, 0.15, 0.2, 0.3]
REFUSED = object()
# What is raised where nothing takes up a validator's signal.
UNCAUGHT = (pydantic_core.SchemaError, pydantic_core.PydanticOmit, pydantic_core.PydanticUseDefault)

# A default need not be of its field's type, and a dump warns of that.
pytestmark = pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")


class Outcome(NamedTuple):
    value: Any
    log: list
    error: Exception | None


def outcome(family, read, given, refusal):
    family.module.LOG.clear()
    try:
        return Outcome(read(given), family.module.LOG.copy(), None)
    except (refusal, *UNCAUGHT) as error:
        return Outcome(REFUSED, family.module.LOG.copy(), error)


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


def story_of(family, given):
    return f"{family.source}\ncall: {given!r}"


def is_refused_early(error):
    codes = {issue.code for issue in getattr(error, "issues", ())}
    return not codes.isdisjoint(["unknown_key", "not_allowed"])


def check(family, read, given, expected, has_unknown_key, *, is_thorough=False):
    """Holds `read(given)` to the library's outcome, and says whether the call was accepted."""
    story = story_of(family, given)
    before = portrait(given)
    found = outcome(family, read, given, ValidationError)
    assert portrait(given) == before, story
    # An unknown key, or a surplus item in a tuple of msgspec's, is refused before any code runs.
    if found.log or found.value is not REFUSED or not is_refused_early(found.error):
        assert found.log == expected.log, story
    if has_unknown_key or expected.value is REFUSED:
        assert found.value is REFUSED, story
        return False
    assert found.value is not REFUSED, story
    assert portrait(found.value) == portrait(expected.value), story
    again = read(given)
    held = mutable_parts([found.value, again, expected.value, given])
    assert len(held) == len(set(held)), f"a mutable part is shared: {story}"
    if is_thorough:
        assert portrait(uses(found.value)) == portrait(uses(expected.value)), story
    return True


def always_handing_over(cls):
    """A reader of the same schema that makes no direct run."""
    schema, hooks, *_ = translate(cls)
    schema["x-toolwire"]["direct"] = False
    return Engine(schema, hooks, True, None, None).validate_json


def complaint(read, text):
    try:
        read(text)
    except ValidationError as error:
        return error.issues
    except UNCAUGHT:
        return UNCAUGHT


def strict_takes(strict, data):
    try:
        strict.encode(data)
    except ValidationError:
        return False
    return True


def check_family(family):
    """Holds each way of reading to the library. Yields whether a call was accepted, and odd."""
    rng = random.Random(family.seed)
    validator = Validator(family.cls)
    hand_over = always_handing_over(family.cls)
    read_plain = functools.partial(assert_dto, tool_for(family.cls, "json-schema"))
    strict = tool_for(family.cls, "openai-strict", fallback="json-string")
    for oddness in ODDNESS * 2:
        call, draw = family.call(rng, oddness)
        text = text_of(call)
        data = json.loads(text)
        closed = draw.has_unknown_key

        expected = by_library(family, text_of(call, quote_decimals=True))
        accepted = check(family, validator.validate_json, text, expected, closed, is_thorough=True)
        yield accepted, draw.is_odd
        check(family, read_plain, text, expected, closed)
        check(family, validator.validate_json, text.encode(), expected, closed)
        if not isinstance(expected.error, UNCAUGHT):
            assert validator.check_many([text]) == [accepted], story_of(family, text)
        if not accepted and isinstance(family, Models):
            said = complaint(validator.validate_json, text)
            assert said == complaint(hand_over, text), story_of(family, text)

        if text != text_of(call, quote_decimals=True):
            continue  # Once parsed, such a number has lost its spelling.
        expected = by_library(family, json.dumps(data))
        check(family, validator.validate, data, expected, closed, is_thorough=True)
        check(family, read_plain, data, expected, closed)

        if "surplus" in text or (draw.is_odd and not strict_takes(strict, data)):
            continue  # A strict mode offers the declared keys alone.
        wire = strict.encode(data, validate=False)
        expected = by_library(family, json.dumps(strict.decode(wire)))
        for given in (wire, json.dumps(wire)):
            check(family, functools.partial(assert_dto, strict), given, expected, closed)


@pytest.mark.parametrize("first_seed", range(0, FAMILIES, 20))
@pytest.mark.parametrize("library", [Models, Structs])
def test_a_call_builds_what_the_library_builds(library, first_seed):
    verdicts = Counter()
    for seed in range(first_seed, first_seed + 20):
        verdicts.update(check_family(library(seed)))
    # Valid calls, odd ones that are taken all the same, and refused ones were all met.
    assert min(verdicts[True, False], verdicts[True, True], verdicts[False, True]) >= 3, verdicts
