"""Running an ASGI app for one request, as a server does. Imports the `fastapi` extra."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping, MutableMapping
from contextlib import suppress
from typing import Any

import httpx2
from starlette.types import ASGIApp

from toolwire.toolbox._sources.fastapi.progress import (
    came_late,
    has_only_late_work,
    is_in_error_handler,
)
from toolwire.toolbox._sources.handler import Report

Message = MutableMapping[str, Any]

_UNWINDING_TURNS = 100
"""Turns of the event loop in which an exception that was already raised gets out through the
middleware.
"""
_POLL_SECONDS = 0.02


class Tasks:
    """The requests that an app is still working on.

    The event loop itself holds a task only weakly.
    """

    def __init__(self) -> None:
        self._running: set[asyncio.Task[None]] = set()

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task

    async def finish(self) -> None:
        """Waits for all of them, also for those that a blocking call left on
        another thread's loop.
        """
        while tasks := [
            task
            for task in self._running.copy()
            if not task.done() and task.get_loop().is_running()
        ]:
            for task in tasks:
                await asyncio.wrap_future(
                    asyncio.run_coroutine_threadsafe(asyncio.wait([task]), task.get_loop())
                )


class Transport(httpx2.AsyncBaseTransport):
    """Unlike the transport that httpx2 has, it streams the response, and lets the app go on after
    it.

    An exception that spoils the response is raised. A later one goes to `report`.
    """

    def __init__(
        self, app: ASGIApp, scope: Callable[[], Mapping[str, Any]], tasks: Tasks, report: Report
    ) -> None:
        self._app = app
        self._scope = scope
        self._tasks = tasks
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
            **self._scope(),
        }
        return await _Cycle(
            self._app, scope, await request.aread(), self._tasks, self._report
        ).response()


class _Cycle(httpx2.AsyncByteStream):
    """One request, and the body of its response."""

    def __init__(
        self, app: ASGIApp, scope: Message, body: bytes, tasks: Tasks, report: Report
    ) -> None:
        self._body: bytes | None = body
        self._scope = scope
        self._is_head = scope["method"] == "HEAD"
        self._messages: asyncio.Queue[Message | None] = asyncio.Queue()
        self._status = 0
        self._has_length = False
        self._is_complete = False
        self._failure: Exception | None = None
        self._ended = asyncio.Event()
        """Set when the app has returned or raised."""
        self._closed = asyncio.Event()
        """Set when the caller has all that it will take."""
        self._task = tasks.start(self._run(app, scope, report))

    async def response(self) -> httpx2.Response:
        try:
            start = await self._next()
        except BaseException:
            await self.aclose()
            raise
        response = httpx2.Response(start["status"], headers=start.get("headers", []), stream=self)
        self._status = response.status_code
        self._has_length = (
            "content-length" in response.headers or self._status == httpx2.codes.NO_CONTENT
        )
        return response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        more = True
        while more:
            message = await self._next()
            more = message.get("more_body", False)
            if not self._is_head:
                yield bytes(message.get("body", b""))
        await self._raise_if_spoilt()

    async def aclose(self) -> None:
        if not self._is_complete and not self._ended.is_set():
            self._task.cancel()
        self._closed.set()
        while not self._messages.empty():  # The app may be waiting for one of them to be read.
            self._messages.get_nowait()
            self._messages.task_done()

    async def _next(self) -> Message:
        message = await self._messages.get()
        self._messages.task_done()
        if message is None:
            failure, self._failure = self._failure, None
            raise failure or RuntimeError("the app returned before it had completed its response")
        return message

    async def _raise_if_spoilt(self) -> None:
        """Starlette raises only after it has sent its error page, or has ended a stream that broke
        off.
        """
        if self._status < httpx2.codes.BAD_REQUEST and self._has_length:
            return
        for _ in range(_UNWINDING_TURNS):
            if not self._ended.is_set():
                await asyncio.sleep(0)
        if self._status == httpx2.codes.INTERNAL_SERVER_ERROR or is_in_error_handler(self._task):
            while not self._ended.is_set() and not has_only_late_work(self._scope):
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._ended.wait(), _POLL_SECONDS)
        if self._failure is not None and not came_late(self._failure):
            failure, self._failure = self._failure, None
            raise failure

    async def _run(self, app: ASGIApp, scope: Message, report: Report) -> None:
        try:
            await app(scope, self._receive, self._send)
        except Exception as error:
            self._failure = error
        except SystemExit as error:  # In a task, it would stop the caller's event loop.
            self._failure = RuntimeError("the app raised SystemExit")
            self._failure.__cause__ = error
        finally:
            self._messages.put_nowait(None)
            self._ended.set()
        if self._failure is not None:
            await self._closed.wait()
        if self._failure is not None:  # The caller did not take it.
            await report(self._failure)

    async def _receive(self) -> Message:
        if self._body is not None:
            body, self._body = self._body, None
            return {"type": "http.request", "body": body, "more_body": False}
        await self._closed.wait()
        return {"type": "http.disconnect"}

    async def _send(self, message: Message) -> None:
        if self._closed.is_set() or message["type"] not in (
            "http.response.start",
            "http.response.body",
        ):
            return await asyncio.sleep(0)
        self._messages.put_nowait(message)
        if message["type"] == "http.response.body":
            self._is_complete = not message.get("more_body", False)
            # The app waits for its reader, so that the limits apply to each piece, and before any
            # background task.
            await self._messages.join()
