"""The classes that are neither records nor plain containers, as plain values."""

import sys
from base64 import b64encode
from collections import UserString
from collections.abc import Callable, Collection, Iterator, MappingView, Sequence, Set
from datetime import date, time, timedelta
from decimal import Decimal
from functools import partial
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from operator import methodcaller
from pathlib import PurePath
from typing import Any
from uuid import UUID

from toolwire._records import is_subclass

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
    """Whether iterating gives all that an instance holds.

    A table, for one, gives only the names of its columns.
    """
    return issubclass(kind, Sequence | Set | Iterator | MappingView) or _is_any_of(
        kind, _ROWS_ELSEWHERE
    )


def scalar_conversion(kind: type) -> Callable[[Any], Any] | None:
    if "pandas" in sys.modules and kind in map(
        type, (sys.modules["pandas"].NA, sys.modules["pandas"].NaT)
    ):
        return lambda _missing: None
    if issubclass(kind, date | time):
        return methodcaller("isoformat")
    if issubclass(kind, timedelta):
        return _duration
    if issubclass(kind, bytes | bytearray | memoryview):
        return lambda data: b64encode(data).decode()
    return str if issubclass(kind, _TEXTUAL) or _is_any_of(kind, _TEXTUAL_ELSEWHERE) else None


def is_secret(kind: type) -> bool:
    return is_subclass(kind, "pydantic.types", "_SecretBase")


def mask(value: object) -> str:
    """As Pydantic's secret types write themselves."""
    return "" if value in ("", b"") else "**********"


def number_conversion(kind: type, declared: Collection[type]) -> Callable[[Any], Any] | None:
    """A database gives a `Decimal` for a sum or a numeric column.

    It is text, unless only numbers are declared.
    """
    if not issubclass(kind, Decimal) or any(
        each is str or issubclass(kind, each) for each in declared
    ):
        return None
    return float if float in declared else _whole if int in declared else None


def _whole(number: Decimal) -> int | str:
    # The bound keeps a huge exponent from being spelled out.
    is_whole = (
        number.is_finite() and number.adjusted() < 100 and number == number.to_integral_value()
    )
    return int(number) if is_whole else str(number)


def table_conversion(kind: type, hidden: Collection[str]) -> Callable[[Any], Any] | None:
    """`hidden` has the names of the columns that the annotation hides."""
    if is_subclass(kind, "numpy", "ndarray") or is_subclass(kind, "numpy", "generic"):
        return _array
    if is_subclass(kind, "pandas", "DataFrame"):
        return partial(_rows, hidden)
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


def _rows(hidden: Collection[str], frame: Any) -> list[dict[Any, Any]]:
    if not frame.columns.is_unique:
        raise ValueError("a table in the result has two columns of the same name")
    labels = _labels(frame, hidden)
    names = [*labels, *frame.columns]
    columns = [*labels.values(), *(column for _, column in frame.items())]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _labels(frame: Any, hidden: Collection[str]) -> dict[Any, Any]:
    """The levels of the index as columns, but for row numbers and a level that repeats a column."""
    index, labels = frame.index, dict[Any, Any]()
    pandas = sys.modules["pandas"]
    if index.names == [None] and index.dtype.kind in "iu":
        return labels
    names = set(frame.columns)
    for number, name in enumerate(index.names):
        level = index.get_level_values(number)
        if name is None:
            name = "index" if index.nlevels == 1 else f"level_{number}"
        elif name in hidden or (name in names and level.equals(pandas.Index(frame[name]))):
            continue
        while name in names or name in labels:
            name = f"{name}_index"
        labels[name] = level
    return labels


def _labelled(series: Any) -> Any:
    return dict(series.items()) if series.index.is_unique else list(series.items())
