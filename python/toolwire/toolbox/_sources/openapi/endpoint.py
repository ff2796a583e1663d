"""One operation of a document: the schema of its arguments, and the request that they make."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from toolwire import SchemaError
from toolwire._errors import ToolError
from toolwire.toolbox._sources.openapi.bodies import FORM, MULTIPART, Body, choose_body, essence
from toolwire.toolbox._sources.openapi.document import Node, expect
from toolwire.toolbox._sources.openapi.init import Init, has_control_characters
from toolwire.toolbox._sources.openapi.keywords import types_of
from toolwire.toolbox._sources.openapi.parameters import Style
from toolwire.toolbox._sources.openapi.schemas import Schemas

GROUPS = {"path": "params", "query": "query", "header": "headers"}
"""The argument that holds the parameters of each location."""

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_TRANSPORT_HEADERS = frozenset(
    {"accept", "accept-encoding", "connection", "content-length", "content-type", "host", "transfer-encoding"}
)
# Many documents declare a credential as a plain header, with no security scheme.
_CREDENTIAL_HEADER = re.compile(r"authorization$|^cookie$|api[-_]?(key|token|secret)$|(auth|access)[-_]?token$")


class _Parameter(NamedTuple):
    schema: Any
    required: bool
    style: Style = Style()


@dataclass(frozen=True, slots=True)
class Outgoing:
    """A request, but for its server and `init`. Everything in it is encoded."""

    method: str
    path: str
    query: list[tuple[str, str]]
    headers: dict[str, str]
    content: dict[str, Any] = field(default_factory=dict)


class Endpoint:
    def __init__(self, schemas: Schemas, path: str, method: str, path_item: Node, node: Node) -> None:
        self._schemas = schemas
        self._document = document = schemas.document
        self._method = method
        self._used: list[Any] = []
        # A fragment only tells two operations on one path apart.
        self._path, _, fixed_query = path.partition("#")[0].partition("?")
        self._fixed_query = [pair.partition("=")[::2] for pair in fixed_query.split("&") if pair and "{" not in pair]
        declared = self._declared(path_item, node)
        self._groups: dict[str, dict[str, _Parameter]] = {group: {} for group in GROUPS.values()}
        for name in _PLACEHOLDER.findall(self._path):
            found = declared.get(("path", name), {"schema": {"type": "string"}})
            self._groups["params"][name] = self._parameter(found | {"required": True}, "path")
        for key, name in re.findall(r"([^&=]+)=\{([^{}]+)\}", fixed_query):
            if ("query", key) not in declared:
                found = declared.get(("path", name), {"schema": {"type": "string"}})
                declared["query", key] = found | {"name": key, "required": True}
        for (location, key), parameter in declared.items():
            if self._is_offered(location, key):
                self._groups[GROUPS[location]][str(parameter["name"])] = self._parameter(parameter, location)
        request_body = self._swagger_body(node, declared) if document.is_swagger else node.get("requestBody")
        self._body, self._body_argument = self._read_body(document.resolve(request_body, "a request body"))

    def schema(self, init: Init) -> Node:
        """The JSON Schema of the arguments, without the parameters that `init` sets."""
        arguments: dict[str, _Parameter] = {}
        for group, parameters in self._groups.items():
            offered = {
                name: parameter
                for name, parameter in parameters.items()
                if not (name.lower() in init.headers if group == "headers" else group == "query" and name in init.query)
            }
            if offered:
                schema = _closed_object(offered)
                arguments[group] = _Parameter(schema, "required" in schema)
        if self._body_argument is not None:
            arguments["body"] = self._body_argument
        definitions = self._schemas.definitions(self._used)
        return _closed_object(arguments) | ({"$defs": definitions} if definitions else {})

    def request(self, arguments: Node) -> Outgoing:
        """The request that validated arguments ask for."""
        query = [pair for name, value, style in self._given(arguments, "query") for pair in style.pairs(name, value)]
        headers = {}
        for name, value, style in self._given(arguments, "headers"):
            headers[name.lower()] = text = style.header_text(value).strip(" \t")
            if has_control_characters(text):
                raise ToolError(f"headers.{name}: a header cannot hold a line break or a control character")
        content: Node = {}
        if self._body is not None and "body" in arguments:
            media_type, content = self._body.encode(arguments["body"])
            if media_type is not None:
                headers["content-type"] = media_type
        return Outgoing(self._method, self._fill(arguments), self._fixed_query + query, headers, content)

    def _given(self, arguments: Node, group: str) -> Iterator[tuple[str, Any, Style]]:
        for name, value in arguments.get(group, {}).items():
            if value is not None:
                yield name, value, self._groups[group][name].style

    def _fill(self, arguments: Node) -> str:
        texts = {name: style.path_text(name, value) for name, value, style in self._given(arguments, "params")}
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
                declared[location, name.lower() if location == "header" else name] = parameter
        return declared

    def _is_offered(self, location: str, name: str) -> bool:
        if (location, name.lower()) in self._document.api_keys:
            return False
        if location == "header":
            return name not in _TRANSPORT_HEADERS and not _CREDENTIAL_HEADER.search(name)
        return location == "query" and all(name != fixed for fixed, _ in self._fixed_query)

    def _parameter(self, node: Node, location: str) -> _Parameter:
        media = next(iter(expect(node.get("content"), dict, "content").values()), None)
        # OpenAPI 2.0 writes the schema's keywords on the parameter itself.
        declared = expect(media, dict, "a media type").get("schema", node.get("schema", node))
        schema = _described(self._schemas.convert(declared, self._used), node.get("description"))
        required = node.get("required") is True
        options = (option for option in (schema, *schema.get("anyOf", ())) if isinstance(option, dict))
        if not required and any("null" in types_of(option) for option in options):
            # Null is never sent, so a strict dialect need not tell it from absence.
            schema.setdefault("default", None)
        return _Parameter(schema, required, Style.of(node, location, swagger=self._document.is_swagger))

    def _swagger_body(self, node: Node, declared: dict[tuple[str, str], Node]) -> Node | None:
        """OpenAPI 2.0's `body` and `formData` parameters as a 3.0 request body."""
        consumes = [*map(str, expect(node.get("consumes", self._document.root.get("consumes")), list, "consumes"))]
        for (location, _), parameter in declared.items():
            if location == "body":
                media = {"schema": parameter.get("schema")}
                return parameter | {"content": dict.fromkeys(consumes or ["application/json"], media)}
        form = {name: parameter for (location, name), parameter in declared.items() if location == "formData"}
        if not form:
            return None
        required = [name for name, parameter in form.items() if parameter.get("required") is True]
        offered = {*map(essence, consumes)}
        has_file = any(parameter.get("type") == "file" for parameter in form.values())
        media_type = MULTIPART if has_file or (MULTIPART in offered and FORM not in offered) else FORM
        schema = {"type": "object", "properties": form, "required": required, "additionalProperties": False}
        return {"required": bool(required), "content": {media_type: {"schema": schema, "encoding": form}}}

    def _read_body(self, node: Node) -> tuple[Body | None, _Parameter | None]:
        if not (content := expect(node.get("content"), dict, "content")):
            return None, None
        body = choose_body(content, self._schemas)
        # Without defaults a PATCH body follows `UpdateDTO`: absent keeps, and null clears.
        schema = self._schemas.convert(body.schema, self._used, defaults=self._method != "PATCH")
        schema = _described(schema, node.get("description"))
        if body.hint:
            schema["description"] = f"{schema.get('description', '')}\n{body.hint}".strip()
        return body, _Parameter(schema, node.get("required") is True)


def _described(schema: Any, description: Any) -> Node:
    node: Node = schema if isinstance(schema, dict) else {} if schema else {"not": {}}
    return node | {"description": str(description)} if description else node


def _closed_object(members: dict[str, _Parameter]) -> Node:
    properties = {name: member.schema for name, member in members.items()}
    required = [name for name, member in members.items() if member.required]
    return {
        "type": "object",
        "properties": properties,
        **({"required": required} if required else {}),
        "additionalProperties": False,
    }
