"""JSON that Pydantic has already written, without its hidden fields, by the schema that it was written with."""

from collections.abc import Iterator
from typing import Any

from toolwire._results.core_schemas import CoreSchema, Node, has_user_serializer, refusal
from toolwire._results.marks import Marks

_Position = tuple[Node, Marks]
_ANY: Node = {"type": "any"}


def without_hidden(data: Any, schema: CoreSchema, marks: Marks) -> Any:
    """In a union, what one member hides is hidden. `TypeError` where a serializer may have moved something."""
    return None if marks.hidden else _filtered(data, schema, [(schema.root, marks)])


def _options(schema: CoreSchema, positions: list[_Position]) -> Iterator[_Position]:
    for position, marks in positions:
        for node in schema.alternatives(position):
            if has_user_serializer(node) and marks.hides_below:
                raise refusal(getattr(node.get("cls"), "__qualname__", "a field"))
            if "serialization" in node and (inner := schema.inner(node)):
                yield from _options(schema, [(each, marks) for each in inner])
            elif node.get("root_model"):
                yield from _options(schema, [(node["schema"], marks)])
            else:
                yield node, marks


def _filtered(data: Any, schema: CoreSchema, positions: list[_Position]) -> Any:
    positions = [(node, marks) for node, marks in positions if marks.hides_below]
    if data is None or not (options := list({(id(n), m): (n, m) for n, m in _options(schema, positions)}.values())):
        return data
    if isinstance(data, dict):
        below = {key: [each for option in options for each in _member(schema, option, key)] for key in data}
        shown = [key for key in data if not any(marks.hidden for _, marks in below[key])]
        return {key: _filtered(data[key], schema, below[key]) for key in shown}
    if isinstance(data, list):
        placed = [(item, [_item(option, index) for option in options]) for index, item in enumerate(data)]
        return [_filtered(item, schema, own) for item, own in placed if not any(marks.hidden for _, marks in own)]
    return data


def _member(schema: CoreSchema, option: _Position, key: str) -> list[_Position]:
    node, marks = option
    # A route may be told to write names, not aliases.
    members = [member for member in schema.members(node) or () if key in (member.key, member.name)]
    return [(member.node, marks.field(member.name)) for member in members] or [
        (node.get("values_schema", _ANY), marks.field(key))
    ]


def _item(option: _Position, index: int) -> _Position:
    node, marks = option
    own = node.get("items_schema", _ANY)
    if node["type"] == "call":
        own = [each["schema"] for each in node["arguments_schema"]["arguments_schema"]]
    elif node["type"] == "named-tuple":
        own = [each["schema"] for each in node["fields"]]
    if isinstance(own, list):
        own = own[min(index, len(own) - 1)] if own else _ANY
    return own, marks.positions[index] if index < len(marks.positions) else marks.element
