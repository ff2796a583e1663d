"""A toolbox as a server of the official MCP SDK."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from toolwire import __version__
from toolwire._extras import require
from toolwire.toolbox import Tool, Toolbox
from toolwire.toolbox._mcp_result import mcp_result
from toolwire.toolbox._runners import ASYNC

if not TYPE_CHECKING:
    require("mcp", "mcp")

import mcp_types as types
from mcp import MCPError
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

__all__ = ["mcp_server", "serve_http", "serve_stdio"]

_READS = types.ToolAnnotations(read_only_hint=True, destructive_hint=False, idempotent_hint=True)
_REPLACES = types.ToolAnnotations(read_only_hint=False, destructive_hint=True, idempotent_hint=True)
_ANNOTATIONS: dict[str | None, types.ToolAnnotations] = {
    "GET": _READS,
    "HEAD": _READS,
    "OPTIONS": _READS,
    "PUT": _REPLACES,
    "DELETE": _REPLACES,
    "PATCH": types.ToolAnnotations(read_only_hint=False, destructive_hint=True, idempotent_hint=False),
    # A POST may add or cancel, so whether it destroys is left to the client's cautious default.
    "POST": types.ToolAnnotations(read_only_hint=False, idempotent_hint=False),
}


def mcp_server(
    toolbox: Toolbox, *, name: str = "toolwire", meta: Callable[[ServerRequestContext[Any]], Any] | None = None
) -> Server[Any]:
    """A low-level server that lists and calls the toolbox's tools.

    Nothing of the client's request reaches a handler but its arguments, unless `meta`, a sync or async function of the
    request context, returns it as the call's `meta`.
    """

    async def list_tools(context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_definition(toolbox[spec.name]) for spec in toolbox.specs("mcp")])

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name not in toolbox:
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool {params.name[:128]!r}")
        tool = toolbox[params.name]
        call_meta: Mapping[str, Any] | None = None if meta is None else await ASYNC.settle(meta(context))
        answer = await tool._answer(params.arguments, call_meta, "mcp")
        return types.CallToolResult.model_validate(mcp_result(answer, tool._handler.operation))

    return Server(name, version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)


async def serve_stdio(server: Server[Any]) -> None:
    """Serve one client on standard input and output, until it leaves."""
    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())


async def serve_http(server: Server[Any], *, host: str = "127.0.0.1", port: int = 8000) -> None:
    """Serve streamable HTTP at `/mcp`, until interrupted. It asks for no credentials, hence the loopback default."""
    uvicorn = require("uvicorn", "mcp")
    app = server.streamable_http_app(host=host, stateless_http=True)
    await uvicorn.Server(uvicorn.Config(app, host=host, port=port, log_level="warning")).serve()


def _definition(tool: Tool) -> types.Tool:
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool._spec("mcp").parameters,
        annotations=_ANNOTATIONS.get(tool._handler.http_method),
    )
