"""Reads one operation of a document: its arguments, and how each is written."""

import re
from contextlib import suppress
from typing import NamedTuple

from toolwire._errors import SchemaError
from toolwire.toolbox._sources.openapi import swagger
from toolwire.toolbox._sources.openapi.bodies import (
    Body,
    choose_body,
)
from toolwire.toolbox._sources.openapi.definitions import Part
from toolwire.toolbox._sources.openapi.document import Document, Node, expect
from toolwire.toolbox._sources.openapi.entries import Entry
from toolwire.toolbox._sources.openapi.init import Init
from toolwire.toolbox._sources.openapi.keywords import described, types_of
from toolwire.toolbox._sources.openapi.media_types import accepted_by, content_of
from toolwire.toolbox._sources.openapi.parameters import Style
from toolwire.toolbox._sources.openapi.paths import PLACEHOLDER
from toolwire.toolbox._sources.openapi.schemas import Schemas

GROUPS = {"path": "params", "query": "query", "header": "headers"}
"""The argument that holds the parameters of each location."""

_Declared = dict[tuple[str, str], Node]
"""Parameters by location and name. A header's name is in lower case."""

_LOCATIONS = frozenset({*GROUPS, "cookie", "querystring"})
_SWAGGER_LOCATIONS = _LOCATIONS | {"body", "formData"}
_UNDECLARED = {"schema": {"type": "string"}}
_TRANSPORT_HEADERS = frozenset(
    {
        "accept",
        "accept-encoding",
        "connection",
        "content-length",
        "content-type",
        "host",
        "transfer-encoding",
    }
)
# Many documents declare a credential as a plain header, with no security scheme.
_CREDENTIAL_HEADER = re.compile(
    r"authorization$|^cookie$|api[-_]?(key|token|secret)$|(auth|access)[-_]?token$"
)


class Parameter(NamedTuple):
    """One value that a call can give."""

    schema: Node
    required: bool
    style: Style = Style()


class Endpoint:
    """An operation that has been read. Making one raises `SchemaError` if it cannot be a tool."""

    def __init__(self, schemas: Schemas, entry: Entry) -> None:
        document = schemas.document
        self._schemas = schemas
        self._document = document
        self.entry = entry
        self.accept = accepted_by(entry.node, document)
        self._uses: dict[str, None] = {}
        """The definitions that the arguments refer to."""
        self.groups: dict[str, dict[str, Parameter]] = {group: {} for group in GROUPS.values()}
        self._wholes: dict[str, Parameter] = {}
        """The arguments that are one value each, and no group of parameters."""
        self.fixed_query: list[tuple[str, str]] = []

        declared = _declared(entry, document)
        self._read_path(declared)
        for (location, name), parameter in declared.items():
            if self._is_offered(location, name):
                self._add_parameter(parameter, location)
        self.query_string = self._read_query_string(declared)
        body = entry.node.get("requestBody")
        if document.is_swagger:
            body = swagger.request_body(entry.node, declared, document) or body
        self.body = self._read_whole("body", document.resolve(body, "a request body"))
        schemas.definitions.check_size(tuple(self._uses))

    def arguments(self, init: Init) -> Part:
        """The JSON Schema of the arguments, without the parameters that `init` sets."""
        arguments: dict[str, Parameter] = {}
        for group, parameters in self.groups.items():
            offered = {
                name: parameter
                for name, parameter in parameters.items()
                if not _is_set_by(init, group, name)
            }
            if offered:
                schema = _closed_object(offered)
                arguments[group] = Parameter(schema, "required" in schema)
        return Part(_closed_object(arguments | self._wholes), tuple(self._uses))

    def key_names(self) -> frozenset[str]:
        """The lower-case names under which the server takes its keys, if those are known."""
        with suppress(SchemaError):
            return frozenset(name for _, name in self._document.api_keys)
        return frozenset()

    def _read_path(self, declared: _Declared) -> None:
        """Adds the path's parameters. Some documents also write a query into the path."""
        for name in PLACEHOLDER.findall(self.entry.template):
            node = declared.get(("path", name), _UNDECLARED)
            self._add_parameter(node | {"name": name, "required": True}, "path")
        _check_placeholders(self.entry.path, declared)
        for pair in filter(None, self.entry.query.split("&")):
            key, _, value = pair.partition("=")
            if placeholder := PLACEHOLDER.match(value):
                node = declared.get(("path", placeholder[1]), _UNDECLARED)
                declared.setdefault(("query", key), node | {"name": key, "required": True})
            elif "{" not in pair:
                self.fixed_query.append((key, value))

    def _is_offered(self, location: str, name: str) -> bool:
        if location == "header":
            if name in _TRANSPORT_HEADERS or _CREDENTIAL_HEADER.search(name):
                return False
        elif location != "query" or name in dict(self.fixed_query):
            return False
        # Asked last, so that an unreadable scheme costs only operations that could offer its key.
        return (location, name.lower()) not in self._document.api_keys

    def _add_parameter(self, node: Node, location: str) -> None:
        group = GROUPS[location]
        name = str(node["name"])
        required = node.get("required") is True
        media = next(iter(content_of(node, self._document).values()), {})
        # OpenAPI 2.0 writes the schema's keywords on the parameter itself.
        declared = media.get("schema", node.get("schema", node))
        schema = self._argument(self._schemas.convert(declared), node, group, name)
        if not required and _admits_null(schema):
            # Null is never sent, so a strict dialect need not tell it from absence.
            schema.setdefault("default", None)
        style = Style.of(node, location, self._document)
        if required and style.text_type and self._schemas.is_structured(declared):
            raise SchemaError(
                f"the structured parameter {name!r} cannot be written as {style.text_type}"
            )
        self.groups[group][name] = Parameter(schema, required, style)

    def _read_query_string(self, declared: _Declared) -> Body | None:
        """OpenAPI 3.2 can describe the whole query as one value, which is written as a body is."""
        found = [node for (location, _), node in declared.items() if location == "querystring"]
        if not found:
            return None
        if len(found) > 1 or self.groups["query"] or not found[0].get("content"):
            raise SchemaError(
                "a querystring parameter must have content, and be the only one in the query"
            )
        return self._read_whole("query", found[0])

    def _read_whole(self, argument: str, node: Node) -> Body | None:
        required = node.get("required") is True
        content = content_of(node, self._document)
        if not content:
            if required:
                raise SchemaError(
                    "the request body is required, but has no content to say what it holds"
                )
            return None
        body = choose_body(content, self._schemas)
        if argument == "query":
            names = self._schemas.members(body.schema)
            hidden = frozenset(name for name in names if not self._is_offered("query", str(name)))
            part = self._schemas.convert(body.schema, hidden=hidden)
        else:
            # Without defaults a PATCH body follows `UpdateDTO`: absent keeps, and null clears.
            part = self._schemas.convert(body.schema, defaults=self.entry.method != "PATCH")
        schema = self._argument(part, node, argument)
        if body.hint:
            schema["description"] = f"{schema.get('description', '')}\n{body.hint}".strip()
        self._wholes[argument] = Parameter(schema, required)
        return body

    def _argument(self, part: Part, owner: Node, *path: str) -> Node:
        self._schemas.definitions.check(part, path)
        self._uses |= dict.fromkeys(part.uses)
        return described(part.schema, self._document.with_prose(owner).get("description"))


def _declared(entry: Entry, document: Document) -> _Declared:
    """An operation's parameters override those of its path."""
    locations = _SWAGGER_LOCATIONS if document.is_swagger else _LOCATIONS
    declared = {}
    for owner in (entry.path_item, entry.node):
        for listed in expect(owner.get("parameters"), list, "parameters"):
            parameter = document.resolve(listed, "a parameter")
            if "in" not in parameter or "name" not in parameter:
                raise SchemaError('a parameter must have "in" and "name"')
            location = str(parameter["in"])
            name = str(parameter["name"])
            if location not in locations:
                raise SchemaError(
                    f"the parameter {name!r} is in {location!r}, which this OpenAPI version lacks"
                )
            if location == "header":
                name = name.lower()
            declared[location, name] = parameter
    return declared


def _check_placeholders(path: str, declared: _Declared) -> None:
    """Refuses a path such as `/users/:id`.

    A placeholder that is spelt otherwise than its parameter still works.
    """
    placeholders = set(PLACEHOLDER.findall(path))
    parameters = {name: node for (location, name), node in declared.items() if location == "path"}
    lost = [
        name
        for name, node in parameters.items()
        if name not in placeholders and node.get("required") is True
    ]
    if len(lost) > len(placeholders - parameters.keys()):
        raise SchemaError(f"the path {path} has no {{{lost[0]}}} for its required parameter")


def _is_set_by(init: Init, group: str, name: str) -> bool:
    if group == "headers":
        return name.lower() in init.headers
    return group == "query" and name in init.query


def _admits_null(schema: Node) -> bool:
    options = [schema, *schema.get("anyOf", ())]
    return any("null" in types_of(option) for option in options if isinstance(option, dict))


def _closed_object(members: dict[str, Parameter]) -> Node:
    schema: Node = {
        "type": "object",
        "properties": {name: member.schema for name, member in members.items()},
    }
    if required := [name for name, member in members.items() if member.required]:
        schema["required"] = required
    schema["additionalProperties"] = False
    return schema
