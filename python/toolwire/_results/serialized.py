"""JSON that Pydantic has already written, without its hidden fields, by the schema that it was
written with.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Set
from functools import lru_cache
from itertools import islice
from operator import is_
from typing import Any

from toolwire._native import MOST_ITEMS
from toolwire._results import rows, sources, values
from toolwire._results.core_schemas import CoreSchema, Node, has_user_serializer, refusal
from toolwire._results.marks import Marks, marks_of
from toolwire._results.places import PLAIN, place_of
from toolwire._results.records import RecordField, record_fields
from toolwire._results.redact import holds_hidden
from toolwire._results.writer import plain_data

_Position = tuple[Node, Marks]
_ANY: Node = {"type": "any"}
_COLLECTIONS = ("list", "set", "frozenset")


def without_hidden(data: Any, schema: CoreSchema, marks: Marks, source: object = None) -> Any:
    """`source` is the object that `data` was made from, if that is known.

    Its classes may hide more than `marks` do.

    In a union, what one member hides is hidden. `TypeError` where a serializer may have moved
    something.
    """
    return None if marks.hidden else _filtered(data, schema, [(schema.root, marks)], source)


def rereadable(value: Any) -> Any:
    """`value` with lists for its iterators, which serializing would use up before `without_hidden`
    reads them.
    """
    kind = type(value)
    if kind in (dict, list, tuple):
        old = list(value.values() if kind is dict else value)
        new = [item if isinstance(item, str | int | float) else rereadable(item) for item in old]
        if all(map(is_, new, old)):
            return value
        return dict(zip(value, new, strict=True)) if kind is dict else kind(new)
    if isinstance(value, Collection) or not values.is_sequence(kind):
        return value
    listed = list(
        islice(
            rows.visible_scalars(value) if rows.is_scalar_result(kind) else value, MOST_ITEMS + 1
        )
    )
    if len(listed) > MOST_ITEMS:
        raise ValueError("an iterable in the result has more than a million items")
    return rereadable(listed)


def _filtered(data: Any, schema: CoreSchema, positions: list[_Position], source: Any) -> Any:
    if getattr(source, "__pydantic_root_model__", False):
        source = source.root
    if record_fields(type(source)) is not None:
        positions = [(node, marks.with_hints(type(source))) for node, marks in positions]
    if data is None or (source is None and not any(marks.hides_below for _, marks in positions)):
        return data
    options = list(
        {
            (id(node), marks): (node, marks) for node, marks in _options(schema, positions, source)
        }.values()
    )
    if _is_untyped(options, source) and _holds_hidden(source, options):
        if not _has_iterator(source, set()):
            # No schema says how this part was written, so it is written again.
            data, source = plain_data(source), None
        elif type(source) not in (dict, list, tuple):
            raise _unmatched(source)
    if isinstance(data, dict):
        return _filtered_object(data, schema, options, source)
    if isinstance(data, list):
        return _filtered_array(data, schema, options, source)
    return data


def _has_iterator(source: Any, seen: set[int]) -> bool:
    """Serializing has exhausted it, so it would be written again as an empty list."""
    if isinstance(source, Iterator):
        return True
    if id(source) in seen:
        return False
    seen.add(id(source))
    parts: Any = (
        source.values()
        if isinstance(source, Mapping)
        else source
        if isinstance(source, list | tuple)
        else ()
    )
    fields = (_stored(source, field.name, None) for field in record_fields(type(source)) or ())
    return any(_has_iterator(part, seen) for part in (*parts, *fields))


def _is_unordered(options: list[_Position], source: Any) -> bool:
    return isinstance(source, Set) or any(
        node["type"] in ("set", "frozenset") for node, _ in options
    )


def _is_untyped(options: list[_Position], source: Any) -> bool:
    """The items of a set cannot be matched one by one, so their schema counts for the whole."""
    nodes = [node for node, _ in options]
    if _is_unordered(options, source):
        nodes = [
            node.get("items_schema", _ANY) if node["type"] in _COLLECTIONS else node
            for node in nodes
        ]
    return all(node["type"] == "any" for node in nodes)


def _filtered_object(
    data: dict[str, Any], schema: CoreSchema, options: list[_Position], source: Any
) -> Any:
    if isinstance(source, Mapping) and not all(type(key) is str for key in source):
        source = _by_written_key(source, data, options)
    kept = {}
    for key, item in data.items():
        named = [each for option in options for each in _member(schema, option, key, source)]
        below = [position for _, position in named]
        parts = [sources.read(source, field, _stored) for field, _ in named if source is not None]
        if not (
            any(marks.hidden for _, marks in below) or any(part is sources.HIDDEN for part in parts)
        ):
            part = next((part for part in parts if part is not sources.ABSENT), None)
            kept[key] = _filtered(item, schema, below, part)
    return kept


def _by_written_key(
    source: Mapping[Any, Any], data: dict[str, Any], options: list[_Position]
) -> Any:
    """Pydantic writes any key as text, and keeps their order."""
    if any(holds_hidden(key, PLAIN) for key in source):
        raise TypeError("a key in the result holds something Sensitive")
    if len(source) == len(data) and not any(
        "cls" in node or "fields" in node for node, _ in options
    ):
        return dict(zip(data, source.values(), strict=True))
    if _holds_hidden(
        [item for key, item in source.items() if type(key) is not str], [(_ANY, marks_of([]))]
    ):
        raise _unmatched(source)
    return source


def _filtered_array(
    data: list[Any], schema: CoreSchema, options: list[_Position], source: Any
) -> list[Any]:
    places = [[_item(option, index) for option in options] for index in range(len(data))]
    parts: Any = [None] * len(data)
    if (
        isinstance(source, Collection)
        and len(source) == len(data)
        and not _is_unordered(options, source)
    ):
        parts = source
        if rows.is_row(type(source)):
            hidden = rows.columns_of(source).hidden
            parts = [
                sources.HIDDEN if index in hidden else cell for index, cell in enumerate(source)
            ]
    elif isinstance(source, Collection):
        # Which item is which is not known, so what the class of any hides is hidden in all.
        kinds = dict.fromkeys(map(type, source))
        places = [[(node, marks.with_hints(*kinds)) for node, marks in own] for own in places]
    elif source is not None and any(
        isinstance(item, dict | list) and all(node["type"] == "any" for node, _ in own)
        for item, own in zip(data, places, strict=True)
    ):
        raise _unmatched(source)
    return [
        _filtered(item, schema, own, part)
        for item, own, part in zip(data, places, parts, strict=True)
        if part is not sources.HIDDEN and not any(marks.hidden for _, marks in own)
    ]


def _unmatched(source: object) -> TypeError:
    name = type(source).__qualname__
    return TypeError(
        f"the items of a {name} in the result may be Sensitive; annotate them, or return a list"
    )


def _holds_hidden(source: Any, positions: list[_Position]) -> bool:
    if source is None or isinstance(source, Iterator):  # Serializing has exhausted it.
        return False
    return any(holds_hidden(source, place_of(marks)) for _, marks in positions)


def _stored(source: Any, name: str, absent: Any) -> Any:
    """Only what is stored is read: a property or a lazy relationship might do its work again."""
    stored = {
        **getattr(source, "__dict__", {}),
        **(getattr(source, "__pydantic_extra__", None) or {}),
    }
    return stored.get(name, absent) if stored else getattr(source, name, absent)


def _options(schema: CoreSchema, positions: list[_Position], source: Any) -> Iterator[_Position]:
    for position, marks in positions:
        for node in schema.alternatives(position):
            if has_user_serializer(node) and (
                marks.hides_below or _holds_hidden(source, [(node, marks)])
            ):
                raise refusal(getattr(node.get("cls"), "__qualname__", "a field"))
            if inner := [node["schema"]] if node.get("root_model") else schema.inner(node):
                yield from _options(schema, [(each, marks) for each in inner], source)
            else:
                yield node, marks


def _member(
    schema: CoreSchema, option: _Position, key: str, source: Any
) -> list[tuple[RecordField, _Position]]:
    """The fields that `key` may stand for, and their positions."""
    node, marks = option
    owner, by_name = node.get("cls"), {}
    if owner is not None and source is not None and owner not in type(source).__mro__:
        by_name = {field.name: field for field in record_fields(owner) or ()}
        marks = _with_aliases(marks, owner, type(source))
    # A route may be told to write names, not aliases.
    members = [member for member in schema.members(node) or () if key in (member.key, member.name)]
    found = [
        (by_name.get(m.name) or _named(m.name), (m.node, marks.field(m.name))) for m in members
    ]
    return found or [(_named(key), (node.get("values_schema", _ANY), marks.field(key)))]


_with_aliases: Callable[[Marks, type, type], Marks] = lru_cache(maxsize=1024)(sources.with_aliases)


def _named(name: str) -> RecordField:
    return RecordField(name, ((name,),), name, Any)


def _item(option: _Position, index: int) -> _Position:
    node, marks = option
    own = node.get("items_schema", _ANY)
    if node["type"] == "call":
        own = [each["schema"] for each in node["arguments_schema"]["arguments_schema"]]
    elif node["type"] == "named-tuple":
        own = [each["schema"] for each in node["fields"]]
    if isinstance(own, list):
        own = own[min(index, len(own) - 1)] if own else _ANY
    return own, marks.item(index)
