"""A look at a value before Pydantic validates it.

Pydantic builds new instances, which know nothing of the marks in the objects that they were read
from. It also reads an iterator without a limit. So the value is walked first, along its annotation.
"""

from collections.abc import Callable, Collection, Mapping
from operator import is_
from typing import Any, Literal

from toolwire._native import MOST_VALUES, Form, Place, withholds
from toolwire._records import UNSTATED, is_record, is_subclass, rows
from toolwire._records.model import Path
from toolwire._records.sqlalchemy import is_table
from toolwire._results import values
from toolwire._results.marks import HIDES, Below, Marks
from toolwire._results.positions import Position
from toolwire._results.sources import Proxy, View, fitting, listed, named_cells, part_of

_SCALARS = {str, int, float, bool, type(None)}


def _replacing(holder: Any, step: str | int, part: Any) -> Any:
    """Something like `holder`, with another part."""
    if isinstance(holder, Mapping):
        return View(holder, [*holder.items(), (step, part)])
    if isinstance(step, int):
        items = list(holder)
        items[step] = part
        return items
    proxy = Proxy(holder)
    setattr(proxy, step, part)
    return proxy


def _sort_of(_position: Position, kind: type) -> Literal["leaf", "row", "sequence", "other"]:
    if values.is_leaf(kind):
        return "leaf"
    if rows.is_row(kind):
        return "row"
    return "sequence" if values.is_sequence(kind) else "other"


def _hiding_too(position: Position, other: Position) -> Position:
    return position.adding(*other.found.annotations)


def _with_marks(value: Any, position: Position) -> tuple[Any, Position]:
    """Adds what the value's class or its query hides. A row becomes a dict."""
    source = value
    while isinstance(source, Proxy):
        source = source.__source__
    position = position.remembered(Position.adding, type(source))
    if position.remembered(_sort_of, type(source)) != "row":
        return value, position
    named, hidden = named_cells(source)
    return named if value is source else value, position.adding(*hidden)


def parts_reader(position: Position, kind: type) -> Callable[[Any], Any] | None:
    """For a single model: reads the parts of a value that may hold more than a scalar.

    If those are plain data, the value needs no `Source`, which is the usual case and far quicker.
    """
    declared = position.declared
    if declared.classes not in ([], [type(None)]) or len(declared.records) != 1:
        return None
    (record,) = declared.records
    is_model = is_subclass(record.cls, "pydantic", "BaseModel")
    if not is_model or rows.is_row(kind) or not _is_simple(position.adding(kind), set()):
        return None
    names: set[str] = set()
    for field in record.fields:
        if position.attribute(field.name).declared.has_parts:
            names |= field.names
    if issubclass(kind, dict):
        return lambda value: list(map(value.get, names))
    if issubclass(kind, Mapping):
        return None
    return lambda value: [getattr(value, name, None) for name in names]


def _is_simple(position: Position, seen: set[Position]) -> bool:
    """Whether a `Source` would learn nothing from plain data, here or further down."""
    declared = position.declared
    if position.hidden:
        return declared.hidden
    if position in seen or not declared.has_parts:
        return True
    seen.add(position)
    if len(declared.records) > 1:
        return False
    below = [position.item(), *position.first_items, position.field(None)]
    for record in declared.records:
        is_nested = any(len(path) > 1 for field in record.fields for path in field.paths)
        if is_nested or is_table(record.cls) or record.extra not in (UNSTATED, Any):
            return False
        below += [position.attribute(field.name) for field in record.fields]
    return all(_is_simple(each, seen) for each in below)


def _plain_form(kind: type) -> Form:
    if kind is dict:
        return Form.entries(_PLAIN_DATA, {}, _PLAIN_DATA)
    if kind in (list, tuple, set):
        return Form.items([], _PLAIN_DATA)
    return Form.SCALAR if values.is_leaf(kind) else Form.fields([], withholds=True)


_PLAIN_DATA = Place(_plain_form)


def is_plain_data(value: object) -> bool:
    try:
        return not withholds(_PLAIN_DATA, value)
    except ValueError:
        return False  # It is past a limit, but perhaps only where the annotation does not look.


Spot = tuple[Any, ...]
"""A declared class, or None for the value as a whole, and then the path below it."""


class Source:
    """A value, made ready for Pydantic to validate.

    Attributes:
        value: The value, with lists for its iterators, and dicts where Pydantic takes no object.
        origins: What its classes say.
    """

    def __init__(self, value: Any, position: Position) -> None:
        self.origins: set[tuple[Any, Below]] = set()
        self._values_left = MOST_VALUES
        try:
            self.value = self._visit(value, position, (None,))
        except RecursionError:
            raise ValueError("the result contains itself, or is nested too deeply") from None

    def _note(self, spot: Spot, marks: Marks) -> None:
        if marks.annotations:
            self.origins.add((spot[0], Below(spot[1:], marks)))

    def _visit(self, value: Any, position: Position, spot: Spot) -> Any:
        """Returns `value` itself, or what Pydantic is to read in its place."""
        kind = type(value)
        declared = position.declared
        self._note(spot, position.found)
        sort = position.remembered(_sort_of, kind)
        if sort == "leaf" or (declared.classes in ([], [object]) and not declared.records):
            return value  # Pydantic passes it on, so its class will speak for itself.
        if declared.records or declared.has_mapping or sort != "row":
            value, position = _with_marks(value, position)
        elif rows.columns_of(value).hidden:
            raise TypeError("a row with a Sensitive column is annotated as a sequence in a model")
        self._note(spot, position.found)
        if any(record.cls in kind.__mro__ for record in declared.records):
            return value
        is_sequence = sort != "other" and not isinstance(value, Mapping)
        if is_sequence and (declared.has_sequence or (declared.tuples and not is_record(kind))):
            return self._items(value, position, (*spot, None))
        if declared.records:
            value = self._fields(value, position)
        if isinstance(value, Mapping) and declared.value():
            return self._entries(value, position, (*spot, None))
        return value

    def _count(self, members: Collection[Any]) -> bool:
        """Returns whether any of the members may have parts."""
        self._values_left -= len(members)
        if self._values_left < 0:
            raise ValueError("the result has more than 16 million values")
        return not _SCALARS.issuperset(map(type, members))

    def _items(self, value: Any, position: Position, spot: Spot) -> Any:
        old = listed(value)
        new = list(old)
        if self._count(old):
            for index, item in enumerate(old):
                if not (below := position.at_index(index)).hidden:
                    new[index] = self._visit(item, below, spot)
        return value if all(map(is_, new, old)) and isinstance(value, Collection) else new

    def _entries(self, value: Mapping[Any, Any], position: Position, spot: Spot) -> Any:
        changed = {}
        if self._count(value.values()):
            for key, item in list(value.items()):
                below = position.entry(key)
                if not below.hidden and (new := self._visit(item, below, spot)) is not item:
                    changed[key] = new
        return View(value, [*value.items(), *changed.items()]) if changed else value

    def _fields(self, value: Any, position: Position) -> Any:
        records = position.declared.records
        if len(records) > 1:
            records = fitting(value, records) or records
        elif is_table(records[0].cls) and not fitting(value, records):
            # SQLModel does not validate a table's rows.
            raise TypeError(f"the result lacks a field of {records[0].name}")
        for record in records:
            self._count(record.fields)
            self._note((record.cls,), position.found)
            if len(records) > 1:
                # Pydantic may choose another member of the union than the one that was meant.
                self._note((record.cls,), position.at([each.owner for each in records]).declared)
            for field in record.fields:
                below = position.remembered(Position.attribute, field.name)
                spot = (record.cls, field.name)
                if below.hidden:
                    self._note(spot, HIDES)
                for steps in field.paths:
                    if len(steps) > 1 or below.declared.has_parts:
                        value = self._follow(value, steps, position.only_found, below, spot)
        # Pydantic reads attributes for a model, but not for a dataclass or a TypedDict.
        are_models = all(is_subclass(each.cls, "pydantic", "BaseModel") for each in records)
        if are_models or isinstance(value, dict):
            return value
        names = {name for record in records for field in record.fields for name in field.names}
        parts = [(name, part_of(value, name)) for name in names]
        return View(value, [pair for pair in parts if pair[1] is not UNSTATED])

    def _follow(self, value: Any, steps: Path, at: Position, field: Position, spot: Spot) -> Any:
        """Visits the part of `value` that `steps` lead to. The objects on the way may hide it."""
        if not steps:
            return self._visit(value, field.remembered(_hiding_too, at), spot)
        holder, at = _with_marks(value, at)
        step = steps[0]
        at = at.remembered(Position.field if isinstance(step, str) else Position.item, step)
        part = part_of(holder, step)
        if part is UNSTATED:
            return value
        if at.hidden:
            self._note(spot, HIDES)
        new = self._follow(part, steps[1:], at, field, spot)
        return holder if new is part else _replacing(holder, step, new)
