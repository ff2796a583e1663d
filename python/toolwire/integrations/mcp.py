"""A toolbox as a server of the official MCP SDK, and another server's tools as a module."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, get_args

from toolwire import SchemaError, __version__
from toolwire._extras import require
from toolwire.integrations._adapter import call_meta, check_supplied
from toolwire.toolbox import Host, Reply, Tool, Toolbox

if not TYPE_CHECKING:
    require("mcp", "mcp")

import mcp_types as types
from mcp import MCPError
from mcp.server import Server, ServerRequestContext
from mcp.server.mcpserver import Audio, Context, Image
from mcp.server.mcpserver.exceptions import ToolError as SdkToolError
from mcp.server.stdio import stdio_server

from toolwire.toolbox._sources.mcp import mcp_module

__all__ = ["mcp_module", "mcp_server", "serve_http", "serve_stdio"]


def mcp_server(
    toolbox: Toolbox,
    *,
    name: str = "toolwire",
    meta: Callable[[ServerRequestContext[Any]], Any] | None = None,
) -> Server[Any]:
    """A low-level server that lists and calls the toolbox's tools.

    Nothing of the client's request reaches a handler but its arguments, unless it takes the SDK's
    `Context`.

    Args:
        toolbox: What is served.
        name: What the server calls itself.
        meta: A sync or async function of the SDK's request context, which gives a call's meta.
    """
    for tool in toolbox:
        _check_contexts(tool)
    output_schemas: dict[str, dict[str, Any] | None] = {}

    def output_schema(tool: Tool) -> dict[str, Any] | None:
        if tool.name not in output_schemas:
            output_schemas[tool.name] = _as_object(tool.result_schema(_HOST))
        return output_schemas[tool.name]

    async def list_tools(
        context: ServerRequestContext[Any], params: object
    ) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[_definition(tool, output_schema(tool)) for tool in toolbox.offered("mcp")]
        )

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if params.name not in toolbox:
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool {params.name[:128]!r}")
        tool = toolbox[params.name]
        supplied = {
            each.name: context
            if each.mark is ServerRequestContext
            else Context(request_context=context, input_params=params)
            for each in tool.injected
            if each.framework == _HOST.framework
        }
        given = await call_meta(meta, context)
        try:
            reply = await tool.reply(
                params.arguments, given, provider="mcp", host=_HOST, supplied=supplied
            )
        except SdkToolError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        if isinstance(reply.own, types.InputRequiredResult):
            return reply.own
        result = reply.as_mcp(
            None if reply.own is None else reply.own.model_dump(by_alias=True, exclude_none=True)
        )
        if reply.error is None and output_schema(tool) is not None:
            # A client insists on structured content where there is a schema, so None is written
            # too.
            result.setdefault("structuredContent", {"result": None})
        return types.CallToolResult.model_validate(result)

    return Server(name, version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)


async def serve_stdio(server: Server[Any]) -> None:
    """Run `server` for one client on standard input and output, until it leaves."""
    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())


async def serve_http(server: Server[Any], *, host: str = "127.0.0.1", port: int = 8000) -> None:
    """Serve streamable HTTP at `/mcp`, until interrupted.

    Args:
        server: What `mcp_server` gave.
        host: The address to listen on. Clients are asked for no credentials, hence the loopback
            default.
        port: The port to listen on.
    """
    uvicorn = require("uvicorn", "mcp")
    app = server.streamable_http_app(host=host, stateless_http=True)
    await uvicorn.Server(uvicorn.Config(app, host=host, port=port, log_level="warning")).serve()


class _Mcp(Host):
    framework = "MCP"
    signals = (MCPError, SdkToolError)
    results = (
        types.CallToolResult,
        types.InputRequiredResult,
        Image,
        Audio,
        *get_args(types.ContentBlock),
    )

    def adopt(self, result: Any, write: Callable[[Any], Reply]) -> Any:
        if isinstance(result, types.InputRequiredResult):
            return result
        if isinstance(result, types.CallToolResult):
            if result.structured_content is None:
                return result
            return result.model_copy(
                update={"structured_content": write(result.structured_content).data}
            )
        items = [result] if isinstance(result, self.results) else result
        return types.CallToolResult(
            content=[block for item in items for block in self._blocks(item, write)]
        )

    def _blocks(self, item: Any, write: Callable[[Any], Reply]) -> list[Any]:
        if isinstance(item, Image | Audio):
            return [item.to_image_content() if isinstance(item, Image) else item.to_audio_content()]
        return [item] if isinstance(item, self.results) else write(item).as_mcp()["content"]


_HOST = _Mcp()


def _check_contexts(tool: Tool) -> None:
    check_supplied(tool, _HOST)
    for each in tool.injected:
        if each.framework == _HOST.framework and not issubclass(
            each.mark, Context | ServerRequestContext
        ):
            raise SchemaError(
                f"{tool.name}: annotate {each.name} with mcp.server.mcpserver.Context"
            )


def _definition(tool: Tool, output_schema: dict[str, Any] | None) -> types.Tool:
    return types.Tool(
        name=tool.name,
        title=tool.annotations.get("title"),
        description=tool.description,
        input_schema=tool.spec("mcp").parameters,
        output_schema=output_schema,
        annotations=types.ToolAnnotations.model_validate(tool.annotations)
        if tool.annotations
        else None,
    )


def _as_object(schema: dict[str, Any] | None) -> dict[str, Any] | None:
    """The schema of `structuredContent`, which holds an object as it is and anything else as
    `{"result": ...}`.
    """
    if not schema or schema.get("type") == "null":
        return None
    if schema.get("type") == "object":
        return schema
    definitions = dict(schema.get("$defs", {}))
    value = {key: each for key, each in schema.items() if key not in ("$defs", "$schema")}
    if '"$ref": "#"' in json.dumps(schema):
        return None  # Once wrapped, "#" would refer to the wrapper.
    wrapper: dict[str, Any] = {
        "type": "object",
        "properties": {"result": value},
        "required": ["result"],
    }
    kinds = _kinds(value, definitions)
    if kinds == {"object"}:
        wrapper = {"type": "object", **value}
    elif kinds & {"object", None}:
        wrapper = {"type": "object", "anyOf": [value, wrapper]}
    return wrapper | {"$defs": definitions} if definitions else wrapper


def _kinds(schema: Any, definitions: dict[str, Any]) -> set[str | None]:
    """The JSON types that a value can have. None stands for any."""
    if not isinstance(schema, dict):
        return {None}
    if kind := schema.get("type"):
        return {kind} if isinstance(kind, str) else set(kind)
    if reference := schema.get("$ref"):
        name = reference.rpartition("/")[2]
        return _kinds(
            definitions.get(name), {key: each for key, each in definitions.items() if key != name}
        )
    members = schema.get("anyOf") or schema.get("oneOf") or [None]
    return {kind for member in members for kind in _kinds(member, definitions)}
