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
from toolwire._records import UNSTATED, is_record, is_subclass, rows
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


def _note(spots: Spots, marks: Marks) -> None:
    _noted.get().update([(cls, Below(path, marks)) for cls, path in spots])


def _inside(spots: Spots) -> Spots:
    return frozenset((cls, (*path, None)) for cls, path in spots)


def _place(position: Position, spots: Spots) -> Place:
    return position.remembered(_new_place, spots)


def _new_place(position: Position, spots: Spots) -> Place:
    return Place(partial(_form, position, spots))


def _form(position: Position, spots: Spots, kind: type) -> Form:
    declared = position.declared
    classes = declared.by_class
    is_passed_on = kind in classes or (declared.classes in ([], [object]) and not declared.records)
    if is_passed_on or values.is_leaf(kind):
        return _AS_IT_IS  # Its class will speak for itself.
    if rows.is_scalar_result(kind):
        return Form.converted(sources.scalars, _place(position, spots), withholds=always)
    if rows.is_row(kind):
        convert = partial(_row, position, spots)
        return Form.converted(convert, position.plain.place, withholds=always)
    takes_items = declared.has_sequence or (declared.tuples and not is_record(kind))
    takes_parts = declared.records or (declared.has_mapping and issubclass(kind, Mapping))
    position = position.adding(kind)
    if any(cls in kind.__mro__ for cls in classes):
        form = _AS_IT_IS
    elif takes_items and values.is_sequence(kind):
        first = [_place(each, _inside(spots)) for each in position.first_items]
        form = Form.items(first, _place(position.item(), _inside(spots)))
    elif takes_parts:
        return _Holder(position, spots, kind).form
    else:
        form = _AS_IT_IS
    if kind in (list, tuple):
        return form

    def noting(value: object) -> object:
        _note(spots, position.found)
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
        declared = position.declared
        self._position = position
        self._spots = spots
        self._is_mapping = issubclass(kind, Mapping)
        annotations = defaultdict(list)
        targets: dict[Path, Spots] = defaultdict(frozenset)
        for record in declared.records:
            for field in record.fields:
                for path in field.paths:
                    annotations[path].append(field.annotation)
                    targets[path] |= {(record.cls, (field.name,))}
        self._names = {str(path[0]) for path in targets}
        self._alias_paths = {path: targets[path] for path in targets if len(path) > 1}
        # A union may take the value as a mapping, and a record may take further keys.
        others = _inside(spots) if declared.has_mapping else frozenset()
        places: dict[Any, Place | None] = {}
        for path, own in annotations.items():
            key = path if len(path) > 1 else path[0]
            below = position.at(own + declared.value(), position.found.field(str(path[0])))
            if below.declared.has_parts:
                places[key] = _place(below, targets[path] | others)
        self._names_with_parts = self._names & places.keys()
        extras = frozenset((record.cls, (None,)) for record in declared.records)
        rest = position.at(declared.field(None), position.found.field(None))
        parts = Form.entries(position.plain.place, places, _place(rest, others or extras))
        # Pydantic reads attributes for a model, but not for a dataclass or a TypedDict.
        are_models = all(is_subclass(r.cls, "pydantic", "BaseModel") for r in declared.records)
        withholds = None if are_models or issubclass(kind, dict) else always
        self.form = Form.converted(
            self._parts, fixed_place(parts), withholds=withholds, rebuild=self._with_parts
        )

    def _parts(self, value: Any) -> dict[Any, Any]:
        position = self._position
        records = position.declared.records
        if len(records) > 1:
            records = sources.fitting(value, records) or records
        elif records and is_table(records[0].cls) and not sources.fitting(value, records):
            # SQLModel does not validate a table's rows.
            raise TypeError(f"the result lacks a field of {records[0].name}")
        _noted.get().update(position.remembered(_origins, (self._spots, *records)))
        parts: dict[Any, Any]
        if self._is_mapping:
            parts = dict(value)
        else:
            parts = _attributes(value, self._names_with_parts)
        for path, spots in self._alias_paths.items():
            if (part := _follow(value, path, position.only_found, spots)) is not UNSTATED:
                parts[path] = part
        return parts

    def _with_parts(self, value: Any, parts: dict[Any, Any]) -> Any:
        followed = {path: parts.pop(path) for path in self._alias_paths if path in parts}
        if not self._is_mapping:
            parts = _attributes(value, self._names - parts.keys()) | parts
        value = View(value, parts)
        for path, part in followed.items():
            value = sources.with_part(value, path, part)
        return value


def _attributes(value: object, names: set[str]) -> dict[str, Any]:
    return {n: part for n in names if (part := getattr(value, n, UNSTATED)) is not UNSTATED}


def _origins(position: Position, key: tuple[Any, ...]) -> Origins:
    """What a holder says of its spots, and of the records that it may become."""
    spots, *records = key
    # Pydantic may choose another member of a union than the one that was meant.
    owners = [record.owner for record in records]
    marks = position.at([], [*owners, *position.found.annotations]).found
    by_class = [(record.cls, Below((), marks)) for record in records]
    return frozenset([*by_class, *((cls, Below(path, position.found)) for cls, path in spots)])


def _follow(value: Any, path: Path, position: Position, spots: Spots) -> Any:
    """The part at the end of an `AliasPath`. The objects on the way may hide it."""
    for step in path:
        position = position.adding(type(value))
        if rows.is_row(type(value)):
            value, hidden = sources.named_cells(value)
            position = position.adding(*hidden)
        position = position.field(step) if isinstance(step, str) else position.item(step)
        value = part_of(value, step)
        if position.hidden:
            _note(spots, position.found)
    _note(spots, position.found)
    return value
