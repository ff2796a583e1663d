"""Dropping `Sensitive` fields from a result, by the classes in it and by its annotation."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from toolwire._declarations import is_subclass
from toolwire._results.jsonable import SCALARS, json_key
from toolwire._results.marks import Marks
from toolwire._results.records import Record, record_of

_DROPPED: Any = object()


def redact(value: Any, annotation: Any) -> Any:
    """`value` itself if it holds nothing sensitive; else a copy, of dicts and lists where something was dropped."""
    return without_marked(value, Marks([annotation]))


def without_marked(value: Any, marks: Marks) -> Any:
    result = _redact(value, marks)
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
        return value if redacted is root else _overlap(redacted, record.dump())
    changes = _changes(record.values, marks) | dict.fromkeys(record.hidden, _DROPPED)
    if not changes:
        return value
    if record.serializer is None:
        return _apply(record.values, changes)
    dumped = record.serializer(())
    if not isinstance(dumped, dict):
        raise TypeError(f"{type(value).__name__} has Sensitive fields, so its serializer must give a dict")
    if moved := changes.keys() - dumped.keys():
        dumped = record.serializer(moved)
    return _apply(dumped, {key: _overlap(new, dumped.get(key)) for key, new in changes.items()})


def _overlap(redacted: Any, dumped: Any) -> Any:
    """What both leave of a value. A serializer withholds fields of its own, such as those that a subclass adds."""
    if isinstance(redacted, dict):
        if not isinstance(dumped, dict):
            return redacted if isinstance(dumped, list) else _DROPPED  # A NamedTuple is written as a list.
        kept = {json_key(key): item for key, item in redacted.items()}
        return _apply(dumped, {key: _overlap(kept.get(key, _DROPPED), item) for key, item in dumped.items()})
    if isinstance(redacted, list):
        if not isinstance(dumped, list) or len(dumped) != len(redacted):
            return _DROPPED
        return [item for item in map(_overlap, redacted, dumped) if item is not _DROPPED]
    return _DROPPED if redacted is _DROPPED else dumped


def _changes(values: Mapping[Any, Any], marks: Marks) -> dict[Any, Any]:
    return {key: new for key, old in values.items() if (new := _redact(old, marks.field(key))) is not old}


def _apply(values: Mapping[Any, Any], changes: dict[Any, Any]) -> dict[Any, Any]:
    return {key: new for key, old in values.items() if (new := changes.get(key, old)) is not _DROPPED}
