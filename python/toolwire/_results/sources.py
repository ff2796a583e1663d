"""Reading the fields of an annotation from an object of another class, by their names, aliases and
alias paths.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, Final

from toolwire._results.marks import Marks, Renamed, marks_of
from toolwire._results.records import Path, RecordField, record_fields
from toolwire._results.rows import columns_of, is_row

ABSENT: Final[Any] = object()
HIDDEN: Final[Any] = object()

_is_row = lru_cache(maxsize=1024)(is_row)


def read(
    source: Any, field: RecordField, attribute: Callable[[Any, str, Any], Any] = getattr
) -> Any:
    """The value at the first path that `source` has; `HIDDEN` if a class or a query on the way
    hides it.
    """
    for path in field.paths:
        if (value := _follow(source, path, attribute)) is not ABSENT:
            return value
    return ABSENT


def fits(source: Any, shape: type) -> bool:
    needed = (
        field for field in record_fields(shape) or () if field.is_required and not field.sensitive
    )
    return all(read(source, field) is not ABSENT for field in needed)


def with_aliases(marks: Marks, shape: type, kind: type) -> Marks:
    """What `kind` says of an attribute also holds for the field of `shape` that reads it under
    another name.
    """
    renamed = []
    for field in record_fields(shape) or ():
        for path in (path for path in field.paths if path != (field.name,)):
            below = marks if len(path) == 1 else marks_of([kind])
            for step in path:
                below = (
                    below
                    if below.hidden
                    else below.field(step)
                    if isinstance(step, str)
                    else below.item(step)
                )
            renamed.append(Renamed(field.name, below))
    return marks.with_hints(*renamed) if renamed else marks


def _follow(value: Any, path: Path, attribute: Callable[[Any, str, Any], Any]) -> Any:
    for depth, step in enumerate(path):
        kind: Any = type(value)
        if _is_row(kind):
            value = _column(value, step)
        elif isinstance(value, Mapping):
            value = value.get(step, ABSENT)
        elif isinstance(step, int):
            value = (
                value[step]
                if isinstance(value, list | tuple) and -len(value) <= step < len(value)
                else ABSENT
            )
        elif depth and marks_of([kind]).field(step).hidden:
            # The first object's class is known beforehand. That of a relationship, say, is not.
            value = HIDDEN
        else:
            value = attribute(value, step, ABSENT)
        if value is ABSENT or value is HIDDEN:
            break
    return value


def _column(row: Any, name: str | int) -> Any:
    columns = columns_of(row)
    if name not in columns.names:
        return ABSENT
    position = columns.position(name)
    return HIDDEN if position in columns.hidden else columns.values[position]
