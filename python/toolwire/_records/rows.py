"""The rows of a query, SQLAlchemy's and `sqlite3`'s, and which of their columns are sensitive.

SQLAlchemy has no public way from a row to the columns that were selected. Its private names are
read here without a default, so that nothing is shown once one of them is gone.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from toolwire._records.annotations import is_subclass
from toolwire._records.sqlalchemy import all_mappers, hidden_columns, hides_attribute, is_marked


class Columns(NamedTuple):
    names: Sequence[Any]
    values: Sequence[Any]
    hidden: frozenset[int]
    """The positions of the sensitive ones."""


def is_row(kind: type) -> bool:
    return (
        is_subclass(kind, "sqlalchemy.engine", "Row")
        or is_subclass(kind, "sqlalchemy.engine", "RowMapping")
        or is_subclass(kind, "sqlite3", "Row")
    )


def columns_of(row: Any) -> Columns:
    """Reads by position, as reading by name gives only one of two columns of that name."""
    if is_subclass(type(row), "sqlite3", "Row"):
        return Columns(row.keys(), tuple(row), frozenset())
    return Columns(row._parent._keys, row._data, _hidden_positions(row._parent))


def is_scalar_result(kind: type) -> bool:
    return is_subclass(kind, "sqlalchemy.engine", "ScalarResult")


def is_sensitive_result(scalars: Any) -> bool:
    return bool(_hidden_positions(scalars._metadata))


@lru_cache(maxsize=256)
def _hidden_positions(metadata: Any) -> frozenset[int]:
    # A row is keyed by the columns that were selected as well as by their names.
    selected = [(key, at) for key, at in metadata._key_to_index.items() if not isinstance(key, str)]
    hidden = {position for key, position in selected if _is_sensitive(key)}
    hidden_names = {metadata._keys[position] for position in hidden}
    known = {position for _, position in selected}
    is_from_cursor = is_subclass(type(metadata), "sqlalchemy.engine.cursor", "CursorResultMetaData")
    for position, name in enumerate(metadata._keys):
        if not isinstance(name, str):
            continue
        # A column that is selected twice is the key of only one position. The ORM lists it with the
        # other's name, and Core calls the other `name__1`.
        listed = metadata._keymap[name][2] or ()
        if (
            re.sub(r"__\d+$", "", name) in hidden_names
            or any(map(_is_sensitive, listed))
            or (position not in known and not is_from_cursor and _is_hidden_anywhere(name))
        ):
            hidden.add(position)
    return frozenset(hidden)


def _is_hidden_anywhere(name: str) -> bool:
    classes = [mapper.class_ for mapper in all_mappers() if hasattr(mapper.class_, name)]
    return any(hides_attribute(cls, name) for cls in classes)


def _is_sensitive(selected: Any) -> bool:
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
    return any(map(_is_sensitive, parts))
