"""Pydantic's JSON Schema, corrected where it is not what Pydantic takes, or shows too much."""

import dataclasses
import json
from typing import Any

import pydantic
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import PydanticSerializationError

from toolwire._declarations.bindings import Schema, bind
from toolwire._declarations.constraints import decimal_rules, flagged_pattern
from toolwire._declarations.foreign.pydantic_direct import Binder
from toolwire._declarations.foreign.pydantic_keys import (
    RECORDS,
    is_open,
    paths_of,
    records_in,
)
from toolwire._declarations.foreign.records import restrict
from toolwire._declarations.unsupported import NoJsonForm
from toolwire._declarations.visibility import holds_record
from toolwire._errors import SchemaError
from toolwire._native import DECIMAL_PATTERN
from toolwire._records import Field, Record, hidden_within, name_of, record_of
from toolwire._records.pydantic import core_fields


def json_schema(core: Any, annotation: Any, where: str, binder: Binder | None) -> Schema:
    generator = _Generator(core, annotation, binder)
    try:
        return generator.generate(core)
    except pydantic.PydanticInvalidForJsonSchema as error:
        reason = f"Pydantic has no JSON Schema for it: {error.message}"
        raise NoJsonForm(getattr(error, "toolwire_field", where), reason) from error
    except pydantic.PydanticUserError as error:
        raise SchemaError(
            f"{where}: Pydantic has no JSON Schema for it: {error.message}"
        ) from error


def _offset_optional(generated: Schema, core: Any) -> Schema:
    """The JSON Schema formats insist on an offset; our codecs, like Pydantic, do not."""
    is_wider = "format" in generated and core.get("tz_constraint") in (None, "naive")
    return bind(generated, codec=generated["format"]) if is_wider else generated


class _Generator(GenerateJsonSchema):
    def __init__(self, core: Any, annotation: Any, binder: Binder | None) -> None:
        self._binder = binder
        super().__init__()
        self._core = core
        self._open_unions = 0
        # A core schema names a generic class without its arguments, and one of those may carry the
        # tag.
        self._tagged = {(record.cls, field.name) for record, field in hidden_within(annotation)}
        self._first_paths: dict[str, Any] = {}
        # By the `id` of a field's core schema.
        self._labels: dict[int, str] = {}
        self._hidden: set[int] = set()

    def build_schema_type_to_method(self) -> Any:
        methods = super().build_schema_type_to_method()
        if self._binder is None:
            return methods
        return {kind: self._binder.around(method) for kind, method in methods.items()}

    def generate_inner(self, schema: Any) -> Schema:
        if schema["type"] in RECORDS and "ref" in schema:
            paths = paths_of(schema)
            if self._first_paths.setdefault(schema["ref"], paths) != paths:
                # Two models give the class different aliases, so they cannot share a definition.
                schema = schema | {"ref": f"{schema['ref']}{id(schema)}"}
        try:
            return super().generate_inner(schema)
        except pydantic.PydanticInvalidForJsonSchema as error:
            if id(schema) in self._labels:
                vars(error).setdefault("toolwire_field", self._labels[id(schema)])
            raise

    def _record(self, core: Any, generate: Any) -> Schema:
        cls = core.get("cls")
        declared = None if core.get("root_model") else record_of(cls)
        fields = [self._with_tag(cls, field) for field in declared.fields] if declared else []
        hidden = {field.name for field in fields if field.hidden}
        for name, field in core_fields(core).items():
            self._labels[id(field)] = f"{name_of(cls)}.{name}"
            if name in hidden:
                self._hidden.add(id(field))
        generated: Schema = generate(core)
        if declared is None or "properties" not in generated:
            return generated
        paths = paths_of(core)
        if hidden and core["type"] != "model":
            # Each model that holds the class may give a hidden field another alias.
            for other in records_in(self._core):
                if other["cls"] is cls:
                    for name in hidden:
                        paths[name] = paths.get(name, []) + paths_of(other).get(name, [])
        restrict(generated, Record(cls, fields), paths, is_open=is_open(core))
        return generated

    def _with_tag(self, cls: Any, field: Field) -> Field:
        if (cls, field.name) in self._tagged:
            return dataclasses.replace(field, sensitive=True)
        return field

    def _get_alias_name(self, field: Any, name: str) -> str:
        # Before 2.14, Pydantic shows an alias even where it does not read one. Later versions need
        # no override, so nothing depends on this private method staying.
        if self._config.validate_by_alias is False:
            return name
        return super()._get_alias_name(field, name)

    def field_is_present(self, field: Any) -> bool:
        return id(field) not in self._hidden and super().field_is_present(field)

    def model_schema(self, schema: Any) -> Schema:
        return self._record(schema, super().model_schema)

    def dataclass_schema(self, schema: Any) -> Schema:
        return self._record(schema, super().dataclass_schema)

    def typed_dict_schema(self, schema: Any) -> Schema:
        return self._record(schema, super().typed_dict_schema)

    def dict_schema(self, schema: Any) -> Schema:
        return self._with_string_keys(super().dict_schema(schema))

    def ordered_dict_schema(self, schema: Any) -> Schema:
        return self._with_string_keys(super().ordered_dict_schema(schema))

    def counter_schema(self, schema: Any) -> Schema:
        return self._with_string_keys(super().counter_schema(schema))

    def _with_string_keys(self, generated: Schema) -> Schema:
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
        return generated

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

    def datetime_schema(self, schema: Any) -> Schema:
        return _offset_optional(super().datetime_schema(schema), schema)

    def time_schema(self, schema: Any) -> Schema:
        return _offset_optional(super().time_schema(schema), schema)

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
        if holds_record(dft):
            raise PydanticSerializationError("an instance may hold hidden fields")
        return super().encode_default(dft)

    def emit_warning(self, kind: Any, detail: str) -> None:
        """A default that is left out of the schema still applies."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def sort(self, value: Schema, parent_key: str | None = None) -> Schema:
        return value
