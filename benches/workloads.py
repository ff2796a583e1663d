"""Calls to measure, and each peer's own way to declare their schemas."""

import dataclasses
import functools
import json
import random
from typing import Annotated, Literal, NotRequired, TypedDict

import annotated_types
import msgspec
import pydantic

from tests.corpus import corpus_lines

SIZES = ["real", "small", "order", "bulk", "file"]
BOUNDS = {"minimum": "ge", "maximum": "le", "minLength": "min_length", "maxLength": "max_length"}
SHARED_KEYWORDS = {
    "type",
    "enum",
    "items",
    "properties",
    "required",
    "additionalProperties",
    "description",
    "default",
}
SCALARS = {"boolean": bool, "integer": int, "number": float, "string": str}

WORDS = [
    "adze",
    "basin",
    "chisel",
    "dowel",
    "easel",
    "flask",
    "gauge",
    "hinge",
    "kettle",
    "ladle",
    "nail",
    "pulley",
]
GRADES = ["top", "fair", "discounted"]


def closed(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def string(**keywords):
    return {"type": "string", **keywords}


def words(rng, count):
    return " ".join(rng.choices(WORDS, k=count))


def small_call(rng):
    schema = closed(
        topic=string(minLength=2, maxLength=200),
        owner=string(minLength=1),
        state=string(enum=["open", "closed"]),
        days={"type": "integer", "minimum": 0, "maximum": 365},
    )
    return schema, {
        "topic": "Renew the van loan",
        "owner": "Front desk",
        "state": "open",
        "days": 21,
    }


def parts(rng, count):
    """The schema of a list of records, and `count` of them."""
    schema = closed(
        code=string(minLength=4, maxLength=24),
        label=string(maxLength=100),
        packages={"type": "integer", "minimum": 1, "maximum": 500},
        net_weight={"type": "number", "minimum": 0},
        hazardous={"type": "boolean"},
        quality=string(enum=GRADES),
    )
    records = [
        {
            "code": f"P{rng.randrange(10**9):09}",
            "label": words(rng, 3),
            "packages": rng.randint(1, 15),
            "net_weight": rng.randrange(100, 25_000) / 100,
            "hazardous": rng.random() < 0.5,
            "quality": rng.choice(GRADES),
        }
        for _ in range(count)
    ]
    return {"type": "array", "items": schema}, records


def order_call(rng):
    listed, records = parts(rng, 5)
    schema = closed(
        account_no={"type": "integer", "minimum": 1},
        carriage=string(enum=["air", "sea", "road"]),
        ship_to=closed(
            building=string(),
            town=string(),
            dock_number=string(maxLength=10),
            region=string(minLength=2, maxLength=2),
        ),
        parts=listed,
        flags={"type": "array", "items": string()},
        memo=string(maxLength=1000),
    )
    return schema, {
        "account_no": 604_517,
        "carriage": "sea",
        "ship_to": {
            "building": "Warehouse 7",
            "town": "Port Sample",
            "dock_number": "40-12",
            "region": "NW",
        },
        "parts": records,
        "flags": ["insured", "cold"],
        "memo": words(rng, 19),
    }


def bulk_call(rng):
    listed, records = parts(rng, 200)
    return closed(parts=listed), {"parts": records}


def file_call(rng):
    """200 lines of source code. Each ends in an escape, and a third of them have two quotes."""

    def line():
        first, second, third = rng.sample(WORDS, 3)
        statements = [
            f'{first}.append("{second} {third}")',
            f"{first} += count({second}, {third}[{rng.randrange(100)}])",
            f"# {words(rng, 6)}",
        ]
        return "    " * rng.randrange(4) + rng.choice(statements) + "\n"

    schema = closed(name=string(minLength=1), source=string(), executable={"type": "boolean"})
    return schema, {
        "name": "tools/stocktake.py",
        "source": "".join(line() for _ in range(200)),
        "executable": False,
    }


GENERATED = {"small": small_call, "order": order_call, "bulk": bulk_call, "file": file_call}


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
    """Schemas, each with its calls. "real" is every eighth real tool, so their plans compete for
    the cache.
    """
    if size == "real":
        return [
            (tool["schema"], tool["valid"])
            for tool in corpus_lines("calls.jsonl")[::8]
            if is_plain(tool["schema"])
        ]
    schema, value = GENERATED[size](random.Random(size))
    # Through JSON, so that no two parts are one object, as in a call that has just arrived.
    return [(json.loads(compact(schema)), [json.loads(compact(value))])]


def compact(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def declare(schema, record, constraints):
    match schema["type"]:
        case "object":
            fields = {
                name: declare(each, record, constraints)
                for name, each in schema["properties"].items()
            }
            return record(fields, schema.get("required", ()))
        case "array":
            return list[declare(schema["items"], record, constraints)]
    if "enum" in schema:
        return Literal[tuple(schema["enum"])]
    bounds = {name: schema[keyword] for keyword, name in BOUNDS.items() if keyword in schema}
    return (
        Annotated[(SCALARS[schema["type"]], *constraints(bounds))]
        if bounds
        else SCALARS[schema["type"]]
    )


def msgspec_dict(schema):
    def record(fields, required):
        return TypedDict(
            "Call",
            {
                name: hint if name in required else NotRequired[hint]
                for name, hint in fields.items()
            },
        )

    return declare(schema, record, lambda bounds: [msgspec.Meta(**bounds)])


def with_field_validator(schema):
    model = pydantic_model(schema)
    first = list(model.model_fields)[:1] or ["*"]
    validators = {"check": pydantic.field_validator(*first)(lambda value: value)}
    return pydantic.create_model("Call", __base__=model, __validators__=validators)


def msgspec_struct(schema):
    def record(fields, required):
        declared = [
            (name, hint) if name in required else (name, hint, None)
            for name, hint in fields.items()
        ]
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
        declared = [
            (name, hint) if name in required else (name, hint, None)
            for name, hint in fields.items()
        ]
        return dataclasses.make_dataclass("Call", declared, kw_only=True)

    return declare(
        schema,
        record,
        lambda bounds: [getattr(annotated_types, kinds[k])(v) for k, v in bounds.items()],
    )
