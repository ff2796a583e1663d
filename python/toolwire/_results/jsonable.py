"""Python values as plain JSON data."""

import json
import math
from base64 import b64encode
from collections.abc import Iterable, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from pathlib import PurePath
from types import NoneType
from typing import Any
from uuid import UUID

from toolwire._declarations import is_subclass
from toolwire._results.records import record_of

_TEXTUAL = (Decimal, UUID, PurePath, IPv4Address, IPv4Network, IPv6Address, IPv6Network)
SCALARS = (str, int, float, NoneType, bytes, bytearray, memoryview, Enum, date, time, timedelta, *_TEXTUAL)
_MAX_INLINE_BYTES = 32 * 1024


class Binary(bytes):
    """A response body that is not text."""

    media_type = "application/octet-stream"


def jsonable(value: Any) -> Any:
    """`value` as dicts, lists and scalars. An unknown type is a `TypeError`: its `repr` could hold anything."""
    match value:
        case Enum():
            return jsonable(value.value)
        case None | int():
            return value
        case str():
            return value.encode(errors="replace").decode()  # No SDK can send a lone surrogate.
        case float():
            return value if math.isfinite(value) else None
        case date() | time():
            return value.isoformat()
        case timedelta():
            return _duration(value)
        case Binary():
            # Past this size base64 would only flood the model's context.
            content = {"base64": b64encode(value).decode()} if len(value) <= _MAX_INLINE_BYTES else {}
            return {"media_type": value.media_type, "size": len(value), **content}
        case bytes() | bytearray() | memoryview():
            return b64encode(value).decode()
        case Mapping():
            return {json_key(key): jsonable(item) for key, item in value.items()}
        case _ if isinstance(value, _TEXTUAL) or is_subclass(type(value), "pydantic.networks", "AnyUrl"):
            return str(value)
    if (record := record_of(value)) is not None:
        return jsonable(record.dump())
    if is_subclass(type(value), "numpy", "ndarray") or is_subclass(type(value), "numpy", "generic"):
        return jsonable(value.tolist())
    if isinstance(value, Iterable):
        return [jsonable(item) for item in value]
    raise TypeError(f"a result of type {type(value).__qualname__} cannot be written as JSON")


def json_key(key: Any) -> str:
    plain = jsonable(key)
    return plain if isinstance(plain, str) else json.dumps(plain)


def _duration(value: timedelta) -> str:
    """ISO 8601, as arguments are read."""
    size = abs(value)
    seconds = f"{size.seconds}.{size.microseconds:06}".rstrip("0").rstrip(".")
    return f"{'-' if value.days < 0 else ''}P{f'{size.days}D' if size.days else ''}T{seconds}S"
