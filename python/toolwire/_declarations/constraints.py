"""`Annotated` metadata as keywords.

What JSON Schema has no keyword for is said in words and checked by a hook.
"""

import datetime
import decimal
import operator
import re
import zoneinfo
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import annotated_types

from toolwire._declarations.bindings import BINDING, Hooks, Schema
from toolwire._errors import ValidationError
from toolwire._native import Issue
from toolwire._records.column_types import Format

# annotated-types, msgspec and Pydantic all spell these attributes alike.
_BOUNDS: dict[str, tuple[str, str, Callable[[Any, Any], Any]]] = {
    "ge": ("minimum", "at least", operator.ge),
    "gt": ("exclusiveMinimum", "more than", operator.gt),
    "le": ("maximum", "at most", operator.le),
    "lt": ("exclusiveMaximum", "less than", operator.lt),
    "multiple_of": ("multipleOf", "a multiple of", lambda value, step: value % step == 0),
}
_LENGTHS = {
    "min_length": ("min", "at least", operator.ge),
    "max_length": ("max", "at most", operator.le),
}
_COUNTED = {"string": "Length", "array": "Items", "object": "Properties"}
_Check = Callable[[str, Callable[[Any], object]], None]
_ORDERED_CODECS = ("decimal", "date-time", "date", "time", "duration")


def description_in(metadata: list[Any]) -> str | None:
    """The last one given: a plain string, a `Doc`, or the `description` of a library's metadata."""
    for item in reversed(metadata):
        for text in (
            item,
            getattr(item, "documentation", None),
            getattr(item, "description", None),
        ):
            if isinstance(text, str):
                return text
    return None


def constraints_in(metadata: list[Any]) -> Iterator[tuple[str, Any]]:
    """The name and the value of each constraint, whichever library states it."""
    for item in metadata:
        digits = (getattr(item, "max_digits", None), getattr(item, "decimal_places", None))
        if isinstance(item, Format):
            yield "format", item.name
        elif isinstance(item, annotated_types.Predicate):
            yield "predicate", item.func
        elif isinstance(item, annotated_types.Not):
            yield "predicate", item
        elif isinstance(item, annotated_types.Timezone):
            yield "tz", item.tz is not None
            if item.tz not in (None, ...):
                yield "zone", item.tz
        elif digits != (None, None):
            yield "digits", digits
        elif isinstance(getattr(item, "tz", None), bool):
            yield "tz", item.tz
        for name in (*_BOUNDS, *_LENGTHS, "pattern"):
            if (value := getattr(item, name, None)) is not None:
                yield name, value


def decimal_rules(options: Mapping[str, Any]) -> list[str]:
    """The constraints among a library's options for a decimal, in words."""
    words = {name: f"{bound[1]} {{}}" for name, bound in _BOUNDS.items()}
    words |= {"max_digits": "at most {} digits", "decimal_places": "at most {} decimal places"}
    return [
        phrase.format(options[name])
        for name, phrase in words.items()
        if options.get(name) is not None
    ]


def flagged_pattern(pattern: object) -> str:
    """A compiled pattern in words, if it has flags: JSON Schema's `pattern` cannot carry them."""
    if not isinstance(pattern, re.Pattern):
        return ""
    flags = ", ".join(str(flag.name) for flag in re.RegexFlag(pattern.flags) & ~re.UNICODE)
    return flags and f"a match for the Python pattern {pattern.pattern} with {flags}"


def constrain(schema: Schema, name: str, value: Any, hooks: Hooks) -> bool:
    """Adds one constraint. Returns False if it does not apply to this type."""
    kind = str(schema.get("type"))
    codec = schema.get(BINDING, {}).get("codec")
    is_time = codec in ("date-time", "time")
    check = partial(_check, schema, hooks)
    if name == "format":
        schema["format"] = value
    elif name == "predicate":
        check(f"a value that passes {getattr(value, '__name__', 'its predicate')}", value)
    elif name in _BOUNDS and kind in ("integer", "number"):
        number = float(value) if isinstance(value, decimal.Decimal) else value
        _keyword(schema, _BOUNDS[name][0], number)
    elif name in _BOUNDS and codec in _ORDERED_CODECS:
        _bound(check, name, decimal.Decimal(str(value)) if codec == "decimal" else value)
    elif name in _LENGTHS and codec == "base64":
        _, words, holds = _LENGTHS[name]
        check(f"{words} {value} bytes", lambda given: holds(len(given), value))
    elif name in _LENGTHS and kind in _COUNTED:
        _keyword(schema, _LENGTHS[name][0] + _COUNTED[kind], value)
    elif name == "pattern" and kind == "string" and (words := flagged_pattern(value)):
        check(words, lambda given: value.search(str(given)))
    elif name == "pattern" and kind == "string":
        _keyword(schema, "pattern", getattr(value, "pattern", value))
    elif name == "zone" and is_time:
        return _zone(check, value, codec)
    elif name == "tz" and is_time:
        _offset(check, value)
    elif name == "digits" and codec == "decimal":
        _digits(schema, check, *value)
    else:
        return False
    return True


def _bound(check: _Check, name: str, limit: Any) -> None:
    """A bound on a decimal, a date, a time or a duration."""
    _, words, holds = _BOUNDS[name]
    if isinstance(limit, datetime.datetime | datetime.time):
        # Python compares two times only if both have an offset, or neither.
        _offset(check, limit.tzinfo is not None)
    shown = limit.isoformat() if isinstance(limit, datetime.date | datetime.time) else limit
    check(f"{words} {shown}", lambda given: holds(given, limit))


def _offset(check: _Check, is_needed: bool) -> None:
    words = "a UTC offset" if is_needed else "no UTC offset"
    check(words, lambda given: (given.tzinfo is not None) == is_needed)


def _zone(check: _Check, written: str | datetime.tzinfo, codec: str) -> bool:
    """JSON carries no zone, so the offset must be the one that the zone has at that moment."""
    try:
        zone = zoneinfo.ZoneInfo(written) if isinstance(written, str) else written
    except (zoneinfo.ZoneInfoNotFoundError, ValueError):
        return False
    if codec == "time" and zone.utcoffset(None) is None:
        return False  # Its offset depends on the date.

    def holds(given: Any) -> object:
        if codec == "time":
            return given.utcoffset() == zone.utcoffset(None)
        return given.utcoffset() == given.astimezone(zone).utcoffset()

    check(f"the UTC offset of the time zone {zone}", holds)
    return True


def _keyword(schema: Schema, keyword: str, value: Any) -> None:
    """Sets a keyword. If it is set already, both values must hold."""
    if schema.setdefault(keyword, value) == value:
        return
    if keyword in ("pattern", "multipleOf"):
        schema.setdefault("allOf", []).append({keyword: value})
    else:
        stricter = max if "min" in keyword.lower() else min
        schema[keyword] = stricter(schema[keyword], value)


def _digits(schema: Schema, check: _Check, total: int | None, places: int | None) -> None:
    """Both limits together make a pattern. One alone needs a check."""
    if places is None:
        check(f"at most {total} digits", lambda given: len("".join(_halves(given))) <= (total or 0))
    elif total is None:
        check(f"at most {places} decimal places", lambda given: len(_halves(given)[1]) <= places)
    else:
        whole = f"0*[0-9]{{1,{total - places}}}" if total > places else "0+"
        fraction = f"[0-9]{{1,{places}}}0*" if places else "0+"
        schema["pattern"] = rf"^[+-]?{whole}(\.{fraction})?$"


def _halves(number: decimal.Decimal) -> tuple[str, str]:
    """The digits before and after the point, without the zeros at either end."""
    whole, _, fraction = f"{number.copy_abs():f}".partition(".")
    return whole.lstrip("0"), fraction.rstrip("0")


def _check(schema: Schema, hooks: Hooks, expected: str, holds: Callable[[Any], object]) -> None:
    """Says in the description what is expected, and adds the hook that checks it."""

    def check(value: Any) -> Any:
        try:
            is_valid = holds(value)
        except (decimal.InvalidOperation, OverflowError):
            is_valid = False
        if not is_valid:
            raise ValidationError([Issue((), "rule", f"expected {expected}")])
        return value

    lines = schema.get("description", "").splitlines()
    sentence = f"Expected: {expected}."
    if sentence not in lines:
        schema["description"] = "\n".join([*lines, sentence])
    hooks.call(schema, check)
