"""The hooks that `tracing` puts into a validator. Each reads one kind of value for Pydantic.

They keep to the limits, and note in the `current` origins what each new object was made from.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from contextvars import ContextVar
from itertools import islice
from typing import Any

from toolwire._native import MOST_ITEMS
from toolwire._records import UNSTATED, Record, is_record, record_of, rows
from toolwire._records.core_schemas import (
    Node,
    paths_of,
)
from toolwire._records.model import Path
from toolwire._records.pydantic import is_pydantic
from toolwire._records.sqlalchemy import is_table
from toolwire._results import sources, values
from toolwire._results.marks import Below, anywhere
from toolwire._results.origins import PLAIN, Hiding, Origins, PastLimit, marks_of
from toolwire._results.positions import Position

current: ContextVar[Origins] = ContextVar("origins")

Handler = Callable[[Any], Any]
_SCALARS = (str, int, float, type(None))


def _noted(made: object, source: object, more: Hiding = ()) -> object:
    if made is source or isinstance(made, _SCALARS):
        return made
    if marks := marks_of(source) + more:
        current.get().note(made, marks)
    return made


def before(plain: Position, validator: Callable[..., Any], value: object, *others: object) -> Any:
    """Calls a validator that gets the input. It may make new data of the objects in that."""
    if isinstance(value, _SCALARS):
        return validator(value, *others)
    origins = current.get()
    origins.can_repeat = False
    given = _objects_in(value)
    read_before = len(origins.read)
    made = validator(value, *others)
    lost = given.keys() - {id(value), *origins.read[read_before:], *_objects_in(made)}
    marks = frozenset(mark for each in lost for mark in marks_of(given[each]))
    if marks and not isinstance(made, _SCALARS):
        # Nothing says where their data went, so what they hide is hidden throughout.
        origins.note(made, (plain.remembered(_throughout, marks),))
    return _noted(made, value)


def _throughout(_plain: Position, marks: frozenset[object]) -> Below:
    return anywhere(list(marks))


def _objects_in(value: object) -> dict[int, object]:
    """By `id`, the objects in plain containers, at any depth."""
    objects = {}
    seen = set()
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, _SCALARS) or id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, dict):
            pending += item.values()
        elif isinstance(item, list | set | deque) or type(item) is tuple:
            pending += item
        elif not values.is_leaf(type(item)):
            objects[id(item)] = item
    return objects


def after(validator: Callable[..., object], value: object, *others: object) -> object:
    return _noted(validator(value, *others), value)


def _listed(items: Iterable[object]) -> list[object]:
    if isinstance(items, Iterator):
        current.get().can_repeat = False
    listed = list(islice(items, MOST_ITEMS + 1))
    if len(listed) > MOST_ITEMS:
        raise PastLimit("an iterable in the result has more than a million items")
    return listed


def sequence(value: Any, handler: Handler) -> object:
    kind = type(value)
    items = value
    if kind not in PLAIN:
        if rows.is_scalar_result(kind):
            items = sources.scalars(value)
        elif rows.is_row(kind) and not isinstance(value, Mapping):
            _, items, hidden = rows.columns_of(value)
            if hidden:
                raise TypeError("a row with a Sensitive column is a sequence in a model")
        if isinstance(items, Iterable) and not (isinstance(items, Sized) or is_record(kind)):
            items = _listed(items)
    if kind is not str and hasattr(items, "__len__"):
        current.get().count(len(items))
    return _noted(handler(items), value)


def iterable(value: object, handler: Handler) -> object:
    """Pydantic would read the items of an `Iterable` after the validation has ended."""
    return sequence(value, lambda items: list(handler(items)))


def named_tuple(names: Sequence[str], value: object, handler: Handler) -> object:
    """Pydantic reads one from no object, and from no dict with further keys."""
    parts = _named_parts(value, names)
    if len(parts) < len(names) or isinstance(value, str | tuple | list):
        return sequence(value, handler)
    # A list is no exact match, so a union still prefers a member that takes the value as it is.
    return _noted(handler(list(parts.values())), value)


def _named_parts(holder: object, names: Iterable[str]) -> dict[str, object]:
    if rows.is_row(type(holder)):
        holder, _ = sources.named_cells(holder)
    parts = {name: sources.part_of(holder, name) for name in names}
    return {name: part for name, part in parts.items() if part is not UNSTATED}


def mapping(value: object, handler: Handler) -> object:
    entries = value
    if type(value) not in PLAIN and rows.is_row(type(value)):
        entries, _ = sources.named_cells(value)
    if isinstance(entries, Mapping):
        current.get().count(len(entries))
    return _noted(handler(entries), value)


def union(records: list[Record], value: object, handler: Handler) -> object:
    """Pydantic may choose another member than the one that was meant."""
    made = handler(value)
    fitting = sources.fitting(value, records)
    return _noted(made, value, tuple(record.cls for record in fitting))


class Fields:
    """Reads the fields of one record, from whatever holds them."""

    def __init__(self, record: Node, plain: Position) -> None:
        self._plain = plain
        self._kind: str = record["type"]
        paths = [(name, path) for name, own in paths_of(record).items() for path in own]
        self._names = {key for name, path in paths for key in (name, path[0])}
        # The writer knows the plain aliases of Pydantic's own classes.
        most_known = 1 if is_pydantic(record.get("cls")) else 0
        self._to_follow = [
            (name, path) for name, path in paths if path != (name,) and len(path) > most_known
        ]

    def read(self, value: object, handler: Handler) -> object:
        origins = current.get()
        origins.count(len(self._names))
        origins.read.append(id(value))
        marks = marks_of(value)
        for name, path in self._to_follow:
            marks += self._follow(value, name, path)
        made = handler(value if type(value) in PLAIN else self._readable(value))
        if self._kind == "typed-dict":
            origins.note(made, marks)
        else:
            origins.last_read = marks
        return made

    def _readable(self, value: Any) -> object:
        """Pydantic reads attributes only for a model, and cannot tell a row's cells apart."""
        kind = type(value)
        if rows.is_row(kind) and isinstance(value, Mapping):
            return sources.named_cells(value)[0]
        if rows.is_row(kind) or self._needs_dict(kind):
            return _named_parts(value, self._names)
        return value

    def _needs_dict(self, kind: type) -> bool:
        if self._kind == "model" or values.is_leaf(kind):
            return False
        if issubclass(kind, Mapping):
            return self._kind == "dataclass"
        return is_record(kind) or not values.is_sequence(kind)

    def _follow(self, value: object, name: str, path: Path) -> Hiding:
        """What the objects on the way to a field say of it."""
        position = self._plain
        for step in path:
            position = position.remembered(_below, (marks_of(value), step))
            value = sources.part_of(value, step)
            if position.hidden:
                break
        return (Below((name,), position.found),) if position.found.annotations else ()


def _below(position: Position, way: tuple[Hiding, str | int]) -> Position:
    marks, step = way
    position = position.adding(*marks)
    return position.field(step) if isinstance(step, str) else position.item(step)


def instance(made: object) -> object:
    """Follows the hook for the fields, once Pydantic has made an instance of them."""
    origins = current.get()
    origins.note(made, origins.last_read)
    origins.last_read = ()
    return made


def whole(cls: type, revalidates: str | None, value: object, handler: Handler) -> object:
    """For a class that reads some instances again, and for a table."""
    if type(value) is cls and revalidates == "subclass-instances":
        return value
    # SQLModel does not validate a table's rows.
    if is_table(cls) and isinstance(value, dict):
        record: Record = record_of(cls)  # type: ignore[assignment]
        if not sources.fitting(value, [record]):
            raise TypeError(f"the result lacks a field of {record.name}")
    return _noted(handler(value), value)
