"""What a proxy needs to pass on the call of another server's tool without loss."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable

import mcp_types as types
from mcp import MCPError

from toolwire._results import Media, Writer
from toolwire.toolbox._reply import Reply
from toolwire.toolbox._sources.mcp.connection import on_loop
from toolwire.toolbox._sources.mcp.results import failure_text, value_of

ReportProgress = Callable[[float, float | None, str | None], Awaitable[None]]
Outcome = types.CallToolResult | MCPError

_WRITER = Writer()


class ProxiedCall:
    """One call of an `mcp_module`'s tool, which a server passes on for its own client.

    Give it to `tool.reply` in `supplied`, under `KEY`.

    Args:
        report_progress: Sends a notification of progress to that client.

    Attributes:
        outcome: What the upstream server answered; None until it has.
    """

    KEY = "proxied"

    def __init__(self, report_progress: ReportProgress) -> None:
        self.outcome: Outcome | None = None
        self._report_progress = report_progress
        self._loop = asyncio.get_running_loop()
        self._reporting = asyncio.Lock()

    async def progress(self, progress: float, total: float | None, message: str | None) -> None:
        """Takes a notification from the upstream server."""
        await on_loop(self._loop, self._report_in_order(progress, total, message))

    async def untouched_outcome(self, reply: Reply) -> Outcome | None:
        """The upstream server's own answer, unless a middleware, formatter or limit changed it."""
        # Progress that came before the answer also goes out before it.
        async with self._reporting:
            if self.outcome is not None and _says_the_same(reply, self.outcome):
                return self.outcome
        return None

    async def _report_in_order(
        self, progress: float, total: float | None, message: str | None
    ) -> None:
        async with self._reporting:
            await self._report_progress(progress, total, message)


def _says_the_same(reply: Reply, outcome: Outcome) -> bool:
    if isinstance(outcome, MCPError):
        return reply.error is not None and reply.text == outcome.message
    if outcome.is_error:
        return reply.error is not None and reply.text == failure_text(outcome)
    if reply.error is not None:
        return False
    value = value_of(outcome)
    parts = value if isinstance(value, list) else [value]
    return reply.text == _WRITER.write(value).text and _media(reply.parts) == _media(parts)


def _media(parts: Iterable[object]) -> list[bytes]:
    # Empty media are described in the text, and are no part of a reply.
    return [part.data for part in parts if isinstance(part, Media) and part.data]
