"""Running an ASGI app for one request, as a server does. Imports the `fastapi` extra.

From outside, an error page looks like any response, and middleware ends a stream that broke off
like a whole one. The exception comes only when the app returns, after its background tasks. So the
response is also noted where it leaves its router: one that is the same there is the route's own.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

import httpx2
from starlette.routing import Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from toolwire.toolbox._sources.handler import Report
from toolwire.toolbox._sources.openapi.media_types import EVENTS, essence

_TALLY = "toolwire.tally"
_ROUTER = "toolwire.router"
_START = "http.response.start"
_BODY = "http.response.body"


@dataclass(slots=True)
class _Tally:
    """How much of a response has passed one point."""

    status: int = 0
    size: int = 0
    is_complete: bool = False

    def note(self, message: Message) -> None:
        if message["type"] == _START:
            self.status = message["status"]
        elif message["type"] == _BODY:
            self.size += len(message.get("body", b""))
            self.is_complete = not message.get("more_body", False)


class _RouterWatch:
    """The innermost middleware of a router. It does nothing in a request that is not a tool's."""

    def __init__(self, router: Router) -> None:
        self.app = router.middleware_stack
        self._router = router

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def noting(message: Message) -> None:
            scope[_TALLY].note(message)
            await send(message)

        is_watched = scope.get(_ROUTER) is self._router
        await self.app(scope, receive, noting if is_watched else send)


def watch_router(router: Router, scope: Scope) -> None:
    """Tells the transport which router has the route for a request."""
    scope[_ROUTER] = router
    if not isinstance(router.middleware_stack, _RouterWatch):
        router.middleware_stack = _RouterWatch(router)


class Transport(httpx2.AsyncBaseTransport):
    """Unlike httpx2's own, it streams the response, and lets the app go on after it.

    Args:
        app: Its exception is raised if it spoils the response.
        on_start: Is given the task of each request, which it must hold.
        report: Takes an exception that comes after a whole response.
    """

    def __init__(
        self, app: ASGIApp, on_start: Callable[[asyncio.Task[None]], None], report: Report
    ) -> None:
        self._app = app
        self._on_start = on_start
        self._report = report

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url = request.url
        scope = {
            "type": "http",
            "asgi": {"version": "3.0"},
            "http_version": "1.1",
            "method": request.method,
            "headers": [(name.lower(), value) for name, value in request.headers.raw],
            "scheme": url.scheme,
            "path": url.path,
            "raw_path": url.raw_path.partition(b"?")[0],
            "query_string": url.query,
            "server": (url.host, url.port or (443 if url.scheme == "https" else 80)),
            "client": ("127.0.0.1", 123),
        }
        cycle = _Cycle(self._app, scope, await request.aread(), self._report)
        self._on_start(cycle.task)
        return await cycle.response()


class _Cycle(httpx2.AsyncByteStream):
    """One request, and the body of its response."""

    def __init__(self, app: ASGIApp, scope: Scope, body: bytes, report: Report) -> None:
        self._body: bytes | None = body
        self._is_head = scope["method"] == "HEAD"
        self._headers = httpx2.Headers()
        self._messages: asyncio.Queue[Message | None] = asyncio.Queue()
        self._received = _Tally()
        self._routed = _Tally()
        scope[_TALLY] = self._routed
        self._failure: Exception | None = None
        self._ended = asyncio.Event()
        """Set when the app has returned or raised."""
        self._disconnected = asyncio.Event()
        """Set when the caller will read no more."""
        self._closed = asyncio.Event()
        """Set when the caller will no longer take an exception either."""
        self.task = asyncio.create_task(self._run(app, scope, report))

    async def response(self) -> httpx2.Response:
        try:
            start = await self._next()
        except BaseException:
            await self.aclose()
            raise
        self._headers = httpx2.Headers(list(start.get("headers", ())))
        return httpx2.Response(start["status"], headers=self._headers, stream=self)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while not self._received.is_complete:
            message = await self._next()
            if not self._is_head:
                yield bytes(message.get("body", b""))
        self._disconnected.set()
        if not self._is_surely_whole():
            await self._ended.wait()
            self._raise_failure()

    async def aclose(self) -> None:
        if not self._received.is_complete and not self._ended.is_set():
            self.task.cancel()
        self._disconnected.set()
        self._closed.set()
        while not self._messages.empty():  # The app may be waiting for one of them to be read.
            self._messages.get_nowait()
            self._messages.task_done()

    async def _next(self) -> Message:
        message = await self._messages.get()
        self._messages.task_done()
        if message is None:
            self._raise_failure()
            raise RuntimeError("the app returned before it had completed its response")
        self._received.note(message)
        return message

    def _raise_failure(self) -> None:
        failure = self._failure
        self._failure = None
        if failure is not None:
            raise failure

    def _is_surely_whole(self) -> bool:
        routed = self._routed
        received = self._received
        # FastAPI makes events in another task, and may end the stream before it sees that fail.
        if essence(self._headers.get("content-type", "")) == EVENTS:
            return False
        if not routed.is_complete or routed.status != received.status:
            return False
        if routed.size == received.size:
            return True
        # Middleware has rewritten the body.
        is_success = received.status < httpx2.codes.BAD_REQUEST
        return is_success and self._headers.get("content-length") == str(received.size)

    async def _run(self, app: ASGIApp, scope: Scope, report: Report) -> None:
        try:
            await app(scope, self._receive, self._send)
        except Exception as error:
            self._failure = error
        except SystemExit as error:  # In a task, it would stop the caller's event loop.
            self._failure = RuntimeError("the app raised SystemExit")
            self._failure.__cause__ = error
        except asyncio.CancelledError:
            if self._received.is_complete:
                await report(
                    RuntimeError(
                        "a route's background task or clean-up was cancelled; "
                        "`async with` on the module waits for them before the event loop closes"
                    )
                )
            raise
        finally:
            self._messages.put_nowait(None)
            self._ended.set()
        if self._failure is not None:
            await self._closed.wait()
        if self._failure is not None:  # The caller did not take it.
            await report(self._failure)

    async def _receive(self) -> Message:
        if self._body is None:
            await self._disconnected.wait()
            return {"type": "http.disconnect"}
        message = {"type": "http.request", "body": self._body, "more_body": False}
        self._body = None
        return message

    async def _send(self, message: Message) -> None:
        if self._disconnected.is_set() or message["type"] not in (_START, _BODY):
            await asyncio.sleep(0)
            return
        self._messages.put_nowait(message)
        if message["type"] == _BODY:
            # The app waits for its reader, so that the limits apply to each piece.
            await self._messages.join()
