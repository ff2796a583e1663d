"""Data that stands in for a declared record: a dict, a row, or an object of another class."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, Literal, get_args, get_origin

from toolwire._native import MOST_ITEMS, MOST_VALUES, Form, Placed
from toolwire._records import UNSTATED, Field, Record, is_record, is_subclass, rows, unwrap
from toolwire._records.model import Path
from toolwire._results import values
from toolwire._results.marks import HIDES, Below, Step
from toolwire._results.positions import Position, fixed_place

_DEEPEST = 200


class View(dict[Any, Any]):
    """An object's values by name. A validator that expects the object can still read attributes."""

    __slots__ = ("_source",)

    def __init__(self, source: object, named: Iterable[tuple[Any, Any]]) -> None:
        super().__init__(named)
        self._source = source

    def __getattr__(self, name: str) -> Any:
        return getattr(self._source, name)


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


class Source:
    """A value, made ready for Pydantic to validate.

    Pydantic's instances will not know what the classes in the value hide, so that is noted first.

    Attributes:
        value: The value, with lists for its iterators, and dicts where Pydantic takes no object.
        marks: What its classes say, by position in the validated value.
    """

    def __init__(self, value: Any, position: Position) -> None:
        self.marks: set[Any] = set()
        self._values_left = MOST_VALUES
        self.value = self._visit(value, position, ())

    def _visit(self, value: Any, position: Position, path: tuple[Step, ...]) -> Any:
        """Returns `value` itself, or what Pydantic is to read in its place."""
        kind = type(value)
        declared = position.declared
        if len(path) > _DEEPEST:
            raise ValueError("the result contains itself, or is nested too deeply")
        position = position.remembered(Position.adding, kind)
        if rows.is_row(kind) and (declared.records or declared.has_mapping):
            value, hidden = named_cells(value)
            position = position.adding(*hidden)
        elif rows.is_row(kind) and rows.columns_of(value).hidden:
            raise TypeError("a row with a Sensitive column is annotated as a sequence in a model")
        self.marks.update([Below(path, position.found)] if path else position.found.annotations)
        if values.is_leaf(kind) or any(record.cls in kind.__mro__ for record in declared.records):
            return value
        is_sequence = values.is_sequence(kind) and not isinstance(value, Mapping)
        if is_sequence and (declared.has_sequence or (declared.tuples and not is_record(kind))):
            return self._items(value, position, (*path, None))
        if declared.records and (records := fitting(value, declared.records) or declared.records):
            value = self._fields(value, records, position, path)
        if isinstance(value, Mapping) and declared.value():
            return self._entries(value, position, (*path, None))
        return value

    def _count(self, members: Collection[Any]) -> bool:
        """Returns whether any of the members has parts."""
        self._values_left -= len(members)
        if self._values_left < 0:
            raise ValueError("the result has more than 16 million values")
        return not all(map(values.is_leaf, set(map(type, members))))

    def _items(self, value: Any, position: Position, path: tuple[Step, ...]) -> Any:
        old = listed(value)
        new = list(old)
        first = position.first_items
        for index, item in enumerate(old if self._count(old) else ()):
            below = first[index] if index < len(first) else position.remembered(Position.item, None)
            if not below.hidden:
                new[index] = self._visit(item, below, path)
        is_same = all(after is before for after, before in zip(new, old, strict=True))
        return value if is_same and isinstance(value, Collection) else new

    def _entries(self, value: Mapping[Any, Any], position: Position, path: tuple[Step, ...]) -> Any:
        changed = {}
        for key, item in list(value.items()) if self._count(value.values()) else ():
            below = position.entry(key)
            if not below.hidden and (new := self._visit(item, below, path)) is not item:
                changed[key] = new
        return {**value, **changed} if changed else value

    def _fields(
        self, value: Any, records: list[Record], position: Position, path: tuple[Step, ...]
    ) -> Any:
        fields = [field for record in records for field in record.fields]
        self._count(fields)
        changed: dict[str | int, Any] = {}
        for field in fields:
            below = position.remembered(Position.attribute, field.name)
            if field.sensitive and len(records) > 1:
                # Pydantic may choose another member of the union, which does not hide it.
                self.marks.add(Below((*path, field.name), HIDES))
            for steps in field.paths:
                if len(steps) > 1:
                    self._follow(value, steps, position, below, (*path, field.name))
                elif below.declared.has_parts and steps[0] not in changed:
                    part = _part(value, steps[0])
                    if (new := self._visit(part, below, (*path, field.name))) is not part:
                        changed[steps[0]] = new
        if isinstance(value, Mapping):
            return {**value, **changed} if changed else value
        # Pydantic reads attributes for a model, but not for a dataclass or a TypedDict.
        if changed or not all(is_subclass(each.cls, "pydantic", "BaseModel") for each in records):
            parts = {name: _part(value, name) for field in fields for name in field.names} | changed
            return View(value, (pair for pair in parts.items() if pair[1] is not UNSTATED))
        return value

    def _follow(
        self, value: Any, steps: Path, holder: Position, field: Position, path: tuple[Step, ...]
    ) -> None:
        """Notes what the objects along an `AliasPath` hide."""
        holder = holder.undeclared
        for step in steps:
            if rows.is_row(type(value)):
                value, hidden = named_cells(value)
                holder = holder.adding(*hidden)
            holder = holder.remembered(Position.adding, type(value))
            way = Position.field if isinstance(step, str) else Position.item
            holder = holder.remembered(way, step)
            value = _part(value, step)
            if holder.hidden:
                break
        if self._visit(value, field.adding(*holder.found.annotations), path) is not value:
            raise TypeError("an AliasPath leads to an iterator, or to an object for a dataclass")
