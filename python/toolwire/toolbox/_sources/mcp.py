"""The tools of an MCP server as a module. Imports the `mcp` extra."""

import asyncio
import json
from base64 import b64decode
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import anyio
import httpx2
import mcp_types as types
from mcp import Client, MCPError

from toolwire import SchemaError, ToolError, Validator
from toolwire._results import Media
from toolwire._tags import ToolMeta
from toolwire.toolbox._modules import Module
from toolwire.toolbox._operation import Operation, check_timeout
from toolwire.toolbox._pipeline import logger
from toolwire.toolbox._runners import within
from toolwire.toolbox._sources.handler import Handler, Source

_MOST_PAGES = 10_000
_LOST = "The connection to the tool's server was lost. The call may still have had its effect."


async def mcp_module(client: Client, *, timeout: float | None = 60) -> Module:
    """One async callable for each tool that an MCP server lists now.

    Calls are held to the schema that the server lists, even where the server takes more: a
    `date-time` needs its offset, and a pattern is ECMA 262, whose word characters are ASCII.

    Args:
        client: A connected client. It stays yours to close, and its tools work until then. Open one
            for a URL with `keep_open_on_network_error=True`, or the SDK ends your `async with`
            block when the server goes away.
        timeout: Seconds for one call, and for the whole listing.
    """
    check_timeout(timeout)
    if isinstance(client.server, str) and not client.keep_open_on_network_error:
        logger.warning(
            "this MCP client ends its `async with` block if the server goes away; "
            "with Client(url, keep_open_on_network_error=True) only the call fails"
        )
    async with asyncio.timeout(timeout):
        listed = await list_tools(client)
    members: dict[str, McpMethod] = {}
    for tool in listed:
        members[tool.name] = McpMethod(client, tool, timeout, is_repeated=tool.name in members)
    return Module(members)


async def list_tools(client: Client) -> list[types.Tool]:
    """Every page of the server's tools."""
    tools, cursor, seen = [], None, set[str]()
    while True:
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            return tools
        if cursor in seen or len(seen) == _MOST_PAGES:
            raise ValueError(
                f"the server's list of tools has not ended after {len(seen) + 1:,} pages"
            )
        seen.add(cursor)


class McpMethod(Source):
    """One tool of a server.

    Awaiting a call validates its arguments, sends it and gives its result.
    """

    _is_foreign = True

    def __init__(
        self, client: Client, tool: types.Tool, timeout: float | None, *, is_repeated: bool
    ) -> None:
        hints = (
            {}
            if tool.annotations is None
            else tool.annotations.model_dump(by_alias=True, exclude_none=True)
        )
        if tool.title:
            hints["title"] = tool.title
        # A description is optional in MCP, and the server offers the tool all the same.
        description = (tool.description or "").strip() or hints.get("title") or tool.name
        self._operation = Operation(description=description, annotations=hints)
        self._client = client
        self._tool = tool
        self._timeout = timeout
        self._is_repeated = is_repeated
        self._loop = asyncio.get_running_loop()

    def __repr__(self) -> str:
        return f"<McpMethod {self._tool.name}>"

    async def __call__(self, /, **arguments: Any) -> Any:
        return await self._request(self._validator.validate(arguments))

    @cached_property
    def _validator(self) -> Validator[Any]:
        return Validator(self._tool.input_schema)

    def _handler(self, options: Mapping[str, Any]) -> Handler:
        if options.get("init") is not None:
            raise TypeError(
                "an mcp_module takes no init; give headers and credentials to its client"
            )
        if self._is_repeated:
            raise SchemaError("the server lists more than one tool of this name")
        return _McpHandler(self)

    async def _request(self, arguments: dict[str, Any]) -> Any:
        def start() -> Awaitable[Any]:
            if asyncio.get_running_loop() is self._loop:
                return self._send(arguments)
            # The client works only on the loop that opened it.
            return asyncio.wrap_future(
                asyncio.run_coroutine_threadsafe(self._send(arguments), self._loop)
            )

        return await (start() if self._timeout is None else within(self._timeout, start))

    async def _send(self, arguments: dict[str, Any]) -> Any:
        try:
            result = await self._client.call_tool(self._tool.name, arguments)
        except MCPError as error:
            raise ToolError(
                _LOST if error.code == types.CONNECTION_CLOSED else error.message
            ) from error
        except (
            httpx2.TransportError,
            anyio.BrokenResourceError,
            anyio.ClosedResourceError,
            OSError,
        ) as error:
            raise ToolError(_LOST) from error
        value = _value_of(result)
        if result.is_error:
            parts = value if isinstance(value, list) else [] if value is None else [value]
            texts = [
                each if isinstance(each, str) else _json(each)
                for each in parts
                if not isinstance(each, Media)
            ]
            raise ToolError("\n".join(texts) or "The tool failed.")
        return value


class _McpHandler(Handler):
    is_foreign = True
    takes_meta = False

    def __init__(self, method: McpMethod) -> None:
        self.operation = method._operation
        self.declaration = method._tool.input_schema
        self._method = method

    def check_may_block(self) -> None:
        if asyncio._get_running_loop() is self._method._loop:
            raise RuntimeError(
                "execute_sync() would block the loop of the MCP client; await execute() instead"
            )

    def call(self, arguments: Any, meta: ToolMeta, supplied: Mapping[str, Any]) -> Awaitable[Any]:
        return self._method._request(arguments)


def _value_of(result: types.CallToolResult) -> Any:
    """Everything that the result says, once.

    Servers are asked to repeat structured content as text.
    """
    parts, structured = [_part(block) for block in result.content], result.structured_content
    if structured is not None:
        # The official SDK wraps what is no object.
        is_wrapped = isinstance(structured, dict) and structured.keys() == {"result"}
        for value in (structured, structured["result"]) if is_wrapped else (structured,):
            others = [part for part in parts if not _says(part, value)]
            if _spell_out(parts, value):
                return value
            if len(others) < len(parts):
                structured, parts = value, others
                break
        parts.append(structured)
    if len(parts) > 1 and all(isinstance(part, str) for part in parts):
        return "\n".join(parts)
    return parts[0] if len(parts) == 1 else parts or None


def _spell_out(parts: list[Any], value: Any) -> bool:
    """Whether `parts` are `value` as the official SDK writes it: lists flattened at every depth,
    and no null.
    """
    pending, said = [value], 0
    while pending:
        item = pending.pop()
        if said < len(parts) and _says(parts[said], item):
            said += 1
        elif isinstance(item, list):
            pending += reversed(item)
        elif item is not None:
            return False
    return said == len(parts)


def _says(part: Any, value: Any) -> bool:
    if isinstance(part, str):
        with suppress(ValueError, RecursionError):
            return bool(part == value or json.loads(part) == value)
    return False


def _part(block: types.ContentBlock) -> Any:
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, types.ImageContent | types.AudioContent):
        return Media(b64decode(block.data), block.mime_type)
    if not isinstance(block, types.EmbeddedResource):
        return block.model_dump(mode="json", by_alias=True, exclude_none=True, exclude={"meta"})
    if isinstance(resource := block.resource, types.BlobResourceContents):
        return Media(b64decode(resource.blob), resource.mime_type or "application/octet-stream")
    return resource.model_dump(mode="json", by_alias=True, exclude_none=True, exclude={"meta"})


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
