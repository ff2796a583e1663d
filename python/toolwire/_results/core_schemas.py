"""Reading the core schema that Pydantic serializes with. Its form is `pydantic_core`'s own API."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from pydantic_core import SchemaSerializer

from toolwire._errors import SchemaError
from toolwire._records import return_hint
from toolwire._records.pydantic import core_fields, fields_schema

Schema = Mapping[str, Any]

ANY: Schema = {"type": "any"}
_WRAPPERS = (
    "nullable",
    "default",
    "function-before",
    "function-after",
    "function-wrap",
    "custom-error",
)


class Member(NamedTuple):
    """One field that a record is serialized with."""

    name: str
    key: str
    node: "Node"
    needs_record: bool
    """True if only the record's serializer can write it, as when a method does."""


@dataclass(frozen=True, eq=False)
class Node:
    """One part of a core schema, with what it inherits from the whole."""

    schema: Schema
    config: Any
    definitions: dict[str, Schema]
    by_alias: bool
    is_root: bool = True

    @classmethod
    def root(cls, schema: Schema, by_alias: bool) -> "Node":
        if schema["type"] != "definitions":
            return cls(schema, None, {}, by_alias)
        definitions = {each["ref"]: each for each in schema["definitions"]}
        return cls(schema["schema"], None, definitions, by_alias)

    def below(self, *schemas: Schema) -> "Node":
        """The node for a part of this one. Several parts make a union."""
        schema = schemas[0] if len(schemas) == 1 else {"type": "union", "choices": list(schemas)}
        config = self.schema.get("config", self.config)
        return replace(self, schema=schema, config=config, is_root=False)

    @property
    def type(self) -> str:
        kind: str = self.schema["type"]
        return kind

    @property
    def cls(self) -> Any:
        """The class of a model or a dataclass, or None."""
        return self.schema["cls"] if self.type in ("model", "dataclass") else None

    @property
    def validates_instances(self) -> bool:
        """False if Pydantic takes an instance of the node's class as it is."""
        schema = self.definitions.get(self.schema.get("schema_ref", ""), self.schema)
        setting = schema.get("config", {}).get("revalidate_instances", "never")
        return "cls" not in schema or setting != "never"

    @property
    def has_user_serializer(self) -> bool:
        """Pydantic's own serializers do not count: they move no value to another key."""
        serialization = self.schema.get("serialization", {})
        function = serialization.get("function")
        if function is None:
            return serialization.get("type") in ("format", "to-string")
        module = getattr(getattr(function, "func", function), "__module__", None) or ""
        return module.partition(".")[0] != "pydantic"

    def returned(self) -> list[Any]:
        """What the user's serializers here say that they return."""
        annotations = []
        for option in self.options:
            if option.has_user_serializer:
                serialization = option.schema["serialization"]
                stated = self.below(serialization.get("return_schema", ANY))
                annotations += [each.schema.get("cls") for each in stated.options]
                # Pydantic may have found a local name that is out of reach here.
                with suppress(SchemaError, KeyError):
                    annotations.append(return_hint(serialization["function"]))
        return annotations

    @cached_property
    def reached(self) -> "list[Node]":
        """This node, and each one that it wraps, points to or chooses among."""
        nodes = [self]
        seen = {id(self.schema)}
        for node in nodes:
            inner = {id(each): each for each in node._inner() if id(each) not in seen}
            seen.update(inner)
            nodes += map(node.below, inner.values())
        return nodes

    @cached_property
    def options(self) -> "list[Node]":
        """The nodes that may serialize a value here."""
        return [node for node in self.reached if not node._inner()]

    def _inner(self) -> list[Schema]:
        schema = self.schema
        serialization = schema.get("serialization", {})
        if self.has_user_serializer:
            return []
        if serialization.get("type") == "any":
            return [ANY]
        match self.type:
            case "definition-ref":
                return [self.definitions[schema["schema_ref"]]]
            case "union":
                return [each[0] if isinstance(each, tuple) else each for each in schema["choices"]]
            case "tagged-union":
                return list(schema["choices"].values())
            case "json-or-python":
                return [schema["json_schema"]]
            case "lax-or-strict":
                return [schema["lax_schema"]]
            case "chain":
                return schema["steps"][-1:]  # type: ignore[no-any-return]
            case "any" | "function-plain" if "schema" in serialization:
                return [serialization["schema"]]
            case "json":
                return [schema.get("schema") or ANY]
        return [schema["schema"]] if self.type in _WRAPPERS else []

    def item(self, index: int | None) -> Schema | None:
        """The schema of an item. None if this is no sequence that is known."""
        schema = self.schema
        if self.type in ("any", "list", "set", "frozenset", "deque", "generator"):
            return schema.get("items_schema", ANY)  # type: ignore[no-any-return]
        if self.type == "tuple":
            items = schema["items_schema"]
        elif self.type == "named-tuple":
            items = [field["schema"] for field in schema["fields"]]
        elif self.type == "call":  # A named tuple, before Pydantic 2.14.
            items = [field["schema"] for field in schema["arguments_schema"]["arguments_schema"]]
        else:
            return None
        if index is None or index >= len(items):
            return items[-1] if items else ANY
        return items[index]  # type: ignore[no-any-return]

    def members(self) -> list[Member]:
        """The fields of a record that are not excluded, then its computed fields."""
        fields = core_fields(self.schema)
        for field in fields_schema(self.schema).get("computed_fields", ()):
            own = {"schema": field["return_schema"], "serialization_alias": field.get("alias")}
            fields[field["property_name"]] = field | own
        members = []
        for name, field in fields.items():
            if field.get("serialization_exclude") or field.get("init_only"):
                continue
            node = self.below(field["schema"])
            serializers = [each.schema.get("serialization", {}) for each in node.options]
            is_method = any(each.get("is_field_serializer") for each in serializers)
            alias = self.by_alias and field.get("serialization_alias")
            needs_record = is_method or bool(field.get("serialization_exclude_if"))
            members.append(Member(name, alias or name, node, needs_record))
        return members

    @property
    def extras(self) -> "Node | None":
        """The node of a record's further keys, if it takes them."""
        fields = fields_schema(self.schema)
        setting = self.schema.get("config", {}).get("extra_fields_behavior")
        if self.type == "dataclass" or (fields.get("extra_behavior") or setting) != "allow":
            return None
        return self.below(fields.get("extras_schema", ANY))

    @cached_property
    def serializer(self) -> SchemaSerializer:
        schema = self.schema
        if schema.get("ref") in self.definitions:
            schema = {"type": "definition-ref", "schema_ref": schema["ref"]}
        whole = {
            "type": "definitions",
            "schema": schema,
            "definitions": [*self.definitions.values()],
        }
        return SchemaSerializer(whole, self.config)
