"""The forms of what Pydantic has validated. The text is that of its JSON dump.

Records and containers are written natively, so that hidden parts are never read and the limits
hold. Pydantic writes the other values. The user's serializers get copies without hidden parts.
"""

import dataclasses
from collections.abc import Callable, Mapping
from datetime import date
from enum import Enum
from functools import partial
from operator import attrgetter
from types import NoneType
from typing import Any

from toolwire._native import Attribute, Form, Place, Placed, write_result
from toolwire._records import fields_of, is_record, rows
from toolwire._records.pydantic import config_of, is_pydantic
from toolwire._results import sources, values
from toolwire._results.copies import holds_hidden, refusal, without_hidden
from toolwire._results.core_schemas import ANY, Node
from toolwire._results.media import Binary, Media
from toolwire._results.positions import Position, fixed_place

_SCALARS: dict[str, type] = {"str": str, "int": int, "float": float, "bool": bool}
_MAPPINGS = ("any", "dict", "ordered-dict", "counter")


def place_of(node: Node, position: Position) -> Place:
    key = (id(node.schema), id(node.config), node.by_alias, node.is_root)
    if key not in position.places:
        # Pydantic writes an int as a float where a float is declared.
        passes = not any("serialization" in n.schema or n.type == "float" for n in node.reached)
        compile = partial(form_of, node, position)
        position.places[key] = Place(compile, passes_scalars=passes, has_own_rules=True)
    return position.places[key]


def _unless_hidden(node: Node, position: Position) -> Place | None:
    return None if position.hidden else place_of(node, position)


def form_of(node: Node, position: Position, kind: type) -> Form:
    has_serializer = any(option.has_user_serializer for option in node.options)
    if kind is Placed or (issubclass(kind, Media | Binary) and not has_serializer):
        return position.plain.form(kind)
    by_class = {option.cls: option for option in node.options}
    for base in kind.__mro__:
        if base in by_class:
            return _instance_form(by_class[base], position, kind)
    if has_serializer:
        return _dumped_form(node, position)
    if issubclass(kind, Enum) and not all(values.is_leaf(type(each.value)) for each in kind):
        return Form.converted(attrgetter("value"), place_of(node.below(ANY), position))
    if values.is_leaf(kind):
        return _leaf_form(node, position, kind)
    if not (rows.is_row(kind) or rows.is_scalar_result(kind)):
        if issubclass(kind, Mapping) and (form := _mapping_form(node, position.adding(kind))):
            return form
        if values.is_sequence(kind) and (form := _sequence_form(node, position.adding(kind))):
            return form
    if position.declared.records and all(option.type != "any" for option in node.options):
        # It was not validated, as after `model_construct`.
        if node.is_root:
            # The annotation's own rules have just let it pass, and would do so without end.
            owners = [record.owner for record in position.declared.records]
            position = position.at(owners, position.undeclared.found.annotations)
        return position.validated(None).form(kind)
    return _untyped_form(node, position.undeclared, kind)


def _untyped_form(node: Node, position: Position, kind: type) -> Form:
    """The form of a value that the schema says nothing about."""
    if dataclasses.is_dataclass(kind) and not (is_pydantic(kind) or hasattr(kind, "__mapper__")):
        position = position.as_record(kind, kind)
        places = {
            field.name: _unless_hidden(node.below(ANY), position.attribute(field.name))
            for field in dataclasses.fields(kind)
        }
        shown = [Attribute(name, name, place, False) for name, place in places.items() if place]
        return Form.fields(shown, withholds=len(shown) < len(places))
    is_known = is_record(kind) or issubclass(kind, Mapping) or values.is_sequence(kind)
    if is_known or rows.is_row(kind) or values.table_conversion(kind, bool):
        return position.form(kind)
    return _dumped_form(node, position)


def _leaf_form(node: Node, position: Position, kind: type) -> Form:
    if position.masks or values.number_conversion(kind, position.declared.classes):
        return position.form(kind)
    if not any("serialization" in each.schema for each in node.reached):
        types = {option.type for option in node.options}
        if kind is NoneType or kind in map(_SCALARS.get, types):
            return Form.SCALAR
        if kind is date and (node.config or {}).get("ser_json_temporal", "iso8601") == "iso8601":
            return Form.DATE
    return Form.spelled(_dumper(node, position), position.plain.place)


def _dumper(node: Node, position: Position) -> Callable[..., Any]:
    """Pydantic's serializer. It hands back the classes that it does not know, such as numpy's."""
    plain = position.plain.place
    return partial(
        node.serializer.to_python,
        mode="json",
        by_alias=node.by_alias,
        warnings=False,
        fallback=lambda value: write_result(plain, None, value).data,
    )


def _dump_safely(
    dump: Callable[..., Any], position: Position, value: Any, names: set[str] | None = None
) -> Any:
    """Dumps a copy of `value` without its hidden parts: all of it, or the fields in `names`."""
    copy = without_hidden(value, position, names)
    try:
        return dump(copy, include=names)
    except Exception as error:
        if copy is value:
            raise
        raise refusal(value) from error


def _dumped_form(node: Node, position: Position) -> Form:
    """The form of a value that only Pydantic can write."""
    dump = partial(_dump_safely, _dumper(node, position), position)
    place = _returned_place(node, position)
    withholds = partial(holds_hidden, position=position)
    plain = position.plain.place
    return Form.converted(lambda value: Placed(dump(value), place), plain, withholds=withholds)


def _returned_place(node: Node, position: Position) -> Place | None:
    """The place of what a serializer has written. Its return annotation may hide parts of that."""
    return position.plain.adding(*node.returned()).unless_hidden


def _sequence_form(node: Node, position: Position) -> Form | None:
    options = [option for option in node.options if option.item(None) is not None]
    if not options:
        return None

    def place(index: int | None) -> Place | None:
        schemas = [option.item(index) or ANY for option in options]
        return _unless_hidden(options[0].below(*schemas), position.item(index))

    # A tuple that a custom schema describes may have more positions than its annotation.
    lengths = [len(each.schema["items_schema"]) for each in options if each.type == "tuple"]
    count = max([len(position.first_items), *lengths])
    return Form.items(list(map(place, range(count))), place(None))


def _mapping_form(node: Node, position: Position) -> Form | None:
    typed = {each.schema.get("cls"): each for each in node.options if each.type == "typed-dict"}
    places = {
        cls: fixed_place(_Record(option, position.as_record(cls or dict, dict)).form())
        for cls, option in typed.items()
    }
    options = [option for option in node.options if option.type in _MAPPINGS]
    form = None
    if options:
        items = node.below(*(option.schema.get("values_schema", ANY) for option in options))
        keys = node.below(*(option.schema.get("keys_schema", ANY) for option in options))
        named = {key: _unless_hidden(items, each) for key, each in position.entries.items()}
        form = Form.entries(_key_place(keys, position.plain), named, named.pop(None))
    if not typed:
        return form
    otherwise = fixed_place(form) if form else next(iter(places.values()))
    records = [record for record in position.declared.records if record.cls in typed]

    def choose(value: Mapping[Any, Any]) -> Placed:
        fitting = sources.fitting(value, records) if form or len(typed) > 1 else []
        return Placed(value, places[fitting[0].cls] if fitting else otherwise)

    return Form.converted(choose, position.plain.place)


def _key_place(node: Node, plain: Position) -> Place:
    """Pydantic has its own way of spelling a key, which would show all fields of a record."""
    dump = _dumper(node.below({"type": "dict", "keys_schema": node.schema}), plain)

    def spell(key: Any) -> Any:
        return key if plain.withholds(key) else next(iter(dump({key: None})))

    form = Form.converted(spell, plain.place, withholds=plain.withholds)
    is_text = all(
        each.type == "str" and "serialization" not in each.schema for each in node.reached
    )
    return Place(lambda _kind: form, passes_scalars=is_text, has_own_rules=True)


def _instance_form(node: Node, position: Position, kind: type) -> Form:
    """The form of an instance of a model or a dataclass, or of a subclass."""
    if kind is not node.cls and config_of(node.cls).get("polymorphic_serialization"):
        return position.undeclared.form(kind)
    position = position.as_record(node.cls, kind)
    if node.has_user_serializer:
        return _dumped_form(node, position)
    if node.schema.get("root_model"):
        root = node.below(node.schema["schema"])
        if any(each.has_user_serializer for each in root.options):
            return _dumped_form(node, position)
        place = _unless_hidden(root, position)
        return Form.converted(lambda model: Placed(model.root, place), position.plain.place)
    has_more = len(fields_of(kind)) > len(fields_of(node.cls))
    return _Record(node, position, has_more).form()


class _Pairs(list[tuple[str, Placed]]):
    """A mapping that may repeat a key, so that the writer can refuse it."""

    def items(self) -> "_Pairs":
        return self


class _Record:
    """A model, a dataclass or a TypedDict, as its core schema describes it."""

    def __init__(self, node: Node, position: Position, has_more: bool = False) -> None:
        self._node = node
        self._position = position
        members = [(member, position.attribute(member.name)) for member in node.members()]
        self._shown = [(member, below) for member, below in members if not below.hidden]
        self._withholds = has_more or len(self._shown) < len(members)
        self._by_methods = {
            member.name: _returned_place(member.node, position)
            for member, _ in self._shown
            if member.needs_record
        }
        self._extras = node.extras

    def form(self) -> Form:
        node = self._node
        # Reading a deprecated field as an attribute would warn.
        infos = getattr(node.cls, "__pydantic_fields__", {}).values()
        if node.cls and not (self._by_methods or self._extras or any(i.deprecated for i in infos)):
            stored = {field.name for field in fields_of(node.cls)}
            shown = [
                Attribute(m.key, m.name, place_of(m.node, below), m.name not in stored)
                for m, below in self._shown
            ]
            return Form.fields(shown, withholds=self._withholds)
        plain = self._position.plain.place
        pairs = fixed_place(Form.entries(plain, {}, plain))
        return Form.converted(self._pairs, pairs, withholds=self._holds_hidden)

    def _members(self, record: Any) -> list[tuple[str, str, Any, Node, Position]]:
        """The name, key, value, node and position of each field and extra key that is there."""
        stored = record if isinstance(record, Mapping) else getattr(record, "__dict__", {})
        members = []
        for (name, key, node, _), below in self._shown:
            if name in stored:
                members.append((name, key, stored[name], node, below))
            elif stored is not record:
                members.append((name, key, getattr(record, name), node, below))
        if self._extras:
            names = {field.name for field in fields_of(self._node.schema.get("cls"))}
            extra = record if stored is record else record.model_extra or {}
            members += [
                (key, key, value, self._extras, self._position.entry(key))
                for key, value in extra.items()
                if key not in names
            ]
        return members

    def _holds_hidden(self, record: Any) -> bool:
        members = self._members(record)
        if self._withholds or (isinstance(record, Mapping) and len(members) < len(record)):
            return True
        return any(below.withholds(value) for _, _, value, _, below in members)

    def _pairs(self, record: Any) -> _Pairs:
        dumped = {}
        if self._by_methods:
            dump = _dumper(self._node, self._position)
            dumped = _dump_safely(dump, self._position, record, set(self._by_methods))
        pairs = _Pairs()
        for name, key, value, node, below in self._members(record):
            if name not in self._by_methods:
                pairs.append((key, Placed(value, _unless_hidden(node, below))))
            elif key in dumped:
                pairs.append((key, Placed(dumped[key], self._by_methods[name])))
        return pairs
