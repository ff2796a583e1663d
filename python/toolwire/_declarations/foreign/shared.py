"""What is taken from either library."""

from collections.abc import Callable
from typing import Any, NamedTuple

from toolwire._declarations.bindings import BINDING, Schema, bind
from toolwire._declarations.definitions import Definitions
from toolwire._declarations.docstrings import docs_of
from toolwire._declarations.field import Field
from toolwire._declarations.visibility import check_buildable, has_secret_default, visible_fields
from toolwire._errors import SchemaError


class Foreign(NamedTuple):
    schema: Schema
    definitions: dict[str, Schema]
    validate: Callable[[str], Any]

    def adopt(self, definitions: Definitions) -> Schema:
        """A copy of the schema whose references point into `definitions`."""

        def adopted(schema: Schema) -> Schema:
            result: Schema = {}
            if (name := _target(schema)) is not None:
                result = definitions.reference((id(self), name), name, lambda: adopted(self.definitions[name]))
            result.update(self._with_subschemas(schema, adopted, ()))
            return result

        return adopted(self.schema)

    def _standalone(self, schema: Schema, open_names: tuple[str, ...]) -> Schema:
        """The schema of JSON in a string. The core does not look inside, so it has no references or bindings."""
        if hidden := schema.get(BINDING, {}).get("hidden"):
            raise SchemaError(f"{hidden[0]} is hidden, but a call could set it in a string that holds JSON")
        result = self._with_subschemas(schema, lambda each: self._standalone(each, open_names), open_names)
        result.pop(BINDING, None)
        if (name := _target(schema)) is None or name in open_names:
            return result
        return self._standalone(self.definitions[name], (*open_names, name)) | result

    def _with_subschemas(
        self, schema: Schema, convert: Callable[[Schema], Schema], open_names: tuple[str, ...]
    ) -> Schema:
        """A copy without its reference, and with each subschema converted."""

        def each(value: Any) -> Any:
            if isinstance(value, list):
                return [each(item) for item in value]
            return convert(value) if isinstance(value, dict) else value

        result: Schema = {}
        for keyword, value in schema.items():
            if keyword in ("properties", "patternProperties"):
                result[keyword] = {name: each(member) for name, member in value.items()}
            elif keyword == "contentSchema":
                result[keyword] = self._standalone(value, open_names)
            elif keyword in ("default", "examples", "enum", "const", BINDING):
                result[keyword] = value
            elif keyword not in ("$ref", "discriminator"):
                result[keyword] = each(value)
        return result


def _target(schema: Schema) -> str | None:
    return schema["$ref"].removeprefix("#/$defs/") if "$ref" in schema else None


def as_clause(message: str) -> str:
    """A library's sentence in the style of our own messages. An acronym keeps its case."""
    return message if message[:2].isupper() else message[:1].lower() + message[1:]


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
            if has_secret_default(field):
                schema["properties"][shown].pop("default", None)
            if field.name in described:
                schema["properties"][shown].setdefault("description", described[field.name])
    if not is_open:
        schema["additionalProperties"] = False
    bind(schema, hidden=hidden, aliases=aliases)
