"""Copies without hidden parts, for a user's Pydantic serializers to be given.

A serializer may put what it is given anywhere, so nothing can be taken out of what it returns. One
that reaches for something hidden fails.
"""

import copy
import dataclasses
from collections import deque
from collections.abc import Iterator
from typing import Any

import pydantic_core
from pydantic import BaseModel

from toolwire._records import fields_of, record_of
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
    if not _is_copied_by_fields(value):
        return position.withholds(value)
    position = position.remembered(Position.adding, type(value))
    parts = _stored(value) | _computed(value, position)
    return any(position.entry(name).withholds(part) for name, part in parts.items())


def without_hidden(value: Any, position: Position, needed: set[str] | None = None) -> Any:
    """`value` itself if nothing in it is hidden, or else a copy of the same class.

    With `needed`, any other field that holds something hidden is left out whole.
    """
    if not holds_hidden(value, position):
        return value
    kind = type(value)
    position = position.remembered(Position.adding, kind)
    if _is_copied_by_fields(value):
        return _record_without_hidden(value, position, needed)
    if isinstance(value, dict) and not position.plain.withholds(list(value)):
        return _parts_without_hidden(value, position, needed)
    if kind not in (list, tuple, set, frozenset, deque) and not isinstance(value, Iterator):
        raise refusal(value)
    first = position.first_items
    items = []
    for index, item in enumerate(sources.listed(value)):
        below = first[index] if index < len(first) else position.remembered(Position.item, None)
        if not below.hidden:
            items.append(without_hidden(item, below))
    return iter(items) if isinstance(value, Iterator) else kind(items)


def _parts_without_hidden(
    parts: dict[Any, Any], position: Position, needed: set[str] | None
) -> dict[Any, Any]:
    kept = {}
    for key, part in parts.items():
        below = position.entry(key)
        if not below.withholds(part):
            kept[key] = part
        elif not below.hidden and (needed is None or key in needed):
            kept[key] = without_hidden(part, below)
    return kept


def _is_copied_by_fields(value: object) -> bool:
    is_dataclass = dataclasses.is_dataclass(type(value)) and not isinstance(value, Media)
    return is_dataclass or isinstance(value, BaseModel)


def _stored(record: Any) -> dict[str, Any]:
    if isinstance(record, BaseModel):
        return vars(record) | (record.model_extra or {})
    return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}


def _computed(record: Any, position: Position) -> dict[str, Any]:
    """The computed fields that may be hidden, or hold something that is."""
    parts = {}
    for field in record_of(type(record)).computed:  # type: ignore[union-attr]
        name = field.name
        below = position.entry(name)
        if below.hidden or below.found.has_parts:
            parts[name] = None if below.hidden else getattr(record, name)
    return parts


def _record_without_hidden(record: Any, position: Position, needed: set[str] | None) -> Any:
    # A computed field cannot be taken out of a copy.
    for name, part in _computed(record, position).items():
        if (needed is None or name in needed) and position.entry(name).withholds(part):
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
