"""The tools that a running MCP server lists. Imports the `mcp` extra."""

import asyncio
import logging
import os
import shlex
from collections.abc import Callable
from contextlib import AsyncExitStack

import httpx2
from mcp import Client, StdioServerParameters, Tool
from mcp.client import Transport
from mcp.client.streamable_http import streamable_http_client
from pydantic import ValidationError

from toolwire._cli.definitions import checked_definitions
from toolwire._cli.inputs import BadInput
from toolwire.envelopes import Definition
from toolwire.toolbox.mcp import list_tools


def tools_at(url: str, headers: dict[str, str], timeout: float) -> list[Definition]:
    """The tools of a server on streamable HTTP."""

    def connect(stack: AsyncExitStack) -> Transport:
        http = httpx2.AsyncClient(headers=headers, timeout=None)
        stack.push_async_callback(http.aclose)
        return streamable_http_client(url, http_client=http)

    return _definitions(url, connect, timeout)


def tools_of_command(command: str, timeout: float) -> list[Definition]:
    """The tools of a server on standard streams.

    No shell reads the command. It gets this process's environment, as it would from a shell.
    """
    escaped = command
    if os.name == "nt":
        # There, a backslash is a part of a path.
        escaped = command.replace("\\", "\\\\")
    try:
        words = shlex.split(escaped)
    except ValueError as error:
        raise BadInput(command, error) from None
    if not words:
        raise BadInput("--command", "is empty")
    parameters = StdioServerParameters(command=words[0], args=words[1:], env=dict(os.environ))
    return _definitions(command, lambda _: parameters, timeout)


def _definitions(
    source: str,
    connect: Callable[[AsyncExitStack], Transport | StdioServerParameters],
    timeout: float,
) -> list[Definition]:
    async def listed() -> list[Tool]:
        async with (
            asyncio.timeout(timeout),
            AsyncExitStack() as stack,
            Client(connect(stack)) as client,
        ):
            return await list_tools(client)

    # The SDK logs a traceback for what is reported below in one line.
    logging.getLogger("mcp").addHandler(logging.NullHandler())
    try:
        tools = asyncio.run(listed())
    except TimeoutError:
        cause = f"the server has not listed its tools after {timeout:g} seconds"
        raise BadInput(source, cause) from None
    except Exception as error:
        raise BadInput(source, _cause(error)) from None
    document = [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in tools]
    return checked_definitions(document, source)


def _cause(error: BaseException) -> str:
    """Why the tools could not be listed, in one line."""
    if isinstance(error, BaseExceptionGroup):
        return _cause(error.exceptions[0])
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        path = ".".join(map(str, first["loc"]))
        return f"the server's answer breaks the protocol at {path}: {first['msg']}"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return f"cannot list its tools: {str(error) or type(error).__name__}"
