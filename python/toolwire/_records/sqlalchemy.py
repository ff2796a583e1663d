"""The records of SQLAlchemy and SQLModel: tables and mapped classes.

Reading one configures no mapper, which would fail while a related class is still undefined.
"""

import dataclasses
import inspect
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, Union

from toolwire._cache import cache_of
from toolwire._records import pydantic
from toolwire._records.annotations import (
    annotated,
    class_hints,
    is_subclass,
    is_union,
    metadata_within,
    replacing,
    unwrap,
)
from toolwire._records.column_types import annotation_of, without_none
from toolwire._records.functions import attribute_hint
from toolwire._records.model import UNSTATED, Field, Record
from toolwire._records.standard import has_dataclass_default

if TYPE_CHECKING:
    from sqlalchemy import Column
    from sqlalchemy.orm import Mapper


class Hidden(NamedTuple):
    """The columns that attributes hide. The columns themselves know nothing of it."""

    sensitive: set[Any]
    serial: set[Any]


def is_table(owner: object) -> bool:
    """A `Table`, a mapped class, or a SQLModel table."""
    if isinstance(owner, type):
        return hasattr(owner, "__mapper__")
    return is_subclass(type(owner), "sqlalchemy", "Table")


def read(owner: Any) -> Record:
    """The column gives a field's type, and the annotation adds tags and constraints.

    In SQLModel it is the other way round.
    """
    columns = _columns(owner)
    filled = _filled_by_mapper(owner, columns)
    hidden = hidden_columns(owner)
    fields = {name: _field(name, own, name in filled, hidden) for name, own in columns.items()}
    if not pydantic.is_pydantic(owner):
        hint = class_hints(owner) if isinstance(owner, type) else lambda _name: Any
        typed = [_with_hint(fields[name], own[0], hint(name)) for name, own in columns.items()]
        return Record(owner, typed)
    record = pydantic.read(owner)
    record.fields = [
        _with_model(fields[each.name], columns[each.name][0], each, each.name in filled)
        for each in record.fields
        if each.name in columns
    ]
    return record


def _columns(owner: Any) -> "dict[str, list[Column[Any]]]":
    """The columns of each attribute. With joined inheritance, it has one in each table."""
    import sqlalchemy

    if isinstance(owner, sqlalchemy.Table):
        return {column.key: [column] for column in owner.columns}
    return {
        each.key: list(each.columns)
        for each in sqlalchemy.inspect(owner).column_attrs
        if isinstance(each.columns[0], sqlalchemy.Column)
    }


def _filled_by_mapper(owner: object, columns: "dict[str, list[Column[Any]]]") -> set[str]:
    """The attributes that a mapped class fills in by itself."""
    if not isinstance(owner, type):
        return set()
    mapper = owner.__mapper__  # type: ignore[attr-defined]
    automatic = set()
    if mapper.polymorphic_identity is not None:
        automatic.add(mapper.polymorphic_on)
    if mapper.version_id_generator:
        automatic.add(mapper.version_id_col)
    names = {name for name, own in columns.items() if automatic.intersection(own)}
    if dataclasses.is_dataclass(owner):
        for field in dataclasses.fields(owner):
            if (has_dataclass_default(field) and field.default is not None) or not field.init:
                names.add(field.name)
    return names


def _field(name: str, columns: "list[Column[Any]]", is_filled: bool, hidden: Hidden) -> Field:
    """What the columns say of an attribute, apart from its type."""
    column = columns[0]
    is_filled |= any(each.default is not None or each.server_default for each in columns)
    default = UNSTATED
    if getattr(column.default, "is_scalar", False):
        default = column.default.arg  # type: ignore[union-attr]
    elif column.nullable and not is_filled:
        default = None
    return Field(
        name=name,
        annotation=Any,
        paths=[(name,), (column.name,)],
        has_default=is_filled or bool(column.nullable),
        default=default,
        description=column.comment or column.doc,
        serial=any(each in hidden.serial or _is_generated(each) for each in columns),
        sensitive=any(each in hidden.sensitive or is_marked(each) for each in columns),
        primary_key=column.primary_key,
    )


def _is_generated(column: "Column[Any]") -> bool:
    is_derived = column.computed is not None or column.identity is not None
    return is_derived or column.system or column is column.table.autoincrement_column


def _with_hint(field: Field, column: "Column[Any]", written: Any) -> Field:
    bare, metadata = unwrap(written)
    if is_union(bare):
        metadata = metadata_within(written)
    annotation = annotated(annotation_of(column.type, bare), metadata)
    if column.nullable and annotation is not Any:
        annotation = Union[annotation, None]  # noqa: UP007
    return dataclasses.replace(field, annotation=annotation)


def _with_model(field: Field, column: "Column[Any]", declared: Field, is_filled: bool) -> Field:
    annotation = declared.annotation
    if not column.nullable:
        annotation = without_none(annotation)
    _, constraints = unwrap(annotation_of(column.type, Any))
    # A column that can be null still needs a value if the model asks for one.
    has_default = is_filled or bool(column.server_default)
    has_default |= declared.has_default and field.has_default
    return dataclasses.replace(
        field,
        annotation=annotated(annotation, constraints),
        key=declared.key,
        paths=[*declared.paths, *field.paths],
        has_default=has_default,
        default=field.default if has_default else UNSTATED,
        description=declared.description or field.description,
    )


def is_marked(item: object) -> bool:
    """Whether a column or an attribute has `info={"sensitive": True}`."""
    info = getattr(item, "info", None)
    return isinstance(info, dict) and bool(info.get("sensitive"))


def hidden_columns(owner: object) -> Hidden:
    """What a mapped class and its bases hide, or all the classes that map a `Table`."""
    hidden = Hidden(set(), set())
    for mapper in _mappers_of(owner):
        # This is asked for each column of each query. A class can gain attributes at any time.
        attributes = tuple(mapper.iterate_properties)
        cache = cache_of(mapper.class_)
        own = cache.get(attributes) or cache.keep(attributes, _hidden_by(mapper.class_, attributes))
        hidden.sensitive.update(own.sensitive)
        hidden.serial.update(own.serial)
    return hidden


def _hidden_by(cls: type, attributes: Iterable[Any]) -> Hidden:
    hidden = Hidden(set(), set())
    # SQLModel has resolved its own annotations, also those with local names.
    resolved = getattr(cls, "__pydantic_fields__", {})
    for attribute in filter(_columns_behind, attributes):
        name = attribute.key
        if name in resolved:
            annotation = resolved[name].rebuild_annotation()
        else:
            annotation = attribute_hint(cls, name, _declaring(cls, name))
        field = Field(name=name, annotation=annotation)
        if field.sensitive or is_marked(attribute):
            hidden.sensitive.update(_columns_behind(attribute))
        elif field.hidden:
            hidden.serial.update(_columns_behind(attribute))
    return hidden


def _declaring(cls: type, name: str) -> object:
    """The `declared_attr` of a mixin that an attribute was made by, if any."""
    for base in cls.__mro__:
        member = vars(base).get(name)
        if is_subclass(type(member), "sqlalchemy.orm", "declared_attr"):
            return member
    return None


def hides_attribute(cls: Any, name: str) -> bool:
    """Whether an attribute of a mapped class is marked, or shows something that is."""
    descriptor: Any = inspect.getattr_static(cls, name, None)
    annotation = attribute_hint(cls, name, _declaring(cls, name) or descriptor)
    if Field(name=name, annotation=annotation).sensitive:
        return True
    if is_subclass(type(descriptor), "sqlalchemy.ext.associationproxy", "AssociationProxy"):
        proxy = getattr(cls, name)
        return (
            is_marked(descriptor)
            or hides_attribute(cls, proxy.target_collection)
            or hides_attribute(proxy.target_class, proxy.value_attr)
        )
    attribute = cls.__mapper__.attrs.get(name, descriptor)
    return is_marked(attribute) or any(map(is_sensitive, _columns_behind(attribute)))


def is_sensitive(selected: object) -> bool:
    """Whether a selected column is sensitive, or is made from one that is."""
    import sqlalchemy as sa

    # The keys of a row include the tables and subqueries that its columns come from.
    if not isinstance(selected, sa.ClauseElement) or isinstance(
        selected, sa.TableClause | sa.AliasedReturnsRows
    ):
        return False
    # A hybrid property is an expression that knows its attribute.
    owner: Any = selected._annotations.get("proxy_owner")
    is_attribute = owner is not None and not isinstance(selected, sa.Column)
    if is_attribute and hides_attribute(owner.class_, selected._annotations["proxy_key"]):
        return True
    parts: Any = selected.get_children()
    if isinstance(selected, sa.ColumnClause):
        if is_marked(selected) or selected in hidden_columns(selected.table).sensitive:
            return True
        # A column of an alias or a subquery stands for others. Only the inner query knows a hybrid.
        inner = getattr(getattr(selected.table, "element", None), "selected_columns", {})
        parts = [inner.get(selected.key), *(selected.proxy_set - {selected})]
    elif isinstance(selected, sa.Select):
        parts = selected.selected_columns
    elif isinstance(selected, type(sa.func.count())):
        return False
    elif isinstance(selected, sa.BinaryExpression) and isinstance(selected.type, sa.Boolean):
        return False  # A test, like a count, does not show the value.
    return any(map(is_sensitive, parts))


def all_sensitive_columns() -> list[Any]:
    """Those of every mapped class."""
    found: list[Any] = []
    for mapper in all_mappers():
        found += hidden_columns(mapper.class_).sensitive
        found += filter(is_marked, mapper.columns)
    return found


def _mappers_of(owner: object) -> "Iterable[Mapper[Any]]":
    if isinstance(owner, type):
        return owner.__mapper__.iterate_to_root()  # type: ignore[attr-defined,no-any-return]
    return [mapper for mapper in all_mappers() if owner in set(mapper.tables)]


def all_mappers() -> "list[Mapper[Any]]":
    if "sqlalchemy.orm" not in sys.modules:
        return []
    # No public name lists the registries. Without this one, the import fails and nothing is shown.
    from sqlalchemy.orm.mapper import _all_registries

    return [mapper for registry in _all_registries() for mapper in registry.mappers]


def _columns_behind(attribute: object, seen: tuple[object, ...] = ()) -> list[Any]:
    """The columns of an attribute: its own, or those that a synonym or a composite stands for."""
    from sqlalchemy import orm

    if isinstance(attribute, orm.SynonymProperty) and attribute not in seen:
        named = (each for each in attribute.parent.iterate_properties if each.key == attribute.name)
        return _columns_behind(next(named, None), (*seen, attribute))
    if isinstance(attribute, orm.CompositeProperty):
        return [column for each in attribute.props for column in _columns_behind(each, seen)]
    if isinstance(attribute, orm.ColumnProperty):
        return attribute.columns
    return []


def picklable(declaration: object) -> object:
    """Replaces each `Table` with a copy that has no sibling tables and no Python callables."""
    return replacing(declaration, _picklable_table)


def _picklable_table(declaration: Any) -> Any:
    if isinstance(declaration, type) or not is_table(declaration):
        return declaration
    import sqlalchemy

    table = declaration.to_metadata(sqlalchemy.MetaData())
    hidden = hidden_columns(declaration)
    for column in table.columns:
        # No class maps the copy, so its columns must say what is hidden.
        original = declaration.columns[column.key]
        if original in hidden.sensitive:
            column.info = column.info | {"sensitive": True}
        column.system |= original in hidden.serial
        column.onupdate = None
        if getattr(column.default, "is_callable", False):
            column.default = sqlalchemy.ColumnDefault(sqlalchemy.text("DEFAULT"))
    return table
