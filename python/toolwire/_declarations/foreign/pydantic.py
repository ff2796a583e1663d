"""Pydantic's schema, validation and errors."""

import json
import re
from collections import defaultdict
from typing import Any, get_args

import pydantic
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import PydanticSerializationError, core_schema

from toolwire._complaints import without_values
from toolwire._declarations.bindings import Schema
from toolwire._declarations.foreign.shared import Foreign, restrict
from toolwire._declarations.records import fields_of, is_record
from toolwire._errors import SchemaError, ValidationError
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


class _Generator(GenerateJsonSchema):
    def model_schema(self, schema: Any) -> Schema:
        return _restricted(super().model_schema(schema), schema)

    def dataclass_schema(self, schema: Any) -> Schema:
        return _restricted(super().dataclass_schema(schema), schema)

    def typed_dict_schema(self, schema: Any) -> Schema:
        return _restricted(super().typed_dict_schema(schema), schema)

    def decimal_schema(self, schema: Any) -> Schema:
        # A string in documents, because SDKs round numbers.
        generated = super().decimal_schema(schema)
        return next((each for each in generated.get("anyOf", []) if each.get("type") == "string"), generated)

    def encode_default(self, dft: Any) -> Any:
        if is_record(type(dft)):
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
    message = re.sub(r",? found `.*`.*", "", message)
    return Issue(path, error["type"], message[:1].lower() + message[1:])


def _is_pydantic_own(code: str) -> bool:
    return code in get_args(core_schema.ErrorType)
