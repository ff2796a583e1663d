"""The schema of a class that a library reads: under its keys, and without hidden fields."""

from collections.abc import Mapping, Sequence

from toolwire._declarations.bindings import Schema, bind
from toolwire._declarations.docstrings import docs_of
from toolwire._declarations.foreign.leaks import expect_guards, mark_guards
from toolwire._declarations.secrets import Secrets
from toolwire._declarations.visibility import (
    check_buildable,
    has_secret_default,
    visible_fields,
)
from toolwire._errors import SchemaError
from toolwire._records import Field, Record
from toolwire._records.model import Path

Paths = Mapping[str, Sequence[Path]]
"""By field name, each place where the library looks for the field, in the order that it looks."""


def restrict(
    schema: Schema, record: Record, paths: Paths, secrets: Secrets, *, is_open: bool
) -> None:
    """Takes the hidden fields out of the schema of a class, and closes it unless it `is_open`."""
    check_buildable(record)
    visible = [field for field in visible_fields(record) if field.name in paths]
    refused = _hidden_keys(record, paths)
    description, described = docs_of(record.owner)
    schema.pop("description", None)
    if description:
        schema["description"] = description
    keys = keys_of(paths, visible)
    shown = {name: key for name, key in keys.items() if key in schema["properties"]}
    aliases: dict[str, str | None] = {}
    for field in visible:
        where = f"{record.name}.{field.name}"
        places = paths[field.name]
        hidden = secrets.within(record, field)
        if hidden and any(len(path) > 1 for path in places):
            raise SchemaError(
                f"{where}: it has hidden fields, which a call could set through its AliasPath"
            )
        if (key := shown.get(field.name)) is None:
            refused += [path[0] for path in places if hidden]
            continue
        member = schema["properties"][key]
        expect_guards(member, hidden, where)
        if has_secret_default(field):
            member.pop("default", None)
        if field.name in described:
            member.setdefault("description", described[field.name])
        if (key,) in places:
            aliases |= {
                path[0]: key if len(path) == 1 else None for path in places if path[0] != key
            }
    for field in visible:
        if field.name in shown and (shown[field.name],) not in paths[field.name]:
            _move(schema, shown[field.name], paths[field.name][0], set(shown.values()))
    schema["properties"] = {
        key: each for key, each in schema["properties"].items() if key not in refused
    }
    if "required" in schema:
        schema["required"] = [key for key in schema["required"] if key not in refused]
    if not is_open or record.hides_extra:
        schema["additionalProperties"] = False
    mark_guards(schema, record)
    bind(schema, hidden=refused, aliases=aliases)


def _hidden_keys(record: Record, paths: Paths) -> list[str]:
    fields = record.fields
    readers = {
        path[0]: field.name
        for field in fields
        if not field.hidden
        for path in paths.get(field.name, ())
    }
    keys: list[str] = []
    for field in (field for field in fields if field.hidden):
        own = [path[0] for path in paths.get(field.name, ())]
        if shared := next((key for key in own if key in readers), None):
            raise SchemaError(
                f"{record.name}.{field.name} is hidden, but is read from {shared!r}, "
                f"as {readers[shared]} is"
            )
        keys += [key for key in (field.name, *own) if key not in readers and key not in keys]
    return keys


def keys_of(paths: Paths, fields: list[Field]) -> dict[str, str]:
    """By name, the first key that each field is read from.

    One that only an `AliasPath` leads to has its name, if that is no other field's key.
    """
    names = [field.name for field in fields if field.name in paths]
    keys = {name: path[0] for name in names for path in reversed(paths[name]) if len(path) == 1}
    return {name: name for name in names if name not in keys.values()} | keys


def _move(schema: Schema, key: str, path: Path, fields: set[str]) -> None:
    """Moves a property to the end of the `AliasPath` that alone leads to it."""
    if any(isinstance(step, int) and step < 0 for step in path):
        schema["properties"].setdefault(path[0], {})
        return
    member = schema["properties"].pop(key)
    if is_required := key in schema.get("required", ()):
        schema["required"].remove(key)
    if path[0] != key and path[0] in fields:
        return  # It is a part of another field, which describes it.
    for step in path:
        if isinstance(step, str):
            schema.setdefault("type", "object")
            if is_required and step not in schema.setdefault("required", []):
                schema["required"].append(step)
            schema = schema.setdefault("properties", {}).setdefault(step, {})
        else:
            schema.setdefault("type", "array")
            items = schema.setdefault("prefixItems", [])
            items += [{} for _ in range(len(items), step + 1)]
            if is_required:
                schema["minItems"] = len(items)
            schema = items[step]
    schema.update(member)
