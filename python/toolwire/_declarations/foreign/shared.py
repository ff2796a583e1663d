"""What is taken from either library."""

from collections.abc import Callable
from typing import Any, NamedTuple

from toolwire._declarations.bindings import Schema, bind
from toolwire._declarations.docstrings import docs_of
from toolwire._declarations.field import Field
from toolwire._declarations.visibility import check_buildable, visible_fields


class Foreign(NamedTuple):
    schema: Schema
    definitions: dict[str, Schema]
    validate: Callable[[str], Any]


def restrict(schema: Schema, owner: Any, fields: list[Field], is_open: bool) -> None:
    """Takes the hidden fields out of the schema of a class, and closes it."""
    check_buildable(owner, fields)
    visible = visible_fields(owner, fields)
    hidden = [name for field in fields if field.hidden for name in (field.name, field.alias, *field.other_aliases)]
    hidden = [name for name in hidden if all(name != field.alias for field in visible)]
    schema["properties"] = {name: each for name, each in schema["properties"].items() if name not in hidden}
    description, described = docs_of(owner)
    schema.pop("description", None)
    if hidden:
        schema.pop("examples", None)
    if description:
        schema["description"] = description
    aliases: dict[str, str] = {}
    for field in visible:
        names = [field.alias, *field.other_aliases]
        shown = next((name for name in (*names, field.name) if name in schema["properties"]), None)
        if shown is not None:
            aliases |= {name: shown for name in names if name != shown}
            if field.name in described:
                schema["properties"][shown].setdefault("description", described[field.name])
    if not is_open:
        schema["additionalProperties"] = False
    bind(schema, hidden=hidden, aliases=aliases)
