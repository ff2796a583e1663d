"""Objects with named fields, read alike whichever library defines them."""

import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from toolwire._declarations import column_names, fields_of, hints_of, is_subclass


class RecordField(NamedTuple):
    name: str
    alias: str
    """Its name in JSON that is read, or in the database."""
    key: str
    """Its name in JSON that is written."""
    annotation: Any
    sensitive: bool = False
    serial: bool = False


@dataclass(frozen=True, slots=True)
class Record:
    values: dict[str, Any]
    """By JSON key."""
    hidden: Collection[str] = ()
    """The keys that this very object, rather than its class, marks as sensitive."""
    serializer: Callable[[Collection[str]], Any] | None = None
    """The object's own way to JSON data without the given keys. It may mask, move or exclude fields."""
    is_root: bool = False
    """Whether its only value stands for the whole."""

    def dump(self) -> Any:
        return self.values if self.serializer is None else self.serializer(())


@lru_cache(maxsize=1024)
def record_fields(owner: Any) -> tuple[RecordField, ...] | None:
    """The fields of the type `owner`, computed ones included, or None if it is no record."""
    if (fields := fields_of(owner)) is None:
        return None
    columns = column_names(owner)
    found = [
        RecordField(f.name, columns.get(f.name, f.alias), f.alias, f.annotation, f.sensitive, f.serial) for f in fields
    ]
    if is_subclass(owner, "pydantic", "BaseModel"):
        keys = {name: info.serialization_alias for name, info in owner.model_fields.items()}
        found = [field._replace(key=keys.get(field.name) or field.name) for field in found]
        for name, info in owner.model_computed_fields.items():
            getter = getattr(info.wrapped_property, "fget", None) or info.wrapped_property.func
            found.append(RecordField(name, name, info.alias or name, hints_of(getter).get("return", Any)))
    return tuple(found)


def record_of(value: Any) -> Record | None:
    """`value` as a record, or None if it is not one."""
    kind: Any = type(value)
    if is_subclass(kind, "sqlalchemy.engine", "Row") or is_subclass(kind, "sqlalchemy.engine", "RowMapping"):
        return _row(value)
    if (fields := record_fields(kind)) is None:
        return None
    unset = getattr(sys.modules.get("msgspec"), "UNSET", NotImplemented)
    values = {field.key: item for field in fields if (item := getattr(value, field.name, unset)) is not unset}
    if not is_subclass(kind, "pydantic", "BaseModel"):
        return Record(values)
    names = {field.key: field.name for field in fields}
    return Record(
        (value.model_extra or {}) | values,
        serializer=lambda without: value.model_dump(
            mode="json", by_alias=True, exclude={names.get(key, key) for key in without} or None
        ),
        is_root=is_subclass(kind, "pydantic", "RootModel"),
    )


def _row(row: Any) -> Record:
    values = dict(row if isinstance(row, Mapping) else row._mapping)
    # A row is keyed by the columns that were selected as well as by their names.
    positions = row._key_to_index
    hidden = {position for key, position in positions.items() if _is_sensitive(key)}
    return Record(values, [key for key in values if positions.get(key) in hidden])


def _is_sensitive(selected: Any) -> bool:
    """Whether a selected column is sensitive, or stands for one through labels, aliases and subqueries."""
    return any(
        getattr(column, "info", {}).get("sensitive") or column in _tagged_columns(getattr(column, "table", None))
        for column in getattr(selected, "proxy_set", ())
    )


@lru_cache(maxsize=1024)
def _tagged_columns(table: Any) -> frozenset[Any]:
    """A tag is on the attribute of a mapped class, which the table's own column knows nothing of."""
    registries = sys.modules["sqlalchemy.orm.mapper"]._all_registries() if "sqlalchemy.orm" in sys.modules else ()
    return frozenset(
        column
        for registry in registries
        for mapper in registry.mappers
        if any(table is each for each in mapper.tables)
        for field in record_fields(mapper.class_) or ()
        if field.sensitive
        for column in mapper.column_attrs[field.name].columns
    )
