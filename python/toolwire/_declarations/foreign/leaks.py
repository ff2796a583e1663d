"""The ways around a hidden field that a library's schema may leave open.

A class's schema refuses the keys of its hidden fields. That is not enough where the user has
replaced the schema, where a union lets the library pick another member than the one that was
checked, or where an example spells out a value.
"""

from collections.abc import Iterator
from itertools import permutations, product
from typing import Any

from toolwire._declarations.bindings import BINDING, Schema
from toolwire._declarations.definitions import target_of
from toolwire._errors import SchemaError
from toolwire._records import Field, Record

# Notes that one pass leaves in a schema for the next. `close_leaks` removes them.
_GUARDS = "x-toolwire-guards"
_EXPECTS = "x-toolwire-expects"
_OTHER_KEY = "\0any other key"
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


def expect_guards(schema: Schema, hidden: list[tuple[Record, Field]], where: str) -> None:
    """Notes that `schema` must refuse each of these hidden fields."""
    if hidden:
        schema[_EXPECTS] = [where, *(f"{record.name}.{field.name}" for record, field in hidden)]


def close_leaks(root: Schema, definitions: dict[str, Schema]) -> None:
    """Drops the samples that may show a hidden value, and refuses what lets a call set one."""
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
            sampled = _keys_in(schema[keyword])
            if sampled and (guarded or sampled & keys):
                del schema[keyword]
        if guarded and "discriminator" not in schema:
            _check_union(document, schema)
    for schema in schemas:
        schema.pop(_GUARDS, None)
        schema.pop(_EXPECTS, None)


def _check_union(document: "_Document", schema: Schema) -> None:
    for built, checked in permutations(_choices(schema), 2):
        if label := document.settable_field(built, checked, set()):
            raise SchemaError(
                f"{label} is hidden, but a call could set it through another member of its union; "
                "give the members a tag"
            )


def _choices(schema: Schema) -> list[Any]:
    return [*schema.get("anyOf", ()), *schema.get("oneOf", ())]


def _aliases(schema: Schema) -> dict[str, str]:
    aliases: dict[str, str] = schema.get(BINDING, {}).get("aliases", {})
    return aliases


def _refused(schema: Schema) -> list[str]:
    keys: list[str] = schema.get(BINDING, {}).get("hidden", [])
    return keys


def _keys_in(value: Any) -> set[str]:
    if isinstance(value, dict):
        return set(value).union(*map(_keys_in, value.values()))
    if isinstance(value, list | tuple):
        return set().union(*map(_keys_in, value))
    return set()


def _under(schema: Schema, key: str) -> Any:
    """The schema of what an object holds under `key`; False if it holds nothing there."""
    if key in _refused(schema):
        return False
    key = _aliases(schema).get(key, key)
    return schema.get("properties", {}).get(key, schema.get("additionalProperties", True))


def _items(schema: Schema) -> list[Any]:
    is_full = len(schema.get("prefixItems", ())) == schema.get("maxItems")
    return [*schema.get("prefixItems", ()), False if is_full else schema.get("items", True)]


def _values(schema: Schema) -> list[Any]:
    """The only values that a schema takes. Empty if it does not list them."""
    return [schema["const"]] if "const" in schema else schema.get("enum", [])


class _Document:
    def __init__(self, definitions: dict[str, Schema]) -> None:
        self._definitions = definitions

    def _target(self, schema: Schema) -> Schema | None:
        return self._definitions.get(target_of(schema))

    def below(self, root: Schema) -> Iterator[Schema]:
        """`root` and each schema that it reaches, once."""
        seen = set()
        pending: list[Any] = [root]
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
        inner = _choices(schema) if target is None else [target]
        if not inner:
            return [schema]
        return [each for member in inner for each in self._members(member)]

    def settable_field(self, built: Any, checked: Any, seen: set[tuple[int, int]]) -> str | None:
        """A hidden field of `built` that the library could set from a value that fits `checked`."""
        if (id(built), id(checked)) in seen:
            return None
        seen.add((id(built), id(checked)))
        guarded = filter(self.guarded, self._members(built))
        for ours, theirs in product(guarded, self._members(checked)):
            is_same_type = theirs.get("type") in (None, ours.get("type"))
            if ours is theirs or not is_same_type or _values(theirs):
                continue
            if ours.get("type") == "array":
                pairs = list(product(_items(ours), _items(theirs)))
            elif self._are_apart(ours, theirs):
                continue
            elif _GUARDS in ours and any(
                _under(theirs, key) is not False for key in _refused(ours)
            ):
                return str(ours[_GUARDS][0])
            else:
                keys = [*ours.get("properties", ()), *_aliases(ours), *theirs.get("properties", ())]
                pairs = [(_under(ours, key), _under(theirs, key)) for key in (*keys, _OTHER_KEY)]
            for pair in pairs:
                if label := self.settable_field(*pair, seen):
                    return label
        return None

    def _are_apart(self, built: Schema, checked: Schema) -> bool:
        """Whether the library is sure to refuse, as `built`, each object that fits `checked`."""
        for key in built.get("properties", ()):
            names = [key, *(alias for alias, name in _aliases(built).items() if name == key)]
            is_required = key in built.get("required", ())
            if is_required and all(_under(checked, name) is False for name in names):
                return True
            if is_required or key in checked.get("required", ()):
                ours = self._tags(_under(built, key))
                theirs = self._tags(_under(checked, key))
                if ours and theirs and not any(tag in theirs for tag in ours):
                    return True
        return False

    def _tags(self, schema: Any) -> list[Any]:
        """The only values that a schema takes, through references and unions."""
        listed = list(map(_values, self._members(schema)))
        return [value for values in listed for value in values] if all(listed) else []
