"""The marks of the objects that Pydantic has read.

Pydantic builds new instances, which know nothing of the marks in the classes that they were made
from. So each validation notes those by the identity of what it made, and the writer looks them up.
"""

from collections.abc import Callable, Hashable
from functools import lru_cache

from toolwire._native import MOST_VALUES, Form, Place, Placed
from toolwire._records import is_record, rows
from toolwire._results.positions import Position, fixed_place
from toolwire._results.sources import named_cells

Hiding = tuple[Hashable, ...]
"""Annotations that only hide."""

PLAIN = {dict, list, tuple, set, str, int, float, bool, type(None)}
"""The usual classes, which have no marks."""

# An entry lasts as long as its `Origins`, which keeps the object alive and so its `id` in use.
_by_id: dict[int, Hiding] = {}


class PastLimit(Exception):
    """Unlike a `ValueError`, this ends a validation."""


class Origins:
    """One validation. Its marks can be looked up for as long as this object lives.

    Attributes:
        instance: What the validation gave.
        traced: Each mark that was noted, with the class of the object that got it.
        read: The ids of the objects whose fields were read, in order.
        last_read: The marks for the record whose fields have just been read.
        can_repeat: False once the value may have been changed or used up.
    """

    instance: object = None
    last_read: Hiding = ()
    can_repeat = True
    _values_left = MOST_VALUES

    def __init__(self) -> None:
        self.traced: set[tuple[type, Hashable]] = set()
        self.read: list[int] = []
        self._made: list[object] = []

    def __del__(self) -> None:
        for made in self._made:
            _by_id.pop(id(made), None)

    def note(self, made: object, marks: Hiding) -> None:
        known = _by_id.get(id(made))
        if known is None:
            self._made.append(made)
        else:
            marks = tuple({*known, *marks})
        _by_id[id(made)] = marks
        for mark in marks:
            self.traced.add((type(made), mark))

    def count(self, values: int) -> None:
        self._values_left -= values
        if self._values_left < 0:
            raise PastLimit("the result has more than 16 million values")


def marks_of(value: object) -> Hiding:
    """Those of its class or its query, and of whatever it was made from."""
    marks = _by_id.get(id(value), ())
    if type(value) in PLAIN:
        return marks
    if rows.is_row(type(value)):
        return (*marks, *named_cells(value)[1])
    # A lazy proxy gives the class of the object that it stands for.
    return (*marks, value.__class__)


def traced(form_of: Callable[[Position, type], Form], position: Position, kind: type) -> Form:
    """`form_of(position, kind)`, where each instance also hides what its origin does."""
    noted = tuple(mark for cls, mark in position.model.traced if cls is kind)
    if not noted:
        return form_of(position, kind)
    # A record that no hook has seen may be a copy of any other.
    unknown = noted if is_record(kind) else ()

    @lru_cache(maxsize=256)
    def place_for(marks: Hiding) -> Place | None:
        own = position.adding(*marks)
        return None if own.hidden else fixed_place(form_of(own, kind))

    def place(value: object) -> Placed:
        return Placed(value, place_for(_by_id.get(id(value), unknown)))

    return Form.converted(place, position.plain.place)
