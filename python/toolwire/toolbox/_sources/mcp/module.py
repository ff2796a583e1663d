"""The tools of an MCP server as a module. Imports the `mcp` extra."""

import asyncio
from collections.abc import Mapping

import mcp_types as types
from mcp import Client, StdioServerParameters

from toolwire.toolbox._modules import Module
from toolwire.toolbox._operation import check_timeout
from toolwire.toolbox._pipeline import logger
from toolwire.toolbox._sources.mcp.connection import Connection, LentConnection, OwnConnection
from toolwire.toolbox._sources.mcp.method import McpMethod


async def mcp_module(
    client: str | StdioServerParameters | Client,
    *,
    timeout: float | None = 60,
    headers: Mapping[str, str] | None = None,
) -> Module:
    """One async callable for each tool that an MCP server lists now. The list then stays fixed.

    For a URL or a command, the module owns its connection, and `async with` closes it. It connects
    again after a session is lost, and never repeats a call that may have run.

    Args:
        client: The server's URL, the command that starts it, or a connected client, which stays
            yours to close.
        timeout: Seconds for one call, and for connecting and listing.
        headers: Sent with each request to a URL, as for `Authorization`.

    Raises:
        ConnectionError: The server cannot be reached, or does not list its tools.
        TimeoutError: It has not listed them in time.
    """
    check_timeout(timeout)
    connection = _connection_to(client, headers or {}, timeout)
    async with asyncio.timeout(timeout):
        listed = await connection.tools()
    members: dict[str, McpMethod] = {}
    for tool in listed:
        unusable = _why_unusable(tool)
        if tool.name in members:
            unusable = "the server lists more than one tool of this name"
        members[tool.name] = McpMethod(connection, tool, timeout, unusable)
    return Module(members, connection.held)


def _connection_to(
    server: str | StdioServerParameters | Client, headers: Mapping[str, str], timeout: float | None
) -> Connection:
    if headers and not isinstance(server, str):
        raise TypeError("headers go with a URL only")
    if isinstance(server, str | StdioServerParameters):
        return OwnConnection(server, headers, timeout)
    if not isinstance(server, Client):
        raise TypeError(
            f"expected a URL, StdioServerParameters or a Client, not a {type(server).__name__}"
        )
    if isinstance(server.server, str) and not server.keep_open_on_network_error:
        logger.warning(
            "this MCP client ends its `async with` block if the server goes away; give mcp_module "
            "the URL, or open the client with keep_open_on_network_error=True"
        )
    return LentConnection(server)


def _why_unusable(tool: types.Tool) -> str | None:
    """Why a model must not be offered `tool`, if it must not."""
    # MCP Apps marks the tools that only its user interface may call.
    interface = (tool.meta or {}).get("ui")
    visibility = interface.get("visibility") if isinstance(interface, dict) else None
    if visibility is not None and not (isinstance(visibility, list) and "model" in visibility):
        return "the server does not make this tool visible to the model"
    if tool.execution is not None and tool.execution.task_support == "required":
        return "the server runs this tool only as a task"
    return None
