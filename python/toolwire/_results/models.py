"""The forms within what Pydantic has validated. The text is that of its JSON dump.

The result rule writes what has no serializer of its own, so that hidden parts are never read.
Pydantic writes the rest, and is given copies without hidden parts.
"""

from collections.abc import Callable
from datetime import date, time, timedelta
from functools import partial
from types import NoneType
from typing import Any

from toolwire._native import Attribute, Form, Place, Placed, redact_result, withholds
from toolwire._records import UNSTATED, Record, fields_of, is_subclass
from toolwire._records.core_schemas import CoreSchema, Node, core_fields, fields_node
from toolwire._records.pydantic import missing
from toolwire._results import copies
from toolwire._results.marks import anywhere
from toolwire._results.positions import Position, fixed_place
from toolwire._results.serializers import Serializer

_ANY = {"type": "any"}


def form_within(position: Position, kind: type) -> Form | None:
    """The form of a class that Pydantic writes otherwise than the rule does. None for any other."""
    if kind is type(missing()) and kind is not NoneType:
        return Form.ABSENT
    is_usual_date = kind is date and not position.model.settings
    if is_usual_date or position.masks or is_subclass(kind, "pandas.api.typing", "NaTType"):
        return None
    if issubclass(kind, date | time | timedelta | bytes | bytearray):
        return spelled(position)
    return None


def root_form(position: Position) -> Form:
    """The form of a `RootModel`, whose position is that of its root."""
    place = position.unless_hidden
    return Form.converted(lambda model: Placed(model.root, place), position.plain.place)


def _speller(position: Position) -> Callable[[Any], Any]:
    """Pydantic's way to write a value without parts, under the settings of the nearest model."""
    return Serializer(CoreSchema(_ANY), _ANY, dict(position.model.settings)).dumper(position)


def spelled(position: Position) -> Form:
    return Form.spelled(_speller(position), position.plain.place)


def key_place(position: Position) -> Place:
    """Pydantic has its own way of spelling a key, which would show all fields of a record."""
    plain = position.plain
    dump = _speller(position)

    def spell(key: object) -> object:
        return key if plain.withholds(key) else next(iter(dump({key: None})))

    form = Form.converted(spell, plain.place, withholds=plain.withholds)
    forms: dict[type, Form] = {str: Form.SCALAR}
    return Place(lambda kind: forms.get(kind, form), passes_scalars=False, has_own_rules=True)


def place_of(position: Position, serializer: Serializer) -> Place | None:
    """The place of the values of one node of a core schema. None if they are hidden."""
    if position.hidden or not serializer.is_custom:
        return position.unless_hidden
    form = dumped_form(position, serializer)
    return Place(lambda _kind: form, passes_scalars=False, has_own_rules=True)


def dumped_form(position: Position, serializer: Serializer) -> Form:
    """The form of a value that only Pydantic can write."""
    copying = copies.place_of(position)
    dump = partial(_dump_copy, serializer.dumper(position), copying)
    place = _returned_place(position, serializer)
    return Form.converted(
        lambda value: Placed(dump(value), place),
        position.plain.place,
        withholds=partial(withholds, copying),
    )


def _dump_copy(dump: Callable[[Any], Any], copying: Place, value: object) -> Any:
    copy = redact_result(copying, value)
    try:
        return dump(copy)
    except Exception as error:
        if copy is value:
            raise
        raise copies.refusal(type(value)) from error


def _returned_place(position: Position, serializer: Serializer) -> Place | None:
    """The place of what a serializer has written. Its return annotation may hide parts of that."""
    return position.plain.adding(anywhere(serializer.returned())).unless_hidden


class _Pairs(list[tuple[str, Placed]]):
    """A mapping that may repeat a key, so that the writer can refuse it."""

    def items(self) -> "_Pairs":
        return self


class Model:
    """A model or a Pydantic dataclass, as its node of a core schema describes it."""

    def __init__(self, position: Position, core: CoreSchema, node: Node, record: Record) -> None:
        config = node.get("config", {})
        settings = {name: config[name] for name in config if name.startswith("ser_json_")}
        is_open = record.extra is not UNSTATED
        position = position.in_model(settings=frozenset(settings.items()), is_open=is_open)
        self._position = position
        self._record = record
        self._members: list[tuple[str, str, Place | None]] = []
        """The name, the key and the place of each field that is not excluded."""
        self._by_methods: set[str] = set()
        """The fields that only the record's own serializer can write."""
        # A computed field may hand on another field's plain data, which has no class to mark it.
        stored = [position.attribute(field.name) for field in record.fields]
        handed_on = [
            each for below in stored if not below.hidden for each in below.found.annotations
        ]
        for name, field in _written_fields(node).items():
            key = (position.model.by_alias and field.get("serialization_alias")) or name
            below = position.attribute(name)
            if "property_name" in field:
                below = below.adding(*handed_on)
            serializer = Serializer(core, field["schema"], config)
            if below.hidden or not _needs_record(field, serializer):
                self._members.append((name, key, place_of(below, serializer)))
            else:
                self._members.append((name, key, _returned_place(position, serializer)))
                self._by_methods.add(name)
        self._dump = None
        if self._by_methods:
            dump = partial(Serializer(core, node).dumper(position), include=self._by_methods)
            self._dump = partial(_dump_copy, dump, copies.place_of(position, self._by_methods))
        self._extras = {}
        if is_open and node["type"] == "model":
            serializer = Serializer(core, fields_node(node).get("extras_schema", _ANY), config)
            for key, entry in position.entries.items():
                below = position.at([record.extra], entry.found.annotations)
                self._extras[key] = place_of(below, serializer)

    def form(self, kind: type) -> Form:
        """The form of an instance of the class, or of a subclass."""
        record = self._record
        position = self._position
        has_more = len(fields_of(kind)) > len(record.fields)
        # Reading a deprecated field as an attribute would warn.
        is_deprecated = any(info.deprecated for info in record.cls.__pydantic_fields__.values())
        if self._dump or self._extras or is_deprecated:
            plain = position.plain.place
            copying = copies.place_of(position)
            return Form.converted(
                self._pairs,
                fixed_place(Form.entries(plain, {}, plain)),
                withholds=lambda value: has_more or withholds(copying, value),
            )
        computed = {field.name for field in record.computed}
        shown = [
            Attribute(key, name, place, name in computed)
            for name, key, place in self._members
            if place
        ]
        return Form.fields(shown, withholds=has_more or len(shown) < len(self._members))

    def _pairs(self, instance: Any) -> _Pairs:
        dumped = self._dump(instance) if self._dump else {}
        stored = getattr(instance, "__dict__", {})
        pairs = _Pairs()
        for name, key, place in self._members:
            if name in self._by_methods:
                if key in dumped:
                    pairs.append((key, Placed(dumped[key], place)))
            elif place:
                value = stored[name] if name in stored else getattr(instance, name)
                pairs.append((key, Placed(value, place)))
        if self._extras:
            for key, value in (instance.model_extra or {}).items():
                pairs.append((key, Placed(value, self._extras.get(key, self._extras[None]))))
        return pairs


def _written_fields(node: Node) -> dict[str, Node]:
    """By name, the fields that are not excluded, and then the computed ones."""
    fields = {
        name: field
        for name, field in core_fields(node).items()
        if not (field.get("serialization_exclude") or field.get("init_only"))
    }
    for field in fields_node(node).get("computed_fields", ()):
        own = {"schema": field["return_schema"], "serialization_alias": field.get("alias")}
        fields[field["property_name"]] = field | own
    return fields


def _needs_record(field: Node, serializer: Serializer) -> bool:
    """Whether a method writes the field, or a function decides on whether to."""
    serializations = [node.get("serialization", {}) for node in serializer.nodes]
    is_method = any(each.get("is_field_serializer") for each in serializations)
    return is_method or bool(field.get("serialization_exclude_if"))
