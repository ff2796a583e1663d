"""Pydantic's schema, validation and errors."""

import json
import re
from collections import defaultdict
from typing import Any, get_args, get_origin

import pydantic
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import PydanticSerializationError, core_schema

from toolwire._declarations.bindings import Schema, bind
from toolwire._declarations.constraints import decimal_rules
from toolwire._declarations.foreign.shared import Foreign, as_clause, restrict
from toolwire._declarations.records import fields_of, is_named_tuple
from toolwire._declarations.scalars import DECIMAL
from toolwire._declarations.visibility import holds_record, name_of, records_within
from toolwire._errors import SchemaError, ValidationError
from toolwire._hook_errors import without_values
from toolwire._native import Issue


def _restricted(generated: Schema, core: Any) -> Schema:
    cls = core.get("cls")
    if (
        "properties" in generated
        and (fields := fields_of(cls)) is not None
        and not getattr(cls, "__pydantic_root_model__", False)
    ):
        config = getattr(cls, "model_config", None) or getattr(cls, "__pydantic_config__", {})
        restrict(generated, cls, fields, is_open=config.get("extra") in ("allow", "ignore"))
    return generated


def _offset_optional(generated: Schema, core: Any) -> Schema:
    """The JSON Schema formats insist on an offset; our codecs, like Pydantic, do not."""
    is_wider = "format" in generated and core.get("tz_constraint") in (None, "naive")
    return bind(generated, codec=generated["format"]) if is_wider else generated


class _Generator(GenerateJsonSchema):
    _open_unions = 0

    def model_schema(self, schema: Any) -> Schema:
        return _restricted(super().model_schema(schema), schema)

    def dataclass_schema(self, schema: Any) -> Schema:
        return _restricted(super().dataclass_schema(schema), schema)

    def typed_dict_schema(self, schema: Any) -> Schema:
        return _restricted(super().typed_dict_schema(schema), schema)

    def decimal_schema(self, schema: Any) -> Schema:
        # A string in documents, because SDKs round numbers.
        generated = {"type": "string", "pattern": DECIMAL}
        if words := decimal_rules(schema):
            generated["description"] = f"Expected: {'; '.join(words)}."
        # Pydantic rounds a number too, so it is handed over as a string, unless that could pick another member.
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


def from_pydantic(annotation: Any) -> Foreign:
    try:
        adapter = pydantic.TypeAdapter(annotation)
        schema = adapter.json_schema(schema_generator=_Generator)
    except (pydantic.PydanticUserError, pydantic.PydanticUndefinedAnnotation) as error:
        raise SchemaError(f"Pydantic has no JSON Schema for {annotation!r}: {error.message}") from error
    for owner, fields in records_within(annotation):
        if is_named_tuple(get_origin(owner) or owner) and any(field.hidden for field in fields):
            raise SchemaError(f"{name_of(owner)}: Pydantic reads it by position, so none of its fields can be hidden")

    def validate(text: str) -> Any:
        try:
            return adapter.validate_json(text)
        except pydantic.ValidationError as error:
            issues = _closest(error.errors(include_url=False, include_context=False), json.loads(text), ())
        raise ValidationError(issues)

    return Foreign(schema, schema.pop("$defs", {}), validate)


def _closest(errors: list[Any], data: Any, path: tuple[str | int, ...], depth: int = 0) -> list[Issue]:
    """Pydantic's errors below `depth` of their `loc`. A step that is not in the data names a member of a union."""
    issues: list[Issue] = []
    by_step = defaultdict(list)
    for error in errors:
        if len(error["loc"]) > depth:
            by_step[error["loc"][depth]].append(error)
        else:
            issues.append(_pydantic_issue(error, path))
    members = []
    for step, group in by_step.items():
        if (isinstance(data, dict) and step in data) or (isinstance(data, list) and step in range(len(data))):
            issues += _closest(group, data[step], (*path, step), depth + 1)
        elif all(error["type"].startswith("missing") and len(error["loc"]) == depth + 1 for error in group):
            issues.append(Issue((*path, step), "missing", "this key is required"))
        else:
            members.append(_closest(group, data, path, depth + 1))
    if members:
        issues += min(members, key=lambda found: (-min(len(each.path) for each in found), len(found)))
    return issues


def _pydantic_issue(error: Any, path: tuple[str | int, ...]) -> Issue:
    message, given = error["msg"], error["input"]
    if error["type"] in ("value_error", "assertion_error", "union_tag_invalid") or not _is_pydantic_own(error["type"]):
        message = without_values(message, [given])
    # Parsers name the character that they stopped at.
    message = re.sub(r"[,:]? found `.*`.*", "", message)
    return Issue(path, error["type"], as_clause(message))


def _is_pydantic_own(code: str) -> bool:
    return code in get_args(core_schema.ErrorType)
