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
from toolwire._records import Record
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
    shown = _rekey(schema, {field.name: paths[field.name] for field in visible})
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


def _rekey(schema: Schema, paths: Paths) -> dict[str, str]:
    """Renames each property that Pydantic shows under a key which it does not read.

    Returns the key of each field that has a property.
    """
    plain = {name: [path[0] for path in places if len(path) == 1] for name, places in paths.items()}
    taken = {key for keys in plain.values() for key in keys}
    shown = {}
    renamed = {}
    for name, keys in plain.items():
        if found := [key for key in keys if key in schema["properties"]]:
            shown[name] = found[0]
        elif name in schema["properties"] and name not in taken:
            shown[name] = renamed[name] = keys[0] if keys else name
    schema["properties"] = {
        renamed.get(key, key): each for key, each in schema["properties"].items()
    }
    if "required" in schema:
        schema["required"] = [renamed.get(key, key) for key in schema["required"]]
    return shown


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
