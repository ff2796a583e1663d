"""Data that stands in for a declared record: a dict, a row, or an object of another class."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, Literal, get_args, get_origin

from toolwire._records import UNSTATED, Field, Record, rows, unwrap
from toolwire._results.marks import HIDES, Below


class Unlabelled:
    """Stands for the cells that a row's name does not tell apart. To write one is an error."""

    def __init__(self, name: str | None) -> None:
        self._fault = "a column without a name" if name is None else f"two columns named {name!r}"

    def refuse(self) -> None:
        raise ValueError(f"a row in the result has {self._fault}; label it")


def named_cells(row: Any) -> tuple[dict[Any, Any], list[Below]]:
    """The columns of a row by name, and the marks of the sensitive ones."""
    names, cells, hidden = rows.columns_of(row)
    named = dict(zip(names, cells, strict=True))
    if None in named or len(named) < len(names):
        named.update({n: Unlabelled(n) for n in names if n is None or names.count(n) > 1})
    return named, [Below((names[index],), HIDES) for index in hidden]


def scalars(result: Iterable[Any]) -> Iterator[Any]:
    """The values of a query's `scalars()`."""
    if rows.is_sensitive_result(result):
        # Without its only column, it would read as a result without rows.
        raise TypeError("the result has only one column, and that is Sensitive")
    return chain(result)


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
        try:
            part = part_of(value, name)
        except Exception:  # As for Pydantic, an attribute that cannot be read does not fit.
            return False
        if part is not UNSTATED:
            return not choices or part in choices
    return field.optional
