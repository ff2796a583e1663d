"""The JSON Schema of what is written for an annotation.

Where that is not certain, the schema allows anything.
"""

from collections import abc
from enum import Enum
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from toolwire._records import is_subclass, unwrap
from toolwire._records.sqlalchemy import is_table
from toolwire._results import values
from toolwire._results.core_schemas import has_own_rules
from toolwire._results.marks import marks_of
from toolwire._results.media import Binary, Media, is_mcp_block
from toolwire._results.records import RecordField, record_fields
from toolwire._results.rows import is_row

Schema = dict[str, Any]

_TYPES: dict[Any, str] = {
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    NoneType: "null",
}
_SEQUENCES = (
    abc.Iterable,
    abc.Collection,
    abc.AsyncIterable,
    abc.AsyncIterator,
    abc.AsyncGenerator,
)


class _MayBeMedia(Exception):
    """The annotation allows media, which has no JSON Schema."""


def schema_for(annotation: Any) -> Schema | None:
    """None where the annotation says nothing, or allows a result that is no data."""
    builder = _Builder()
    try:
        schema = builder.schema(annotation)
    except _MayBeMedia:
        return None
    if not schema or {"type": "null"} in schema.get("anyOf", [schema]):
        return None
    return {**schema, "$defs": builder.definitions} if builder.definitions else schema


class _Builder:
    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {}
        self._open: list[Any] = []
        self._names: list[Any] = []

    def schema(self, annotation: Any) -> Schema:
        bare, metadata = unwrap(annotation)
        if marks_of([annotation]).hidden or any(
            hasattr(item, "__get_pydantic_core_schema__") for item in metadata
        ):
            return {}
        if bare in self._open:
            self._names += [] if bare in self._names else [bare]
            return {"$ref": f"#/$defs/{self._name(bare)}"}
        self._open.append(bare)
        schema = self._bare(NoneType if bare is None else bare)
        self._open.pop()
        if bare in self._names:
            self.definitions[self._name(bare)] = schema
        return schema

    def _name(self, bare: Any) -> str:
        return f"Result{self._names.index(bare) + 1}"

    def _bare(self, bare: Any) -> Schema:
        origin, arguments = get_origin(bare) or bare, get_args(bare)
        if origin in (Union, UnionType):
            members = [self.schema(member) for member in arguments]
            return {"anyOf": members} if all(members) else {}
        if origin is Literal or (
            isinstance(origin, type) and issubclass(origin, Enum) and not hasattr(origin, "__or__")
        ):
            choices = [getattr(choice, "value", choice) for choice in arguments or bare]
            return {"enum": choices} if all(type(choice) in _TYPES for choice in choices) else {}
        if not isinstance(origin, type):
            return {}
        if issubclass(origin, Media | Binary) or is_mcp_block(origin):
            raise _MayBeMedia
        if origin is float:
            return {"type": ["number", "null"]}  # NaN is written as null.
        if origin in _TYPES:
            return {"type": _TYPES[origin]}
        if (fields := record_fields(bare)) is not None:
            return self._record(origin, bare, fields)
        if values.scalar_conversion(origin):
            # A model may be set to write times as numbers.
            is_in_model = any(
                is_subclass(each, "pydantic", "BaseModel") and _writes_numbers(each)
                for each in self._open
            )
            return {} if is_in_model else {"type": "string"}
        if is_row(origin):
            return {}
        if issubclass(origin, abc.Mapping):
            return {
                "type": "object",
                "additionalProperties": self.schema(arguments[1]) if len(arguments) == 2 else {},
            }
        if origin in _SEQUENCES or values.is_sequence(origin):
            is_uniform = arguments and (origin is not tuple or arguments[-1] is ...)
            return {
                "type": _kind(origin, "array"),
                "items": self.schema(arguments[0]) if is_uniform else {},
            }
        return {}

    def _record(self, owner: Any, bare: Any, fields: tuple[RecordField, ...]) -> Schema:
        decorators = getattr(owner, "__pydantic_decorators__", None)
        is_in_model = any(is_subclass(each, "pydantic", "BaseModel") for each in self._open[:-1])
        # Pydantic writes a named tuple as an array, and may rename the fields of any other class
        # that it holds.
        if (decorators and decorators.model_serializers) or (
            (is_in_model or has_own_rules(owner))
            and not is_subclass(owner, "pydantic", "BaseModel")
        ):
            return {}
        if is_subclass(owner, "pydantic", "RootModel"):
            return self.schema(fields[0].annotation)
        serialized = (
            {name for each in decorators.field_serializers.values() for name in each.info.fields}
            if decorators
            else ()
        )
        declared, marks = getattr(owner, "__pydantic_fields__", {}), marks_of([bare])
        shown = [
            f
            for f in fields
            if not (marks.field(f.name).hidden or getattr(declared.get(f.name), "exclude", False))
        ]
        properties = {
            f.key: {} if f.name in serialized or "*" in serialized else self.schema(f.annotation)
            for f in shown
        }
        if is_table(owner):
            # Until a row is saved, any of its columns may be unset.
            properties = {key: _or_null(schema) for key, schema in properties.items()}
        # No field is required: the class of the value may hide it, and a dict may have it under
        # another name.
        return {"type": _kind(owner, "object"), "properties": properties}


def _kind(owner: type, usual: str) -> str | list[str]:
    """A row and a named tuple are written as objects, and a plain tuple as an array, whichever is
    annotated.
    """
    return ["array", "object"] if issubclass(owner, tuple) else usual


def _or_null(schema: Schema) -> Schema:
    members = schema.get("anyOf", [schema])
    return (
        schema
        if not schema or {"type": "null"} in members
        else {"anyOf": [*members, {"type": "null"}]}
    )


def _writes_numbers(model: Any) -> bool:
    return any(
        model.model_config.get(key, "iso8601") != "iso8601"
        for key in ("ser_json_temporal", "ser_json_timedelta")
    )
