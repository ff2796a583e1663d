"""Data that stands in for a declared record: a dict, a row, or an object of another class."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from itertools import islice
from operator import is_
from typing import Any, Literal, get_args, get_origin

from toolwire._native import MOST_ITEMS, MOST_VALUES, Form, Place, Placed, withholds
from toolwire._records import (
    UNSTATED,
    Field,
    Record,
    is_record,
    is_subclass,
    records_within,
    rows,
    unwrap,
)
from toolwire._records.model import Path
from toolwire._records.sqlalchemy import is_table
from toolwire._results import values
from toolwire._results.marks import HIDES, Below, Marks
from toolwire._results.positions import Position, fixed_place

_SCALARS = {str, int, float, bool, type(None)}


class _Proxy:
    """Has the attributes of another object, so that a validator which expects that one works."""

    def __init__(self, source: object) -> None:
        self._source = source

    def __getattr__(self, name: str) -> Any:
        return getattr(self._source, name)


class View(_Proxy, dict[Any, Any]):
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


def _part(holder: Any, step: str | int) -> Any:
    """A key, an item or an attribute. UNSTATED if there is none."""
    if isinstance(holder, Mapping):
        return holder.get(step, UNSTATED)
    if isinstance(step, str):
        return getattr(holder, step, UNSTATED)
    if isinstance(holder, Sequence) and -len(holder) <= step < len(holder):
        return holder[step]
    return UNSTATED


def _replacing(holder: Any, step: str | int, part: Any) -> Any:
    """Something like `holder`, with another part."""
    if isinstance(holder, Mapping):
        return View(holder, [*holder.items(), (step, part)])
    if isinstance(step, int):
        items = list(holder)
        items[step] = part
        return items
    proxy = _Proxy(holder)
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
    while isinstance(source, _Proxy):
        source = source._source
    position = position.remembered(Position.adding, type(source))
    if position.remembered(_sort_of, type(source)) != "row":
        return value, position
    named, hidden = named_cells(source)
    return named if value is source else value, position.adding(*hidden)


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
        if (part := _part(value, name)) is not UNSTATED:
            return not choices or part in choices
    return field.optional


def flat_reader(position: Position, kind: type) -> Callable[[Any], Any] | None:
    """For one record that holds no others: reads the parts of a value that may hold more.

    If those are plain data, the value needs no `Source`, which is the usual case and far quicker.
    """
    declared = position.declared
    if declared.classes not in ([], [type(None)]) or len(declared.records) != 1:
        return None
    (record,) = declared.records
    is_model = is_subclass(record.cls, "pydantic", "BaseModel") and not is_table(record.cls)
    if not is_model or rows.is_row(kind) or record.extra not in (UNSTATED, Any):
        return None
    names: set[str] = set()
    for field in record.fields:
        if any(records_within(field.annotation)) or any(len(path) > 1 for path in field.paths):
            return None
        if position.attribute(field.name).declared.has_parts:
            names |= field.names
    if issubclass(kind, dict):
        return lambda value: list(map(value.get, names))
    if issubclass(kind, Mapping):
        return None
    return lambda value: [getattr(value, name, None) for name in names]


def _plain_form(kind: type) -> Form:
    if kind is dict:
        return Form.entries(_PLAIN_DATA, {}, _PLAIN_DATA)
    if kind in (list, tuple, set):
        return Form.items([], _PLAIN_DATA)
    return Form.SCALAR if values.is_leaf(kind) else Form.fields([], withholds=True)


_PLAIN_DATA = Place(_plain_form)
is_more_than_plain_data = partial(withholds, _PLAIN_DATA)

Spot = tuple[Any, ...]
"""A declared class, or None for the value as a whole, and then the path below it."""


class Source:
    """A value, made ready for Pydantic to validate.

    Pydantic's instances will not know what the classes in the value hide, so that is noted first.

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
        parts = [(name, _part(value, name)) for name in names]
        return View(value, [pair for pair in parts if pair[1] is not UNSTATED])

    def _follow(self, value: Any, steps: Path, at: Position, field: Position, spot: Spot) -> Any:
        """Visits the part of `value` that `steps` lead to. The objects on the way may hide it."""
        if not steps:
            return self._visit(value, field.remembered(_hiding_too, at), spot)
        holder, at = _with_marks(value, at)
        step = steps[0]
        at = at.remembered(Position.field if isinstance(step, str) else Position.item, step)
        part = _part(holder, step)
        if part is UNSTATED:
            return value
        if at.hidden:
            self._note(spot, HIDES)
        new = self._follow(part, steps[1:], at, field, spot)
        return holder if new is part else _replacing(holder, step, new)
