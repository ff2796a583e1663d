"""`Annotated` metadata as keywords.

What JSON Schema has no keyword for is said in words and checked by a hook.
"""

import datetime
import decimal
import operator
import re
import zoneinfo
from collections.abc import Callable, Iterator, Mapping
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
_ORDERED_CODECS = ("decimal", "date-time", "date", "time", "duration")


def description_in(metadata: list[Any]) -> str | None:
    """The last one given: a plain string, a `Doc`, or the `description` of a library's own
    metadata.
    """
    for item in reversed(metadata):
        text = (
            item
            if isinstance(item, str)
            else getattr(item, "documentation", None) or getattr(item, "description", None)
        )
        if isinstance(text, str):
            return text
    return None


def constraints_in(metadata: list[Any]) -> Iterator[tuple[str, Any]]:
    for item in metadata:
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
        elif (
            getattr(item, "max_digits", None) is not None
            or getattr(item, "decimal_places", None) is not None
        ):
            yield (
                "digits",
                (getattr(item, "max_digits", None), getattr(item, "decimal_places", None)),
            )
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
    if not isinstance(pattern, re.Pattern) or not (
        flags := re.RegexFlag(pattern.flags) & ~re.UNICODE
    ):
        return ""
    return (
        f"a match for the Python pattern {pattern.pattern} with "
        f"{', '.join(str(flag.name) for flag in flags)}"
    )


def constrain(schema: Schema, name: str, value: Any, hooks: Hooks) -> bool:
    """Adds one constraint. Returns False if it does not apply to this type."""
    kind, codec = schema.get("type"), schema.get(BINDING, {}).get("codec")
    if name == "format":
        schema["format"] = value
    elif name == "predicate":
        _check(
            schema,
            f"a value that passes {getattr(value, '__name__', 'its predicate')}",
            value,
            hooks,
        )
    elif name in _BOUNDS and kind in ("integer", "number"):
        _keyword(
            schema, _BOUNDS[name][0], float(value) if isinstance(value, decimal.Decimal) else value
        )
    elif name in _BOUNDS and codec in _ORDERED_CODECS:
        _, words, holds = _BOUNDS[name]
        limit = decimal.Decimal(str(value)) if codec == "decimal" else value
        shown = limit.isoformat() if isinstance(limit, datetime.date | datetime.time) else limit
        if isinstance(limit, datetime.datetime | datetime.time):
            # Python compares two times only if both have an offset, or neither.
            constrain(schema, "tz", limit.tzinfo is not None, hooks)
        _check(schema, f"{words} {shown}", lambda given: holds(given, limit), hooks)
    elif name in _LENGTHS and codec == "base64":
        _check(
            schema,
            f"{_LENGTHS[name][1]} {value} bytes",
            lambda given: _LENGTHS[name][2](len(given), value),
            hooks,
        )
    elif name in _LENGTHS and isinstance(kind, str) and kind in _COUNTED:
        _keyword(schema, _LENGTHS[name][0] + _COUNTED[kind], value)
    elif name == "pattern" and kind == "string" and (words := flagged_pattern(value)):
        _check(schema, words, lambda given: value.search(str(given)), hooks)
    elif name == "zone" and codec in ("date-time", "time"):
        return _zone(schema, value, codec, hooks)
    elif name == "pattern" and kind == "string":
        _keyword(schema, "pattern", getattr(value, "pattern", value))
    elif name == "tz" and codec in ("date-time", "time"):
        _check(
            schema,
            "a UTC offset" if value else "no UTC offset",
            lambda given: (given.tzinfo is not None) == value,
            hooks,
        )
    elif name == "digits" and codec == "decimal":
        _digits(schema, value[0], value[1], hooks)
    else:
        return False
    return True


def _zone(schema: Schema, written: str | datetime.tzinfo, codec: str, hooks: Hooks) -> bool:
    """JSON carries an offset and no zone, so the offset must be the one that the zone has at that
    moment.
    """
    try:
        zone = zoneinfo.ZoneInfo(written) if isinstance(written, str) else written
    except (zoneinfo.ZoneInfoNotFoundError, ValueError):
        return False
    if codec == "time" and zone.utcoffset(None) is None:
        return False  # Its offset depends on the date.

    def holds(given: Any) -> bool:
        if codec == "time":
            return bool(given.utcoffset() == zone.utcoffset(None))
        return bool(given.utcoffset() == given.astimezone(zone).utcoffset())

    _check(schema, f"the UTC offset of the time zone {zone}", holds, hooks)
    return True


def _keyword(schema: Schema, keyword: str, value: Any) -> None:
    if schema.setdefault(keyword, value) == value:
        return
    if keyword in ("pattern", "multipleOf"):
        schema.setdefault("allOf", []).append({keyword: value})
    else:
        schema[keyword] = (max if "min" in keyword.lower() else min)(schema[keyword], value)


def _digits(schema: Schema, total: int | None, places: int | None, hooks: Hooks) -> None:
    if total is None or places is None:

        def fits(given: decimal.Decimal) -> bool:
            whole, _, fraction = f"{given.copy_abs():f}".partition(".")
            fraction = fraction.rstrip("0")
            return (
                len(fraction) <= places
                if places is not None
                else len(whole.lstrip("0") + fraction) <= (total or 0)
            )

        _check(
            schema,
            f"at most {total} digits" if places is None else f"at most {places} decimal places",
            fits,
            hooks,
        )
        return
    whole = f"0*[0-9]{{1,{total - places}}}" if total > places else "0+"
    schema["pattern"] = (
        rf"^[+-]?{whole}(\.[0-9]{{1,{places}}}0*)?$" if places else rf"^[+-]?{whole}(\.0+)?$"
    )


def _check(schema: Schema, expected: str, holds: Callable[[Any], object], hooks: Hooks) -> None:
    def check(value: Any) -> Any:
        try:
            is_valid = holds(value)
        except (decimal.InvalidOperation, OverflowError):
            is_valid = False
        if not is_valid:
            raise ValidationError([Issue((), "rule", f"expected {expected}")])
        return value

    said, sentence = schema.get("description", "").splitlines(), f"Expected: {expected}."
    schema["description"] = "\n".join(said if sentence in said else [*said, sentence])
    hooks.call(schema, check)
