"""The rows of a query, SQLAlchemy's and `sqlite3`'s, and which of their columns are sensitive.

SQLAlchemy has no public way from a row to the columns that were selected. Its private names are
read here without a default, so that nothing is shown once one of them is gone.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from toolwire._records.annotations import is_subclass
from toolwire._records.sqlalchemy import (
    all_mappers,
    all_sensitive_columns,
    hides_attribute,
    is_sensitive,
)


class Columns(NamedTuple):
    names: Sequence[Any]
    values: Sequence[Any]
    hidden: set[int]
    """The positions of the sensitive ones."""


def is_row(kind: type) -> bool:
    if not hasattr(kind, "__getitem__"):
        return False  # The quick answer for most objects.
    is_alchemy = is_subclass(kind, "sqlalchemy.engine", "Row", "RowMapping")
    return is_alchemy or is_subclass(kind, "sqlite3", "Row")


def columns_of(row: Any) -> Columns:
    """Reads by position, as reading by name gives only one of two columns of that name."""
    if is_subclass(type(row), "sqlite3", "Row"):
        return Columns(row.keys(), tuple(row), set())
    return Columns(row._parent._keys, row._data, _trace(row._parent).hidden)


def untraced_label(row: Any) -> str | None:
    """In a row that knows only its names, a label that may stand for a sensitive column."""
    if is_subclass(type(row), "sqlite3", "Row"):
        return None
    trace = _trace(row._parent)
    suspects = (name for at, name in trace.labels.items() if isinstance(row._data[at], trace.kinds))
    return next(suspects, None)


def is_scalar_result(kind: type) -> bool:
    return is_subclass(kind, "sqlalchemy.engine", "ScalarResult")


def is_sensitive_result(scalars: Any) -> bool:
    return bool(_trace(scalars._metadata).hidden)


class _Trace(NamedTuple):
    """Where the columns of one query come from."""

    hidden: set[int]
    labels: dict[int, str]
    """By position, the names that cannot be traced and that no mapped class has."""
    kinds: tuple[type, ...]
    """What such a column would hold if it were sensitive."""


@lru_cache(maxsize=256)
def _trace(metadata: Any) -> _Trace:
    # A row is keyed by the columns that were selected as well as by their names.
    selected = [(key, at) for key, at in metadata._key_to_index.items() if not isinstance(key, str)]
    hidden = {position for key, position in selected if is_sensitive(key)}
    hidden_names = {metadata._keys[position] for position in hidden}
    untraced = {}
    for position, name in enumerate(metadata._keys):
        if not isinstance(name, str):
            continue
        # A column that is selected twice is the key of only one position. The ORM lists it with the
        # other's name, and Core calls the other `name__1`.
        listed = metadata._keymap[name][2]
        if re.sub(r"__\d+$", "", name) in hidden_names or any(map(is_sensitive, listed or ())):
            hidden.add(position)
        elif not listed:
            untraced[position] = name
    if not untraced:
        return _Trace(hidden, {}, ())
    # Raw SQL, a `Bundle` and an unpickled row know only their names.
    sensitive = all_sensitive_columns()
    labels = {}
    for position, name in untraced.items():
        if any(column.name == name for column in sensitive):
            hidden.add(position)
        elif not _is_raw_sql(metadata, name):
            owners = [mapper.class_ for mapper in all_mappers() if hasattr(mapper.class_, name)]
            if any(hides_attribute(cls, name) for cls in owners):
                hidden.add(position)
            elif sensitive and not owners:
                labels[position] = name
    return _Trace(hidden, labels, _kinds_of(sensitive))


def _is_raw_sql(metadata: Any, name: str) -> bool:
    """False if the name stood for a selected column, which the row has lost."""
    if not is_subclass(type(metadata), "sqlalchemy.engine.cursor", "CursorResultMetaData"):
        return False
    return not metadata._unpickled or metadata._keymap[name][1] is None


def _kinds_of(columns: list[Any]) -> tuple[type, ...]:
    """The classes of their values, and of the text or JSON that an expression makes of them."""
    kinds = {str, bytes, dict}
    for column in columns:
        with suppress(NotImplementedError):
            kinds.add(column.type.python_type)
    return tuple(kinds - {object})
