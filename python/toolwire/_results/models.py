"""The forms of Pydantic models and of what they hold.

The text is that of `model_dump(mode="json", by_alias=True)`.

Plain parts are written natively. Pydantic writes any other part, once it is known to hold nothing
hidden.
"""

import copy
from collections.abc import Callable, Mapping
from datetime import date
from functools import cached_property, partial
from operator import attrgetter
from types import NoneType
from typing import Any

from pydantic import BaseModel
from pydantic_core import SchemaSerializer

from toolwire._results import forms, media, sources
from toolwire._results.core_schemas import (
    CoreSchema,
    Member,
    Node,
    core_schema_of,
    has_user_serializer,
    is_pydantic,
    refusal,
)
from toolwire._results.forms import Form, Place, Placed
from toolwire._results.instances import as_instance, stored_fields
from toolwire._results.marks import Marks, marks_of
from toolwire._results.records import record_fields
from toolwire._results.redact import always, as_data, holds_hidden, never
from toolwire._results.values import number_conversion

_SCALARS: dict[str, type] = {"str": str, "int": int, "float": float, "bool": bool, "none": NoneType}
_SEQUENCES: dict[str, type] = {"list": list, "set": set, "frozenset": frozenset}


def model_form(marks: Marks, kind: type, model: Any, annotated: Callable[[Marks], Place]) -> Form:
    """An instance of `kind`, written as `model`.

    `annotated` gives the place that annotations alone describe.
    """
    compiler = Compiler(core_schema_of(marks.spellings_of(model)[0]), annotated)
    return compiler.form(compiler.schema.root, {}, marks, kind)


class Compiler:
    def __init__(self, schema: CoreSchema, annotated: Callable[[Marks], Place]) -> None:
        self.schema = schema
        self.annotated = annotated
        self.plain = annotated(marks_of([]))
        self.options: dict[str, Any] = {
            "mode": "json",
            "warnings": False,
            "fallback": partial(as_data, place=self.plain),
        }
        """For Pydantic's serializers.

        The fallback writes the classes that they do not know, such as numpy's.
        """
        self._places: dict[tuple[int, Marks], Place] = {}

    def place(self, node: Node, config: Any, marks: Marks) -> Place:
        if (id(node), marks) not in self._places:
            # Pydantic writes an int as a float where a float is declared.
            options = list(self.schema.alternatives(node))
            passes = all(
                "serialization" not in each and each["type"] != "float" for each in options
            )
            compile, masks = partial(self.form, node, config, marks), self.annotated(marks).masks
            self._places[id(node), marks] = Place(compile, passes, is_in_model=True, masks=masks)
        return self._places[id(node), marks]

    def form(self, node: Node, config: Any, marks: Marks, kind: type) -> Form:
        options = list(self.schema.alternatives(node))
        if issubclass(kind, media.Media) and not any(map(has_user_serializer, options)):
            return self.plain[kind]  # type: ignore[no-any-return]
        if record := self._record_for(options, kind):
            return self._record(record, marks, kind)
        if not any("serialization" in each for each in options):
            if kind is NoneType or any(_SCALARS.get(each["type"]) is kind for each in options):
                return forms.SCALAR
            if convert := number_conversion(
                kind, [_SCALARS.get(each["type"], object) for each in options]
            ):
                return forms.converted(convert, self.plain, never)
            if len(options) == 1 and (form := self._plain(options[0], config, marks, kind)):
                return form
        return _Part(self, node, options, config, marks).form()

    def _record_for(self, options: list[Node], kind: type) -> Node | None:
        """The model or dataclass that an instance of `kind` is written as: its nearest base, or the
        only one.
        """
        records = {each["cls"]: each for each in options if each["type"] in ("model", "dataclass")}
        if base := next((base for base in kind.__mro__ if base in records), None):
            return records[base]
        is_object = kind.__module__ != "builtins" and not issubclass(kind, Mapping | Placed)
        return options[0] if records and len(options) == 1 and is_object else None

    def _plain(self, node: Node, config: Any, marks: Marks, kind: type) -> Form | None:
        name = node["type"]
        if (
            name == "date"
            and kind is date
            and config.get("ser_json_temporal", "iso8601") == "iso8601"
        ):
            return forms.DATE
        if _SEQUENCES.get(name) is kind and "items_schema" in node and not marks.element.hidden:
            return forms.items(self.place(node["items_schema"], config, marks.element))
        if (
            name == "dict"
            and kind is dict
            and "values_schema" in node
            and not (marks.keys or marks.element.hidden)
        ):
            keys = self.place(node.get("keys_schema", {"type": "any"}), config, marks_of([]))
            if node.get("keys_schema", {}).get("type") in ("str", "int"):
                return forms.entries(
                    {}, self.place(node["values_schema"], config, marks.element), keys
                )
        return None

    def _record(self, node: Node, marks: Marks, kind: type) -> Form:
        owner, config = node["cls"], node.get("config", {})
        if not issubclass(kind, owner):
            if not is_pydantic(owner):
                return self.annotated(marks.as_record(owner, kind))[kind]  # type: ignore[no-any-return]
            marks = sources.with_aliases(marks.as_record(owner, kind), owner, kind)
            fields = [field for field in stored_fields(owner) if not marks.field(field.name).hidden]
            return forms.converted(
                partial(as_instance, owner, fields), self.place(node, config, marks), always
            )
        marks = marks.as_record(owner, kind)
        members = self.schema.members(node)
        if members is None:
            if has_user_serializer(node):
                return _Part(self, node, [node], config, marks).form()
            return forms.converted(attrgetter("root"), self.place(node["schema"], config, marks))
        record = _Record(
            self,
            node,
            members,
            marks,
            has_more=len(record_fields(kind) or ()) > len(record_fields(owner) or ()),
        )
        return (
            forms.converted(record.dump, self.plain, record.withholds)
            if record.needs_pydantic
            else record.native()
        )

    def serializer(self, node: Node, config: Any) -> SchemaSerializer:
        if self.schema.definitions:
            is_defined = any(each is node for each in self.schema.definitions)
            root = {"type": "definition-ref", "schema_ref": node["ref"]} if is_defined else node
            node = {"type": "definitions", "schema": root, "definitions": self.schema.definitions}
        return SchemaSerializer(node, config or None)


class _Part:
    """A value that only Pydantic knows how to write."""

    def __init__(
        self, compiler: Compiler, node: Node, options: list[Node], config: Any, marks: Marks
    ) -> None:
        self._compiler, self._node, self._options, self._config, self._marks = (
            compiler,
            node,
            options,
            config,
            marks,
        )
        self._by_annotation = compiler.annotated(marks)

    def form(self) -> Form:
        return forms.converted(self.dump, self._compiler.plain, self.withholds)

    def withholds(self, value: Any) -> bool:
        return holds_hidden(value, self._by_annotation)

    @cached_property
    def _serializer(self) -> SchemaSerializer:
        return self._compiler.serializer(self._node, self._config)

    def dump(self, value: Any) -> Any:
        if not self.withholds(value):
            return self._serializer.to_python(value, by_alias=True, **self._compiler.options)
        node, *others = self._options
        members = (
            None if others or has_user_serializer(node) else self._compiler.schema.members(node)
        )
        if members and type(value) is dict and not is_pydantic(node.get("cls")):
            return self._typed_dict(value, members)
        if self._is_customised:
            raise refusal(type(value).__qualname__)
        return Placed(value, self._by_annotation)

    def _typed_dict(self, value: dict[Any, Any], members: list[Member]) -> dict[str, Placed]:
        shown = {
            m.name: m
            for m in members
            if not (m.is_excluded or m.is_conditional or self._marks.field(m.name).hidden)
        }
        return {
            member.key: Placed(
                item, self._compiler.place(member.node, self._config, self._marks.field(name))
            )
            for name, item in value.items()
            if (member := shown.get(name))
        }

    @cached_property
    def _is_customised(self) -> bool:
        return self._compiler.schema.is_customised(self._node)


class _Record:
    """A model, or a dataclass inside one."""

    def __init__(
        self, compiler: Compiler, node: Node, members: list[Member], marks: Marks, *, has_more: bool
    ) -> None:
        self._compiler, self._node, self._marks, self._has_more = compiler, node, marks, has_more
        self._config = node.get("config", {})
        self._hidden = {member.name for member in members if marks.field(member.name).hidden}
        self._shown = [
            member
            for member in members
            if not member.is_excluded and member.name not in self._hidden
        ]
        self._excluded = [
            member for member in members if member.is_excluded and member.name not in self._hidden
        ]
        self._has_serializer = has_user_serializer(node)
        self._hides_computed = any(
            member.is_computed and member.name in self._hidden for member in members
        )
        fields = getattr(node["cls"], "__pydantic_fields__", {}).values()
        self.needs_pydantic = (
            self._has_serializer
            or (self._config.get("extra_fields_behavior") == "allow" and node["type"] == "model")
            or any(field.deprecated for field in fields)
            or any(
                member.is_conditional or self._is_given_the_record(member) for member in self._shown
            )
        )

    def _is_given_the_record(self, member: Member) -> bool:
        return self._compiler.schema.is_given_the_record(member)

    def _place(self, member: Member) -> Place:
        return self._compiler.place(member.node, self._config, self._marks.field(member.name))

    def native(self) -> Form:
        listed = [
            forms.shown(m.key, m.name, self._place(m), is_needed=m.is_computed) for m in self._shown
        ]
        return forms.fields(listed, withholds=bool(self._hidden) or self._has_more)

    def _values(self, record: Any, members: list[Member]) -> dict[str, Any]:
        stored = vars(record) if isinstance(record, BaseModel) else {}
        return {
            m.name: stored[m.name] if m.name in stored else getattr(record, m.name, None)
            for m in members
        }

    def _holding(self, values: dict[str, Any]) -> set[str]:
        """The names whose values hold something hidden."""
        place = self._compiler.annotated
        return {
            name
            for name, value in values.items()
            if holds_hidden(value, place(self._marks.field(name)))
        }

    def withholds(self, record: Any) -> bool:
        extra = getattr(record, "__pydantic_extra__", None) or {}
        values = self._values(
            record, self._shown + self._excluded if self._has_serializer else self._shown
        )
        return bool(
            self._hidden
            or self._has_more
            or self._hidden_extra(extra)
            or self._holding(values | extra)
        )

    def _hidden_extra(self, extra: dict[str, Any]) -> set[str]:
        return {name for name in extra if self._marks.field(name).hidden}

    @cached_property
    def _serializer(self) -> SchemaSerializer:
        return self._compiler.serializer(self._node, self._config)

    def dump(self, record: Any) -> Any:
        extra = getattr(record, "__pydantic_extra__", None) or {}
        hidden = self._hidden | self._hidden_extra(extra)
        values = self._values(record, self._shown + self._excluded) | extra
        holding = self._holding(values) - hidden
        options: dict[str, Any] = {"by_alias": True, **self._compiler.options}
        if not (hidden or holding):
            return self._serializer.to_python(record, **options)
        if self._has_serializer and (holding or self._hides_computed):
            raise refusal(type(record).__qualname__)
        # A computed field may read what is hidden, so it is read from the record itself.
        computed = {
            m.name
            for m in self._shown
            if m.is_computed and not (m.is_conditional or self._is_given_the_record(m))
        }
        ours = set() if self._has_serializer else holding | computed
        try:
            dumped = self._serializer.to_python(
                _without(record, hidden | holding), exclude=hidden | ours, **options
            )
        except Exception as error:
            raise refusal(type(record).__qualname__) from error
        if not ours:
            return dumped
        if any(
            m.name in holding and (m.is_conditional or self._is_given_the_record(m))
            for m in self._shown
        ):
            raise refusal(type(record).__qualname__)
        placed = {
            m.key: Placed(values[m.name], self._place(m)) for m in self._shown if m.name in ours
        }
        for name in holding & extra.keys():
            placed[name] = Placed(extra[name], self._compiler.annotated(self._marks.field(name)))
        order = [
            *(m.key for m in self._shown if not m.is_computed),
            *extra,
            *(m.key for m in self._shown if m.is_computed),
        ]
        return {
            key: placed[key] if key in placed else dumped[key]
            for key in order
            if key in placed or key in dumped
        }


def _without(record: Any, names: set[str]) -> Any:
    """A copy for the user's serializers to see. One that reaches for something hidden fails."""
    if not isinstance(record, BaseModel):
        copied = copy.copy(record)
        for name in names & record.__dataclass_fields__.keys():
            object.__setattr__(copied, name, None)
        return copied
    copied = BaseModel.__copy__(record)
    for stored in (vars(copied), copied.__pydantic_extra__ or {}):
        for name in names:
            stored.pop(name, None)
    return copied
