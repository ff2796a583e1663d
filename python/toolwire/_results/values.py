"""The classes that are neither records nor plain containers, as plain values."""

import sys
from base64 import b64encode
from collections import UserString
from collections.abc import Callable, Collection, Iterator, MappingView, Sequence, Set
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import partial
from io import BytesIO, StringIO
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from operator import methodcaller
from pathlib import PurePath
from types import NoneType
from typing import Any
from uuid import UUID

from toolwire._native import MOST_VALUES
from toolwire._records import is_subclass
from toolwire._records.pydantic import is_secret

_TEXTUAL = (Decimal, UUID, PurePath, IPv4Address, IPv4Network, IPv6Address, IPv6Network, UserString)
_TEXTUAL_ELSEWHERE = [("pydantic.networks", "AnyUrl"), ("pandas", "Period"), ("pandas", "Interval")]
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
    """Whether iterating gives all that an instance holds, as it does not for a table."""
    is_standard = issubclass(kind, Sequence | Set | Iterator | MappingView)
    return is_standard or _is_any_of(kind, _ROWS_ELSEWHERE)


def is_leaf(kind: type) -> bool:
    """Whether an instance is written as a scalar."""
    return issubclass(kind, (str, int, float, NoneType, Enum)) or bool(scalar_conversion(kind))


def scalar_conversion(kind: type) -> Callable[[Any], Any] | None:
    pandas = sys.modules.get("pandas")
    if pandas and kind in (type(pandas.NA), type(pandas.NaT)):
        return lambda _missing: None
    if issubclass(kind, date | time):
        return methodcaller("isoformat")
    if issubclass(kind, timedelta):
        return _duration
    if issubclass(kind, bytes | bytearray | memoryview):
        return lambda data: b64encode(data).decode()
    if issubclass(kind, BytesIO | StringIO):
        return methodcaller("getvalue")
    if is_subclass(kind, "pydantic", "SecretBytes"):
        return lambda secret: mask(secret.get_secret_value())
    # A secret's text is its mask.
    if issubclass(kind, _TEXTUAL) or _is_any_of(kind, _TEXTUAL_ELSEWHERE) or is_secret(kind):
        return str
    return None


def mask(value: object) -> str:
    """As Pydantic's secret types write themselves."""
    return "" if value in ("", b"") else "**********"


def number_conversion(kind: type, declared: Collection[type]) -> Callable[[Any], Any] | None:
    """A database gives a `Decimal` for a sum or a numeric column.

    It is text, unless only numbers are declared.
    """
    if not issubclass(kind, Decimal) or str in declared or Decimal in declared:
        return None
    if float in declared:
        return float
    if int in declared:
        return _whole
    return None


def _whole(number: Decimal) -> int | str:
    # The bound keeps a huge exponent from being spelled out.
    is_whole = (
        number.is_finite() and number.adjusted() < 100 and number == number.to_integral_value()
    )
    return int(number) if is_whole else str(number)


def table_conversion(kind: type, is_hidden: Callable[[Any], bool]) -> Callable[[Any], Any] | None:
    """`is_hidden` says whether the annotation hides the column of some name."""
    if is_subclass(kind, "numpy", "ndarray", "generic"):
        return _array
    if is_subclass(kind, "pandas", "DataFrame"):
        return partial(_rows, is_hidden)
    if is_subclass(kind, "pandas", "Series"):
        return _labelled
    if is_subclass(kind, "polars", "DataFrame"):
        return methodcaller("to_dicts")
    return None


def _duration(value: timedelta) -> str:
    """ISO 8601, as arguments are read."""
    size = abs(value)
    seconds = f"{size.seconds}.{size.microseconds:06}".rstrip("0").rstrip(".")
    text = f"P{size.days}DT{seconds}S".replace("P0D", "P")
    if value.days < 0:
        return f"-{text}"
    return text


def _array(array: Any) -> Any:
    if array.size > MOST_VALUES:  # A broadcast array takes no memory of its own.
        raise ValueError("the result has more than 16 million values")
    if names := array.dtype.names:
        return list(array) if array.ndim else {name: array[name] for name in names}
    kind = array.dtype.kind
    # `tolist` gives a bare count for a unit finer than Python's, and keeps a long double as it is.
    if kind in "mM" and array.dtype.str.endswith(("[ns]", "[ps]", "[fs]", "[as]")):
        array = array.astype(f"{kind}8[us]")
    elif kind == "f" and array.dtype.itemsize > 8:
        array = array.astype(float)
    return array.tolist()


def _rows(is_hidden: Callable[[Any], bool], frame: Any) -> list[dict[Any, Any]]:
    if not frame.columns.is_unique:
        raise ValueError("a table in the result has two columns of the same name")
    labels = _labels(frame, is_hidden)
    names = [*labels, *frame.columns]
    columns = [*labels.values(), *(column for _, column in frame.items())]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _labels(frame: Any, is_hidden: Callable[[Any], bool]) -> dict[Any, Any]:
    """The levels of the index as columns, but for row numbers and a level that repeats a column."""
    pandas = sys.modules["pandas"]
    index = frame.index
    labels: dict[Any, Any] = {}
    if index.names == [None] and index.equals(pandas.RangeIndex(len(index))):
        return labels
    names = set(frame.columns)
    for number, name in enumerate(index.names):
        level = index.get_level_values(number)
        if name is None:
            name = "index" if index.nlevels == 1 else f"level_{number}"
        elif is_hidden(name) or (name in names and level.equals(pandas.Index(frame[name]))):
            continue
        while name in names or name in labels:
            name = f"{name}_index"
        labels[name] = level
    return labels


def _labelled(series: Any) -> Any:
    return dict(series.items()) if series.index.is_unique else list(series.items())
