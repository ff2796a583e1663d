"""OpenAPI schemas as the JSON Schema 2020-12 of what a client may send."""

import re
from collections import ChainMap, Counter
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from toolwire import SchemaError
from toolwire._results.jsonable import jsonable
from toolwire.toolbox._sources.openapi.definitions import Definitions, Part
from toolwire.toolbox._sources.openapi.document import Address, Document, Node, expect
from toolwire.toolbox._sources.openapi.keywords import (
    ANNOTATIONS,
    COMBINATORS,
    ONE_SCHEMA,
    PLAIN,
    leave_slips_to_the_server,
    modernise,
    with_null,
)
from toolwire.toolbox._sources.openapi.limits import MAX_DEPTH

_MAX_READINGS = 64
"""Of one definition. Their number can double with each level of a document."""
_NOTHING: frozenset[str] = frozenset()


class _Definition(NamedTuple):
    """One reading of a referenced schema."""

    address: Address
    hidden: frozenset[str]
    """Its properties that the schemas it is combined with mark `readOnly`."""
    extended: bool
    """Whether it is read as the base of another schema: open, and without the union of its heirs."""
    defaults: bool


class Schemas:
    """The schemas of one document. Each definition is converted once, whichever operations reach it."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self._names: dict[_Definition, str] = {}
        self._stems: Counter[str] = Counter()
        self._readings: Counter[Address] = Counter()
        self._heirs: dict[int, tuple[Node, set[int]]] = {}
        self._read_only: dict[int, tuple[Node, frozenset[str]]] = {}
        self._written_out: dict[tuple[Address, frozenset[str], bool], Part] = {}
        self.definitions = Definitions()

    def convert(self, schema: Any, *, defaults: bool = True, hidden: frozenset[str] = _NOTHING) -> Part:
        """A parameter's or a body's schema, with a reference at its top written out. The result may be shared."""
        if not _is_bare_reference(schema):
            return self._part(schema, hidden, False, defaults)
        said: Node = {}
        for _ in range(MAX_DEPTH):
            said = {key: value for key, value in schema.items() if key != "$ref"} | said
            if not _is_bare_reference(target := self.document.target(schema["$ref"])):
                break
            schema = target
        else:
            raise SchemaError("a schema's $ref is circular, with nothing in between")
        if said and isinstance(target, dict):
            return self._part(target | said, hidden, False, defaults)
        key = self.document.address(schema["$ref"]), hidden, defaults
        if key not in self._written_out:
            self._written_out[key] = self._part(target, hidden, False, defaults)
        return self._written_out[key]

    def name(self, definition: _Definition, target: Any) -> str:
        """The name in `$defs` of one reading of `target`."""
        if definition not in self._names:
            address, hidden, extended, defaults = definition
            self._readings[address] += 1
            if hidden and self._readings[address] > _MAX_READINGS:
                raise SchemaError(f"#{address.pointer} is combined with too many sets of readOnly properties")
            stem = re.sub(r"[^A-Za-z0-9_]+", "_", address.name) or "_"
            self._stems[stem] += 1
            self._names[definition] = name = stem if self._stems[stem] == 1 else f"{stem}-{self._stems[stem]}"
            self.definitions.declare(name, partial(self._part, target, hidden, extended, defaults))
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
        return self.parts(schema, COMBINATORS)

    def read_only(self, schema: Node) -> frozenset[str]:
        """The properties of `schema` that only the server sets."""
        if id(schema) not in self._read_only:
            names = (
                name
                for part in self.parts(schema)
                for name, member in properties_of(part).items()
                if any(each.get("readOnly") is True for each in self.parts(member))
            )
            self._read_only[id(schema)] = schema, frozenset(names)  # Held, so that its `id` stays its own.
        return self._read_only[id(schema)][1]

    def heirs(self, base: Node) -> set[int]:
        """The `id`s of the parts of those members of a union that extend it, which is how OpenAPI inherits."""
        if id(base) not in self._heirs:
            members = expect(base.get("oneOf") or base.get("anyOf"), list, "a union")
            lineages = ({*map(id, self.parts(member))} for member in members)
            heirs = {part for lineage in lineages if id(base) in lineage for part in lineage - {id(base)}}
            self._heirs[id(base)] = base, heirs  # Held, so that its `id` stays its own.
        return self._heirs[id(base)][1]

    def extends(self, schema: Node) -> bool:
        """Whether the `allOf` of `schema` adds to a base, and does not merely wrap one."""
        parts = list(self.parts(schema))
        return sum("properties" in part for part in parts) > 1 or any(id(schema) in self.heirs(part) for part in parts)

    def _part(self, schema: Any, hidden: frozenset[str], extended: bool, defaults: bool) -> Part:
        converter = _Converter(self, defaults)
        return Part(converter.convert(schema, hidden, extended), tuple(converter.used))


class _Converter:
    def __init__(self, schemas: Schemas, defaults: bool) -> None:
        self.used: dict[str, None] = {}
        self._schemas = schemas
        self._defaults = defaults

    def convert(self, schema: Any, hidden: frozenset[str] = _NOTHING, extended: bool = False) -> Any:
        """Keywords that say nothing about a request (`xml`, `x-*`, `$id` and so on) are left behind."""
        if isinstance(schema, bool):
            return schema
        schema = expect(schema, dict, "a schema")
        nullable = schema.get("nullable") is True or schema.get("x-nullable") is True
        if "$ref" in schema and not self._schemas.document.has_json_schema:
            schema = {key: value for key, value in schema.items() if key == "$ref" or key in ANNOTATIONS}
        if schema.keys() & {"properties", "allOf", "$ref"} and schema.keys() - ANNOTATIONS != {"$ref"}:
            hidden |= self._schemas.read_only(schema)
        result: Node = {}
        if not extended and "allOf" in schema and self._schemas.extends(schema):
            extended = True
            # Generators close each class of a hierarchy, which as written forbids the properties of the others.
            if any(map(_is_closed, self._schemas.parts(schema))):
                result["unevaluatedProperties"] = False
        if extended:
            schema = self._as_base(schema)
        for key, value in schema.items():
            if key in PLAIN:
                if value is not None or key in ("const", "default"):
                    result[key] = jsonable(value)
            elif value is not None:
                result |= self._applicator(key, value, hidden, extended)
        if "discriminator" in schema and len(unions := result.keys() & {"oneOf", "anyOf"}) == 1:
            # The discriminator picks the member, so authors let members overlap.
            (key,) = unions
            members = zip(schema[key], result.pop(key), strict=True)
            result["anyOf"] = [self._tagged(*member, schema["discriminator"]) for member in members]
        if not self._defaults:
            result.pop("default", None)
        modernise(result)
        leave_slips_to_the_server(result)
        return with_null(result) if nullable else result

    def _as_base(self, schema: Node) -> Node:
        dropped = {"additionalProperties"} if _is_closed(schema) else set()
        if self._schemas.heirs(schema):
            dropped |= {"oneOf", "anyOf"}
        return {key: value for key, value in schema.items() if key not in dropped}

    def _tagged(self, member: Any, converted: Any, discriminator: Any) -> Any:
        """A union's member with its values of the discriminator, where only the `mapping` lists them."""
        if not (isinstance(discriminator, dict) and isinstance(member, dict) and "$ref" in member):
            return converted
        name, reference = str(discriminator.get("propertyName")), member["$ref"]

        def is_member(target: Any) -> bool:
            return target == reference.rpartition("/")[2] or self._schemas.document.is_same(target, reference)

        if is_member(discriminator.get("defaultMapping")):
            return converted  # It also takes every value that is not listed.
        mapping = expect(discriminator.get("mapping"), dict, "a mapping")
        parts = self._schemas.parts
        tag = ChainMap(*(each for part in parts(member) for each in parts(properties_of(part).get(name))))
        is_free_text = tag.get("type") == "string" and tag.keys().isdisjoint({"enum", "const", "readOnly"})
        values = [str(value) for value, target in mapping.items() if is_member(target)] if is_free_text else []
        return converted | {"properties": {name: {"enum": values}}} if values else converted

    def _applicator(self, key: str, value: Any, hidden: frozenset[str], extended: bool) -> Node:
        match key:
            case "$ref":
                return {key: self._reference(value, hidden, extended)}
            case "properties":
                members = expect(value, dict, key).items()
                return {key: {str(name): self.convert(member) for name, member in members if name not in hidden}}
            case "required" if isinstance(value, list):
                return {key: list(dict.fromkeys(name for name in map(str, value) if name not in hidden))}
            case "allOf" | "anyOf" | "oneOf" if value != []:
                is_base = extended and key == "allOf"
                return {key: [self.convert(member, hidden, is_base) for member in expect(value, list, key)]}
            case "prefixItems" | "items" if isinstance(value, list):
                return {"prefixItems": [self.convert(member) for member in value]} if value else {}
            case "patternProperties" | "dependentSchemas":
                return {key: {name: self.convert(member) for name, member in expect(value, dict, key).items()}}
            case _ if key in ONE_SCHEMA:
                return {key: self.convert(value)}
        return {}

    def _reference(self, reference: Any, hidden: frozenset[str], extended: bool) -> str:
        target = self._schemas.document.target(reference)
        # Keep only what changes the definition, so that most uses share one.
        extended = extended and any(
            _is_closed(part) or self._schemas.heirs(part) for part in self._schemas.parts(target)
        )
        if hidden:
            named = {name for part in self._schemas.alternatives(target) for name in _names_in(part)}
            hidden = (hidden & named) - self._schemas.read_only(target)
        address = self._schemas.document.address(reference)
        name = self._schemas.name(_Definition(address, hidden, extended, self._defaults), target)
        self.used[name] = None
        return f"#/$defs/{name}"


def properties_of(schema: Node) -> Node:
    return expect(schema.get("properties"), dict, "properties")


def _is_bare_reference(schema: Any) -> bool:
    return isinstance(schema, dict) and "$ref" in schema and schema.keys() <= ANNOTATIONS | {"$ref"}


def _is_closed(schema: Node) -> bool:
    return schema.get("additionalProperties") is False


def _names_in(schema: Node) -> list[str]:
    required = schema.get("required")
    return [*properties_of(schema), *map(str, required if isinstance(required, list) else ())]
