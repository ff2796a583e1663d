"""A type's JSON Schema as its library gives it, taken over into our own document."""

import decimal
import json
from collections.abc import Callable
from typing import Any, NamedTuple

from toolwire._declarations.bindings import BINDING, Schema
from toolwire._declarations.definitions import Definitions, target_of
from toolwire._declarations.foreign.leaks import close_leaks, expect_guards
from toolwire._declarations.scalars import as_json
from toolwire._declarations.secrets import Secrets
from toolwire._errors import SchemaError
from toolwire._native import Issue
from toolwire._records import UNSTATED

_DATA_KEYWORDS = ("examples", "example", "enum", "const")


class Foreign(NamedTuple):
    """The schema of a type as its library gives it, and the library's way to read a call."""

    schema: Schema
    definitions: dict[str, Schema]
    read: Callable[[bytes], Any]
    """The library's own reader of JSON."""
    issues_in: Callable[[Secrets, BaseException, Any], list[Issue] | None]
    """What an exception of `read` finds wrong with the data. None if it is no complaint."""
    secrets: Secrets
    is_direct: bool
    """True if the bindings in the schema build exactly what `read` would."""

    def explain(self, error: BaseException, text: bytes) -> list[Issue] | None:
        return self.issues_in(self.secrets, error, json.loads(text))

    def adopt(self, definitions: Definitions, where: str) -> Schema:
        """A copy of the schema whose references point into `definitions`.

        It neither shows nor takes a hidden field.
        """
        expect_guards(self.schema, self.secrets.hidden, where)
        close_leaks(self.schema, self.definitions)

        def adopted(schema: Schema) -> Schema:
            result: Schema = {}
            if name := target_of(schema):
                result = definitions.reference(
                    (id(self), name), name, lambda: adopted(self.definitions[name])
                )
            result.update(self._with_subschemas(schema, adopted, ()))
            return result

        return adopted(self.schema)

    def _standalone(self, schema: Schema, open_names: tuple[str, ...]) -> Schema:
        """The schema of JSON in a string.

        The core does not look inside, so it has no references or bindings.
        """
        if hidden := schema.get(BINDING, {}).get("hidden"):
            raise SchemaError(
                f"{hidden[0]} is hidden, but a call could set it in a string that holds JSON"
            )
        result = self._with_subschemas(
            schema, lambda each: self._standalone(each, open_names), open_names
        )
        result.pop(BINDING, None)
        name = target_of(schema)
        if not name or name in open_names:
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
            elif keyword == "default":
                # A default that JSON cannot hold, such as infinity, still applies.
                if (shown := as_json(value)) is not UNSTATED:
                    result[keyword] = shown
            elif keyword == "examples" and isinstance(value, list):
                result[keyword] = [shown for shown in map(as_json, value) if shown is not UNSTATED]
            elif keyword in _DATA_KEYWORDS or str(keyword).startswith("x-"):
                result[keyword] = value
            elif isinstance(value, decimal.Decimal):
                result[keyword] = int(value) if value == value.to_integral_value() else float(value)
            elif keyword not in ("$ref", "discriminator"):
                result[keyword] = each(value)
        return result


def has_step(data: Any, step: str | int) -> bool:
    """Whether JSON data has this key or this index."""
    if isinstance(data, list):
        return step in range(len(data))
    return isinstance(data, dict) and step in data


def as_clause(message: str) -> str:
    """A library's sentence in the style of our own messages. An acronym keeps its case."""
    return message if message[:2].isupper() else message[:1].lower() + message[1:]
