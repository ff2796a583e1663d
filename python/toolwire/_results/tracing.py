"""A copy of Pydantic's validator that notes the origin of what it makes, and keeps to the limits.

The user's validators see the objects that they would see under FastAPI. Only where Pydantic itself
reads a value does a hook stand before it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from contextvars import ContextVar
from functools import partial
from itertools import islice
from typing import Any

from toolwire._native import MOST_ITEMS
from toolwire._records import UNSTATED, Record, is_record, record_of, rows
from toolwire._records.core_schemas import (
    RECORDS,
    CoreSchema,
    Node,
    nodes_within,
    paths_of,
    rewritten,
    with_own_fields,
    with_own_validator,
)
from toolwire._records.model import Path
from toolwire._records.pydantic import is_pydantic
from toolwire._records.sqlalchemy import is_table
from toolwire._results import sources, values
from toolwire._results.marks import Below, anywhere
from toolwire._results.origins import PLAIN, Hiding, Origins, PastLimit, marks_of
from toolwire._results.positions import Position

current: ContextVar[Origins] = ContextVar("origins")

Handler = Callable[[Any], Any]
_SEQUENCES = ("list", "set", "frozenset", "tuple", "deque")
_NAMED_TUPLES = ("named-tuple", "call")  # The second is the name before Pydantic 2.14.
_MAPPINGS = ("dict", "ordered-dict", "counter")


def traced_schema(core: CoreSchema, plain: Position, *, by_name: bool) -> Any:
    """The schema with its hooks. They need the `current` origins.

    With `by_name`, a field is also looked for under its name.
    """

    def change(original: Node, node: Node) -> Node:
        if by_name and node["type"] in RECORDS:
            node["config"] = node.get("config", {}) | {"validate_by_name": True}
        return _with_hook(core, plain, original, node)

    return rewritten(core.whole, change)


def _with_hook(core: CoreSchema, plain: Position, original: Node, node: Node) -> Node:
    if node["type"] == "generator":
        node["type"] = "list"  # Its items would be read after the validation has ended.
    kind = node["type"]
    if kind.startswith("function-"):
        function = partial(_call, node["function"]["function"])
        return node | {"function": node["function"] | {"function": function}}
    if kind in _SEQUENCES:
        return _hooked(node, _items)
    if kind in _NAMED_TUPLES:
        cls = node.get("cls") or node["function"]
        return _hooked(node, partial(_named_tuple, cls._fields))
    if kind in _MAPPINGS:
        return _hooked(node, _entries)
    if kind == "union" and len(records := _members(core, original)) > 1:
        return _hooked(node, partial(_union, records))
    if kind == "typed-dict":
        return _hooked(node, _Fields(original, plain).read)
    if kind in RECORDS:
        return _class_with_hooks(plain, original, node)
    return node


def _class_with_hooks(plain: Position, original: Node, node: Node) -> Node:
    fields = _Fields(original, plain)
    node = with_own_validator(node)
    if not node.get("root_model"):
        node = with_own_fields(node, lambda inner: _hooked(inner, fields.read))
    if node.get("custom_init"):
        node = _hooked(node, partial(_own_init, original["cls"], plain))
    if node.get("config", {}).get("revalidate_instances"):
        node = _hooked(node, lambda value, handler: _noted(handler(value), value))
    return _hooked(node, _instance, "after")


def _hooked(node: Node, hook: Callable[..., object], mode: str = "wrap") -> Node:
    hooked = {"type": f"function-{mode}", "function": {"type": "no-info", "function": hook}}
    if "ref" in node:
        hooked["ref"] = node.pop("ref")
    return hooked | {"schema": node}


def _noted(made: object, source: object, more: Hiding = ()) -> object:
    if made is not source:
        current.get().note(made, marks_of(source) + more)
    return made


def _call(validator: Callable[..., object], value: object, *others: object) -> object:
    if type(value) not in PLAIN and isinstance(value, Iterator):
        current.get().has_read_iterator = True
    return _noted(validator(value, *others), value)


def _listed(items: Iterable[object]) -> list[object]:
    current.get().has_read_iterator |= isinstance(items, Iterator)
    listed = list(islice(items, MOST_ITEMS + 1))
    if len(listed) > MOST_ITEMS:
        raise PastLimit("an iterable in the result has more than a million items")
    return listed


def _items(value: Any, handler: Handler) -> object:
    kind = type(value)
    items = value
    if kind not in PLAIN:
        if rows.is_scalar_result(kind):
            items = sources.scalars(value)
        elif rows.is_row(kind) and not isinstance(value, Mapping):
            _, items, hidden = rows.columns_of(value)
            if hidden:
                raise TypeError("a row with a Sensitive column is a sequence in a model")
        if isinstance(items, Iterable) and not (isinstance(items, Sized) or is_record(kind)):
            items = _listed(items)
    if kind is not str and hasattr(items, "__len__"):
        current.get().count(len(items))
    return _noted(handler(items), value)


def _named_tuple(names: Sequence[str], value: object, handler: Handler) -> object:
    """Pydantic reads one from no object, and from no dict with further keys."""
    parts = _named_parts(value, names)
    if len(parts) < len(names) or isinstance(value, str | tuple | list):
        return _items(value, handler)
    return _noted(handler(tuple(parts.values())), value)


def _named_parts(holder: object, names: Iterable[str]) -> dict[str, object]:
    if rows.is_row(type(holder)):
        holder, _ = sources.named_cells(holder)
    parts = {name: sources.part_of(holder, name) for name in names}
    return {name: part for name, part in parts.items() if part is not UNSTATED}


def _entries(value: object, handler: Handler) -> object:
    entries = value
    if type(value) not in PLAIN and rows.is_row(type(value)):
        entries, _ = sources.named_cells(value)
    if isinstance(entries, Mapping):
        current.get().count(len(entries))
    return _noted(handler(entries), value)


def _members(core: CoreSchema, union: Node) -> list[Record]:
    """The records that a union chooses among."""
    ends = (*RECORDS, *_NAMED_TUPLES, *_SEQUENCES, *_MAPPINGS)
    nodes = nodes_within(union, core.target, lambda node: node["type"] in ends)
    return [record for node in nodes if (record := record_of(node.get("cls")))]


def _union(records: list[Record], value: object, handler: Handler) -> object:
    """Pydantic may choose another member than the one that was meant."""
    made = handler(value)
    fitting = sources.fitting(value, records)
    return _noted(made, value, tuple(record.cls for record in fitting))


class _Fields:
    """Reads the fields of one record, from whatever holds them."""

    def __init__(self, record: Node, plain: Position) -> None:
        self._plain = plain
        self._kind = record["type"]
        paths = [(name, path) for name, own in paths_of(record).items() for path in own]
        self._names = {key for name, path in paths for key in (name, path[0])}
        # The writer knows the plain aliases of Pydantic's own classes.
        most_known = 1 if is_pydantic(record.get("cls")) else 0
        self._to_follow = [
            (name, path) for name, path in paths if path != (name,) and len(path) > most_known
        ]

    def read(self, value: object, handler: Handler) -> object:
        origins = current.get()
        origins.count(len(self._names))
        marks = marks_of(value)
        for name, path in self._to_follow:
            marks += self._follow(value, name, path)
        made = handler(value if type(value) in PLAIN else self._readable(value))
        if self._kind == "typed-dict":
            origins.note(made, marks)
        else:
            origins.last_read = marks
        return made

    def _readable(self, value: Any) -> object:
        """Pydantic reads attributes only for a model, and cannot tell a row's cells apart."""
        kind = type(value)
        is_row = rows.is_row(kind)
        if not is_row and (self._kind == "model" or values.is_leaf(kind)):
            return value
        if not isinstance(value, Mapping):
            return _named_parts(value, self._names)
        return sources.named_cells(value)[0] if is_row else dict(value)

    def _follow(self, value: object, name: str, path: Path) -> Hiding:
        """What the objects on the way to a field say of it."""
        position = self._plain
        for step in path:
            position = position.remembered(_below, (marks_of(value), step))
            value = sources.part_of(value, step)
            if position.hidden:
                break
        return (Below((name,), position.found),) if position.found.annotations else ()


def _below(position: Position, way: tuple[Hiding, str | int]) -> Position:
    marks, step = way
    position = position.adding(*marks)
    return position.field(step) if isinstance(step, str) else position.item(step)


def _instance(made: object) -> object:
    origins = current.get()
    origins.note(made, origins.last_read)
    origins.last_read = ()
    return made


def _own_init(cls: type, plain: Position, value: object, handler: Handler) -> object:
    """Pydantic gives a dict to the `__init__` of a class that has its own."""
    if not isinstance(value, dict):
        return handler(value)
    # SQLModel does not validate a table's rows.
    if is_table(cls) and (record := record_of(cls)) and not sources.fitting(value, [record]):
        raise TypeError(f"the result lacks a field of {record.name}")
    # No hook sees where the parts go, so what any of them hides is hidden throughout.
    found: set[Any] = set()
    made = handler(_searched(value, found))
    return _noted(made, value, plain.remembered(_throughout, frozenset(found)))


def _searched(value: object, found: set[Any]) -> object:
    """A copy of plain data, within the limits. The marks of the objects in it go to `found`."""
    current.get().count(1)
    found.update(marks_of(value))
    if isinstance(value, dict):
        return {key: _searched(part, found) for key, part in value.items()}
    if isinstance(value, Iterator):
        value = _listed(value)
    if isinstance(value, list):
        return [_searched(item, found) for item in value]
    if type(value) in (tuple, set):
        _searched(list(value), found)  # type: ignore[call-overload]
    return value


def _throughout(_plain: Position, found: frozenset[Any]) -> Hiding:
    return (anywhere(list(found)),) if found else ()
