"""SQLAlchemy's columns as fields."""

import dataclasses
import datetime
import decimal
import operator
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from annotated_types import MaxLen

from toolwire._declarations.annotations import is_union, metadata_within, unwrap
from toolwire._declarations.constraints import Format
from toolwire._declarations.field import UNSTATED, Field


@dataclasses.dataclass(frozen=True)
class _Digits:
    max_digits: int
    decimal_places: int


def is_table(owner: object) -> bool:
    """A `Table`, a mapped class, or a SQLModel table."""
    sqlalchemy = sys.modules.get("sqlalchemy")
    if sqlalchemy is None:
        return False
    return isinstance(owner, sqlalchemy.Table) or (isinstance(owner, type) and hasattr(owner, "__mapper__"))


def picklable(declaration: Any) -> Any:
    """`declaration`, each `Table` in it a copy without its siblings and its Python callables, which do not pickle."""
    if arguments := get_args(declaration):
        copies = tuple(map(picklable, arguments))
        if all(map(operator.is_, copies, arguments)):
            return declaration
        return (Union if is_union(declaration) else get_origin(declaration))[copies]
    if isinstance(declaration, type) or not is_table(declaration):
        return declaration
    import sqlalchemy

    table = declaration.to_metadata(sqlalchemy.MetaData())
    for column in table.columns:
        column.onupdate = None
        if getattr(column.default, "is_callable", False):
            column.default = sqlalchemy.ColumnDefault(sqlalchemy.text("DEFAULT"))
    return table


def _columns(owner: Any) -> dict[str, list[Any]]:
    """By attribute; with joined inheritance, one attribute has a column in each table."""
    import sqlalchemy

    if isinstance(owner, sqlalchemy.Table):
        return {column.key: [column] for column in owner.columns}
    attributes = sqlalchemy.inspect(owner).column_attrs
    return {each.key: list(each.columns) for each in attributes if isinstance(each.columns[0], sqlalchemy.Column)}


def column_names(owner: Any) -> dict[str, str]:
    """By attribute, the name that the database knows a column by. Empty for what is no table."""
    return {key: columns[0].name for key, columns in _columns(owner).items()} if is_table(owner) else {}


def _field(name: str, columns: list[Any], annotation: Any, description: str | None = None) -> Field:
    column = columns[0]
    has_own_default = column.default is not None or column.server_default is not None
    default = column.default.arg if getattr(column.default, "is_scalar", False) else UNSTATED
    return Field(
        name=name,
        annotation=annotation,
        has_default=has_own_default or column.nullable,
        default=None if column.nullable and not has_own_default else default,
        description=description or column.comment or column.doc,
        serial=any(_is_generated(each) for each in columns),
        sensitive=any(each.info.get("sensitive") for each in columns),
        primary_key=column.primary_key,
    )


def _is_generated(column: Any) -> bool:
    return column is column.table.autoincrement_column or column.computed is not None or column.identity is not None


def column_fields(owner: Any, hint: Callable[[str], Any]) -> Iterator[Field]:
    """The column gives the type. `hint` adds tags and constraints, and the type of what the column leaves open."""
    for name, columns in _columns(owner).items():
        bare, metadata = unwrap(written := hint(name))
        annotation = _annotation(columns[0].type, bare)
        if is_union(bare):
            metadata = metadata_within(written)
        if metadata:
            annotation = Annotated[(annotation, *metadata)]
        yield _field(name, columns, _or_none(annotation) if columns[0].nullable else annotation)


def sqlmodel_fields(owner: Any, declared: Iterable[Field]) -> Iterator[Field]:
    """The model gives the type; the column adds what the database does."""
    columns = _columns(owner)
    for field in (field for field in declared if field.name in columns):
        column = columns[field.name][0]
        annotation = field.annotation
        if not column.nullable:
            annotation = _without_none(annotation)
        if facts := unwrap(_annotation(column.type, Any))[1]:
            annotation = Annotated[(annotation, *facts)]
        merged = _field(field.name, columns[field.name], annotation, field.description)
        # A column that can be null still needs a value if the model asks for one.
        has_default = column.server_default is not None or (field.has_default and merged.has_default)
        yield dataclasses.replace(merged, has_default=has_default, default=merged.default if has_default else UNSTATED)


def _or_none(annotation: Any) -> Any:
    return annotation if annotation is Any else Union[annotation, None]  # noqa: UP007


def _without_none(annotation: Any) -> Any:
    bare, metadata = unwrap(annotation)
    if not is_union(bare):
        return annotation
    members: Any = Union[tuple(member for member in get_args(bare) if member is not type(None))]  # noqa: UP007
    return Annotated[(members, *metadata)] if metadata else members


def _annotation(column_type: Any, written: Any) -> Any:
    """The Python type that a column takes. One that is not known comes back as it is, for the translator to refuse."""
    from sqlalchemy import types

    match column_type:
        case types.Interval():
            return datetime.timedelta
        case types.TypeDecorator():
            return _annotation(column_type.impl_instance, Any) if written is Any else _without_none(written)
        case types.Enum():
            return column_type.enum_class or Literal[tuple(column_type.enums)]
        case types.String():
            return Annotated[str, MaxLen(column_type.length)] if column_type.length else str
        case types.BigInteger():
            return Annotated[int, Format("int64")]
        case types.Numeric() | types.Float() if column_type.asdecimal:
            if column_type.precision is None or isinstance(column_type, types.Float):
                return decimal.Decimal
            digits = _Digits(column_type.precision, column_type.scale or 0)
            return Annotated[decimal.Decimal, digits]
        case types.Uuid():
            return uuid.UUID if column_type.as_uuid else Annotated[str, Format("uuid")]
        case types.JSON():
            return _without_none(written)
        case types.ARRAY():
            annotation = _annotation(column_type.item_type, Any)
            for _ in range(column_type.dimensions or 1):
                annotation = list[annotation]  # type: ignore[valid-type]
            return annotation
    try:
        python_type = column_type.python_type
    except NotImplementedError:
        python_type = object
    if python_type is not object:
        return python_type
    return type(column_type) if written is Any else _without_none(written)
