"""JSON that Pydantic has already written, without its hidden fields, by the schema that it was written with."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from toolwire._results.core_schemas import CoreSchema, Node, has_user_serializer, refusal
from toolwire._results.marks import Marks
from toolwire._results.places import place_of
from toolwire._results.records import is_row, record_fields, visible_columns
from toolwire._results.redact import holds_hidden
from toolwire._results.writer import plain_data

_Position = tuple[Node, Marks]
_ANY: Node = {"type": "any"}


def without_hidden(data: Any, schema: CoreSchema, marks: Marks, source: object = None) -> Any:
    """`source` is the object that `data` was made from, if that is known. Its classes may hide more than `marks` do.

    In a union, what one member hides is hidden. `TypeError` where a serializer may have moved something.
    """
    return None if marks.hidden else _filtered(data, schema, [(schema.root, marks)], source)


def _filtered(data: Any, schema: CoreSchema, positions: list[_Position], source: Any) -> Any:
    if getattr(source, "__pydantic_root_model__", False):
        source = source.root
    if isinstance(source, Iterator):
        source = None  # Serializing has exhausted it.
    if record_fields(type(source)) is not None:
        positions = [(node, marks.with_class(type(source))) for node, marks in positions]
    if data is None or (source is None and not any(marks.hides_below for _, marks in positions)):
        return data
    options = list({(id(node), marks): (node, marks) for node, marks in _options(schema, positions, source)}.values())
    if all(node["type"] == "any" for node, _ in options) and _holds_hidden(source, options):
        # No schema says how this part was written, so it is written again.
        data, source = plain_data(source), None
    if isinstance(data, dict):
        kept = {}
        for key, item in data.items():
            named = [each for option in options for each in _member(schema, option, key)]
            name, below = next((name for name, _ in named if name != key), key), [each for _, each in named]
            if not (any(marks.hidden for _, marks in below) or _is_hidden_column(source, name)):
                kept[key] = _filtered(item, schema, below, _part(source, name))
        return kept
    if isinstance(data, list):
        sources = source if isinstance(source, Sequence) and len(source) == len(data) else [None] * len(data)
        places = ([_item(option, index) for option in options] for index in range(len(data)))
        listed = zip(data, places, sources, strict=True)
        return [_filtered(item, schema, own, part) for item, own, part in listed if not any(m.hidden for _, m in own)]
    return data


def _holds_hidden(source: Any, positions: list[_Position]) -> bool:
    return source is not None and any(holds_hidden(source, place_of(marks)) for _, marks in positions)


def _is_hidden_column(source: Any, name: str) -> bool:
    return is_row(type(source)) and name in source._key_to_index and name not in visible_columns(source)


def _part(source: Any, name: str) -> Any:
    """Only what is stored is read: a property or a lazy relationship might do its work again."""
    if isinstance(source, Mapping):
        return source.get(name)
    stored = {**getattr(source, "__dict__", {}), **(getattr(source, "__pydantic_extra__", None) or {})}
    return stored.get(name) if stored or source is None else getattr(source, name, None)


def _options(schema: CoreSchema, positions: list[_Position], source: Any) -> Iterator[_Position]:
    for position, marks in positions:
        for node in schema.alternatives(position):
            if has_user_serializer(node) and (marks.hides_below or _holds_hidden(source, [(node, marks)])):
                raise refusal(getattr(node.get("cls"), "__qualname__", "a field"))
            if inner := [node["schema"]] if node.get("root_model") else schema.inner(node):
                yield from _options(schema, [(each, marks) for each in inner], source)
            else:
                yield node, marks


def _member(schema: CoreSchema, option: _Position, key: str) -> list[tuple[str, _Position]]:
    """The names of the fields that `key` may stand for, and their positions."""
    node, marks = option
    # A route may be told to write names, not aliases.
    members = [member for member in schema.members(node) or () if key in (member.key, member.name)]
    found = [(member.name, (member.node, marks.field(member.name))) for member in members]
    return found or [(key, (node.get("values_schema", _ANY), marks.field(key)))]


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
