"""A copy of Pydantic's validator that notes the origin of what it makes, and keeps to the limits.

The user's validators see the objects that they would see under FastAPI. Only where Pydantic itself
reads a value does a hook stand before it.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING

from toolwire._records import Record, record_of
from toolwire._records.core_schemas import (
    RECORDS,
    CoreSchema,
    Node,
    nodes_within,
    rewritten,
    with_own_fields,
    with_own_validator,
)
from toolwire._records.sqlalchemy import is_table
from toolwire._results import hooks
from toolwire._results.positions import Position

if TYPE_CHECKING:
    from pydantic_core import SchemaValidator

_SEQUENCES = ("list", "set", "frozenset", "tuple", "deque")
_NAMED_TUPLES = ("named-tuple", "call")  # The second is the name before Pydantic 2.14.
_MAPPINGS = ("dict", "ordered-dict", "counter")


class Tracer:
    """Puts the hooks into one core schema.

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
            function = partial(hooks.before, self._plain, node["function"]["function"])
            if kind == "function-after":
                function = partial(hooks.after, node["function"]["function"])
            return node | {"function": node["function"] | {"function": function}}
        if kind in _SEQUENCES:
            return _hooked(node, hooks.sequence)
        if kind == "generator":
            return _hooked(node, hooks.iterable)
        if kind in _NAMED_TUPLES:
            cls = node.get("cls") or node["function"]
            return _hooked(node, partial(hooks.named_tuple, cls._fields))
        if kind in _MAPPINGS:
            return _hooked(node, hooks.mapping)
        if kind == "union" and len(records := _members(self._core, original)) > 1:
            return _hooked(node, partial(hooks.union, records))
        return node

    def _record(self, original: Node, node: Node) -> Node:
        config = node.get("config", {})
        if self._by_name:
            node["config"] = config | {"validate_by_name": True}
        fields = hooks.Fields(original, self._plain)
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
            node = _hooked(node, partial(hooks.whole, cls, config.get("revalidate_instances")))
        return _hooked(node, hooks.instance, "after")


def _hooked(node: Node, hook: Callable[..., object], mode: str = "wrap") -> Node:
    hooked = {"type": f"function-{mode}", "function": {"type": "no-info", "function": hook}}
    if "ref" in node:
        hooked["ref"] = node.pop("ref")
    return hooked | {"schema": node}


def _members(core: CoreSchema, union: Node) -> list[Record]:
    """The records that a union chooses among."""
    ends = (*RECORDS, *_NAMED_TUPLES, *_SEQUENCES, *_MAPPINGS)
    nodes = nodes_within(union, core.target, lambda node: node["type"] in ends)
    return [record for node in nodes if (record := record_of(node.get("cls")))]
