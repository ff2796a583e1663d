"""OpenAPI schemas as the JSON Schema 2020-12 of what a client may send."""

import re
from collections import ChainMap, Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial, wraps
from typing import Any, NamedTuple, TypeVar

from toolwire._errors import SchemaError
from toolwire._results import plain_data
from toolwire.toolbox._sources.openapi.definitions import Definitions, Part
from toolwire.toolbox._sources.openapi.document import Address, Document, Node, expect
from toolwire.toolbox._sources.openapi.files import beside
from toolwire.toolbox._sources.openapi.keywords import (
    ANNOTATIONS,
    COMBINATORS,
    ONE_SCHEMA,
    PLAIN,
    described,
    leave_slips_to_the_server,
    modernise,
    types_of,
    with_null,
)
from toolwire.toolbox._sources.openapi.limits import MAX_DEPTH

T = TypeVar("T")

_MAX_READINGS = 64
"""Of one definition. Their number can double with each level of a document."""
_NOTHING: frozenset[str] = frozenset()

_TagValues = dict[str | Address, list[str | None]]
"""By a schema's name or address. None stands for every value that is not listed."""


class _Reading(NamedTuple):
    """One reading of a referenced schema."""

    address: Address
    hidden: frozenset[str]
    """Its properties that the schemas it is combined with mark `readOnly`."""
    extended: bool
    """Whether it is read as the base of another schema: open, and without its heirs' union."""
    defaults: bool
    """Whether its defaults are kept."""


def _remembered(method: Callable[["Schemas", Any], T]) -> Callable[["Schemas", Any], T]:
    """Computes a fact about a schema once, however many others refer to that schema."""

    @wraps(method)
    def remembering(self: "Schemas", schema: Any) -> T:
        key = (method.__name__, id(schema))
        if key not in self._facts:
            self._facts[key] = schema, method(self, schema)  # Held, so that its `id` stays its own.
        fact: T = self._facts[key][1]
        return fact

    return remembering


class Schemas:
    """The schemas of one document.

    Each definition is converted once, whichever operations reach it.
    """

    def __init__(self, document: Document) -> None:
        self.document = document
        self._names: dict[_Reading, str] = {}
        self._stems: Counter[str] = Counter()
        self._readings: Counter[Address] = Counter()
        self._facts: dict[tuple[str, int], tuple[Node, Any]] = {}
        self._converted: dict[_Reading, Part] = {}
        self.definitions = Definitions()

    def convert(
        self, schema: Any, *, defaults: bool = True, hidden: frozenset[str] = _NOTHING
    ) -> Part:
        """A parameter's or a body's schema, with a reference at its top written out.

        The result may be shared.
        """
        if not _is_bare_reference(schema):
            return self._part(schema, hidden, False, defaults)
        said: Node = {}  # The annotations beside the references. The outermost win.
        for _ in range(MAX_DEPTH):
            said = self.document.with_prose(schema) | said
            del said["$ref"]
            target = self.document.target(schema["$ref"])
            if not _is_bare_reference(target):
                break
            schema = target
        else:
            raise SchemaError("a schema's $ref is circular, with nothing in between")
        if said.keys() - {"description"} and isinstance(target, dict):
            return self._part(target | said, hidden, False, defaults)
        address = self.document.address(schema["$ref"])
        part = self._read(_Reading(address, hidden, False, defaults), target)
        if not said:
            return part
        return Part(described(part.schema, said.get("description")), part.uses)

    def name(self, reading: _Reading, target: object) -> str:
        """The name in `$defs` of one reading of `target`."""
        if reading in self._names:
            return self._names[reading]
        address = reading.address
        self._readings[address] += 1
        if reading.hidden and self._readings[address] > _MAX_READINGS:
            raise SchemaError(
                f"#{address.pointer} is combined with too many sets of readOnly properties"
            )
        name = re.sub(r"[^A-Za-z0-9_]+", "_", address.name) or "_"
        self._stems[name] += 1
        if self._stems[name] > 1:
            name = f"{name}-{self._stems[name]}"
        self._names[reading] = name
        self.definitions.declare(name, partial(self._read, reading, target))
        return name

    def parts(self, schema: object, through: tuple[str, ...] = ("allOf",)) -> Iterator[Node]:
        """`schema`, and what its references and the combinators `through` apply to its value."""
        if isinstance(schema, dict) and "$ref" not in schema and schema.keys().isdisjoint(through):
            yield schema  # Most schemas stand alone.
            return
        level = [schema]
        seen = set()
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
            if not below:
                return
            level = below
        raise SchemaError(f"a chain of references and combinators is more than {MAX_DEPTH} long")

    def alternatives(self, schema: object) -> Iterator[Node]:
        """Every schema that may apply to a value of `schema`."""
        return self.parts(schema, COMBINATORS)

    def members(self, schema: object) -> dict[str, list[Any]]:
        """The schemas that may apply to each property of an object."""
        members: dict[str, list[Any]] = {}
        for part in self.alternatives(schema):
            for name, member in properties_of(part).items():
                members.setdefault(name, []).append(member)
        return members

    def required(self, schema: object) -> set[str]:
        """The properties that every value of `schema` has."""
        return {name for part in self.parts(schema) for name in _required_in(part)}

    def is_structured(self, schema: object, kinds: tuple[str, ...] = ("object", "array")) -> bool:
        """Whether the only types that `schema` names are among `kinds`.

        Properties imply an object.
        """
        types: set[str] = set()
        for part in self.alternatives(schema):
            if named := types_of(part):
                types.update(map(str, named))
            elif "properties" in part:
                types.add("object")
        types.discard("null")
        return bool(types) and types.issubset(kinds)

    def read_only(self, schema: object) -> frozenset[str]:
        """The properties of `schema` that only the server sets."""
        return _NOTHING.union(*map(self._own_read_only, self.parts(schema)))

    @_remembered
    def _own_read_only(self, schema: Node) -> list[str]:
        members = properties_of(schema).items()
        return [
            name
            for name, member in members
            if any(each.get("readOnly") is True for each in self.parts(member))
        ]

    @_remembered
    def named(self, schema: object) -> set[str]:
        """The properties that `schema` may declare or require."""
        parts = self.alternatives(schema)
        return {name for part in parts for name in [*properties_of(part), *_required_in(part)]}

    @_remembered
    def heirs(self, base: Node) -> set[int]:
        """The `id`s of the parts of a union's members that extend it, as OpenAPI inherits."""
        heirs = set()
        for member in expect(base.get("oneOf") or base.get("anyOf"), list, "a union"):
            lineage = {id(part) for part in self.parts(member)}
            if id(base) in lineage:
                heirs |= lineage - {id(base)}
        return heirs

    def extends(self, schema: Node) -> bool:
        """Whether the `allOf` of `schema` adds to a base, and does not merely wrap one."""
        parts = list(self.parts(schema))
        if sum("properties" in part for part in parts) > 1:
            return True
        return any(id(schema) in self.heirs(part) for part in parts)

    def _read(self, reading: _Reading, target: object) -> Part:
        if reading not in self._converted:
            _, hidden, extended, defaults = reading
            self._converted[reading] = self._part(target, hidden, extended, defaults)
        return self._converted[reading]

    def _part(self, schema: object, hidden: frozenset[str], extended: bool, defaults: bool) -> Part:
        converter = _Converter(self, defaults)
        return Part(converter.convert(schema, hidden, extended), tuple(converter.used))


class _Converter:
    """Converts one schema, and notes the definitions that it refers to."""

    def __init__(self, schemas: Schemas, defaults: bool) -> None:
        self.used: dict[str, None] = {}
        self._schemas = schemas
        self._defaults = defaults

    def convert(
        self, schema: object, hidden: frozenset[str] = _NOTHING, extended: bool = False
    ) -> Any:
        """Keywords that say nothing about a request, such as `xml` and `x-*`, are left behind."""
        if isinstance(schema, bool):
            return schema
        schema = self._schemas.document.with_prose(expect(schema, dict, "a schema"))
        nullable = schema.get("nullable") is True or schema.get("x-nullable") is True
        if "$ref" in schema and not self._schemas.document.has_json_schema:
            schema = {
                key: value for key, value in schema.items() if key == "$ref" or key in ANNOTATIONS
            }
        if schema.keys() & {"properties", "allOf", "$ref"} and not _is_bare_reference(schema):
            hidden |= self._schemas.read_only(schema)
        result: Node = {}
        if not extended and "allOf" in schema and self._schemas.extends(schema):
            extended = True
            # Generators close each class of a hierarchy, which forbids the others' properties.
            if any(map(_is_closed, self._schemas.parts(schema))):
                result["unevaluatedProperties"] = False
        if extended:
            schema = self._as_base(schema)
        for key, value in schema.items():
            if key in PLAIN:
                if value is not None or key in ("const", "default"):
                    result[key] = _plain(value)
            elif value is not None:
                result |= self._applicator(key, value, hidden, extended)
        if isinstance(schema.get("items"), list) and schema.get("additionalItems") is not None:
            result["items"] = self.convert(schema["additionalItems"])
        unions = result.keys() & {"oneOf", "anyOf"}
        if "discriminator" in schema and len(unions) == 1:
            # The discriminator picks the member, so authors let members overlap.
            (key,) = unions
            result["anyOf"] = self._tagged(schema[key], result.pop(key), schema["discriminator"])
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

    def _tagged(self, members: list[Any], converted: list[Any], discriminator: object) -> list[Any]:
        """A union's members with their tags, where only the discriminator's `mapping` has them."""
        references = [each.get("$ref") if isinstance(each, dict) else None for each in members]
        sibling = next(filter(None, references), None)
        if sibling is None or not isinstance(discriminator, dict):
            return converted
        name = str(discriminator.get("propertyName"))
        values_of = self._tag_values(discriminator, sibling)
        tagged = []
        for reference, member, schema in zip(references, members, converted, strict=True):
            if reference is not None:
                values = values_of[self._schemas.document.address(reference)]
                values = list(dict.fromkeys(values + values_of[reference.rpartition("/")[2]]))
                if self._is_free_text(member, name) and values and None not in values:
                    schema = schema | {"properties": {name: {"enum": values}}}
            tagged.append(schema)
        return tagged

    def _tag_values(self, discriminator: Node, sibling: str) -> _TagValues:
        """`sibling` is a reference in the same file as the discriminator."""
        mapping = expect(discriminator.get("mapping"), dict, "a mapping")
        values_of: _TagValues = defaultdict(list)
        for value, target in [*mapping.items(), (None, discriminator.get("defaultMapping"))]:
            if not isinstance(target, str):
                continue
            tag = None if value is None else str(value)
            values_of[target].append(tag)
            with suppress(SchemaError):
                values_of[self._schemas.document.address(beside(target, sibling))].append(tag)
        return values_of

    def _is_free_text(self, schema: Node, name: str) -> bool:
        """Whether the property `name` is any string."""
        parts = self._schemas.parts
        declared = (properties_of(part).get(name) for part in parts(schema))
        rules = ChainMap(*(part for each in declared for part in parts(each)))
        return rules.get("type") == "string" and not rules.keys() & {"enum", "const", "readOnly"}

    def _applicator(self, key: str, value: object, hidden: frozenset[str], extended: bool) -> Node:
        """What a keyword that holds schemas or names becomes."""
        match key:
            case "$ref":
                return {key: self._reference(value, hidden, extended)}
            case "properties":
                members = expect(value, dict, key).items()
                shown = {str(name): member for name, member in members if name not in hidden}
                return {key: self._by_name(shown)}
            case "required" if isinstance(value, list):
                names = dict.fromkeys(map(str, value))
                return {key: [name for name in names if name not in hidden]}
            case "allOf" | "anyOf" | "oneOf" if value != []:
                is_base = extended and key == "allOf"
                listed = expect(value, list, key)
                return {key: [self.convert(member, hidden, is_base) for member in listed]}
            case "prefixItems" | "items" if value == []:
                return {}
            case "prefixItems" | "items" if isinstance(value, list):
                return {"prefixItems": [self.convert(member) for member in value]}
            case "patternProperties" | "dependentSchemas":
                return {key: self._by_name(expect(value, dict, key))}
            case _ if key in ONE_SCHEMA:
                return {key: self.convert(value)}
        return {}

    def _by_name(self, members: Node) -> Node:
        return {name: self.convert(member) for name, member in members.items()}

    def _reference(self, reference: object, hidden: frozenset[str], extended: bool) -> str:
        target = self._schemas.document.target(reference)
        # Keep only what changes the definition, so that most uses share one.
        extended = extended and any(
            _is_closed(part) or self._schemas.heirs(part) for part in self._schemas.parts(target)
        )
        if hidden:
            hidden -= self._schemas.read_only(target)
        if hidden:
            hidden &= self._schemas.named(target)
        address = self._schemas.document.address(reference)
        name = self._schemas.name(_Reading(address, hidden, extended, self._defaults), target)
        self.used[name] = None
        return f"#/$defs/{name}"


def properties_of(schema: Node) -> Node:
    return expect(schema.get("properties"), dict, "properties")


def _plain(value: object) -> object:
    """A document that is given as data may hold anything, such as a date."""
    if type(value) is str and value.isascii():
        return value
    return plain_data(value)


def _is_bare_reference(schema: object) -> bool:
    return isinstance(schema, dict) and "$ref" in schema and schema.keys() <= ANNOTATIONS | {"$ref"}


def _is_closed(schema: Node) -> bool:
    return schema.get("additionalProperties") is False


def _required_in(schema: Node) -> list[str]:
    required = schema.get("required")
    return [str(name) for name in required] if isinstance(required, list) else []
