"""OpenAPI schemas as the JSON Schema 2020-12 of what a client may send."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from toolwire import SchemaError
from toolwire.toolbox._jsonable import jsonable
from toolwire.toolbox._openapi.document import Document, Node, expect
from toolwire.toolbox._openapi.limits import MAX_DEPTH

_ANNOTATIONS = frozenset({"title", "description", "default", "deprecated"})
_VALUES = _ANNOTATIONS | {
    *("type", "enum", "const", "format", "contentEncoding", "contentMediaType"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "pattern", "minItems", "maxItems", "uniqueItems", "minContains", "maxContains"),
    *("minProperties", "maxProperties", "dependentRequired"),
}
_ONE_SCHEMA = frozenset(
    {"items", "contains", "additionalProperties", "propertyNames", "unevaluatedItems", "unevaluatedProperties"}
    | {"not", "if", "then", "else"}
)
_COMBINATORS = ("allOf", "anyOf", "oneOf")
_EXCLUSIVE_BOUNDS = {"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}
_MAX_READINGS = 64
"""Of one definition. Their number can double with each level of a document."""
_NOTHING: frozenset[str] = frozenset()


class _Definition(NamedTuple):
    """One reading of a referenced schema."""

    reference: str
    hidden: frozenset[str]
    """Its properties that the schemas it is combined with mark `readOnly`."""
    defaults: bool


class Schemas:
    """The schemas of one document. Each definition is converted once, whichever operations reach it."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self._names: dict[_Definition, str] = {}
        self._stems: Counter[str] = Counter()
        self._readings: Counter[str] = Counter()
        self._converted: dict[_Definition, tuple[Any, list[_Definition]]] = {}

    def convert(self, schema: Any, used: list[_Definition], *, defaults: bool = True) -> Any:
        """A parameter's or a body's schema, with a reference at its top written out. Adds what it needs to `used`."""
        for _ in range(MAX_DEPTH):
            if not (isinstance(schema, dict) and "$ref" in schema and schema.keys() <= _ANNOTATIONS | {"$ref"}):
                return _Converter(self, used, defaults).convert(schema)
            target = self.document.target(schema["$ref"])
            siblings = {key: value for key, value in schema.items() if key != "$ref"}
            schema = target | siblings if isinstance(target, dict) else target
        raise SchemaError("a schema's $ref is circular, with nothing in between")

    def definitions(self, used: list[_Definition]) -> Node:
        """The `$defs` that `used` reach."""
        found: Node = {}
        pending = used[::-1]
        while pending:
            definition = pending.pop()
            if (name := self.name(definition)) in found:
                continue
            if definition not in self._converted:
                converter = _Converter(self, [], definition.defaults)
                schema = converter.convert(self.document.target(definition.reference), definition.hidden)
                self._converted[definition] = schema, converter.used
            found[name], reached = self._converted[definition]
            pending += reversed(reached)
        return found

    def name(self, definition: _Definition) -> str:
        if definition not in self._names:
            self._readings[definition.reference] += 1
            if definition.hidden and self._readings[definition.reference] > _MAX_READINGS:
                raise SchemaError(f"{definition.reference} is combined with too many sets of readOnly properties")
            stem = re.sub(r"[^A-Za-z0-9_]+", "_", definition.reference.rpartition("/")[2])
            self._stems[stem] += 1
            self._names[definition] = stem if self._stems[stem] == 1 else f"{stem}-{self._stems[stem]}"
        return self._names[definition]

    def parts(self, schema: Any, through: tuple[str, ...] = ("allOf",)) -> Iterator[Node]:
        """`schema`, and the schemas that its references and the given combinators apply to the same value."""
        level, seen = [schema], set()
        for _ in range(MAX_DEPTH):
            below = []
            for part in level:
                if isinstance(part, dict) and id(part) not in seen:
                    seen.add(id(part))
                    yield part
                    if "$ref" in part:
                        below.append(self.document.target(part["$ref"]))
                    for keyword in through:
                        below += expect(part.get(keyword), list, keyword)
            if not (level := below):
                return
        raise SchemaError(f"a chain of references and combinators is more than {MAX_DEPTH} long")

    def alternatives(self, schema: Any) -> Iterator[Node]:
        """Every schema that may apply to a value of `schema`."""
        return self.parts(schema, _COMBINATORS)

    def read_only(self, schema: Node) -> frozenset[str]:
        """The properties of `schema` that only the server sets."""
        return frozenset(
            name
            for part in self.parts(schema)
            for name, member in properties_of(part).items()
            if any(each.get("readOnly") is True for each in self.parts(member))
        )


class _Converter:
    def __init__(self, schemas: Schemas, used: list[_Definition], defaults: bool) -> None:
        self.used = used
        self._schemas = schemas
        self._defaults = defaults

    def convert(self, schema: Any, hidden: frozenset[str] = _NOTHING) -> Any:
        """Keywords that say nothing about a request (`xml`, `x-*`, `$id` and so on) are left behind."""
        if isinstance(schema, bool):
            return schema
        schema = expect(schema, dict, "a schema")
        nullable = schema.get("nullable") is True or schema.get("x-nullable") is True
        if "$ref" in schema and not self._schemas.document.has_json_schema:
            schema = {key: value for key, value in schema.items() if key == "$ref" or key in _ANNOTATIONS}
        if schema.keys() & {"properties", "allOf", "$ref"} and schema.keys() - _ANNOTATIONS != {"$ref"}:
            hidden |= self._schemas.read_only(schema)
        result: Node = {}
        for key, value in schema.items():
            if key in _VALUES:
                if value is not None or key in ("const", "default"):
                    result[key] = jsonable(value)
            elif value is not None:
                result |= self._applicator(key, value, hidden)
        if "discriminator" in schema and "oneOf" in result and "anyOf" not in result:
            # The discriminator picks the member, so authors let members overlap.
            result["anyOf"] = result.pop("oneOf")
        if not self._defaults:
            result.pop("default", None)
        _modernise(result)
        return _with_null(result) if nullable else result

    def _applicator(self, key: str, value: Any, hidden: frozenset[str]) -> Node:
        match key:
            case "$ref":
                return {key: self._reference(value, hidden)}
            case "properties":
                members = expect(value, dict, key).items()
                return {key: {str(name): self.convert(member) for name, member in members if name not in hidden}}
            case "required" if isinstance(value, list):
                return {key: list(dict.fromkeys(name for name in map(str, value) if name not in hidden))}
            case "allOf" | "anyOf" | "oneOf" if value != []:
                return {key: [self.convert(member, hidden) for member in expect(value, list, key)]}
            case "prefixItems" | "items" if isinstance(value, list):
                return {"prefixItems": [self.convert(member) for member in value]} if value else {}
            case "patternProperties" | "dependentSchemas":
                return {key: {name: self.convert(member) for name, member in expect(value, dict, key).items()}}
            case _ if key in _ONE_SCHEMA:
                return {key: self.convert(value)}
        return {}

    def _reference(self, reference: Any, hidden: frozenset[str]) -> str:
        target = self._schemas.document.target(reference)
        if hidden:
            # Keep only what changes the definition, so that most uses share one.
            named = {name for part in self._schemas.alternatives(target) for name in _names_in(part)}
            hidden = (hidden & named) - self._schemas.read_only(target)
        definition = _Definition(reference, hidden, self._defaults)
        self.used.append(definition)
        return f"#/$defs/{self._schemas.name(definition)}"


def properties_of(schema: Node) -> Node:
    return expect(schema.get("properties"), dict, "properties")


def types_of(schema: Node) -> list[Any]:
    declared = schema.get("type", [])
    return declared if isinstance(declared, list) else [declared]


def _names_in(schema: Node) -> list[str]:
    required = schema.get("required")
    return [*properties_of(schema), *map(str, required if isinstance(required, list) else ())]


def _modernise(schema: Node) -> None:
    """Rewrite in place what OpenAPI 2.0 and 3.0 spell differently."""
    for exclusive, inclusive in _EXCLUSIVE_BOUNDS.items():
        if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and inclusive in schema:
            schema[exclusive] = schema.pop(inclusive)
    if schema.get("type") == "file":
        schema.update(type="string", format="binary")
    for key in ("title", "description"):
        if key in schema:
            schema[key] = str(schema[key])  # YAML reads `title: 2024` as a number.


def _with_null(schema: Node) -> Node:
    if schema.keys() & {"$ref", "const", "not", *_COMBINATORS}:
        rules = {key: value for key, value in schema.items() if key not in _ANNOTATIONS}
        members = rules["anyOf"] if rules.keys() == {"anyOf"} else [rules]
        return {"anyOf": [*members, {"type": "null"}], **{key: schema[key] for key in schema if key in _ANNOTATIONS}}
    if "type" in schema and "null" not in types_of(schema):
        schema["type"] = [*types_of(schema), "null"]
    # A literal reading of 3.0.3 wants null listed, but authors who write `nullable` mean it.
    if isinstance(schema.get("enum"), list) and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return schema
