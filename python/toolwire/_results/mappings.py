"""A dict or a row that is annotated as a Pydantic class: it keeps its keys, less what the class
excludes or masks.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from pydantic import PydanticUserError, TypeAdapter

from toolwire._results import forms, sources
from toolwire._results.core_schemas import (
    core_schema_of,
    has_own_rules,
    has_user_serializer,
    is_pydantic,
    refusal,
)
from toolwire._results.forms import Form, Place, Placed
from toolwire._results.instances import as_instance, instance_of, stored_fields
from toolwire._results.marks import Marks
from toolwire._results.models import Compiler
from toolwire._results.redact import holds_hidden


def with_rules(form: Form, marks: Marks, annotated: Callable[[Marks], Place]) -> Form:
    """`form` itself, unless a class that is named here has rules for its fields."""
    options = [_Rules(shape, marks, annotated) for shape in marks.shapes if _has_rules(shape)]
    if not options:
        return form
    plain = forms.place_with(form)

    def rules_for(value: Mapping[Any, Any]) -> _Rules | None:
        named = [rules for rules in options if not rules.keys.isdisjoint(value)]
        return (
            next((rules for rules in named if sources.fits(value, rules.owner)), named[0])
            if named
            else None
        )

    def convert(value: Mapping[Any, Any]) -> Any:
        return value if (rules := rules_for(value)) is None else rules.apply(value)

    def withholds(value: Mapping[Any, Any]) -> bool:
        return rules_for(value) is not None or holds_hidden(value, plain)

    return forms.converted(
        convert, Place(lambda kind: forms.PLACED if kind is Placed else form), withholds
    )


def _has_rules(shape: Any) -> bool:
    is_record = is_pydantic(shape) and not getattr(shape, "__pydantic_root_model__", False)
    return is_record and bool(has_own_rules(shape) or _path_starts(shape))


def _path_starts(owner: type) -> set[str | int]:
    """The keys of the objects that an `AliasPath` takes one part of."""
    return {path[0] for field in stored_fields(owner) for path in field.paths if len(path) > 1}


class _Rules:
    def __init__(self, owner: Any, marks: Marks, annotated: Callable[[Marks], Place]) -> None:
        self.owner = owner
        self._compiler = compiler = Compiler(
            core_schema_of(marks.spellings_of(owner)[0]), annotated
        )
        self._marks = marks.as_record(owner, dict)
        schema = compiler.schema
        self._node = node = schema.record(owner) or schema.root
        self._fields = stored_fields(owner)
        members = {member.name: member for member in schema.members(node) or ()}
        self._names = {
            key: field.name for field in self._fields for key in field.names - _path_starts(owner)
        }
        self._names |= {field.name: field.name for field in self._fields}
        self._members = {
            key: member
            for key, name in self._names.items()
            if (member := members.get(name))
            and (member.is_excluded or member.is_conditional or schema.is_customised(member.node))
        }
        self._adapters = {
            member.name: _adapter(owner, member.name) for member in self._members.values()
        }
        self._given_the_record = {
            m.name
            for m in self._members.values()
            if m.is_conditional or schema.is_given_the_record(m)
        }
        self._serializer = compiler.serializer(node, node.get("config"))
        is_whole = has_user_serializer(node) or not members
        self._whole_keys = _path_starts(owner) | (self._names.keys() if is_whole else set())
        """With one of these keys, only the class can say what is written."""
        self.keys = self._whole_keys | self._members.keys()

    def apply(self, value: Mapping[Any, Any]) -> Any:
        compiler, marks = self._compiler, self._marks
        if not self._whole_keys.isdisjoint(value):
            # A row comes with the keys that are written.
            fields = [
                f._replace(paths=(*f.paths, (f.key,)))
                for f in self._fields
                if not marks.field(f.name).hidden
            ]
            return Placed(
                as_instance(self.owner, fields, value), compiler.place(self._node, {}, marks)
            )
        items = {
            key: self._parsed(key, item)
            for key, item in value.items()
            if not marks.field(key).hidden
        }
        dumped, kept = self._by_methods(items), {}
        for key, item in items.items():
            if (member := self._members.get(key)) is None:
                kept[key] = item
            elif member.name in dumped:
                kept[key] = Placed(dumped[member.name], compiler.plain)
            elif not (member.is_excluded or member.name in self._given_the_record):
                kept[key] = Placed(
                    item,
                    compiler.place(member.node, self._node.get("config", {}), marks.field(key)),
                )
        return kept

    def _parsed(self, key: Any, item: Any) -> Any:
        """A serializer expects the field's type, and a dict that was dumped has text for a date."""
        if (
            key in self._members
            and isinstance(item, str)
            and (adapter := self._adapters[self._members[key].name])
        ):
            with suppress(ValueError):
                return adapter.validate_python(item)
        return item

    def _by_methods(self, items: dict[Any, Any]) -> dict[str, Any]:
        """The fields whose serializers need an instance. It has nothing that is hidden."""
        names = {
            member.name
            for key in items
            if (member := self._members.get(key)) and not member.is_excluded
        }
        if not (names := names & self._given_the_record):
            return {}
        found = {}
        for key, name in self._names.items():
            if key in items:
                item, place = items[key], self._compiler.annotated(self._marks.field(key))
                if not holds_hidden(item, place):
                    found[name] = item
                elif name in names:
                    raise refusal(self.owner.__qualname__)
        instance = instance_of(self.owner, found)
        options = self._compiler.options
        return self._serializer.to_python(instance, include=names, by_alias=False, **options)  # type: ignore[no-any-return]


def _adapter(owner: Any, name: str) -> TypeAdapter[Any] | None:
    try:
        return TypeAdapter(owner.__pydantic_fields__[name].annotation)
    except PydanticUserError:
        return None
