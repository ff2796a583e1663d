"""A result for Python code to see: the same forms, applied to objects and not written as text."""

from collections.abc import Callable, Collection, Iterator
from itertools import chain, islice, repeat
from typing import Any

from toolwire._native import MOST_ITEMS, Answer, is_shown_whole, write_result
from toolwire._results.forms import (
    PLACED,
    Attached,
    Converted,
    Entries,
    Fields,
    Items,
    Place,
    Refusal,
)

_SCALARS = frozenset({str, int, float, bool, type(None)})
_DEEPEST = 200


def redact(value: Any, place: Place) -> Any:
    """`value` itself if nothing in it is hidden; else a copy, of dicts and lists where something
    was dropped.
    """
    return (
        value
        if not place.masks and is_shown_whole(value, place)
        else _FOR_USE.value(value, place, 0)
    )


def holds_hidden(value: Any, place: Place) -> bool:
    """Whether the text of `value` at `place` leaves out something hidden, or media.

    An iterator may: looking would use it up.
    """
    return isinstance(value, Iterator) or _FOR_LOOKING.value(value, place, 0) is not value


class _Redaction:
    def __init__(self, move: Callable[[Any, Place], Any]) -> None:
        self._move = move
        """Converts a member that hides nothing, when its container has to be copied."""

    def value(self, value: Any, place: Place, depth: int) -> Any:
        kind = type(value)
        if kind in _SCALARS and not place.masks:
            return value
        if depth > _DEEPEST:
            raise ValueError("the result contains itself, or is nested too deeply")
        form = place[kind]
        if type(form) is Items:
            return self._items(value, form, depth + 1)
        if type(form) is Entries:
            return self._entries(value, form, depth + 1)
        if type(form) is Fields:
            return self._fields(value, form, depth + 1)
        if type(form) is Converted:
            return self._converted(value, form, depth + 1)
        if form is PLACED:
            return self._copied(self.value(value.value, value.place, depth + 1), *value)
        return None if type(form) is Attached and self is _FOR_LOOKING else value

    def _copied(self, new: Any, old: Any, place: Place) -> Any:
        return self._move(old, place) if new is old and place.is_in_model else new

    def _items(self, value: Any, form: Items, depth: int) -> Any:
        listed = value if type(value) in (list, tuple) else list(islice(value, MOST_ITEMS + 1))
        if listed is not value and len(listed) > MOST_ITEMS:
            raise ValueError("an iterable in the result has more than a million items")
        places = zip(listed, chain(form.positions, repeat(form.rest)), strict=False)
        kept = [
            (self.value(item, own, depth), item, own) for item, own in places if own is not None
        ]
        # Anything but a collection may have been used up by reading it.
        if (
            len(kept) == len(listed)
            and all(new is old for new, old, _ in kept)
            and isinstance(value, Collection)
        ):
            return value
        return [self._copied(*each) for each in kept]

    def _entries(self, value: Any, form: Entries, depth: int) -> Any:
        pairs = [(key, item, form.named.get(key, form.rest)) for key, item in value.items()]
        kept = {
            key: (self.value(item, own, depth), item, own)
            for key, item, own in pairs
            if own is not None
        }
        # A key is written as text, so a record that is one may have something to hide too.
        texts = {
            key: write_result(form.keys, _as_it_is, key).text
            for key in kept
            if type(key) not in _SCALARS and self.value(key, form.keys, depth) is not key
        }
        if (
            not texts
            and len(kept) == len(pairs)
            and all(new is old for new, old, _ in kept.values())
        ):
            return value
        copy = {texts.get(key, key): self._copied(*each) for key, each in kept.items()}
        if len(copy) < len(kept):
            raise ValueError("two keys in the result differ only in something Sensitive")
        return copy

    def _fields(self, value: Any, form: Fields, depth: int) -> Any:
        kept, is_same = {}, not form.withholds
        for field in form.shown:
            item = (
                getattr(value, field.name)
                if field.is_needed
                else getattr(value, field.name, form.absent)
            )
            if item is not form.absent:
                new = self.value(item, field.place, depth)
                kept[field.key] = new, item, field.place
                is_same &= new is item
        return value if is_same else {key: self._copied(*each) for key, each in kept.items()}

    def _converted(self, value: Any, form: Converted, depth: int) -> Any:
        if form.withholds is not None:
            return (
                self.value(form.convert(value), form.place, depth)
                if form.withholds(value)
                else value
            )
        if type(form.convert) is Refusal:
            return value
        plain = form.convert(value)
        redacted = self.value(plain, form.place, depth)
        return value if redacted is plain else redacted


def _as_it_is(_value: object, answer: Answer) -> Answer:
    return answer


def _dumped(value: Any, place: Place) -> Any:
    """Outside its model a value would lose that model's serializers, one of which may be there to
    mask it.
    """
    answer = write_result(place, _as_it_is, value)
    return value if answer.pieces else answer.data


_FOR_USE = _Redaction(_dumped)
_FOR_LOOKING = _Redaction(lambda value, _: value)


def as_data(value: Any, place: Place) -> Any:
    """What is written for `value`, as dicts, lists and scalars."""
    return write_result(place, _as_it_is, value).data


def always(_value: object) -> bool:
    return True


def never(_value: object) -> bool:
    return False
