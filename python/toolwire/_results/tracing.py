"""A copy of Pydantic's validator that notes the origin of what it makes, and keeps to the limits.

The user's validators see the objects that they would see under FastAPI. Only where Pydantic itself
reads a value does a hook stand before it.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from contextvars import ContextVar
from functools import cache, partial
from itertools import islice
from typing import TYPE_CHECKING, Any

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

if TYPE_CHECKING:
    from pydantic_core import SchemaValidator

current: ContextVar[Origins] = ContextVar("origins")

Handler = Callable[[Any], Any]
_SCALARS = (str, int, float, type(None))
_SEQUENCES = ("list", "set", "frozenset", "tuple", "deque")
_NAMED_TUPLES = ("named-tuple", "call")  # The second is the name before Pydantic 2.14.
_MAPPINGS = ("dict", "ordered-dict", "counter")


class Tracer:
    """Puts the hooks into one core schema. They need the `current` origins.

    With `by_name`, a field is also looked for under its name.
    """

    def __init__(self, core: CoreSchema, plain: Position, by_name: bool) -> None:
        self._core = core
        self._plain = plain
        self._by_name = by_name

    def validator(self) -> "SchemaValidator":
        from pydantic_core import SchemaValidator

        return SchemaValidator(rewritten(self._core.whole, self._with_hook))

    def _with_hook(self, original: Node, node: Node) -> Node:
        kind = node["type"]
        if kind in RECORDS:
            return self._record(original, node)
        if kind.startswith("function-"):
            call = _after if kind == "function-after" else self._before
            function = partial(call, node["function"]["function"])
            return node | {"function": node["function"] | {"function": function}}
        if kind in _SEQUENCES:
            return _hooked(node, _items)
        if kind == "generator":
            return _hooked(node, _generated)
        if kind in _NAMED_TUPLES:
            cls = node.get("cls") or node["function"]
            return _hooked(node, partial(_named_tuple, cls._fields))
        if kind in _MAPPINGS:
            return _hooked(node, _entries)
        if kind == "union" and len(records := _members(self._core, original)) > 1:
            return _hooked(node, partial(_union, records))
        return node

    def _record(self, original: Node, node: Node) -> Node:
        config = node.get("config", {})
        if self._by_name:
            node["config"] = config | {"validate_by_name": True}
        fields = _Fields(original, self._plain)
        if node["type"] == "typed-dict":
            return _hooked(node, fields.read)
        cls = node["cls"]

        @cache
        def for_init() -> "SchemaValidator":
            core = CoreSchema(cls.__pydantic_core_schema__)
            return Tracer(core, self._plain, self._by_name).validator()

        node = with_own_validator(node, for_init)
        if not node.get("root_model"):
            node = with_own_fields(node, lambda inner: _hooked(inner, fields.read))
        if is_table(cls) or "generic_origin" in node or "revalidate_instances" in config:
            node = _hooked(node, partial(_whole, cls, config.get("revalidate_instances")))
        return _hooked(node, _instance, "after")

    def _before(self, validator: Callable[..., object], value: object, *others: object) -> object:
        """A validator that gets the input. It may make new data of the objects in that."""
        if isinstance(value, _SCALARS):
            return validator(value, *others)
        origins = current.get()
        origins.can_repeat = False
        given = _objects_in(value)
        made = validator(value, *others)
        lost = given.keys() - origins.read - _objects_in(made).keys() - {id(value)}
        marks = frozenset(mark for each in lost for mark in marks_of(given[each]))
        if marks and not isinstance(made, _SCALARS):
            # Nothing says where their data went, so what they hide is hidden throughout.
            origins.note(made, (self._plain.remembered(_throughout, marks),))
        return _noted(made, value)


def _throughout(_plain: Position, marks: frozenset[object]) -> Below:
    return anywhere(list(marks))


def _objects_in(value: object) -> dict[int, object]:
    """By `id`, the objects in plain containers, at any depth."""
    objects = {}
    seen = set()
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, _SCALARS) or id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, dict):
            pending += item.values()
        elif isinstance(item, list | set | deque) or type(item) is tuple:
            pending += item
        elif not values.is_leaf(type(item)):
            objects[id(item)] = item
    return objects


def _after(validator: Callable[..., object], value: object, *others: object) -> object:
    return _noted(validator(value, *others), value)


def _hooked(node: Node, hook: Callable[..., object], mode: str = "wrap") -> Node:
    hooked = {"type": f"function-{mode}", "function": {"type": "no-info", "function": hook}}
    if "ref" in node:
        hooked["ref"] = node.pop("ref")
    return hooked | {"schema": node}


def _noted(made: object, source: object, more: Hiding = ()) -> object:
    if made is source or isinstance(made, _SCALARS):
        return made
    if marks := marks_of(source) + more:
        current.get().note(made, marks)
    return made


def _listed(items: Iterable[object]) -> list[object]:
    current.get().can_repeat &= not isinstance(items, Iterator)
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


def _generated(value: object, handler: Handler) -> object:
    """Pydantic would read the items of an `Iterable` after the validation has ended."""
    return _items(value, lambda items: list(handler(items)))


def _named_tuple(names: Sequence[str], value: object, handler: Handler) -> object:
    """Pydantic reads one from no object, and from no dict with further keys."""
    parts = _named_parts(value, names)
    if len(parts) < len(names) or isinstance(value, str | tuple | list):
        return _items(value, handler)
    # A list is no exact match, so a union still prefers a member that takes the value as it is.
    return _noted(handler(list(parts.values())), value)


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
        self._kind: str = record["type"]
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
        origins.read.add(id(value))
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
        if rows.is_row(kind) and isinstance(value, Mapping):
            return sources.named_cells(value)[0]
        if rows.is_row(kind) or self._needs_dict(kind):
            return _named_parts(value, self._names)
        return value

    def _needs_dict(self, kind: type) -> bool:
        if self._kind == "model" or values.is_leaf(kind):
            return False
        if issubclass(kind, Mapping):
            return self._kind == "dataclass"
        return is_record(kind) or not values.is_sequence(kind)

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


def _whole(cls: type, revalidates: str | None, value: object, handler: Handler) -> object:
    """For a class that reads some instances again, and for a table."""
    if type(value) is cls and revalidates == "subclass-instances":
        return value
    # SQLModel does not validate a table's rows.
    if is_table(cls) and isinstance(value, dict):
        record: Record = record_of(cls)  # type: ignore[assignment]
        if not sources.fitting(value, [record]):
            raise TypeError(f"the result lacks a field of {record.name}")
    return _noted(handler(value), value)
