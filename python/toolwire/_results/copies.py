"""Copies without hidden parts, for Pydantic's serializers to be given.

A serializer may put what it is given anywhere, so nothing can be taken out of what it returns. One
that reaches for something hidden fails. The native redaction makes the copies, by the forms here.
"""

import copy
from collections import deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import fields, is_dataclass
from functools import partial
from typing import Any

from typing_extensions import is_typeddict

from toolwire._native import Form, Place, Placed
from toolwire._records import UNSTATED, Record, is_subclass, record_of, rows
from toolwire._records.pydantic import missing
from toolwire._records.sqlalchemy import is_table
from toolwire._results.media import Media
from toolwire._results.origins import traced
from toolwire._results.positions import Position, fixed_place


def refusal(kind: type) -> TypeError:
    return TypeError(
        f"a serializer is given a {kind.__qualname__} with media or something Sensitive, "
        "so what it writes cannot be shown"
    )


def _refuse(kind: type, _value: object) -> None:
    raise refusal(kind)


def place_of(position: Position, needed: Collection[str] | None = None) -> Place:
    """Where a redaction gives the value itself if nothing is hidden, or else a copy of its class.

    With `needed`, any other field that holds something hidden is left out, unless it is a record
    that can be copied in this way too.
    """
    compile = partial(traced, partial(_form, needed), position)
    return Place(compile, passes_scalars=not position.masks)


def _unless_hidden(position: Position, needed: tuple[()] | None = None) -> Place | None:
    return None if position.hidden else position.remembered(place_of, needed)


def _whole_or(convert: Callable[[Any], object], position: Position) -> Form:
    """The form of a value that is not copied. `convert` gets one that holds something hidden."""
    return Form.converted(convert, position.plain.place, withholds=position.withholds)


def _form(needed: Collection[str] | None, position: Position, kind: type) -> Form:
    declared = position.declared
    own = _as_instance(position, kind)
    record = record_of(kind)
    # Related rows have no end, and to copy an iterator would use it up.
    is_simple = own and record and not record.computed and not is_table(kind)
    if needed == () and not is_simple:
        return _whole_or(lambda _value: Placed(None, None), position)
    if own and record:
        return _record_form(own, needed, record)
    are_dicts = all(is_typeddict(record.cls) for record in declared.records)
    if issubclass(kind, dict) and (declared.has_mapping or are_dicts):
        places = _places(position.adding(kind))
        rest = places.pop(None)
        is_closed = set(map(position.extra_of, declared.records)) == {UNSTATED}
        if is_closed and not declared.has_mapping:
            rest = None
        return Form.entries(position.plain.place, places, rest)
    is_iterator = issubclass(kind, Iterator) and not rows.is_scalar_result(kind)
    if not is_iterator and kind not in (list, tuple, set, frozenset, deque):
        return _whole_or(partial(_refuse, kind), position)
    first = list(map(_unless_hidden, position.first_items))
    items = fixed_place(Form.items(first, _unless_hidden(position.item())))
    make = iter if is_iterator else kind
    return Form.converted(lambda value: value, items, rebuild=lambda _value, kept: make(kept))


def _as_instance(position: Position, kind: type) -> Position | None:
    """The position of a model or a dataclass. None for any other class, or an undeclared one."""
    # To set an attribute on the copy of a mapped dataclass would fire its session's events.
    is_plain_dataclass = is_dataclass(kind) and not (is_table(kind) or kind is Media)
    if not (is_plain_dataclass or is_subclass(kind, "pydantic", "BaseModel")):
        return None
    declared = position.declared
    for base in kind.__mro__:
        if base in declared.by_class:
            return position.as_record(base, kind)
    if declared.by_class and object not in declared.classes:
        return None
    return position.undeclared.as_record(kind, kind)


def _places(position: Position) -> dict[str | None, Place | None]:
    return {key: _unless_hidden(position.attribute(key)) for key in position.entries}


def _record_form(position: Position, needed: Collection[str] | None, record: Record) -> Form:
    computed = {field.name: position.attribute(field.name) for field in record.computed}
    hidden = {name: None for name, below in computed.items() if below.hidden}
    to_read = [name for name, below in computed.items() if below.declared.has_parts]
    if is_table(record.cls):
        # Reading a column loads it if it has expired. Pydantic would leave it out.
        to_read += [field.name for field in record.fields]
        needed = needed or [field.name for field in record.members]

    def parts_of(instance: object) -> dict[str, Any]:
        read = {name: getattr(instance, name) for name in to_read if name not in hidden}
        return hidden | read | _stored(instance)

    places = _places(position)
    for key in places:
        if needed is not None and key not in needed:
            places[key] = _unless_hidden(position.attribute(key), ())
        elif key in computed:
            # A computed field cannot be taken out of a copy.
            places[key] = fixed_place(_whole_or(partial(_refuse, record.cls), computed[key]))
    parts = Form.entries(position.plain.place, places, places.pop(None))
    return Form.converted(parts_of, fixed_place(parts), rebuild=_with_only)


def _stored(record: Any) -> dict[str, Any]:
    if is_dataclass(record):
        return {field.name: getattr(record, field.name) for field in fields(record)}
    return {**vars(record), **(record.model_extra or {})}


def _with_only(record: Any, kept: dict[str, Any]) -> Any:
    """A copy of a model or a dataclass with these parts."""
    result = copy.copy(record)
    if is_dataclass(record):
        for field in fields(record):
            # A dataclass cannot lack a field.
            object.__setattr__(result, field.name, kept.get(field.name, missing()))
        return result
    for own in (vars(result), result.model_extra or {}):
        remaining = {name: kept[name] for name in own if name in kept}
        own.clear()
        own.update(remaining)
    return result
