"""One tool's schema for each rule that a dialect has.

The providers are sent what toolwire rewrites them to.
"""

from typing import Any

Schema = dict[str, Any]

STRING: Schema = {"type": "string"}
INTEGER: Schema = {"type": "integer"}
NULL: Schema = {"type": "null"}
FORMATS = [
    "date-time",
    "time",
    "date",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "uuid",
    "uri",
]


def record(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


def optional(**properties: Schema | bool) -> Schema:
    return {"type": "object", "properties": properties}


def array(items: Schema, **keywords: object) -> Schema:
    return {"type": "array", "items": items, **keywords}


def nested(depth: int) -> Schema:
    if depth == 0:
        return STRING
    return record(a=nested(depth - 1))


def tagged(tag: str) -> Schema:
    return record(kind={"const": tag}, size=INTEGER)


NODE = {"$ref": "#/$defs/node"}
MAP = {"type": "object", "additionalProperties": INTEGER}

# Every provider takes this one, so its failure points to the key or the model.
CONTROL = "plain object"

RULES: dict[str, Schema] = {
    CONTROL: record(a=STRING),
    "no parameters": {"type": "object"},
    "union at the root": {"anyOf": [record(a=STRING), record(b=INTEGER)]},
    "array at the root": array(STRING),
    "keywords at the root": optional(a=STRING)
    | {"minProperties": 1, "additionalProperties": False},
    "optional field": optional(a=STRING),
    "nullable field": record(a={"type": ["string", "null"]}),
    "optional and nullable field": optional(a={"anyOf": [STRING, NULL]}),
    "title and default": optional(a=STRING | {"title": "Label", "default": "x"}),
    "odd property names": record(
        **{"a b": STRING, "1st": STRING, "$top": STRING, "n" * 70: STRING}
    ),
    "map": record(a=MAP),
    "keys beside the properties": record(a=STRING) | {"patternProperties": {"^x-": INTEGER}},
    "tuple": record(
        a={"type": "array", "prefixItems": [STRING, INTEGER], "minItems": 2, "maxItems": 2}
    ),
    "array without items": record(a={"type": "array"}),
    "untyped value": record(a={}),
    "object without properties": record(a={"type": "object"}),
    "boolean schema": optional(a=True, b=STRING),
    "number enum and const": record(a={"enum": [1, 2]}, b={"const": "x"}),
    "enum of several types": record(a={"enum": ["auto", 1, None]}),
    "empty, quoted and multi-line choices": record(a={"enum": ["", '13"', "a\nb", "plain"]}),
    "union of single choices": record(
        a={"anyOf": [{"const": each, "description": each} for each in "xy"]}
    ),
    "oneOf": record(a={"oneOf": [tagged("disc"), tagged("square")]}),
    "allOf": record(a={"allOf": [record(b=STRING), record(c=INTEGER)]}),
    "keywords beside anyOf": record(
        a={"anyOf": [STRING, INTEGER], "description": "A name or a number."}
    ),
    "union members that look alike": record(
        a={"anyOf": [MAP, array(record(key=STRING, value=INTEGER))]}
    ),
    "shared reference": record(a=NODE, b=NODE | {"description": "Another."})
    | {"$defs": {"node": record(c=STRING)}},
    "recursion": record(a=NODE) | {"$defs": {"node": record(children=array(NODE))}},
    "number bounds": record(
        a=INTEGER | {"minimum": 1, "maximum": 2**63 - 1},
        b={"type": "number", "exclusiveMinimum": 0, "multipleOf": 0.5},
    ),
    "lengths": record(
        a=STRING | {"minLength": 2, "maxLength": 9}, b=array(STRING, minItems=2, uniqueItems=True)
    ),
    "large maxItems": record(a=array(STRING, maxItems=10_000)),
    "formats": record(**{name.replace("-", "_"): STRING | {"format": name} for name in FORMATS}),
    "pattern": record(a=STRING | {"pattern": "^[a-z]{2,8}$"}),
    "lookaround": record(a=STRING | {"pattern": "^(?!x)[a-z]+$"}),
    "word boundary": record(a=STRING | {"pattern": r"\bx\b"}),
    "Unicode class": record(a=STRING | {"pattern": r"^\p{L}+$"}),
    "long repetition": record(a=STRING | {"pattern": "^[a-z]{1,500}$"}),
    "not and if": record(
        a=STRING | {"not": {"const": "x"}, "if": {"minLength": 2}, "then": {"pattern": "^y"}}
    ),
    "deep nesting": nested(12),
    "many optional fields": optional(**{f"field{at}": STRING for at in range(30)}),
    "many unions": record(**{f"field{at}": {"anyOf": [STRING, INTEGER]} for at in range(20)}),
    "large enum": record(a={"enum": [f"c{at}" for at in range(1100)]}),
}
