"""What SQLAlchemy's mapped classes hide, which the columns themselves know nothing of.

Nothing here configures a mapper: that fails while a class that a relationship names is still
undefined.
"""

import re
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from typing_extensions import Format, get_annotations

from toolwire._declarations.annotations import class_hints, is_subclass
from toolwire._declarations.field import Field
from toolwire._errors import SchemaError


class Hidden(NamedTuple):
    sensitive: set[Any]
    serial: set[Any]
    """The other columns that no call may set."""


def hidden_columns(owner: Any) -> Hidden:
    """The columns that an attribute hides: of a mapped class or its bases, or of any class that
    maps a `Table`.
    """
    hidden = Hidden(set(), set())
    for mapper in (
        owner.__mapper__.iterate_to_root() if hasattr(owner, "__mapper__") else _mappers_of(owner)
    ):
        hint = class_hints(mapper.class_)
        # SQLModel has resolved its own, also those with local names.
        resolved = getattr(mapper.class_, "__pydantic_fields__", {})
        for attribute in mapper.iterate_properties:
            if not (
                columns := [column for each in _stored_in(attribute) for column in each.columns]
            ):
                continue
            try:
                info = resolved.get(attribute.key)
                field = Field(
                    name=attribute.key,
                    annotation=info.rebuild_annotation() if info else hint(attribute.key),
                )
            except SchemaError:
                # The type may be imported for type checkers only. Here it matters only if it has a
                # tag.
                if _names_a_tag(mapper.class_, attribute.key):
                    raise
                field = Field(name=attribute.key, annotation=Any)
            if field.sensitive or attribute.info.get("sensitive"):
                hidden.sensitive.update(columns)
            elif field.hidden:
                hidden.serial.update(columns)
    return hidden


def sensitive_views(owner: Any, hidden: Hidden) -> Iterator[Field]:
    """The sensitive attributes that are no columns.

    No call sets one, but a result's annotation can name it.
    """
    import sqlalchemy

    for attribute in owner.__mapper__.iterate_properties if hasattr(owner, "__mapper__") else ():
        for each in _stored_in(attribute):
            is_view = each is not attribute or not isinstance(each.columns[0], sqlalchemy.Column)
            if is_view and any(
                column in hidden.sensitive or is_marked(column) for column in each.columns
            ):
                yield Field(
                    name=each.key,
                    alias=attribute.key,
                    annotation=Any,
                    settable=False,
                    sensitive=True,
                )


def is_marked(column: Any) -> bool:
    return bool(getattr(column, "info", {}).get("sensitive"))


def _mappers_of(table: Any) -> list[Any]:
    module = sys.modules.get("sqlalchemy.orm.mapper")
    mappers = [
        mapper
        for registry in (module._all_registries() if module else ())
        for mapper in registry.mappers
    ]
    return [mapper for mapper in mappers if any(table is each for each in mapper.tables)]


def _stored_in(attribute: Any, seen: tuple[Any, ...] = ()) -> list[Any]:
    """The column properties behind an attribute: itself, or those that a synonym or a composite
    stands for.
    """
    kind = type(attribute)
    if is_subclass(kind, "sqlalchemy.orm", "SynonymProperty") and attribute not in seen:
        named = (each for each in attribute.parent.iterate_properties if each.key == attribute.name)
        return _stored_in(next(named, None), (*seen, attribute))
    if is_subclass(kind, "sqlalchemy.orm", "CompositeProperty"):
        return [stored for each in attribute.props for stored in _stored_in(each, seen)]
    return [attribute] if is_subclass(kind, "sqlalchemy.orm", "ColumnProperty") else []


def _names_a_tag(cls: type, name: str) -> bool:
    written = [get_annotations(base, format=Format.FORWARDREF).get(name) for base in cls.__mro__]
    return re.search("Sensitive|Serial|Injected", str(written)) is not None
