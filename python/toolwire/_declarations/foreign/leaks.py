"""The ways around a hidden field that a library's schema may leave open.

A class's schema refuses the keys of its hidden fields. That is not enough where the user has
replaced the schema, where a union lets the library pick another member than the one that was
checked, or where an example spells out a value.
"""

from collections.abc import Iterator
from itertools import permutations
from typing import Any

from toolwire._declarations.bindings import BINDING, Schema
from toolwire._errors import SchemaError
from toolwire._records import Record, hidden_within

# Notes that one pass leaves in a schema for the next. `close_leaks` removes them.
_GUARDS, _EXPECTS = "x-toolwire-guards", "x-toolwire-expects"
_NAMED = ("properties", "patternProperties")
_LISTED = ("anyOf", "oneOf", "allOf", "prefixItems")
_SINGLE = (
    "items",
    "additionalProperties",
    "propertyNames",
    "contentSchema",
    "not",
    "if",
    "then",
    "else",
    "contains",
)
_NO_SAMPLES = {
    *_NAMED,
    *_LISTED,
    *_SINGLE,
    BINDING,
    _GUARDS,
    _EXPECTS,
    "type",
    "required",
    "enum",
    "discriminator",
}


def mark_guards(schema: Schema, record: Record) -> None:
    """Notes that `schema` refuses the hidden fields of `record`."""
    if labels := [f"{record.name}.{field.name}" for field in record.fields if field.hidden]:
        schema[_GUARDS] = labels


def expect_guards(schema: Schema, annotation: Any, where: str) -> None:
    """Notes that `schema` must refuse each hidden field within `annotation`."""
    if labels := [f"{record.name}.{field.name}" for record, field in hidden_within(annotation)]:
        schema[_EXPECTS] = [where, *labels]


def close_leaks(root: Schema, definitions: dict[str, Schema]) -> None:
    """Drops the defaults and examples that may show a hidden value, and refuses what would let a
    call set one.
    """
    document = _Document(definitions)
    schemas = list(document.below(root))
    if not any(_GUARDS in schema or _EXPECTS in schema for schema in schemas):
        return
    keys = {key for schema in schemas for key in _refused(schema)}
    for schema in schemas:
        guarded = document.guarded(schema)
        where, *expected = schema.get(_EXPECTS, [""])
        if unguarded := [label for label in expected if label not in guarded]:
            raise SchemaError(
                f"{where}: {unguarded[0]} is hidden, "
                "but this schema cannot keep a call from setting it"
            )
        for keyword in schema.keys() - _NO_SAMPLES:
            if _keys_in(schema[keyword]) if guarded else _keys_in(schema[keyword]) & keys:
                del schema[keyword]
        if guarded and "discriminator" not in schema:
            for built, checked in permutations(
                [*schema.get("anyOf", ()), *schema.get("oneOf", ())], 2
            ):
                if label := document.slips(built, checked, set()):
                    raise SchemaError(
                        f"{label} is hidden, "
                        "but a call could set it through another member of its union; "
                        "give the members a tag"
                    )
    for schema in schemas:
        schema.pop(_GUARDS, None)
        schema.pop(_EXPECTS, None)


def _refused(schema: Schema) -> list[str]:
    keys: list[str] = schema.get(BINDING, {}).get("hidden", [])
    return keys


def _keys_in(value: Any) -> set[str]:
    if isinstance(value, dict):
        return set(value).union(*map(_keys_in, value.values()))
    return set().union(*map(_keys_in, value)) if isinstance(value, list | tuple) else set()


def _under(schema: Schema, key: str) -> Any:
    """The schema of what an object holds under `key`; False if it holds nothing there."""
    if key in _refused(schema):
        return False
    key = schema.get(BINDING, {}).get("aliases", {}).get(key, key)
    return schema.get("properties", {}).get(key, schema.get("additionalProperties", True))


def _items(schema: Schema) -> list[Any]:
    is_full = len(schema.get("prefixItems", ())) == schema.get("maxItems")
    return [*schema.get("prefixItems", ()), False if is_full else schema.get("items", True)]


def _values(schema: Any) -> list[Any] | None:
    return (
        None
        if not isinstance(schema, dict)
        else [schema["const"]]
        if "const" in schema
        else schema.get("enum")
    )


class _Document:
    def __init__(self, definitions: dict[str, Schema]) -> None:
        self._definitions = definitions

    def _target(self, schema: Schema) -> Schema | None:
        return self._definitions.get(schema.get("$ref", "").removeprefix("#/$defs/"))

    def below(self, root: Schema) -> Iterator[Schema]:
        """`root` and each schema that it reaches, once."""
        seen, pending = set(), list[Any]([root])
        while pending:
            schema = pending.pop()
            if isinstance(schema, dict) and id(schema) not in seen:
                seen.add(id(schema))
                yield schema
                pending += [self._target(schema), *map(schema.get, _SINGLE)]
                pending += [each for keyword in _LISTED for each in schema.get(keyword, ())]
                pending += [each for keyword in _NAMED for each in schema.get(keyword, {}).values()]

    def guarded(self, schema: Schema) -> list[str]:
        return [label for each in self.below(schema) for label in each.get(_GUARDS, ())]

    def _members(self, schema: Any) -> list[Schema]:
        if not isinstance(schema, dict):
            return [{}] if schema else []
        target = self._target(schema)
        inner = [*schema.get("anyOf", ()), *schema.get("oneOf", ())] if target is None else [target]
        return [each for member in inner for each in self._members(member)] if inner else [schema]

    def slips(self, built: Any, checked: Any, seen: set[tuple[int, int]]) -> str | None:
        """A hidden field of `built` that the library could set from a value that
        passes `checked`.
        """
        if (id(built), id(checked)) in seen:
            return None
        seen.add((id(built), id(checked)))
        for ours in self._members(built):
            for theirs in self._members(checked) if self.guarded(ours) else ():
                if (
                    ours is theirs
                    or theirs.get("type") not in (None, ours.get("type"))
                    or _values(theirs)
                ):
                    continue
                if ours.get("type") == "array":
                    pairs = [(one, other) for one in _items(ours) for other in _items(theirs)]
                elif self._are_apart(ours, theirs):
                    continue
                elif _GUARDS in ours and any(
                    _under(theirs, key) is not False for key in _refused(ours)
                ):
                    return str(ours[_GUARDS][0])
                else:
                    keys = [*ours.get("properties", ()), *ours.get(BINDING, {}).get("aliases", ())]
                    keys += [*theirs.get("properties", ()), "\0any other key"]
                    pairs = [(_under(ours, key), _under(theirs, key)) for key in keys]
                if label := next(filter(None, (self.slips(*pair, seen) for pair in pairs)), None):
                    return label
        return None

    def _are_apart(self, built: Schema, checked: Schema) -> bool:
        """Whether the library is sure to refuse, as `built`, each object that passes `checked`."""
        aliases = built.get(BINDING, {}).get("aliases", {})
        for key in built.get("properties", ()):
            names = [key, *(alias for alias, name in aliases.items() if name == key)]
            if key in built.get("required", ()) and all(
                _under(checked, name) is False for name in names
            ):
                return True
            if key in built.get("required", ()) or key in checked.get("required", ()):
                ours, theirs = (
                    list(map(_values, self._members(_under(each, key))))
                    for each in (built, checked)
                )
                if (
                    ours
                    and theirs
                    and all(a and b and not any(v in b for v in a) for a in ours for b in theirs)
                ):
                    return True
        return False
