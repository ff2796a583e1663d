"""The marks of the objects that Pydantic has read.

Pydantic builds new instances, which know nothing of the marks in the classes that they were made
from. So each validation notes those by the identity of what it made, and the writer looks them up.
"""

from collections.abc import Callable, Hashable
from functools import lru_cache

from toolwire._native import MOST_VALUES, Form, Place, Placed
from toolwire._records import rows
from toolwire._results.positions import Position, fixed_place
from toolwire._results.sources import named_cells

Hiding = tuple[Hashable, ...]
"""Annotations that only hide."""

PLAIN = {dict, list, tuple, set, str, int, float, bool, type(None)}
"""The usual classes, which have no marks."""

_SCALARS = (str, int, float, type(None))

# An entry lasts as long as its `Origins`, which keeps the object alive and so its `id` in use.
_by_id: dict[int, Hiding] = {}


class PastLimit(Exception):
    """Unlike a `ValueError`, this ends a validation."""


class Origins:
    """One validation. Its marks can be looked up for as long as this object lives.

    Attributes:
        instance: What the validation gave.
        made: Each object that it was the first to give marks.
        last_read: The marks for the record whose fields have just been read.
        has_read_iterator: True if the value cannot be read a second time.
    """

    instance: object = None
    last_read: Hiding = ()
    has_read_iterator = False
    _values_left = MOST_VALUES

    def __init__(self) -> None:
        self.made: list[object] = []

    def __del__(self) -> None:
        for made in self.made:
            _by_id.pop(id(made), None)

    def note(self, made: object, marks: Hiding) -> None:
        if not marks or isinstance(made, _SCALARS):
            return
        known = _by_id.get(id(made), ())
        _by_id[id(made)] = known + marks
        if not known:
            self.made.append(made)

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
    if kind not in position.model.traced:
        return form_of(position, kind)

    @lru_cache(maxsize=256)
    def place_for(marks: Hiding) -> Place | None:
        own = position.adding(*marks)
        return None if own.hidden else fixed_place(form_of(own, kind))

    def place(value: object) -> Placed:
        return Placed(value, place_for(_by_id.get(id(value), ())))

    return Form.converted(place, position.plain.place)
