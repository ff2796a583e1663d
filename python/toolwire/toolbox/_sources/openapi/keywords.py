"""The keywords of one OpenAPI schema, as JSON Schema 2020-12 spells them."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from toolwire._errors import SchemaError
from toolwire._results import plain_data
from toolwire._validator import Validator
from toolwire.toolbox._sources.openapi.document import Node
from toolwire.toolbox._sources.openapi.parameters import to_text

ANNOTATIONS = frozenset({"title", "description", "default", "deprecated"})
COMBINATORS = ("allOf", "anyOf", "oneOf")
ONE_SCHEMA = frozenset(
    {
        "items",
        "contains",
        "additionalProperties",
        "propertyNames",
        "unevaluatedItems",
        "unevaluatedProperties",
        "not",
        "if",
        "then",
        "else",
    }
)
"""The keywords that hold one schema."""

_EXCLUSIVE_BOUNDS = {"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}
_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int, float),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "null": (),
}
# These compile, but as ECMA 262 mean something else: /a literal/, a POSIX class, Java's
# intersection of classes.
_FOREIGN_PATTERN = re.compile(r"^/\^|\$/[a-z]*$|\[:[a-z]+:\]|&&\[")


def _is_number(value: object) -> bool:
    return type(value) in (int, float)


def _is_count(value: Any) -> bool:
    return _is_number(value) and value >= 0 and value % 1 == 0


def _is_type(value: object) -> bool:
    names = value if isinstance(value, list) else [value]
    return 0 < len(names) == len(_TYPES.keys() & map(str, names))


@lru_cache(maxsize=1024)
def _compiles(pattern: str) -> bool:
    try:
        Validator({"pattern": pattern})
    except SchemaError:
        return False
    return True


def _is_pattern(value: object) -> bool:
    return isinstance(value, str) and not _FOREIGN_PATTERN.search(value) and _compiles(value)


_BOUNDS = ("minimum", "maximum", *_EXCLUSIVE_BOUNDS)
_COUNTS = [
    end + what for what in ("Length", "Items", "Contains", "Properties") for end in ("min", "max")
]
_TEXTS = ("format", "contentEncoding", "contentMediaType")
_FLAGS = ("deprecated", "uniqueItems")
_IMMOVABLE = ("dependencies", "$dynamicRef", "$recursiveRef")
"""These have no exact counterpart once a schema is taken out of its document."""

_IS_WELL_FORMED: dict[str, Callable[[Any], bool]] = {
    "type": _is_type,
    "enum": lambda value: isinstance(value, list) and value != [],
    "pattern": _is_pattern,
    "multipleOf": lambda value: _is_number(value) and value > 0,
    **dict.fromkeys(_BOUNDS, _is_number),
    **dict.fromkeys(_COUNTS, _is_count),
    **dict.fromkeys(_TEXTS, lambda value: isinstance(value, str)),
    **dict.fromkeys(_FLAGS, lambda value: isinstance(value, bool)),
    **dict.fromkeys(_IMMOVABLE, lambda value: False),
}
PLAIN = ANNOTATIONS | {"const", "dependentRequired", *_IS_WELL_FORMED}
"""The keywords that hold no schema."""
_ALSO_STATED = "The API also states: "


def types_of(schema: Node) -> list[Any]:
    declared = schema.get("type", [])
    return declared if isinstance(declared, list) else [declared]


def modernise(schema: Node) -> None:
    """Rewrite in place what OpenAPI 2.0 and 3.0 spell differently."""
    for exclusive, inclusive in _EXCLUSIVE_BOUNDS.items():
        if isinstance(schema.get(exclusive), bool):
            is_exclusive = schema.pop(exclusive)
            if is_exclusive and inclusive in schema:
                schema[exclusive] = schema.pop(inclusive)
    if schema.get("type") == "file":
        schema.update(type="string", format="binary")
    for key in ("title", "description"):
        if key in schema:
            schema[key] = str(schema[key])  # YAML reads `title: 2024` as a number.


def leave_slips_to_the_server(schema: Node) -> None:
    """Move each keyword that cannot be enforced as written into the description, in place.

    The document is somebody else's to mend, and its server checks the call anyway.
    """
    slips = {
        key: value
        for key, value in schema.items()
        if key in _IS_WELL_FORMED and not _IS_WELL_FORMED[key](value)
    }
    if schema.keys() >= {"type", "enum"} and slips.keys().isdisjoint({"type", "enum"}):
        kinds = {kind for name in types_of(schema) for kind in _TYPES[name]}
        if any(value is not None and type(value) not in kinds for value in schema["enum"]):
            slips["enum"] = schema["enum"]
    if slips:
        said = "; ".join(f"{key} {to_text(schema.pop(key))}" for key in slips)
        schema["description"] = f"{schema.get('description', '')}\n{_ALSO_STATED}{said}".strip()


def described(schema: Any, description: object) -> Node:
    """A copy of `schema` with its owner's description.

    The keywords that its own description states stay.
    """
    if isinstance(schema, bool):
        schema = {} if schema else {"not": {}}
    node: Node = dict(schema)
    if description:
        text = str(description)
        _, marker, stated = node.get("description", "").rpartition(_ALSO_STATED)
        if marker:
            text += f"\n{marker}{stated}"
        node["description"] = plain_data(text)
    return node


def with_null(schema: Node) -> Node:
    """`schema` with OpenAPI's `nullable` applied."""
    if schema.keys() & {"$ref", "const", "not", *COMBINATORS}:
        rules = {key: value for key, value in schema.items() if key not in ANNOTATIONS}
        members = rules["anyOf"] if rules.keys() == {"anyOf"} else [rules]
        annotations = {key: value for key, value in schema.items() if key in ANNOTATIONS}
        return {"anyOf": [*members, {"type": "null"}], **annotations}
    if "type" in schema and "null" not in types_of(schema):
        schema["type"] = [*types_of(schema), "null"]
    # A literal reading of 3.0.3 wants null listed, but authors who write `nullable` mean it.
    if "enum" in schema and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return schema
