"""Objects with named fields, read alike whichever library defines them."""

import sys
from collections.abc import Mapping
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
    is_required: bool = False

    def is_held_by(self, source: object) -> bool:
        return hasattr(source, self.alias) or hasattr(source, self.name)


def record_fields(owner: Any) -> tuple[RecordField, ...] | None:
    """The fields of the type `owner`, computed ones included, or None if it is no record."""
    try:
        hash(owner)
    except TypeError:
        return _read_fields(owner)
    return _known_fields(owner)


def _read_fields(owner: Any) -> tuple[RecordField, ...] | None:
    if (fields := fields_of(owner)) is None:
        return None
    columns = column_names(owner)
    found = [
        RecordField(f.name, columns.get(f.name, f.alias), f.alias, f.annotation, f.sensitive, f.serial, not f.optional)
        for f in fields
    ]
    if is_subclass(owner, "pydantic", "BaseModel"):
        keys = {name: info.serialization_alias for name, info in owner.model_fields.items()}
        found = [field._replace(key=keys.get(field.name) or field.name) for field in found]
        for name, info in owner.model_computed_fields.items():
            getter = getattr(info.wrapped_property, "fget", None) or info.wrapped_property.func
            found.append(RecordField(name, name, info.alias or name, _returned(info, getter)))
    return tuple(found)


_known_fields = lru_cache(maxsize=1024)(_read_fields)


def _returned(info: Any, getter: Any) -> Any:
    hinted = hints_of(getter).get("return", Any)
    is_stated = hinted is Any and type(info.return_type).__name__ != "PydanticUndefinedType"
    return info.return_type if is_stated else hinted


def is_row(kind: type) -> bool:
    return is_subclass(kind, "sqlalchemy.engine", "Row") or is_subclass(kind, "sqlalchemy.engine", "RowMapping")


def visible_columns(row: Any) -> dict[str, Any]:
    # A row is keyed by the columns that were selected as well as by their names.
    positions = row._key_to_index
    hidden = {position for key, position in positions.items() if _is_sensitive(key)}
    named = row if isinstance(row, Mapping) else row._mapping
    return {key: value for key, value in named.items() if positions.get(key) not in hidden}


@lru_cache(maxsize=4096)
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
