"""One operation of a document: the schema of its arguments, and the request that they make."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from toolwire import SchemaError
from toolwire._errors import ToolError
from toolwire.toolbox._sources.openapi import swagger
from toolwire.toolbox._sources.openapi.bodies import Body, FormBody, JsonBody, choose_body
from toolwire.toolbox._sources.openapi.definitions import Part
from toolwire.toolbox._sources.openapi.document import Node, expect
from toolwire.toolbox._sources.openapi.entries import Entry
from toolwire.toolbox._sources.openapi.init import Init, has_control_characters
from toolwire.toolbox._sources.openapi.keywords import described, types_of
from toolwire.toolbox._sources.openapi.media_types import accepted_by, content_of
from toolwire.toolbox._sources.openapi.parameters import Style, fits
from toolwire.toolbox._sources.openapi.schemas import Schemas, properties_of

GROUPS = {"path": "params", "query": "query", "header": "headers"}
"""The argument that holds the parameters of each location."""

_LOCATIONS = frozenset({*GROUPS, "cookie", "querystring"})
_SWAGGER_LOCATIONS = _LOCATIONS | {"body", "formData"}
_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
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


class _Parameter(NamedTuple):
    schema: Any
    required: bool
    style: Style = Style()


@dataclass(frozen=True, slots=True)
class Outgoing:
    """A request, but for its server and `init`. Everything in it is encoded."""

    method: str
    path: str
    query: list[tuple[str, ...]]
    """Names with their values, or one text that is the whole query."""
    headers: list[tuple[str, str]]
    """By lower-case name."""
    content: bytes | None
    accept: str | None
    header_charset: str


class Endpoint:
    def __init__(self, schemas: Schemas, entry: Entry) -> None:
        self._schemas = schemas
        self._document = document = schemas.document
        self._entry = entry
        self._uses: dict[str, None] = {}
        self._accept = accepted_by(entry.node, document)
        # A fragment only tells two operations on one path apart.
        self._path, _, fixed_query = entry.path.partition("#")[0].partition("?")
        self._fixed_query = [
            pair.partition("=")[::2] for pair in fixed_query.split("&") if pair and "{" not in pair
        ]
        declared = self._declared(entry.path_item, entry.node)
        self._groups: dict[str, dict[str, _Parameter]] = {group: {} for group in GROUPS.values()}
        for name in _PLACEHOLDER.findall(self._path):
            found = declared.get(("path", name), {"schema": {"type": "string"}})
            self._add_parameter(found | {"name": name, "required": True}, "path")
        _check_placeholders(entry.path, declared)
        for key, name in re.findall(r"([^&=]+)=\{([^{}]+)\}", fixed_query):
            if ("query", key) not in declared:
                found = declared.get(("path", name), {"schema": {"type": "string"}})
                declared["query", key] = found | {"name": key, "required": True}
        for (location, key), parameter in declared.items():
            if self._is_offered(location, key):
                self._add_parameter(parameter, location)
        self._wholes: dict[str, _Parameter] = {}
        """The arguments that are one value each, and no group of parameters."""
        self._query_string = self._read_query_string(declared)
        body = entry.node.get("requestBody")
        if document.is_swagger:
            body = swagger.request_body(entry.node, declared, document) or body
        self._body = self._read_whole("body", document.resolve(body, "a request body"))
        schemas.definitions.check_size(tuple(self._uses))

    def arguments(self, init: Init) -> Part:
        """The JSON Schema of the arguments, without the parameters that `init` sets."""
        arguments: dict[str, _Parameter] = {}
        for group, parameters in self._groups.items():
            offered = {
                name: parameter
                for name, parameter in parameters.items()
                if not (
                    name.lower() in init.headers
                    if group == "headers"
                    else group == "query" and name in init.query
                )
            }
            if offered:
                schema = _closed_object(offered)
                arguments[group] = _Parameter(schema, "required" in schema)
        return Part(_closed_object(arguments | self._wholes), tuple(self._uses))

    def request(self, arguments: Node) -> Outgoing:
        """The request that validated arguments ask for."""
        headers, content = [*self._headers(arguments)], None
        # Only JSON can write a null.
        if (
            self._body
            and "body" in arguments
            and (arguments["body"] is not None or isinstance(self._body, JsonBody))
        ):
            media_type, content = self._body.encode(arguments["body"])
            headers.append(("content-type", media_type))
        query = [*self._fixed_query, *self._query(arguments)]
        path, charset = self._fill(arguments), self._entry.header_charset
        return Outgoing(self._entry.method, path, query, headers, content, self._accept, charset)

    def _query(self, arguments: Node) -> Iterator[tuple[str, ...]]:
        if self._query_string is None:
            for name, value, style in self._given(arguments, "query"):
                yield from style.pairs(name, value)
        elif (value := arguments.get("query")) is not None:
            if isinstance(self._query_string, FormBody):
                yield from self._query_string.pairs(value)
            else:
                yield (quote(self._query_string.encode(value)[1], safe=""),)

    def _headers(self, arguments: Node) -> Iterator[tuple[str, str]]:
        for name, value, style in self._given(arguments, "headers"):
            for line in (
                value if self._entry.repeats_headers and isinstance(value, list) else [value]
            ):
                if has_control_characters(text := style.header_text(line).strip(" \t")):
                    raise ToolError(
                        f"headers.{name}: a header cannot hold a line break or a control character"
                    )
                if not fits(text, charset := self._entry.header_charset):
                    raise ToolError(
                        f"headers.{name}: this header can hold {charset} characters only"
                    )
                yield name.lower(), text

    def _given(self, arguments: Node, group: str) -> Iterator[tuple[str, Any, Style]]:
        for name, value in arguments.get(group, {}).items():
            if value is not None:
                if (style := self._groups[group][name].style).text_type and isinstance(
                    value, dict | list
                ):
                    raise ToolError(
                        f"{group}.{name}: "
                        f"an object or a list cannot be written as {style.text_type}"
                    )
                yield name, value, style

    def _fill(self, arguments: Node) -> str:
        texts = {
            name: style.path_text(name, value)
            for name, value, style in self._given(arguments, "params")
        }
        segments = []
        for template in self._path.removeprefix("/").split("/"):
            pieces = _PLACEHOLDER.split(template)
            names = pieces[1::2]
            pieces[::2] = [quote(piece, safe="%:@!$&'()*+,;=") for piece in pieces[::2]]
            pieces[1::2] = [texts.get(name, "") for name in names]
            segments.append(segment := "".join(pieces))
            # Percent-encoding cannot keep these three in their place.
            if names and unquote(segment) in ("", ".", ".."):
                raise ToolError(f'params.{names[0]}: a path value cannot be empty, "." or ".."')
        return "/" + "/".join(segments)

    def _declared(self, *owners: Node) -> dict[tuple[str, str], Node]:
        """Parameters by location and name. An operation's override those of its path."""
        declared = {}
        for owner in owners:
            for entry in expect(owner.get("parameters"), list, "parameters"):
                parameter = self._document.resolve(entry, "a parameter")
                if not parameter.keys() >= {"in", "name"}:
                    raise SchemaError('a parameter must have "in" and "name"')
                location, name = str(parameter["in"]), str(parameter["name"])
                if location not in (
                    _SWAGGER_LOCATIONS if self._document.is_swagger else _LOCATIONS
                ):
                    raise SchemaError(
                        f"the parameter {name!r} is in {location!r}, "
                        "which this OpenAPI version lacks"
                    )
                declared[location, name.lower() if location == "header" else name] = parameter
        return declared

    def _is_offered(self, location: str, name: str) -> bool:
        if location == "header":
            is_argument = name not in _TRANSPORT_HEADERS and not _CREDENTIAL_HEADER.search(name)
        else:
            is_argument = location == "query" and all(
                name != fixed for fixed, _ in self._fixed_query
            )
        # Asked last, so that a scheme that cannot be read costs only the operations that could
        # offer its key.
        return is_argument and (location, name.lower()) not in self._document.api_keys

    def _add_parameter(self, node: Node, location: str) -> None:
        group, name = GROUPS[location], str(node["name"])
        media = next(iter(content_of(node, self._document).values()), {})
        # OpenAPI 2.0 writes the schema's keywords on the parameter itself.
        declared = media.get("schema", node.get("schema", node))
        part = self._schemas.convert(declared)
        schema = self._argument(part, node, group, name)
        required = node.get("required") is True
        options = (
            option for option in (schema, *schema.get("anyOf", ())) if isinstance(option, dict)
        )
        if not required and any("null" in types_of(option) for option in options):
            # Null is never sent, so a strict dialect need not tell it from absence.
            schema.setdefault("default", None)
        style = Style.of(node, location, self._document)
        if required and style.text_type and self._schemas.is_structured(declared):
            raise SchemaError(
                f"the structured parameter {name!r} cannot be written as {style.text_type}"
            )
        self._groups[group][name] = _Parameter(schema, required, style)

    def _read_query_string(self, declared: dict[tuple[str, str], Node]) -> Body | None:
        """OpenAPI 3.2 can describe the whole query as one value, which is written as a body is."""
        if not (
            found := [
                parameter
                for (location, _), parameter in declared.items()
                if location == "querystring"
            ]
        ):
            return None
        if len(found) > 1 or self._groups["query"] or not found[0].get("content"):
            raise SchemaError(
                "a querystring parameter must have content, and be the only one in the query"
            )
        return self._read_whole("query", found[0])

    def _read_whole(self, argument: str, node: Node) -> Body | None:
        if not (content := content_of(node, self._document)):
            if node.get("required") is True:
                raise SchemaError(
                    "the request body is required, but has no content to say what it holds"
                )
            return None
        body = choose_body(content, self._schemas)
        parts = self._schemas.alternatives(body.schema) if argument == "query" else ()
        names = (name for part in parts for name in properties_of(part))
        hidden = frozenset(name for name in names if not self._is_offered("query", str(name)))
        # Without defaults a PATCH body follows `UpdateDTO`: absent keeps, and null clears.
        is_patch = argument == "body" and self._entry.method == "PATCH"
        schema = self._argument(
            self._schemas.convert(body.schema, defaults=not is_patch, hidden=hidden), node, argument
        )
        if body.hint:
            schema["description"] = f"{schema.get('description', '')}\n{body.hint}".strip()
        self._wholes[argument] = _Parameter(schema, node.get("required") is True)
        return body

    def _argument(self, part: Part, owner: Node, *path: str) -> Node:
        self._schemas.definitions.check(part, path)
        self._uses |= dict.fromkeys(part.uses)
        return described(part.schema, self._document.with_prose(owner).get("description"))


def _check_placeholders(path: str, declared: dict[tuple[str, str], Node]) -> None:
    """Refuses a path such as `/users/:id`.

    A placeholder that is spelt otherwise than its parameter still works.
    """
    placeholders = set(_PLACEHOLDER.findall(path))
    parameters = {name: node for (location, name), node in declared.items() if location == "path"}
    lost = [
        name
        for name, node in parameters.items()
        if name not in placeholders and node.get("required") is True
    ]
    if len(lost) > len(placeholders - parameters.keys()):
        raise SchemaError(f"the path {path} has no {{{lost[0]}}} for its required parameter")


def _closed_object(members: dict[str, _Parameter]) -> Node:
    properties = {name: member.schema for name, member in members.items()}
    required = [name for name, member in members.items() if member.required]
    return {
        "type": "object",
        "properties": properties,
        **({"required": required} if required else {}),
        "additionalProperties": False,
    }
