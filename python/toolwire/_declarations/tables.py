"""SQLAlchemy's columns as fields."""

import dataclasses
import operator
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any, Union, get_args, get_origin

from toolwire._declarations.annotations import is_union, metadata_within, unwrap
from toolwire._declarations.column_types import annotation_of, without_none
from toolwire._declarations.field import UNSTATED, Field
from toolwire._declarations.mappers import Hidden, hidden_columns, is_marked, sensitive_views


def is_table(owner: object) -> bool:
    """A `Table`, a mapped class, or a SQLModel table."""
    sqlalchemy = sys.modules.get("sqlalchemy")
    if sqlalchemy is None:
        return False
    return isinstance(owner, sqlalchemy.Table) or (
        isinstance(owner, type) and hasattr(owner, "__mapper__")
    )


def picklable(declaration: Any) -> Any:
    """Replaces each `Table` with a copy that pickles: one without its sibling tables and Python
    callables.
    """
    if arguments := get_args(declaration):
        copies = tuple(map(picklable, arguments))
        if all(map(operator.is_, copies, arguments)):
            return declaration
        return (Union if is_union(declaration) else get_origin(declaration))[copies]
    if isinstance(declaration, type) or not is_table(declaration):
        return declaration
    import sqlalchemy

    table = declaration.to_metadata(sqlalchemy.MetaData())
    hidden = hidden_columns(declaration)
    for column in table.columns:
        # No class maps the copy, so its columns must say what is hidden.
        if declaration.columns[column.key] in hidden.sensitive:
            column.info = column.info | {"sensitive": True}
        column.system |= declaration.columns[column.key] in hidden.serial
        column.onupdate = None
        if getattr(column.default, "is_callable", False):
            column.default = sqlalchemy.ColumnDefault(sqlalchemy.text("DEFAULT"))
    return table


def _columns(owner: Any) -> dict[str, list[Any]]:
    """The columns of each attribute.

    With joined inheritance, an attribute has one in each table.
    """
    import sqlalchemy

    if isinstance(owner, sqlalchemy.Table):
        return {column.key: [column] for column in owner.columns}
    attributes = sqlalchemy.inspect(owner).column_attrs
    return {
        each.key: list(each.columns)
        for each in attributes
        if isinstance(each.columns[0], sqlalchemy.Column)
    }


def column_names(owner: Any) -> dict[str, str]:
    """Maps each attribute to its column's name in the database. Empty if this is not a table."""
    return (
        {key: columns[0].name for key, columns in _columns(owner).items()}
        if is_table(owner)
        else {}
    )


def _filled_by_mapper(owner: Any) -> set[str]:
    """The attributes that a mapped class fills in by itself."""
    if (mapper := getattr(owner, "__mapper__", None)) is None:
        return set()
    columns = [
        mapper.polymorphic_on if mapper.polymorphic_identity is not None else None,
        mapper.version_id_col if mapper.version_id_generator else None,
    ]
    names = {
        name
        for name, own in _columns(owner).items()
        for each in own
        if any(each is one for one in columns)
    }
    for field in dataclasses.fields(owner) if dataclasses.is_dataclass(owner) else ():
        has_value = field.default is not dataclasses.MISSING and field.default is not None
        if has_value or field.default_factory is not dataclasses.MISSING or not field.init:
            names.add(field.name)
    return names


def _field(
    name: str,
    columns: list[Any],
    annotation: Any,
    is_filled: bool,
    hidden: Hidden,
    description: str | None = None,
) -> Field:
    column = columns[0]
    has_own_default = is_filled or any(
        each.default is not None or each.server_default is not None for each in columns
    )
    default = column.default.arg if getattr(column.default, "is_scalar", False) else UNSTATED
    return Field(
        name=name,
        annotation=annotation,
        has_default=has_own_default or column.nullable,
        default=None if column.nullable and not has_own_default else default,
        description=description or column.comment or column.doc,
        serial=any(each in hidden.serial or _is_generated(each) for each in columns),
        sensitive=any(each in hidden.sensitive or is_marked(each) for each in columns),
        primary_key=column.primary_key,
    )


def _is_generated(column: Any) -> bool:
    is_derived = column.computed is not None or column.identity is not None
    return is_derived or column.system or column is column.table.autoincrement_column


def column_fields(owner: Any, hint: Callable[[str], Any]) -> Iterator[Field]:
    """The column gives the type.

    `hint` adds tags and constraints, and the type of what the column leaves open.
    """
    filled, hidden = _filled_by_mapper(owner), hidden_columns(owner)
    for name, columns in _columns(owner).items():
        bare, metadata = unwrap(written := hint(name))
        annotation = annotation_of(columns[0].type, bare)
        if is_union(bare):
            metadata = metadata_within(written)
        if metadata:
            annotation = Annotated[(annotation, *metadata)]
        annotation = _or_none(annotation) if columns[0].nullable else annotation
        yield _field(name, columns, annotation, name in filled, hidden)
    yield from sensitive_views(owner, hidden)


def sqlmodel_fields(owner: Any, declared: Iterable[Field]) -> Iterator[Field]:
    """The model gives the type; the column adds what the database does."""
    columns, filled, hidden = _columns(owner), _filled_by_mapper(owner), hidden_columns(owner)
    for field in (field for field in declared if field.name in columns):
        column = columns[field.name][0]
        annotation = field.annotation
        if not column.nullable:
            annotation = without_none(annotation)
        if facts := unwrap(annotation_of(column.type, Any))[1]:
            annotation = Annotated[(annotation, *facts)]
        merged = _field(
            field.name,
            columns[field.name],
            annotation,
            field.name in filled,
            hidden,
            field.description,
        )
        # A column that can be null still needs a value if the model asks for one.
        is_filled = column.server_default is not None or field.name in filled
        has_default = is_filled or (field.has_default and merged.has_default)
        yield dataclasses.replace(
            merged, has_default=has_default, default=merged.default if has_default else UNSTATED
        )
    yield from sensitive_views(owner, hidden)


def _or_none(annotation: Any) -> Any:
    return annotation if annotation is Any else Union[annotation, None]  # noqa: UP007
