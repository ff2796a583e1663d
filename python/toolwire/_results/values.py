"""The classes that are neither records nor plain containers, as plain values."""

import sys
from base64 import b64encode
from collections import UserString
from collections.abc import Callable, Iterator, MappingView, Sequence, Set
from datetime import date, time, timedelta
from decimal import Decimal
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from operator import methodcaller
from pathlib import PurePath
from typing import Any
from uuid import UUID

from toolwire._declarations import is_subclass

_TEXTUAL = (Decimal, UUID, PurePath, IPv4Address, IPv4Network, IPv6Address, IPv6Network, UserString)
_TEXTUAL_ELSEWHERE = [
    ("pydantic.networks", "AnyUrl"),
    # A secret's text is its mask.
    ("pydantic.types", "_SecretBase"),
    ("pandas", "Period"),
    ("pandas", "Interval"),
]
_ROWS_ELSEWHERE = [
    ("sqlalchemy.engine", "Result"),
    ("sqlalchemy.orm", "Query"),
    ("django.db.models", "QuerySet"),
    ("pandas", "Index"),
    ("pandas.api.extensions", "ExtensionArray"),
    ("polars", "Series"),
]


def _is_any_of(kind: type, classes: list[tuple[str, str]]) -> bool:
    return any(is_subclass(kind, module, name) for module, name in classes)


def is_sequence(kind: type) -> bool:
    """Whether iterating gives all that an instance holds. A table, for one, gives only the names of its columns."""
    return issubclass(kind, Sequence | Set | Iterator | MappingView) or _is_any_of(kind, _ROWS_ELSEWHERE)


def scalar_conversion(kind: type) -> Callable[[Any], Any] | None:
    if "pandas" in sys.modules and kind in map(type, (sys.modules["pandas"].NA, sys.modules["pandas"].NaT)):
        return lambda _missing: None
    if issubclass(kind, date | time):
        return methodcaller("isoformat")
    if issubclass(kind, timedelta):
        return _duration
    if issubclass(kind, bytes | bytearray | memoryview):
        return lambda data: b64encode(data).decode()
    return str if issubclass(kind, _TEXTUAL) or _is_any_of(kind, _TEXTUAL_ELSEWHERE) else None


def table_conversion(kind: type) -> Callable[[Any], Any] | None:
    if is_subclass(kind, "numpy", "ndarray") or is_subclass(kind, "numpy", "generic"):
        return _array
    if is_subclass(kind, "pandas", "DataFrame"):
        return _rows
    if is_subclass(kind, "pandas", "Series"):
        return _labelled
    return methodcaller("to_dicts") if is_subclass(kind, "polars", "DataFrame") else None


def _duration(value: timedelta) -> str:
    """ISO 8601, as arguments are read."""
    size = abs(value)
    seconds = f"{size.seconds}.{size.microseconds:06}".rstrip("0").rstrip(".")
    return f"{'-' if value.days < 0 else ''}P{f'{size.days}D' if size.days else ''}T{seconds}S"


def _array(array: Any) -> Any:
    kind = array.dtype.kind
    # `tolist` gives a bare count for a unit finer than Python's, and keeps a long double as it is.
    if kind in "mM" and array.dtype.str.endswith(("[ns]", "[ps]", "[fs]", "[as]")):
        array = array.astype(f"{kind}8[us]")
    elif kind == "f" and array.dtype.itemsize > 8:
        array = array.astype(float)
    return array.tolist()


def _rows(frame: Any) -> list[dict[Any, Any]]:
    """An index is shown as a column, unless it only numbers the rows."""
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        repeated = [name for name in frame.index.names if name is not None and name in frame.columns]
        frame = frame.reset_index(drop=len(repeated) == frame.index.nlevels)
    if not frame.columns.is_unique:
        raise ValueError("a table in the result has two columns of the same name")
    columns = list(frame.columns)
    return [dict(zip(columns, row, strict=True)) for row in frame.itertuples(index=False, name=None)]


def _labelled(series: Any) -> Any:
    return dict(series.items()) if series.index.is_unique else list(series.items())
