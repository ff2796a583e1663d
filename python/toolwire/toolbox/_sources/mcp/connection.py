"""The connection to an MCP server: a client that the user lends, or sessions of our own."""

import asyncio
import os
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import anyio
import httpx2
import mcp_types as types
from mcp import Client, MCPError, SessionNotFoundError, StdioServerParameters, stdio_client
from mcp.client import Transport
from mcp.client.streamable_http import streamable_http_client

from toolwire.toolbox._background import background

T = TypeVar("T")
Request = Callable[[Client], Awaitable[T]]

_MOST_PAGES = 10_000


class UnreachableError(ConnectionError):
    """No session could be opened, so nothing was sent."""


class _Home:
    """The event loop on which something was made."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self._process = os.getpid()

    @property
    def is_running(self) -> bool:
        """A forked child has its parent's loops, but none of the threads that ran them."""
        return self.loop.is_running() and self._process == os.getpid()


class Connection(ABC):
    """Sends requests. They must be made on `loop`, as the SDK's client works on one loop only."""

    def __init__(self) -> None:
        self._home = _Home()

    @property
    def loop(self) -> asyncio.AbstractEventLoop:
        return self._home.loop

    @abstractmethod
    async def send(self, request: Request[T]) -> T:
        """Runs `request` with a connected client."""

    @abstractmethod
    async def tools(self) -> list[types.Tool]:
        """The tools that the server lists."""

    @asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        """The span of a module's `async with`."""
        yield


class LentConnection(Connection):
    """A client that its user opens and closes."""

    def __init__(self, client: Client) -> None:
        super().__init__()
        self._client = client

    async def send(self, request: Request[T]) -> T:
        return await request(self._client)

    async def tools(self) -> list[types.Tool]:
        return await list_tools(self._client)


class OwnConnection(Connection):
    """Opens a session when one is needed, and a new one after that was lost."""

    def __init__(
        self, server: str | StdioServerParameters, headers: Mapping[str, str], timeout: float | None
    ) -> None:
        super().__init__()
        self._server = server
        self._headers = dict(headers)
        self._timeout = timeout
        self._sessions: list[_Session] = []
        self._holders = 0
        self._is_closed = False

    @property
    def loop(self) -> asyncio.AbstractEventLoop:
        """Never a mere caller's, which may end while another caller's request is under way."""
        if self._home.is_running:
            return self._home.loop
        return background.loop

    async def send(self, request: Request[T]) -> T:
        try:
            return await self._session().send(request)
        except SessionNotFoundError:
            # The server refused the request for its session, so it has not run.
            return await self._session().send(request)

    async def tools(self) -> list[types.Tool]:
        session = self._session()
        try:
            await session.client()
        except BaseException:
            await self._close()
            raise
        return session.tools

    @asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        self._holders += 1
        self._is_closed = False
        try:
            yield
        finally:
            self._holders -= 1
            if self._holders == 0:
                await self._close()

    def _session(self) -> "_Session":
        """The session for the next request."""
        if self._is_closed:
            raise RuntimeError("this mcp_module was closed by its `async with` block")
        self._sessions = [session for session in self._sessions if not session.task.done()]
        for session in self._sessions:
            if session.home.loop is asyncio.get_running_loop() and not session.is_lost:
                return session
        session = _Session(self._server, self._headers, self._timeout)
        self._sessions.append(session)
        return session

    async def _close(self) -> None:
        self._is_closed = True
        for session in self._sessions:
            if session.home.is_running and not session.task.done():
                await on_loop(session.home.loop, session.close())


class _Session:
    """One client, held open by a task of its own: the SDK must close it in the task that opened it.

    Attributes:
        tools: What the server listed when the session began.
        is_lost: True if no further request should be sent.
    """

    def __init__(
        self, server: str | StdioServerParameters, headers: dict[str, str], timeout: float | None
    ) -> None:
        self.tools: list[types.Tool] = []
        self.is_lost = False
        self.home = _Home()
        self._client: Client | None = None
        self._failure: BaseException | None = None
        self._requests = 0
        self._has_begun = asyncio.Event()
        self._may_end = asyncio.Event()
        if isinstance(server, str):
            transport = _http_transport(server, headers)
        else:
            transport = _stdio_transport(server, on_exit=self._retire)
        self.task = asyncio.create_task(self._hold(transport, timeout))
        self.task.add_done_callback(lambda _: self._has_begun.set())

    async def client(self) -> Client:
        await self._has_begun.wait()
        if self._client is None:
            cause = self._failure
            raise UnreachableError(f"cannot connect to the MCP server: {cause!r}") from cause
        return self._client

    async def send(self, request: Request[T]) -> T:
        self._requests += 1
        try:
            return await request(await self.client())
        except MCPError as error:
            if isinstance(error, SessionNotFoundError) or error.code == types.CONNECTION_CLOSED:
                self.is_lost = True
            raise
        finally:
            self._requests -= 1
            if self.is_lost:
                self._retire()

    async def close(self) -> None:
        self._may_end.set()
        if self._client is None:
            self.task.cancel()
        await asyncio.wait([self.task])

    def _retire(self) -> None:
        """Ends the session once the requests that are under way have their answers."""
        self.is_lost = True
        if self._requests == 0:
            self._may_end.set()

    async def _hold(self, transport: Transport, timeout: float | None) -> None:
        try:
            async with asyncio.timeout(timeout) as deadline, Client(transport) as client:
                # The client needs the list too, for each tool's headers and output schema.
                self.tools = await list_tools(client)
                deadline.reschedule(None)
                self._client = client
                self._has_begun.set()
                await self._may_end.wait()
        except Exception as error:
            self._failure = first_cause(error)
        finally:
            self.is_lost = True


@asynccontextmanager
async def _http_transport(url: str, headers: dict[str, str]) -> AsyncIterator[Any]:
    async with (
        httpx2.AsyncClient(headers=headers, timeout=None) as http,
        streamable_http_client(url, http_client=http, keep_open_on_network_error=True) as streams,
    ):
        yield streams


@asynccontextmanager
async def _stdio_transport(
    server: StdioServerParameters, on_exit: Callable[[], None]
) -> AsyncIterator[Any]:
    """Tells when the server's output ends, so that no call is written to a dead process."""
    forwarded, incoming = anyio.create_memory_object_stream[Any]()

    async def forward(messages: AsyncIterator[Any]) -> None:
        try:
            async for message in messages:
                await forwarded.send(message)
        except anyio.BrokenResourceError:
            pass  # The client has closed first.
        on_exit()
        forwarded.close()

    with forwarded, incoming:
        async with stdio_client(server) as (read, write), anyio.create_task_group() as group:
            group.start_soon(forward, read)
            yield incoming, write
            group.cancel_scope.cancel()


async def list_tools(client: Client) -> list[types.Tool]:
    """The tools on every page of the list that the server of `client` has."""
    page = await client.list_tools()
    tools = list(page.tools)
    cursors: set[str] = set()
    # An empty string is a cursor like any other.
    while (cursor := page.next_cursor) is not None:
        if cursor in cursors or len(cursors) == _MOST_PAGES:
            pages = len(cursors) + 1
            raise ValueError(f"the server's list of tools has not ended after {pages:,} pages")
        cursors.add(cursor)
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
    return tools


async def on_loop(loop: asyncio.AbstractEventLoop, coroutine: Coroutine[Any, Any, T]) -> T:
    """Awaits `coroutine` on `loop`, or on the running loop if that one has closed."""
    if loop is asyncio.get_running_loop() or loop.is_closed():
        return await coroutine
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(coroutine, loop))


def first_cause(error: BaseException) -> BaseException:
    """The exception inside the groups that the SDK's task groups raise."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error
