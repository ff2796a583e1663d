"""A look at a value before Pydantic validates it.

Pydantic builds new instances, which know nothing of the marks in the objects that they were read
from. It also reads an iterator without a limit. So the native redaction walks the value first,
along its annotation. The forms here hide nothing, but note the marks on the way.
"""

from collections import defaultdict
from collections.abc import Mapping
from contextvars import ContextVar
from functools import partial
from typing import Any

from toolwire._native import Form, Place, Placed, redact_result
from toolwire._records import UNSTATED, Record, is_record, is_subclass, rows
from toolwire._records.model import Path
from toolwire._records.sqlalchemy import is_table
from toolwire._results import sources, values
from toolwire._results.marks import Below, Marks, Step
from toolwire._results.positions import Origins, Position, always, fixed_place
from toolwire._results.sources import View, part_of

Spots = frozenset[tuple[Any, tuple[Step, ...]]]
"""Where a value may end up: a declared class, or None for the result, and the path below that."""

_RESULT: Spots = frozenset([(None, ())])
_AS_IT_IS = Form.SCALAR
_noted: ContextVar[set[tuple[Any, Below]]] = ContextVar("noted")


def prepare(value: object, position: Position) -> tuple[Any, Origins]:
    """The value for Pydantic to read, and what its classes say.

    That value has lists for iterators, and dicts where Pydantic takes no object.
    """
    noted: set[tuple[Any, Below]] = set()
    token = _noted.set(noted)
    try:
        return redact_result(_place(position, _RESULT), value), frozenset(noted)
    finally:
        _noted.reset(token)


def _origins(spots: Spots, marks: Marks) -> Origins:
    return frozenset((cls, Below(path, marks)) for cls, path in spots)


def _inside(spots: Spots) -> Spots:
    return frozenset((cls, (*path, None)) for cls, path in spots)


def _place(position: Position, spots: Spots) -> Place:
    return position.remembered(_new_place, spots)


def _new_place(position: Position, spots: Spots) -> Place:
    return Place(partial(_form, position, spots))


def _form(position: Position, spots: Spots, kind: type) -> Form:
    declared = position.declared
    takes_anything = declared.classes in ([], [object]) and not declared.records
    if takes_anything or kind in declared.by_class or values.is_leaf(kind):
        return _AS_IT_IS  # Pydantic passes it on, so its class will speak for itself.
    if rows.is_scalar_result(kind):
        return Form.converted(sources.scalars, _place(position, spots), withholds=always)
    if rows.is_row(kind):
        convert = partial(_row, position, spots)
        return Form.converted(convert, position.plain.place, withholds=always)
    position = position.adding(kind)
    form = _AS_IT_IS
    if declared.by_class.keys().isdisjoint(kind.__mro__):
        takes_items = declared.has_sequence or (declared.tuples and not is_record(kind))
        if takes_items and values.is_sequence(kind):
            first = [_place(each, _inside(spots)) for each in position.first_items]
            form = Form.items(first, _place(position.item(), _inside(spots)))
        elif declared.records or (declared.has_mapping and issubclass(kind, Mapping)):
            return _Holder(position, spots, kind).form()
    if kind in (list, tuple):
        return form  # These have no marks of their own.

    def noting(value: object) -> object:
        _noted.get().update(_origins(spots, position.found))
        return value

    return Form.converted(noting, fixed_place(form))


def _row(position: Position, spots: Spots, row: Any) -> Placed:
    if position.declared.records or position.declared.has_mapping:
        named, hidden = sources.named_cells(row)
        return Placed(named, _place(position.adding(*hidden), spots))
    columns = rows.columns_of(row)
    if columns.hidden:
        raise TypeError("a row with a Sensitive column is annotated as a sequence in a model")
    return Placed(columns.values, _place(position, spots))


class _Holder:
    """A mapping or an object that holds the data of a declared record, or of a declared mapping."""

    def __init__(self, position: Position, spots: Spots, kind: type) -> None:
        self._position = position
        self._spots = spots
        self._kind = kind
        self._is_mapping = issubclass(kind, Mapping)
        self._records = position.declared.records
        # By each path that Pydantic may read: the annotations and the spots of its fields.
        annotations: dict[Path, list[Any]] = defaultdict(list)
        targets: dict[Path, Spots] = defaultdict(frozenset)
        for record in self._records:
            for field in record.fields:
                for path in field.paths:
                    annotations[path].append(field.annotation)
                    targets[path] |= {(record.cls, (field.name,))}
        self._names = {path[0] for path in targets}
        self._alias_paths = {path: targets[path] for path in targets if len(path) > 1}
        self._places: dict[Any, Place | None] = {}
        """For what may have parts: by its key, or by the whole of an `AliasPath`."""
        for path, own in annotations.items():
            below = position.at(own + position.declared.value(), position.found.field(path[0]))
            if below.declared.has_parts:
                key = path if path in self._alias_paths else path[0]
                self._places[key] = _place(below, targets[path] | self._entry_spots())
        self._names_with_parts = self._names & self._places.keys()

    def _entry_spots(self) -> Spots:
        """Where the values end up if it is taken as a mapping, as a union may do."""
        if self._position.declared.has_mapping:
            return _inside(self._spots)
        return frozenset()

    def form(self) -> Form:
        position = self._position
        further = position.at(position.declared.field(None), position.found.field(None))
        spots = self._entry_spots() | {(record.cls, (None,)) for record in self._records}
        parts = Form.entries(position.plain.place, self._places, _place(further, spots))
        # Pydantic reads attributes for a model, but not for a dataclass or a TypedDict.
        are_models = all(is_subclass(each.cls, "pydantic", "BaseModel") for each in self._records)
        is_readable = are_models or issubclass(self._kind, dict)
        return Form.converted(
            self._parts,
            fixed_place(parts),
            withholds=None if is_readable else always,
            rebuild=self._with_parts,
        )

    def _parts(self, value: Any) -> dict[Any, Any]:
        """What is to be looked at in `value`. Its own marks are noted."""
        records = self._records
        if len(records) > 1:
            records = sources.fitting(value, records) or records
        elif records and is_table(records[0].cls) and not sources.fitting(value, records):
            # SQLModel does not validate a table's rows.
            raise TypeError(f"the result lacks a field of {records[0].name}")
        _noted.get().update(self._position.remembered(self._origins, tuple(records)))
        parts = dict(value) if self._is_mapping else _attributes(value, self._names_with_parts)
        for path, spots in self._alias_paths.items():
            part = _follow(value, path, self._position.only_found, spots)
            if part is not UNSTATED:
                parts[path] = part
        return parts

    def _origins(self, position: Position, records: tuple[Record, ...]) -> Origins:
        # Pydantic may choose another member of a union than the one that was meant.
        marks = position.adding(*(record.owner for record in records)).found
        instances = frozenset((record.cls, ()) for record in records)
        return _origins(instances, marks) | _origins(self._spots, position.found)

    def _with_parts(self, value: Any, parts: dict[Any, Any]) -> Any:
        followed = {path: parts.pop(path) for path in self._alias_paths if path in parts}
        if not self._is_mapping:
            parts |= _attributes(value, self._names - parts.keys())
        value = View(value, parts)
        for path, part in followed.items():
            value = sources.with_part(value, path, part)
        return value


def _attributes(value: object, names: set[str]) -> dict[Any, Any]:
    """Those of `names` that `value` has."""
    parts = {name: getattr(value, name, UNSTATED) for name in names}
    return {name: part for name, part in parts.items() if part is not UNSTATED}


def _follow(value: Any, path: Path, position: Position, spots: Spots) -> Any:
    """The part at the end of an `AliasPath`. The objects on the way may hide it."""
    for step in path:
        position = position.remembered(Position.adding, type(value))
        if rows.is_row(type(value)):
            value, hidden = sources.named_cells(value)
            position = position.adding(*hidden)
        below = Position.field if isinstance(step, str) else Position.item
        position = position.remembered(below, step)
        value = part_of(value, step)
        if position.hidden:
            _noted.get().update(_origins(spots, position.found))
    _noted.get().update(_origins(spots, position.found))
    return value
