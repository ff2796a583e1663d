"""A declaration as the JSON Schema that the core compiles."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from toolwire._errors import SchemaError
from toolwire._native import is_definition


class Declared(NamedTuple):
    """A declaration's JSON Schema, with the name and the description that it gives itself."""

    schema: Any
    hooks: list[Any] | None
    """The objects that the bindings of a Python declaration point to."""
    name: str | None
    description: str | None


def is_json_schema(declaration: object) -> bool:
    return isinstance(declaration, dict | bool | Mapping)


def declared_by(declaration: Any) -> Declared:
    """Reads a class, table, function, annotation or JSON Schema."""
    # A route's declaration has its schema ready. In stored pickles it stands inside `Annotated`.
    for own in (declaration, *getattr(declaration, "__metadata__", ())):
        if hasattr(type(own), "__toolwire_declared__"):
            declared: Declared = own.__toolwire_declared__()
            return declared
    if not is_json_schema(declaration):
        # Imported on first use, as it brings in `inspect` and more.
        from toolwire._declarations import translate

        return Declared(*translate(declaration))
    if isinstance(declaration, bool):
        return Declared(declaration, None, None, None)
    if isinstance(declaration, dict):
        return _declared_by_schema(declaration)
    return _declared_by_schema(dict(declaration))


def _declared_by_schema(schema: dict[str, Any]) -> Declared:
    if is_definition(schema):
        raise SchemaError(
            "this is a tool definition, not a schema: read as one, it would accept everything; "
            "pass the ToolSpec itself to assert_dto, or the definition's parameters"
        )
    title = schema.get("title")
    if not isinstance(title, str):
        title = None
    return Declared(schema, None, title, None)
