"""Pydantic's JSON Schema, corrected where it is not what Pydantic takes, or shows too much."""

import dataclasses
import json
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import pydantic
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import PydanticSerializationError

from toolwire._declarations.bindings import Schema, bind
from toolwire._declarations.constraints import decimal_rules, flagged_pattern
from toolwire._declarations.foreign.fields import keys_of, restrict
from toolwire._declarations.foreign.pydantic.planner import PydanticPlanner
from toolwire._declarations.secrets import Secrets
from toolwire._declarations.unsupported import NoJsonForm
from toolwire._declarations.visibility import holds_record
from toolwire._errors import SchemaError
from toolwire._native import DECIMAL_PATTERN
from toolwire._records import Field, record_of
from toolwire._records.core_schemas import (
    RECORDS,
    Node,
    core_fields,
    is_open,
    nodes_within,
    own_schema,
    paths_of,
    with_own_fields,
)

_METHODS: dict[Any, Any] = GenerateJsonSchema().build_schema_type_to_method()
"""The generator's method for each type of node. Listing them is slow, so it is done once."""


def json_schema(
    core: Any, secrets: Secrets, where: str, planner: PydanticPlanner | None = None
) -> Schema:
    """With a `planner`, the schema has the bindings of its direct run."""
    generator = _Generator(core, secrets, planner)
    try:
        return generator.generate(core)
    except pydantic.PydanticInvalidForJsonSchema as error:
        reason = f"Pydantic has no JSON Schema for it: {error.message}"
        raise NoJsonForm(getattr(error, "toolwire_field", where), reason) from error
    except pydantic.PydanticUserError as error:
        raise SchemaError(
            f"{where}: Pydantic has no JSON Schema for it: {error.message}"
        ) from error


def _shown(node: Node, keys: dict[str, str], owner: str) -> Node:
    """The node that lists a class's fields, with only those in `keys`, and under those keys."""
    fields = {}
    for name, field in core_fields(node).items():
        if (key := keys.get(name)) is not None:
            aliases = {"validation_alias": key, "serialization_alias": key}
            fields[name] = field | aliases | {"label": f"{owner}.{name}"}
    if node["type"] == "dataclass-args":
        return node | {"fields": list(fields.values())}
    return node | {"fields": fields}


class _Generator(GenerateJsonSchema):
    def __init__(self, core: Node, secrets: Secrets, planner: PydanticPlanner | None) -> None:
        super().__init__()
        self._core = core
        self._secrets = secrets
        self._open_unions = 0
        # A core schema names a generic class without its arguments, and one of those may carry the
        # tag.
        self._tagged = {(record.cls, field.name) for record, field in secrets.hidden}
        self._first_paths: dict[str, Any] = {}
        self._planned: dict[Any, Node] = {}
        # By the `id` of a node.
        self._bindings: dict[int, Schema] = defaultdict(dict)
        if planner is not None:
            self._planned = planner.by_ref
            for node, binding in planner.bindings:
                self._bindings[id(node)] |= binding

    def build_schema_type_to_method(self) -> Any:
        return dict.fromkeys(_METHODS, self._node)

    def _node(self, node: Node) -> Schema:
        """What Pydantic makes of one node, corrected and bound."""
        node = self._planned.get(node.get("ref"), node)
        generate = getattr(self, _METHODS[node["type"]].__name__)
        if node["type"] in RECORDS:
            generated = self._record(node, generate)
        else:
            generated = generate(node)
        if "keys_schema" in node:
            self._make_keys_strings(generated)
        # These formats insist on an offset; our codecs, like Pydantic, do not.
        is_time = node["type"] in ("datetime", "time") and "format" in generated
        if is_time and node.get("tz_constraint") in (None, "naive"):
            bind(generated, codec=generated["format"])
        if id(node) in self._bindings:
            bind(generated, **self._bindings[id(node)])
        return generated

    def generate_inner(self, schema: Any) -> Schema:
        if schema["type"] in RECORDS and "ref" in schema:
            paths = paths_of(schema)
            if self._first_paths.setdefault(schema["ref"], paths) != paths:
                # Two models give the class different aliases, so they cannot share a definition.
                schema = schema | {"ref": f"{schema['ref']}{id(schema)}"}
        try:
            return super().generate_inner(schema)
        except pydantic.PydanticInvalidForJsonSchema as error:
            if "label" in schema:
                vars(error).setdefault("toolwire_field", schema["label"])
            raise

    def _record(self, core: Node, generate: Callable[[Any], Schema]) -> Schema:
        cls = core.get("cls")
        record = record_of(cls)
        if record is None or core.get("root_model"):
            return generate(core)
        fields = [self._with_tag(cls, field) for field in record.fields]
        record = dataclasses.replace(record, fields=fields)
        hidden = {field.name for field in fields if field.hidden}
        paths = paths_of(core)
        keys = keys_of(paths, [field for field in fields if not field.hidden])
        generated = generate(with_own_fields(core, lambda node: _shown(node, keys, record.name)))
        if "properties" not in generated:
            return generated
        if hidden and core["type"] != "model":
            # Each model that holds the class may give a hidden field another alias.
            for other in nodes_within(self._core, own_schema):
                if other["type"] in RECORDS and other.get("cls") is cls:
                    for name in hidden:
                        paths[name] = paths.get(name, []) + paths_of(other).get(name, [])
        restrict(generated, record, paths, self._secrets, is_open=is_open(core))
        return generated

    def _with_tag(self, cls: Any, field: Field) -> Field:
        if (cls, field.name) in self._tagged:
            return dataclasses.replace(field, sensitive=True)
        return field

    def _make_keys_strings(self, generated: Schema) -> None:
        # `patternProperties` would leave the value of any other key unchecked.
        for pattern, values in generated.pop("patternProperties", {}).items():
            generated["propertyNames"] = generated.get("propertyNames", {}) | {"pattern": pattern}
            generated["additionalProperties"] = values
        if "$ref" in generated.get("propertyNames", ()):
            keys = self.resolve_ref_schema(generated["propertyNames"])
            if keys.get("type") != "string":
                del generated["propertyNames"]
                if "enum" in keys:
                    spelled = [
                        each if isinstance(each, str) else json.dumps(each) for each in keys["enum"]
                    ]
                    generated["propertyNames"] = {"type": "string", "enum": spelled}

    def str_schema(self, schema: Any) -> Schema:
        generated = super().str_schema(schema)
        if words := flagged_pattern(schema.get("pattern")):
            del generated["pattern"]
            generated["description"] = f"Expected: {words}."
        return generated

    def decimal_schema(self, schema: Any) -> Schema:
        # A string in documents, because SDKs round numbers.
        generated = {"type": "string", "pattern": DECIMAL_PATTERN}
        if words := decimal_rules(schema):
            generated["description"] = f"Expected: {'; '.join(words)}."
        # Pydantic rounds a number too, so it is handed over as a string, unless that could pick
        # another member.
        return generated if self._open_unions else bind(generated, codec="decimal")

    def union_schema(self, schema: Any) -> Schema:
        self._open_unions += 1
        generated = super().union_schema(schema)
        self._open_unions -= 1
        return generated

    def tagged_union_schema(self, schema: Any) -> Schema:
        generated = super().tagged_union_schema(schema)
        if "discriminator" in generated:
            # Pydantic needs the tag even where each member has a default for it.
            generated["required"] = [generated["discriminator"]["propertyName"]]
        return generated

    def encode_default(self, dft: Any) -> Any:
        if type(dft) in (str, int, bool, type(None)):
            return dft  # Pydantic would compile a serializer for each.
        if type(dft) in (list, dict) and not dft:
            return dft.copy()
        if holds_record(dft):
            raise PydanticSerializationError("an instance may hold hidden fields")
        return super().encode_default(dft)

    def emit_warning(self, kind: Any, detail: str) -> None:
        """A default that is left out of the schema still applies."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def sort(self, value: Schema, parent_key: str | None = None) -> Schema:
        return value
