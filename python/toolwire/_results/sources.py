"""Data that stands in for a declared record: a dict, a row, or an object of another class."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, Literal, get_args, get_origin

from toolwire._native import MOST_ITEMS, Form, Placed
from toolwire._records import (
    UNSTATED,
    Field,
    Record,
    rows,
    unwrap,
)
from toolwire._results.marks import HIDES, Below
from toolwire._results.positions import fixed_place


class Proxy:
    """Has the attributes of another object, so that a validator which expects that one works."""

    def __init__(self, source: object) -> None:
        self.__source__ = source

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__source__, name)


class View(Proxy, dict[Any, Any]):
    """An object's values as a dict."""

    def __init__(self, source: object, named: Iterable[tuple[Any, Any]]) -> None:
        super().__init__(source)
        self.update(named)


def named_cells(row: Any) -> tuple[View, list[Below]]:
    """The columns of a row by name, and the marks of the sensitive ones."""
    names, cells, hidden = rows.columns_of(row)
    named = View(row, zip(names, cells, strict=True))
    if None in named or len(named) < len(names):
        # This is an error only if the column is to be shown.
        for name in named:
            if name is None or names.count(name) > 1:
                fault = "a column without a name" if name is None else f"two columns named {name!r}"
                refusal = Form.refused(ValueError, f"a row in the result has {fault}; label it")
                named[name] = Placed(None, fixed_place(refusal))
    return named, [Below((names[index],), HIDES) for index in hidden]


def listed(items: Iterable[Any]) -> list[Any]:
    """The items of an iterable, which may have no end."""
    if rows.is_scalar_result(type(items)) and rows.is_sensitive_result(items):
        # Without its only column, it would read as a result without rows.
        raise TypeError("the result has only one column, and that is Sensitive")
    if type(items) is list:
        return items
    found = list(islice(items, MOST_ITEMS + 1))
    if len(found) > MOST_ITEMS:
        raise ValueError("an iterable in the result has more than a million items")
    return found


def part_of(holder: Any, step: str | int) -> Any:
    """A key, an item or an attribute. UNSTATED if there is none."""
    if isinstance(holder, Mapping):
        return holder.get(step, UNSTATED)
    if isinstance(step, str):
        return getattr(holder, step, UNSTATED)
    if isinstance(holder, Sequence) and -len(holder) <= step < len(holder):
        return holder[step]
    return UNSTATED


def fitting(value: Any, records: list[Record]) -> list[Record]:
    """The records whose required fields and tags `value` has.

    For a mapping, those that take most of its keys come first.
    """
    found = [record for record in records if all(_holds(value, f) for f in record.members)]
    if not isinstance(value, Mapping):
        return found
    taken = {record: sum(not f.names.isdisjoint(value) for f in record.members) for record in found}
    return sorted(filter(taken.get, found), key=lambda record: -taken[record])


def _holds(value: Any, field: Field) -> bool:
    bare, _ = unwrap(field.annotation)
    choices = get_args(bare) if get_origin(bare) is Literal else ()
    if field.sensitive or (field.optional and not choices):
        return True
    for name in field.names:
        if (part := part_of(value, name)) is not UNSTATED:
            return not choices or part in choices
    return field.optional
