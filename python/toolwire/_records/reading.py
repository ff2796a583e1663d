"""Finding the record of a class, a table or a function, and the records inside an annotation."""

import dataclasses
import inspect
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any, TypeVar, get_args, get_origin

from typing_extensions import is_typeddict
from typing_inspection import typing_objects

from toolwire._cache import per_class
from toolwire._records import attrs, functions, msgspec, pydantic, sqlalchemy, standard
from toolwire._records.annotations import (
    alias_value,
    identity,
    is_alias,
    is_subclass,
    options_of,
    origin_of,
    peel,
    replacing,
)
from toolwire._records.model import UNSTATED, Field, Record

# Most fields are one of these, which hold no record. By `id`, as an annotation may have no hash.
_SCALARS = set(map(id, (str, int, float, bool, type(None))))


def _reader_for(owner: object) -> Callable[[Any], Record] | None:
    cls = origin_of(owner)
    if sqlalchemy.is_table(cls):
        return sqlalchemy.read
    if functions.is_function(owner):
        return _read_function
    if not isinstance(cls, type):
        return None
    if is_typeddict(cls):
        return standard.read_typed_dict
    if pydantic.is_pydantic(cls):
        return pydantic.read
    if is_subclass(cls, "msgspec", "Struct"):
        return msgspec.read
    if dataclasses.is_dataclass(cls):
        return standard.read_dataclass
    if hasattr(cls, "__attrs_attrs__"):
        return attrs.read
    if standard.is_named_tuple(cls):
        return standard.read_named_tuple
    return None


def is_record(owner: object) -> bool:
    return _reader_for(owner) is not None


def record_of(owner: object) -> Record | None:
    """The record of a class, with or without type arguments, of a table or of a function.

    Raises:
        SchemaError: An annotation cannot be resolved.
    """
    if not is_record(owner):
        return None
    # A table can gain columns and mappers, and an incomplete model may find its names later.
    if sqlalchemy.is_table(owner) or not getattr(owner, "__pydantic_complete__", True):
        return _read(owner)
    return _read_once(owner)


def _read(owner: object) -> Record:
    record: Record = _reader_for(owner)(owner)  # type: ignore[misc]
    record.fields = list(map(pydantic.with_field_info, record.fields))
    for field in record.fields:
        field.annotation = replacing(field.annotation, partial(_self_as, owner))
    return record


def _self_as(owner: object, annotation: object) -> object:
    return owner if typing_objects.is_self(annotation) else annotation


_read_once = per_class(_read)


def fields_of(owner: object) -> list[Field]:
    """All fields of a record, the hidden ones too. Anything else has none."""
    record = record_of(owner)
    return record.fields if record else []


def _read_function(function: Any) -> Record:
    record = Record(function, list(functions.parameters_of(function)))
    if keywords := record_of(functions.unpacked_keywords(function)):
        bound = functions.bound_names(function)
        record.fields += [field for field in keywords.fields if field.name not in bound]
        record.extra = keywords.extra
    return record


def attribute_of(cls: type, name: str) -> Field:
    """What any class says of an attribute that is no field, like a property or a relationship."""
    descriptor = inspect.getattr_static(cls, name, None)
    annotation = functions.attribute_hint(cls, name, descriptor)
    is_sensitive = sqlalchemy.is_table(cls) and sqlalchemy.hides_attribute(cls, name)
    return Field(name=name, annotation=annotation, sensitive=is_sensitive)


def records_within(annotation: object, seen: dict[Hashable, Any] | None = None) -> Iterator[Record]:
    """Each record that a call can reach in a value of `annotation`, once."""
    if seen is None:
        seen = {}
    bare = peel(annotation).bare
    if id(bare) in _SCALARS or identity(bare) in seen:
        return
    seen[identity(bare)] = bare  # Kept alive, so that no other object reuses its `id`.
    parts = get_args(bare)
    if is_alias(bare):
        parts = (alias_value(bare),)
    elif isinstance(bare, TypeVar):
        parts = options_of(bare)
    elif get_origin(bare) in (type, Callable):
        return
    elif isinstance(origin_of(bare), type) and (record := record_of(bare)):
        yield record
        parts = visible_annotations(record)
    for part in parts:
        yield from records_within(part, seen)


def visible_annotations(record: Record) -> tuple[Any, ...]:
    """The annotations of the fields that are not hidden, and of the further keys."""
    annotations = [field.annotation for field in record.fields if not field.hidden]
    if record.extra is not UNSTATED:
        annotations.append(record.extra)
    return tuple(annotations)


def hidden_within(annotation: object) -> Iterator[tuple[Record, Field]]:
    """Each hidden field that a value of `annotation` can have, with its record."""
    for record in records_within(annotation):
        for field in record.fields:
            if field.hidden:
                yield record, field
