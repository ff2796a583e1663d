"""The usual result needs no hooks: a dict or an object whose parts are plain data.

Only its own class can then have marks, and those are known beforehand.
"""

from collections.abc import Callable, Mapping

from toolwire._native import Form, Place, withholds
from toolwire._records import rows
from toolwire._records.core_schemas import RECORDS, CoreSchema, Node, nodes_within, paths_of
from toolwire._records.sqlalchemy import is_table
from toolwire._results import values
from toolwire._results.positions import Position


def plainness_test(
    position: Position, core: CoreSchema, kind: type
) -> Callable[[object], bool] | None:
    """Says of an instance of `kind` whether it needs no hooks. None if each one does."""
    if any(map(_needs_hooks, nodes_within(core.root, core.target))):
        return None
    if kind in (dict, list) or values.is_leaf(kind):
        return _is_plain
    declared = position.declared
    if not declared.has_only_models or issubclass(kind, Mapping) or rows.is_row(kind):
        return None
    names = set()
    for record in declared.records:
        for field in record.fields:
            if position.attribute(field.name).declared.has_parts:
                names |= field.names

    def has_plain_parts(value: object) -> bool:
        if value.__class__ is not kind:
            return False  # A lazy proxy.
        return not names or _is_plain([getattr(value, name, None) for name in names])

    return has_plain_parts


def _needs_hooks(node: Node) -> bool:
    if node["type"] in RECORDS:
        paths = [path for own in paths_of(node).values() for path in own]
        return is_table(node.get("cls")) or any(len(path) > 1 for path in paths)
    if node["type"] == "union":
        return any(
            "cls" in each or "schema_ref" in each for each in nodes_within(node, lambda _: None)
        )
    # Such a validator may fetch an object.
    return node["type"] in ("function-before", "function-wrap", "function-plain")


def _is_plain(value: object) -> bool:
    try:
        return not withholds(_PLAIN_DATA, value)
    except ValueError:
        return False  # It is past a limit, but perhaps only where the annotation does not look.


def _plain_form(kind: type) -> Form:
    if kind is dict:
        return Form.entries(_PLAIN_DATA, {}, _PLAIN_DATA)
    if kind in (list, tuple, set):
        return Form.items([], _PLAIN_DATA)
    return Form.SCALAR if values.is_leaf(kind) else Form.fields([], withholds=True)


_PLAIN_DATA = Place(_plain_form)
