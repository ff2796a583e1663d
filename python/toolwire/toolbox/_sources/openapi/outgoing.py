"""The request that the arguments of a call make. It says what they say, or it is refused."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from toolwire._errors import ToolError
from toolwire.toolbox._sources.openapi.bodies import Body, FieldsBody, FormBody, JsonBody
from toolwire.toolbox._sources.openapi.document import Node
from toolwire.toolbox._sources.openapi.endpoint import Endpoint
from toolwire.toolbox._sources.openapi.init import has_control_characters
from toolwire.toolbox._sources.openapi.messages import Outgoing
from toolwire.toolbox._sources.openapi.parameters import Style, fits
from toolwire.toolbox._sources.openapi.paths import fill

_UNCHANGED = object()
"""What an absent field of a PATCH stands for."""


def outgoing_for(endpoint: Endpoint, arguments: Node) -> Outgoing:
    """The request that validated arguments ask for; `ToolError` if it cannot say the same."""
    texts = {
        name: style.path_text(name, value)
        for name, value, style in _given(endpoint, arguments, "params")
    }
    headers = list(_headers(endpoint, arguments))
    content = None
    if endpoint.body is not None and _has_body(endpoint, arguments):
        media_type, content = endpoint.body.encode(arguments["body"])
        _check_fields(endpoint, endpoint.body, "body", arguments["body"])
        headers.append(("content-type", media_type))
    return Outgoing(
        method=endpoint.entry.method,
        path=fill(endpoint.entry.template, texts),
        query=[*endpoint.fixed_query, *_query(endpoint, arguments)],
        headers=headers,
        content=content,
        accept=endpoint.accept,
        header_charset=endpoint.entry.header_charset,
        key_names=endpoint.key_names(),
    )


def _has_body(endpoint: Endpoint, arguments: Node) -> bool:
    if isinstance(endpoint.body, JsonBody):  # Only JSON can write a null.
        return "body" in arguments
    return arguments.get("body") is not None


def _query(endpoint: Endpoint, arguments: Node) -> Iterator[tuple[str, ...]]:
    if endpoint.query_string is None:
        for name, value, style in _given(endpoint, arguments, "query"):
            yield from style.pairs(name, value)
        return
    value = arguments.get("query")
    if value is None:
        return
    if isinstance(endpoint.query_string, FormBody):
        yield from endpoint.query_string.pairs(value)
        _check_fields(endpoint, endpoint.query_string, "query", value)
    else:
        _, content = endpoint.query_string.encode(value)
        yield (quote(content, safe=""),)


def _headers(endpoint: Endpoint, arguments: Node) -> Iterator[tuple[str, str]]:
    charset = endpoint.entry.header_charset
    for name, value, style in _given(endpoint, arguments, "headers"):
        is_repeated = endpoint.entry.repeats_headers and isinstance(value, list)
        for line in value if is_repeated else [value]:
            text = style.header_text(line).strip(" \t")
            if has_control_characters(text):
                raise ToolError(
                    f"headers.{name}: a header cannot hold a line break or a control character"
                )
            if not fits(text, charset):
                raise ToolError(f"headers.{name}: this header can hold {charset} characters only")
            yield name.lower(), text


def _given(endpoint: Endpoint, arguments: Node, group: str) -> Iterator[tuple[str, Any, Style]]:
    """The parameters of a group that there is something to write for."""
    for name, value in arguments.get(group, {}).items():
        schema, _, style = endpoint.groups[group][name]
        if style.text_type and isinstance(value, dict | list):
            raise ToolError(
                f"{group}.{name}: an object or a list cannot be written as {style.text_type}"
            )
        if style.pairs(name, value):
            yield name, value, style
        else:
            _check_left_out(f"{group}.{name}", value, schema.get("default"))


def _check_fields(endpoint: Endpoint, body: Body, argument: str, fields: Node) -> None:
    if not isinstance(body, FieldsBody):
        return
    for name, default in body.left_out(fields):
        if argument == "body" and endpoint.entry.method == "PATCH":
            default = _UNCHANGED
        _check_left_out(f"{argument}.{name}", fields[name], default)


def _check_left_out(place: str, value: object, default: object) -> None:
    """Refuses a value that cannot be written, unless leaving it out says the same.

    A request to delete the `ids` of an empty list would otherwise be one to delete everything.
    """
    if value == default or isinstance(value, dict):
        return
    kind = "null" if value is None else "an empty list"
    raise ToolError(f"{place}: {kind} cannot be sent here; give a value, or leave it out")
