"""A route's arguments as a declaration: the model reads their JSON Schema, and the app's types have
the last word.

Imports the `fastapi` extra.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any

import pydantic
from pydantic_core import InitErrorDetails, PydanticCustomError, core_schema

from toolwire import SchemaError, ValidationError, Validator
from toolwire._native import Issue
from toolwire.toolbox._sources.fastapi.app_types import AppType, Path
from toolwire.toolbox._sources.openapi.document import Node

_SURELY_SHALLOW = 16
"""Classes. A Python declaration cannot nest as deeply as a JSON Schema, which then has to do alone.
"""


def judged_by(types: Mapping[Path, AppType], schema: Node) -> Any:
    """`types` are by the path of their argument, such as `("query", "page")` and `("body",)`."""
    declaration = Annotated[Any, _Judged(schema, types)]
    if len(schema.get("$defs", ())) > _SURELY_SHALLOW:
        try:
            Validator(declaration)
        except (SchemaError, RecursionError):
            return schema
    return declaration


class _Judged:
    """A Pydantic type, because toolwire leaves the verdict on one to Pydantic, whatever its JSON
    Schema says.
    """

    def __init__(self, schema: Node, types: Mapping[Path, AppType]) -> None:
        self._schema = schema
        self._types = types

    def __reduce__(self) -> tuple[Any, ...]:
        return _Judged, (
            self._schema,
            {},
        )  # A route does not pickle, so the copy goes by the schema alone.

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(self._validate)

    def __get_pydantic_json_schema__(self, core: Any, handler: Any) -> Any:
        schema, generator = dict(self._schema), handler.generate_json_schema
        definitions = schema.pop("$defs", {})
        # Pydantic chooses the names of definitions itself.
        places = {
            f"#/$defs/{name}": generator.get_cache_defs_ref_schema(name) for name in definitions
        }
        references = {old: reference["$ref"] for old, (_, reference) in places.items()}
        for (name, _), definition in zip(places.values(), definitions.values(), strict=True):
            generator.definitions[name] = _redirected(definition, references)
        return _redirected(schema, references)

    def _validate(self, arguments: Any) -> Any:
        try:
            return self._by_schema.validate(arguments)
        except ValidationError as error:
            issues = self._upheld(error.issues, arguments)
        if issues:
            raise pydantic.ValidationError.from_exception_data(
                "arguments", [*map(_details, issues)]
            )
        return arguments

    def _upheld(self, issues: list[Issue], arguments: Any) -> list[Issue]:
        """The schema's issues that the app's types agree with."""
        try:
            self._by_outline.validate(arguments)
        except ValidationError as error:
            return error.issues
        upheld = []
        for place, app_type in self._types.items():
            holder = arguments if len(place) == 1 else arguments.get(place[0], {})
            if place[-1] in holder and (faults := app_type.faults(holder[place[-1]])):
                here = [issue for issue in issues if issue.path[: len(place)] == place]
                agreed = [
                    issue
                    for issue in here
                    if any(_meet(issue.path[len(place) :], each) for each in faults)
                ]
                # A full list of issues may not have come as far as this argument.
                upheld += agreed or here or self._issues_of(place, holder[place[-1]])
        return upheld

    def _issues_of(self, place: Path, value: Any) -> list[Issue]:
        schema = self._schema
        for name in place:
            schema = schema["properties"][name]
        try:
            Validator(schema | {"$defs": self._schema.get("$defs", {})}).validate(value)
        except ValidationError as error:
            return [
                Issue((*place, *issue.path), issue.code, issue.message) for issue in error.issues
            ]
        return []

    @cached_property
    def _by_schema(self) -> Validator[Any]:
        return Validator(self._schema)

    @cached_property
    def _by_outline(self) -> Validator[Any]:
        """Checks all that has no type in the app: which arguments there are, and those that only
        its document has.
        """

        def outline(schema: Node, place: Path) -> Node:
            if place in self._types:
                return {}
            if len(place) > 1 or place == ("body",):
                return schema
            members = schema["properties"].items()
            return schema | {
                "properties": {name: outline(each, (*place, name)) for name, each in members}
            }

        return Validator(outline(self._schema, ()))


def _redirected(node: Any, references: dict[str, str]) -> Any:
    if isinstance(node, list):
        return [_redirected(item, references) for item in node]
    if not isinstance(node, dict):
        return node
    copy = {key: _redirected(value, references) for key, value in node.items()}
    return (
        copy | {"$ref": references[node["$ref"]]} if str(node.get("$ref")) in references else copy
    )


def _meet(path: Path, location: Path) -> bool:
    """Whether an issue and an error are about one place.

    Pydantic's location also names the members of unions.
    """
    steps = iter(location)
    return all(step in steps for step in path) or path[: len(location)] == location


def _details(issue: Issue) -> InitErrorDetails:
    return {
        "type": PydanticCustomError(issue.code, issue.message),
        "loc": issue.path,
        "input": None,
    }
