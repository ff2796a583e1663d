"""Copies without hidden parts, for a user's Pydantic serializers to be given.

A serializer may put what it is given anywhere, so nothing can be taken out of what it returns. One
that reaches for something hidden fails.
"""

import copy
from collections import deque
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any

import pydantic_core
from pydantic import BaseModel
from typing_extensions import is_typeddict

from toolwire._records import UNSTATED, fields_of, record_of
from toolwire._records.sqlalchemy import is_table
from toolwire._results import sources
from toolwire._results.media import Media
from toolwire._results.positions import Position

# A dataclass cannot lack a field. Pydantic leaves out one that holds this, from 2.12 on.
_MISSING = getattr(pydantic_core, "MISSING", None)


def refusal(value: object) -> TypeError:
    return TypeError(
        f"a serializer is given a {type(value).__qualname__} with media or something Sensitive, "
        "so what it writes cannot be shown"
    )


def holds_hidden(value: Any, position: Position) -> bool:
    """Whether a serializer that is given `value` could show something hidden, or media."""
    own = _as_instance(value, position)
    if own is None:
        return position.withholds(value)
    parts = _stored(value) | _computed(value, own)
    return any(_part(own, name).withholds(part) for name, part in parts.items())


def without_hidden(value: Any, position: Position, needed: set[str] | None = None) -> Any:
    """`value` itself if nothing in it is hidden, or else a copy of the same class.

    With `needed`, any other field that holds something hidden is left out whole.
    """
    if not holds_hidden(value, position):
        return value
    if own := _as_instance(value, position):
        return _record_without_hidden(value, own, needed)
    kind = type(value)
    declared = position.declared
    if isinstance(value, dict) and not position.plain.withholds(list(value)):
        if declared.has_mapping or not declared.records:
            return _parts_without_hidden(value, position.adding(kind), needed)
        if all(is_typeddict(record.cls) for record in declared.records):
            is_open = any(record.extra is not UNSTATED for record in declared.records)
            named = {key: part for key, part in value.items() if is_open or key in position.entries}
            return _parts_without_hidden(named, position, needed)
    if kind not in (list, tuple, set, frozenset, deque) and not isinstance(value, Iterator):
        raise refusal(value)
    items = [
        without_hidden(item, below)
        for index, item in enumerate(sources.listed(value))
        if not (below := position.at_index(index)).hidden
    ]
    return iter(items) if isinstance(value, Iterator) else kind(items)


def _as_instance(value: object, position: Position) -> Position | None:
    """The position of a model or a dataclass. None for any other value, or an undeclared class."""
    kind = type(value)
    # To set an attribute on the copy of a mapped dataclass would fire its session's events.
    is_plain_dataclass = is_dataclass(kind) and not (is_table(kind) or kind is Media)
    if not (is_plain_dataclass or isinstance(value, BaseModel)):
        return None
    declared = [record.cls for record in position.declared.records]
    base = next((cls for cls in kind.__mro__ if cls in declared), None)
    if base:
        return position.as_record(base, kind)
    if declared and object not in position.declared.classes:
        return None
    return position.undeclared.as_record(kind, kind)


def _part(position: Position, key: Any) -> Position:
    if key in position.entries and position.declared.records:
        return position.remembered(Position.attribute, key)
    return position.entry(key)


def _parts_without_hidden(
    parts: dict[Any, Any], position: Position, needed: set[str] | None
) -> dict[Any, Any]:
    kept = {}
    for key, part in parts.items():
        below = _part(position, key)
        if not below.withholds(part):
            kept[key] = part
        elif not below.hidden and (needed is None or key in needed):
            kept[key] = without_hidden(part, below)
    return kept


def _stored(record: Any) -> dict[str, Any]:
    if is_table(type(record)):
        # Reading a column loads it if it has expired. Pydantic would leave it out.
        for field in fields_of(type(record)):
            getattr(record, field.name)
    if isinstance(record, BaseModel):
        return vars(record) | (record.model_extra or {})
    return {field.name: getattr(record, field.name) for field in fields(record)}


def _computed(record: Any, position: Position) -> dict[str, Any]:
    """The computed fields that may be hidden, or hold something that is."""
    parts = {}
    for field in record_of(type(record)).computed:  # type: ignore[union-attr]
        below = _part(position, field.name)
        if below.hidden or below.declared.has_parts:
            parts[field.name] = None if below.hidden else getattr(record, field.name)
    return parts


def _record_without_hidden(record: Any, position: Position, needed: set[str] | None) -> Any:
    # A computed field cannot be taken out of a copy.
    for name, part in _computed(record, position).items():
        if (needed is None or name in needed) and _part(position, name).withholds(part):
            raise refusal(record)
    stored = _stored(record)
    if needed is None and is_table(type(record)):
        needed = {field.name for field in fields_of(type(record))}  # Related rows have no end.
    kept = _parts_without_hidden(stored, position, needed)
    result = copy.copy(record)
    if not isinstance(result, BaseModel):
        for name in stored:
            object.__setattr__(result, name, kept.get(name, _MISSING))
        return result
    for own in (vars(result), result.model_extra or {}):
        remaining = {name: kept[name] for name in own if name in kept}
        own.clear()
        own.update(remaining)
    return result
