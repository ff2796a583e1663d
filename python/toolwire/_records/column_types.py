"""The Python type that each of SQLAlchemy's column types takes."""

import datetime
import decimal
import ipaddress
import re
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from annotated_types import Interval, MaxLen, Predicate

from toolwire._records.annotations import annotated, is_union, unwrap

if TYPE_CHECKING:
    from sqlalchemy.types import TypeEngine


class Format(NamedTuple):
    """Metadata that sets a schema's `format`."""

    name: str


class _Digits(NamedTuple):
    max_digits: int
    decimal_places: int


class _Pattern(NamedTuple):
    pattern: str


def without_none(annotation: object) -> Any:
    bare, metadata = unwrap(annotation)
    if not is_union(bare):
        return annotation
    members: Any = Union[tuple(member for member in get_args(bare) if member is not type(None))]  # noqa: UP007
    return annotated(members, metadata)


def annotation_of(column_type: "TypeEngine[Any]", written: object) -> Any:
    """`written` is the attribute's own annotation.

    A type that is not known comes back as it is, to be refused.
    """
    from sqlalchemy import types

    annotation = _mysql(column_type) or _postgresql(column_type, written)
    if annotation is not None:
        return annotation
    match column_type:
        case types.Interval():
            return datetime.timedelta
        case types.TypeDecorator():
            if written is not Any:
                return without_none(written)
            return annotation_of(column_type.impl_instance, Any)
        case types.Enum():
            return column_type.enum_class or Literal[tuple(column_type.enums)]
        case types.String() if column_type.length:
            return Annotated[str, MaxLen(column_type.length)]
        case types.String():
            return str
        case types.BigInteger():
            return Annotated[int, Format("int64")]
        case types.Numeric() | types.Float() if column_type.asdecimal:
            if column_type.precision is None or isinstance(column_type, types.Float):
                return decimal.Decimal
            digits = _Digits(column_type.precision, column_type.scale or 0)
            return Annotated[decimal.Decimal, digits]
        case types.Uuid() if not column_type.as_uuid:
            return Annotated[str, Format("uuid")]
        case types.JSON():
            return without_none(written)
        case types.ARRAY():
            annotation = annotation_of(column_type.item_type, Any)
            for _ in range(column_type.dimensions or 1):
                annotation = list[annotation]  # type: ignore[valid-type]
            return annotation
    try:
        python_type = column_type.python_type
    except NotImplementedError:
        python_type = object
    if python_type is not object:
        return python_type
    return type(column_type) if written is Any else without_none(written)


def _type_name(column_type: object, dialect: str) -> str | None:
    """The name under which a dialect exports the class of `column_type`, or its nearest base."""
    module = sys.modules.get(f"sqlalchemy.dialects.{dialect}")
    own = (
        cls
        for cls in type(column_type).__mro__
        if cls.__module__.startswith(f"sqlalchemy.dialects.{dialect}.")
    )
    return next((cls.__name__ for cls in own if getattr(module, cls.__name__, None) is cls), None)


def _between(least: int, most: int) -> Any:
    return Annotated[int, Interval(ge=least, le=most)]


_MYSQL_BITS = {"TINYINT": 8, "SMALLINT": 16, "MEDIUMINT": 24, "INTEGER": 32, "BIGINT": 64}


def _mysql(column_type: Any) -> Any:
    match name := _type_name(column_type, "mysql"):
        case "SET":
            members: Any = set[Literal[tuple(column_type.values)]]  # type: ignore[misc]
            one = "|".join(
                re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", value) for value in column_type.values
            )
            joined = Annotated[str, _Pattern(f"^(({one})(,({one}))*)?$")]
            return members if column_type.retrieve_as_bitwise else members | joined
        case "YEAR":
            return _between(1901, 2155)
        case "BIT":
            return _between(0, 2 ** (column_type.length or 1) - 1)
        case str() if name in _MYSQL_BITS:
            bits = _MYSQL_BITS[name]
            if column_type.unsigned or column_type.zerofill:
                return _between(0, 2**bits - 1)
            if bits < 64:
                return _between(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    return None


def _reads(parse: Callable[[Any], object], name: str) -> Predicate:
    def passes(text: object) -> bool:
        try:
            parse(text)
        except ValueError:
            return False
        # Python takes the scope of an IPv6 address, and PostgreSQL does not.
        return "%" not in str(text)

    passes.__name__ = name
    return Predicate(passes)


def _mac_address(octets: str) -> Any:
    return Annotated[str, _Pattern(f"^[0-9A-Fa-f]{{2}}([:.-]?[0-9A-Fa-f]{{2}}){octets}$")]


_POSTGRESQL: dict[str | None, Any] = {
    "INET": Annotated[
        str, _reads(ipaddress.ip_interface, "as an IP address, with an optional /prefix")
    ],
    "CIDR": Annotated[str, _reads(ipaddress.ip_network, "as an IP network, such as 10.0.0.0/8")],
    "MACADDR": _mac_address("{5}"),
    "MACADDR8": _mac_address("{5}(([:.-]?[0-9A-Fa-f]{2}){2})?"),
    "MONEY": decimal.Decimal,
    "OID": _between(0, 2**32 - 1),
    "HSTORE": dict[str, str | None],
    **dict.fromkeys(["TSVECTOR", "TSQUERY", "JSONPATH", "REGCLASS", "REGCONFIG"], str),
}
_NARROWER = (ipaddress.IPv4Address, ipaddress.IPv6Address, decimal.Decimal, float, int)
_BOUNDS = {
    "INT4": _between(-(2**31), 2**31 - 1),
    "INT8": Annotated[int, Format("int64")],
    "NUM": decimal.Decimal,
    "DATE": datetime.date,
    "TS": datetime.datetime,
    "TSTZ": datetime.datetime,
}


def _postgresql(column_type: Any, written: object) -> Any:
    name = _type_name(column_type, "postgresql")
    if name == "DOMAIN":
        return annotation_of(column_type.data_type, written)
    if name == "BIT":
        count = f"0,{column_type.length or ''}" if column_type.varying else column_type.length or 1
        return Annotated[str, _Pattern(f"^[01]{{{count}}}$")]
    if ranged := re.fullmatch(rf"({'|'.join(_BOUNDS)})(MULTI)?RANGE", name or ""):
        one = sys.modules["sqlalchemy.dialects.postgresql"].Range[_BOUNDS[ranged[1]]]
        return list[one] if ranged[2] else one  # type: ignore[valid-type]
    if name not in _POSTGRESQL:
        return None
    # An attribute may ask for more than the column does, as `Mapped[IPv4Address]` on an INET.
    written = without_none(written)
    is_narrower = get_origin(written) or written in _NARROWER
    is_text = written is str and unwrap(_POSTGRESQL[name])[0] is not str
    return written if is_narrower or is_text else _POSTGRESQL[name]
