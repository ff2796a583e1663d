"""The rows of a database query: SQLAlchemy's and `sqlite3`'s."""

import re
import sys
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from toolwire._records import is_subclass
from toolwire._results.records import record_fields


class Columns(NamedTuple):
    names: Sequence[Any]
    values: Sequence[Any]
    hidden: frozenset[int]
    """The positions of the sensitive ones."""

    def position(self, name: Any) -> int:
        if name is None or self.names.count(name) > 1:
            fault = "a column without a name" if name is None else f"two columns named {name!r}"
            raise ValueError(f"a row in the result has {fault}; give each column its own label")
        return self.names.index(name)


def is_row(kind: type) -> bool:
    classes = (
        ("sqlalchemy.engine", "Row"),
        ("sqlalchemy.engine", "RowMapping"),
        ("sqlite3", "Row"),
    )
    return any(is_subclass(kind, module, name) for module, name in classes)


def columns_of(row: Any) -> Columns:
    """By position, because a row that is read by name gives only one of two columns
    of that name.
    """
    if not hasattr(type(row), "_parent"):
        return Columns(row.keys(), tuple(row), frozenset())
    return Columns(row._parent._keys, row._data, _hidden_positions(row._parent))


def is_scalar_result(kind: type) -> bool:
    return is_subclass(kind, "sqlalchemy.engine", "ScalarResult")


def visible_scalars(result: Any) -> Any:
    """Without its only column, the result would read as one that has no rows."""
    if _hidden_positions(result._metadata):
        raise TypeError("the result has only one column, and that is Sensitive")
    return result


@lru_cache(maxsize=256)
def _hidden_positions(metadata: Any) -> frozenset[int]:
    # A row is keyed by the columns that were selected as well as by their names.
    hidden = {position for key, position in metadata._key_to_index.items() if _is_sensitive(key)}
    names = {metadata._keys[position] for position in hidden}
    for position, name in enumerate(metadata._keys):
        # A column that is selected twice is the key of only one position. The ORM lists it with the
        # other's name, and Core calls the other `name__1`.
        selected = metadata._keymap.get(name, ())[2:3]
        is_repeat = isinstance(name, str) and re.sub(r"__\d+$", "", name) in names
        if is_repeat or any(map(_is_sensitive, selected[0] or () if selected else ())):
            hidden.add(position)
    return frozenset(hidden)


def _is_sensitive(selected: Any) -> bool:
    """Whether a selected column is sensitive, or stands for one through labels, aliases and
    subqueries.
    """
    return _says_sensitive(selected) or any(
        _says_sensitive(column) or column in _tagged_columns(getattr(column, "table", None))
        for column in getattr(selected, "proxy_set", ())
    )


def _says_sensitive(selected: Any) -> bool:
    return isinstance(info := getattr(selected, "info", None), Mapping) and bool(
        info.get("sensitive")
    )


@lru_cache(maxsize=1024)
def _tagged_columns(table: Any) -> frozenset[Any]:
    """A tag is on the attribute of a mapped class, which the table's own column
    knows nothing of.
    """
    registries = (
        sys.modules["sqlalchemy.orm.mapper"]._all_registries()
        if "sqlalchemy.orm" in sys.modules
        else ()
    )
    return frozenset(
        column
        for registry in registries
        for mapper in registry.mappers
        if any(table is each for each in mapper.tables)
        for field in record_fields(mapper.class_) or ()
        if field.sensitive
        for column in mapper.column_attrs[field.name].columns
    )
