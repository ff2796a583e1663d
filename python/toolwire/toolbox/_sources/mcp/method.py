"""One tool of an MCP server, as a callable and as the source of a `Tool`."""

import asyncio
from collections.abc import Awaitable, Mapping
from functools import cached_property
from typing import Any

import anyio
import httpx2
import mcp_types as types
import pydantic
from mcp import Client, MCPError, SessionNotFoundError

from toolwire._errors import SchemaError, ToolError
from toolwire._tags import ToolMeta
from toolwire._validator import Validator
from toolwire.toolbox._host import Host
from toolwire.toolbox._operation import Operation
from toolwire.toolbox._pipeline import logger
from toolwire.toolbox._runners import within
from toolwire.toolbox._sources.handler import Handler, Source
from toolwire.toolbox._sources.mcp.connection import Connection, UnreachableError, on_loop
from toolwire.toolbox._sources.mcp.proxy import ProxiedCall
from toolwire.toolbox._sources.mcp.results import failure_text, value_of

_UNREACHABLE = "The tool's server cannot be reached, so the call was not made."
_LOST = "The connection to the tool's server was lost. The call may still have had its effect."
_UNUSABLE = "The server's answer cannot be used. The call may still have had its effect."

_NETWORK_ERRORS = (
    httpx2.TransportError,
    anyio.BrokenResourceError,
    anyio.ClosedResourceError,
    OSError,
)


class McpMethod(Source):
    """One tool of a server. Awaiting a call validates it, sends it and gives its result."""

    _is_foreign = True

    def __init__(
        self, connection: Connection, tool: types.Tool, timeout: float | None, unusable: str | None
    ) -> None:
        """`unusable` says why the tool must not be offered to a model."""
        hints = {}
        if tool.annotations is not None:
            hints = tool.annotations.model_dump(by_alias=True, exclude_none=True)
        if tool.title:
            hints["title"] = tool.title
        # A description is optional in MCP, and the server offers the tool all the same.
        description = (tool.description or "").strip() or hints.get("title") or tool.name
        self._operation = Operation(description=description, annotations=hints)
        self._connection = connection
        self._tool = tool
        self._timeout = timeout
        self._unusable = unusable

    def __repr__(self) -> str:
        return f"<McpMethod {self._tool.name}>"

    async def __call__(self, /, **arguments: Any) -> Any:
        return await self._request(self._validator.validate(arguments), None)

    @cached_property
    def _validator(self) -> Validator[Any]:
        return Validator(self._tool.input_schema)

    def _handler(self, options: Mapping[str, Any]) -> Handler:
        if options.get("init") is not None:
            raise TypeError("an mcp_module takes no init; give it headers, or a client with them")
        if self._unusable is not None:
            raise SchemaError(self._unusable)
        return _McpHandler(self)

    async def _request(self, arguments: dict[str, Any], proxied: ProxiedCall | None) -> Any:
        def start() -> Awaitable[types.CallToolResult]:
            return on_loop(self._connection.loop, self._send(arguments, proxied))

        if self._timeout is None:
            result = await start()
        else:
            result = await within(self._timeout, start)
        if proxied is not None:
            proxied.outcome = result
        if result.is_error:
            raise ToolError(failure_text(result))
        try:
            return value_of(result)
        except ValueError as error:
            raise self._failure(_UNUSABLE, error) from error

    async def _send(
        self, arguments: dict[str, Any], proxied: ProxiedCall | None
    ) -> types.CallToolResult:
        """The server's result. Any failure to get one is a `ToolError`."""
        on_progress = None if proxied is None else proxied.progress

        async def call_tool(client: Client) -> types.CallToolResult:
            name = self._tool.name
            try:
                return await client.call_tool(name, arguments, progress_callback=on_progress)
            except (RuntimeError, pydantic.ValidationError) as error:
                # The SDK raises these for an answer that breaks the protocol or the output schema.
                raise self._failure(_UNUSABLE, error) from error

        try:
            return await self._connection.send(call_tool)
        except (UnreachableError, SessionNotFoundError) as error:
            raise self._failure(_UNREACHABLE, error) from error
        except _NETWORK_ERRORS as error:
            raise ToolError(_LOST) from error
        except MCPError as error:
            if error.code == types.CONNECTION_CLOSED:
                raise ToolError(_LOST) from error
            if proxied is not None:
                proxied.outcome = error
            raise ToolError(error.message) from error

    def _failure(self, message: str, cause: Exception) -> ToolError:
        """The model reads `message`. The cause may name addresses, so it goes to the log."""
        logger.warning("the MCP tool %s failed: %s", self._tool.name, cause)
        return ToolError(message)


class _McpHandler(Handler):
    is_foreign = True
    takes_meta = False

    def __init__(self, method: McpMethod) -> None:
        self.operation = method._operation
        self.declaration = method._tool.input_schema
        self.origin = method._tool
        self._method = method

    def result_schema(self, host: Host) -> dict[str, Any] | None:
        # Only an MCP server passes the structured content on in its own shape.
        return self._method._tool.output_schema if host.framework == "MCP" else None

    def check_may_block(self) -> None:
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            return
        if loop is self._method._connection.loop:
            raise RuntimeError("a sync call would block the loop of the MCP client; await it")

    def call(self, arguments: Any, meta: ToolMeta, supplied: Mapping[str, Any]) -> Awaitable[Any]:
        return self._method._request(arguments, supplied.get(ProxiedCall.KEY))
