"""Judging a call by the route's own types, as a controller's call is judged by its parameters.

The app's JSON Schema only approximates them: it has no validators, and no bounds on a `Decimal`.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from toolwire._errors import SchemaError, ValidationError
from toolwire._native import Issue
from toolwire._validator import Validator
from toolwire.toolbox._sources.openapi.document import Node
from toolwire.toolbox._sources.openapi.judged import Judged
from toolwire.toolbox._sources.openapi.numbers import exact_numbers, read_json, rounded, to_json

ArgumentPath = tuple[str, ...]
"""Where a value is in the arguments, such as `("query", "page")` or `("body",)`."""

_MOST_ISSUES = 20


@dataclass
class RouteType:
    """The type of one value of a call."""

    annotation: Any
    place: ArgumentPath
    is_json: bool = False
    """True if the app reads the value from JSON, and not from text."""

    @cached_property
    def validator(self) -> Validator[Any] | None:
        """None if we cannot read the type. The app's schema must then do alone."""
        try:
            return Validator(self.annotation)
        except SchemaError:
            return None

    @property
    def places(self) -> list[ArgumentPath]:
        """The values that it judges."""
        return [self.place]

    def issues(self, value: object, schema: Node) -> list[Issue]:
        """What is wrong with the value at its place, whose schema is `schema`."""
        if self.validator is None:
            return []
        try:
            built = self.validator.validate_json(to_json(value))
            long_numbers = exact_numbers(value) if self.is_json else []
            # FastAPI reads a JSON number as a float, even for a `Decimal`.
            if long_numbers and built != self.validator.validate(rounded(value)):
                message = "this number would be rounded; give it as a string"
                return [Issue(path, "too_precise", message) for path in long_numbers]
        except ValidationError as error:
            return error.issues
        except Exception:
            # A validator may need the request's context. The app runs it again, and has that.
            return []
        return []


@dataclass
class GroupType(RouteType):
    """A model whose fields are parameters of their own, or fields of a form."""

    keys: Mapping[str, str] = field(default_factory=dict)
    """By the name of each argument, the key under which the model reads it."""
    has_other_fields: bool = False
    """True if it also reads something that is not judged here, such as a file."""

    @property
    def places(self) -> list[ArgumentPath]:
        return [(*self.place, name) for name in self.keys]

    def issues(self, value: object, schema: Node) -> list[Issue]:
        if not isinstance(value, dict):
            return []
        names = {key: name for name, key in self.keys.items()}
        given = {key: value[name] for key, name in names.items() if name in value}
        # What `init` sets is missing here, so the model as a whole cannot be judged without it.
        offered = schema.get("properties", self.keys)
        is_whole = not self.has_other_fields and all(name in offered for name in self.keys)
        issues = []
        for issue in super().issues(given, schema):
            path = issue.path
            if is_whole or (path and path[0] in given):
                renamed = [names.get(str(key), key) for key in path[:1]]
                issues.append(Issue((*renamed, *path[1:]), issue.code, issue.message))
        return issues


@dataclass
class RouteTypes:
    """All that a route says about its arguments."""

    types: list[RouteType] = field(default_factory=list)
    hidden_fields: set[str] = field(default_factory=set)
    """The keys of its form that no call may set."""

    def declaration(self, schema: Node) -> Judged:
        """The model reads `schema`, and these types have the last word."""
        return Judged(schema, _Judge(schema, self))


class _Judge:
    def __init__(self, schema: Node, route: RouteTypes) -> None:
        self._schema = schema
        self._route = route

    def __call__(self, text: bytes) -> list[Issue]:
        arguments = read_json(text)
        try:
            self._outline.validate_json(text)
        except ValidationError as error:
            return error.issues
        issues = {str(issue): issue for issue in self._issues(arguments)}
        return list(issues.values())[:_MOST_ISSUES]

    def _issues(self, arguments: Node) -> Iterator[Issue]:
        if isinstance(body := arguments.get("body"), dict):
            for key in sorted(self._route.hidden_fields & body.keys()):
                yield Issue(("body", key), "unknown_key", "unknown key")
        for each in self._route.types:
            holder = arguments
            schema = self._schema
            *groups, name = each.place
            for group in groups:
                holder = holder.get(group) or {}
                schema = schema["properties"].get(group, {})
            if isinstance(holder, dict) and name in holder:
                own_schema = schema.get("properties", {}).get(name, {})
                for issue in each.issues(holder[name], own_schema):
                    yield Issue((*each.place, *issue.path), issue.code, issue.message)

    @cached_property
    def _outline(self) -> Validator[Any]:
        """Checks which arguments there are, and those that have no type in the route."""
        schema = self._schema
        for each in self._route.types:
            for place in each.places if each.validator else ():
                schema = _without_rules(schema, place)
        return Validator(schema)


def _without_rules(schema: Node, place: ArgumentPath) -> Node:
    """A copy of `schema` that takes any value at `place`."""
    if not place:
        return {}
    properties = schema.get("properties", {})
    name = place[0]
    if name not in properties:
        return schema
    return schema | {"properties": properties | {name: _without_rules(properties[name], place[1:])}}
