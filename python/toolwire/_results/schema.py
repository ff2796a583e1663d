"""The JSON Schema of what is written for an annotation. Where unsure, it allows anything."""

from collections import abc
from enum import Enum, Flag
from types import NoneType
from typing import Any, Literal, get_args

from toolwire._records import Record, is_subclass, is_union, record_of, rows, unwrap
from toolwire._records.annotations import origin_of
from toolwire._records.pydantic import config_of, is_custom_type, is_pydantic, model_serializers
from toolwire._records.sqlalchemy import is_table
from toolwire._results import values
from toolwire._results.marks import Marks
from toolwire._results.media import Binary, Media, is_mcp_block

Schema = dict[str, Any]

_NULL = {"type": "null"}
_TYPES: dict[Any, str | list[str]] = {
    bool: "boolean",
    int: "integer",
    float: ["number", "null"],  # NaN is written as null.
    str: "string",
    NoneType: "null",
}
_ITERABLES = (
    abc.Iterable,
    abc.Collection,
    abc.AsyncIterable,
    abc.AsyncIterator,
    abc.AsyncGenerator,
)


def schema_for(annotation: object) -> Schema | None:
    """None where the annotation says nothing, or allows a result that is no data."""
    builder = _Builder()
    schema = builder.schema(annotation)
    if builder.has_media or not schema or _NULL in schema.get("anyOf", [schema]):
        return None
    if builder.definitions:
        return {**schema, "$defs": builder.definitions}
    return schema


class _Builder:
    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {}
        self.has_media = False
        self._open: list[Any] = []
        self._recursive: list[Any] = []

    def schema(self, annotation: object) -> Schema:
        bare, metadata = unwrap(annotation)
        has_rules = any(hasattr(item, "__get_pydantic_core_schema__") for item in metadata)
        if has_rules or Marks([annotation]).hidden:
            return {}
        if bare in self._open:
            self._recursive.append(bare)
            return {"$ref": f"#/$defs/{self._name(bare)}"}
        self._open.append(bare)
        schema = self._bare(bare)
        self._open.pop()
        if bare in self._recursive:
            self.definitions[self._name(bare)] = schema
        return schema

    def _name(self, bare: object) -> str:
        return f"Result{self._recursive.index(bare) + 1}"

    def _bare(self, bare: object) -> Schema:
        origin = NoneType if bare is None else origin_of(bare)
        arguments = get_args(bare)
        if is_union(bare):
            members = list(map(self.schema, arguments))
            return {"anyOf": members} if all(members) else {}
        if origin is Literal:
            return _choices(arguments)
        if not isinstance(origin, type):
            return {}
        if origin in _TYPES:
            return {"type": _TYPES[origin]}
        if is_custom_type(origin) or (issubclass(origin, str) and not issubclass(origin, Enum)):
            return {}
        self.has_media |= issubclass(origin, Media | Binary) or is_mcp_block(origin)
        if issubclass(origin, Enum) and not issubclass(origin, Flag):
            return _choices(origin)
        if record := record_of(bare):
            return self._record(record)
        if values.scalar_conversion(origin):
            if any(map(_writes_times_as_numbers, self._open)):
                return {}
            return {"type": "string"}
        if rows.is_row(origin):
            return {}
        if issubclass(origin, abc.Mapping):
            value = arguments[1] if len(arguments) == 2 else Any
            return {"type": "object", "additionalProperties": self.schema(value)}
        if origin in _ITERABLES or values.is_sequence(origin):
            is_uniform = len(arguments) == 1 or ... in arguments
            items = self.schema(arguments[0] if is_uniform else Any)
            return {"type": _json_type(origin, "array"), "items": items}
        return {}

    def _record(self, record: Record) -> Schema:
        cls = record.cls
        serialized: set[str] = set()
        if is_pydantic(cls):
            if model_serializers(cls):
                return {}
            decorators = cls.__pydantic_decorators__
            serialized.update(*(each.info.fields for each in decorators.field_serializers.values()))
        elif any(map(is_pydantic, self._open)):
            # Pydantic writes a named tuple as an array, and may rename the fields of other classes.
            return {}
        if is_subclass(cls, "pydantic", "RootModel"):
            return {} if serialized else self.schema(record.fields[0].annotation)
        infos = getattr(cls, "__pydantic_fields__", {})
        properties = {}
        for field in record.members:
            if field.sensitive or getattr(infos.get(field.name), "exclude", False):
                continue
            schema = {} if serialized & {field.name, "*"} else self.schema(field.annotation)
            members = schema.get("anyOf", [schema])
            if schema and is_table(cls) and _NULL not in members:
                # A row that is not saved may lack any column.
                schema = {"anyOf": [*members, _NULL]}
            properties[field.key] = schema
        # No field is required: the class of the value may hide it.
        return {"type": _json_type(cls, "object"), "properties": properties}


def _json_type(cls: type, usual: str) -> str | list[str]:
    # Whichever is declared, a row or a named tuple is an object, and a plain tuple an array.
    if issubclass(cls, tuple):
        return ["array", "object"]
    return usual


def _choices(choices: abc.Iterable[Any]) -> Schema:
    written = [getattr(choice, "value", choice) for choice in choices]
    return {"enum": written} if all(type(each) in _TYPES for each in written) else {}


def _writes_times_as_numbers(cls: Any) -> bool:
    config = config_of(cls)
    settings = {config.get("ser_json_temporal"), config.get("ser_json_timedelta")}
    return not settings <= {None, "iso8601"}
