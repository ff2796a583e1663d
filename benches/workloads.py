"""Calls to measure, and each peer's own way to declare their schemas."""

import dataclasses
import functools
import json
from typing import Annotated, Literal, NotRequired, TypedDict

import annotated_types
import msgspec
import pydantic

from tests.corpus import corpus_lines, corpus_path

SIZES = ["real", "small", "order", "bulk", "file"]
BOUNDS = {"minimum": "ge", "maximum": "le", "minLength": "min_length", "maxLength": "max_length"}
SHARED_KEYWORDS = {"type", "enum", "items", "properties", "required", "additionalProperties", "description", "default"}
SCALARS = {"boolean": bool, "integer": int, "number": float, "string": str}


def is_plain(schema):
    """Whether every peer can say the same with its own types."""
    if not SHARED_KEYWORDS.union(BOUNDS).issuperset(schema):
        return False
    match schema:
        case {"type": "object", "properties": properties}:
            return all(name.isidentifier() and is_plain(each) for name, each in properties.items())
        case {"type": "array", "items": items}:
            return "enum" not in schema and is_plain(items)
        case {"type": "string" | "integer"}:
            return True
    return schema.get("type") in ("boolean", "number") and "enum" not in schema


@functools.cache
def workload(size):
    """Schemas, each with its calls. "real" is every eighth real tool, so their plans compete for the cache."""
    if size == "real":
        return [
            (tool["schema"], tool["valid"]) for tool in corpus_lines("calls.jsonl")[::8] if is_plain(tool["schema"])
        ]
    case = json.loads(corpus_path("workloads.json").read_bytes())[size]
    return [(case["schema"], [case["value"]])]


def compact(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def declare(schema, record, constraints):
    match schema["type"]:
        case "object":
            fields = {name: declare(each, record, constraints) for name, each in schema["properties"].items()}
            return record(fields, schema.get("required", ()))
        case "array":
            return list[declare(schema["items"], record, constraints)]
    if "enum" in schema:
        return Literal[tuple(schema["enum"])]
    bounds = {name: schema[keyword] for keyword, name in BOUNDS.items() if keyword in schema}
    return Annotated[(SCALARS[schema["type"]], *constraints(bounds))] if bounds else SCALARS[schema["type"]]


def msgspec_dict(schema):
    def record(fields, required):
        return TypedDict(
            "Call", {name: hint if name in required else NotRequired[hint] for name, hint in fields.items()}
        )

    return declare(schema, record, lambda bounds: [msgspec.Meta(**bounds)])


def msgspec_struct(schema):
    def record(fields, required):
        declared = [(name, hint) if name in required else (name, hint, None) for name, hint in fields.items()]
        return msgspec.defstruct("Call", declared, kw_only=True)

    return declare(schema, record, lambda bounds: [msgspec.Meta(**bounds)])


def pydantic_model(schema):
    def record(fields, required):
        # Real names such as "json" or "_id" would clash with the model's own.
        declared = {
            f"field_{name}": (hint, pydantic.Field(... if name in required else None, alias=name))
            for name, hint in fields.items()
        }
        return pydantic.create_model("Call", **declared)

    return declare(schema, record, lambda bounds: [pydantic.Field(**bounds)])


def dataclass(schema):
    kinds = {"ge": "Ge", "le": "Le", "min_length": "MinLen", "max_length": "MaxLen"}

    def record(fields, required):
        declared = [(name, hint) if name in required else (name, hint, None) for name, hint in fields.items()]
        return dataclasses.make_dataclass("Call", declared, kw_only=True)

    return declare(schema, record, lambda bounds: [getattr(annotated_types, kinds[k])(v) for k, v in bounds.items()])
