"""Dropping `Sensitive` fields from a result, by the classes in it and by its annotation."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from toolwire._declarations import is_subclass
from toolwire.toolbox._jsonable import SCALARS
from toolwire.toolbox._marks import Marks
from toolwire.toolbox._records import Record, record_of

_DROPPED: Any = object()


def redact(value: Any, annotation: Any) -> Any:
    """`value` itself if it holds nothing sensitive; else a copy, of dicts and lists where something was dropped."""
    result = _redact(value, Marks([annotation]))
    return None if result is _DROPPED else result


def _redact(value: Any, marks: Marks) -> Any:
    if marks.hidden:
        return _DROPPED
    if isinstance(value, SCALARS):
        return value
    if type(value) not in (dict, list) and (record := record_of(value)) is not None:
        return _redact_record(value, record, marks.with_class(type(value)))
    if isinstance(value, Mapping):
        changes = _changes(value, marks)
        return _apply(value, changes) if changes else value
    if is_subclass(type(value), "numpy", "ndarray") and (value.dtype != object or not value.ndim):
        return value
    if isinstance(value, Iterable):
        items = list(value)
        redacted = [_redact(item, marks.element) for item in items]
        # Anything but a collection may have been used up by reading it.
        if isinstance(value, Collection) and all(new is old for new, old in zip(redacted, items, strict=True)):
            return value
        return [item for item in redacted if item is not _DROPPED]
    return value


def _redact_record(value: Any, record: Record, marks: Marks) -> Any:
    if record.is_root:
        (root,) = record.values.values()
        redacted = _redact(root, marks)
        return value if redacted is root else redacted
    changes = _changes(record.values, marks) | dict.fromkeys(record.hidden, _DROPPED)
    return _apply(record.dump(), changes) if changes else value


def _changes(values: Mapping[Any, Any], marks: Marks) -> dict[Any, Any]:
    return {key: new for key, old in values.items() if (new := _redact(old, marks.field(key))) is not old}


def _apply(values: Mapping[Any, Any], changes: dict[Any, Any]) -> dict[Any, Any]:
    return {key: new for key, old in values.items() if (new := changes.get(key, old)) is not _DROPPED}
