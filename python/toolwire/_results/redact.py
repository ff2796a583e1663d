"""A result for Python code to see: the same forms, applied to objects and not written as text."""

from collections.abc import Collection, Iterator
from itertools import chain, islice, repeat
from typing import Any

from toolwire._native import MOST_ITEMS
from toolwire._results.forms import PLACED, Converted, Entries, Fields, Items, Place, Refusal

_SCALARS = frozenset({str, int, float, bool, type(None)})
_DEEPEST = 200


def redact(value: Any, place: Place, depth: int = 0) -> Any:
    """`value` itself if nothing in it is hidden; else a copy, of dicts and lists where something was dropped."""
    kind = type(value)
    if kind in _SCALARS:
        return value
    if depth > _DEEPEST:
        raise ValueError("the result contains itself, or is nested too deeply")
    form = place[kind]
    if type(form) is Items:
        return _items(value, form, depth + 1)
    if type(form) is Entries:
        pairs = [(key, item, form.named.get(key, form.rest)) for key, item in value.items()]
        kept = {key: redact(item, own, depth + 1) for key, item, own in pairs if own is not None}
        if len(kept) == len(pairs) and all(kept[key] is item for key, item, _ in pairs):
            return value
        return kept
    if type(form) is Fields:
        return _fields(value, form, depth + 1)
    if type(form) is Converted:
        return _converted(value, form, depth + 1)
    return redact(value.value, value.place, depth + 1) if form is PLACED else value


def holds_hidden(value: Any, place: Place) -> bool:
    """Whether writing `value` at `place` leaves something out. An iterator may: looking would use it up."""
    return isinstance(value, Iterator) or redact(value, place) is not value


def _items(value: Any, form: Items, depth: int) -> Any:
    listed = value if type(value) in (list, tuple) else list(islice(value, MOST_ITEMS + 1))
    if listed is not value and len(listed) > MOST_ITEMS:
        raise ValueError("an iterable in the result has more than a million items")
    places = chain(form.positions, repeat(form.rest))
    kept = [redact(item, own, depth) for item, own in zip(listed, places, strict=False) if own is not None]
    # Anything but a collection may have been used up by reading it.
    is_same = len(kept) == len(listed) and all(new is old for new, old in zip(kept, listed, strict=True))
    return value if is_same and isinstance(value, Collection) else kept


def _fields(value: Any, form: Fields, depth: int) -> Any:
    kept, is_same = {}, not form.withholds
    for field in form.shown:
        item = getattr(value, field.name) if field.is_needed else getattr(value, field.name, form.absent)
        if item is not form.absent:
            kept[field.key] = redact(item, field.place, depth)
            is_same &= kept[field.key] is item
    return value if is_same else kept


def _converted(value: Any, form: Converted, depth: int) -> Any:
    if form.withholds is not None:
        return redact(form.convert(value), form.place, depth) if form.withholds(value) else value
    if type(form.convert) is Refusal:
        return value
    plain = form.convert(value)
    redacted = redact(plain, form.place, depth)
    return value if redacted is plain else redacted


def always(_value: object) -> bool:
    return True


def never(_value: object) -> bool:
    return False
