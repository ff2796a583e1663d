"""An app's lifespan, which runs before any of its routes does, and only once at a time.

A server may be running it already. To know that, and to get the state that it yields, the app's
lifespan function is wrapped. Imports the `fastapi` extra.
"""

import asyncio
import atexit
import threading
from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from contextvars import Context, ContextVar
from functools import partial
from typing import Any

from fastapi import FastAPI

State = Mapping[str, Any]

_SECONDS_AT_EXIT = 10
"""How long a process that exits waits for an app's shutdown."""

_inside: ContextVar[tuple["_Run", ...]] = ContextVar("toolwire lifespan", default=())
"""The runs whose own start-up or shutdown is the current code."""


class Requests:
    """The requests that an app is still working on. An event loop holds a task only weakly."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()

    def add(self, task: asyncio.Task[None]) -> None:
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def finish(self) -> None:
        """Waits for all of them, also for those that a blocking call left on another loop."""
        while unfinished := self._unfinished():
            for task in unfinished:
                done = asyncio.run_coroutine_threadsafe(asyncio.wait([task]), task.get_loop())
                await asyncio.wrap_future(done)

    def _unfinished(self) -> list[asyncio.Task[None]]:
        tasks = self._tasks.copy()
        return [task for task in tasks if not task.done() and task.get_loop().is_running()]


class _Run:
    """One run of a lifespan, from its start-up to its shutdown. Any thread can wait for either."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.started: Future[State] = Future()
        self.ended: Future[BaseException | None] = Future()
        for future in (self.started, self.ended):
            future.set_running_or_notify_cancel()  # Now no waiter can cancel it for the others.
        self.is_ending = False
        self.task: asyncio.Task[None] | None = None
        """None if it is a server's."""
        self.stop = asyncio.Event()

    async def end(self) -> None:
        """Shuts it down if it is ours, and raises what it has raised."""
        if self.task is None or self in _inside.get():
            return
        if not self.started.done():  # Its holder was cancelled during the start-up.
            self.loop.call_soon_threadsafe(self.task.cancel)
            return
        self.loop.call_soon_threadsafe(self.stop.set)
        if failure := await asyncio.wrap_future(self.ended):
            raise failure

    def stop_at_exit(self) -> None:
        """The loop of blocking calls never closes."""
        if self.loop.is_running():
            self.loop.call_soon_threadsafe(self.stop.set)
            wait([self.ended], _SECONDS_AT_EXIT)


class Lifespan:
    """Shared by all the modules of one app; `Lifespan.of` gives it."""

    def __init__(self, app: FastAPI) -> None:
        self.requests = Requests()
        self._app = app
        self._lock = threading.Lock()
        self._runs: list[_Run] = []
        self._holders = 0
        self._wrapper: Any = None
        self._has_run = False
        self._was_served_before = False
        """True if a server began the lifespan before it was wrapped."""
        self._wrap()

    @staticmethod
    def of(app: FastAPI) -> "Lifespan":
        if "_toolwire_lifespan" not in vars(app):
            vars(app)["_toolwire_lifespan"] = Lifespan(app)
        lifespan: Lifespan = vars(app)["_toolwire_lifespan"]
        return lifespan

    @property
    def is_held(self) -> bool:
        """True if a server or `async with` will wait for the app before the event loop closes."""
        is_served = self._was_served_before or any(run.task is None for run in self._runs)
        return is_served or self._holders > 0

    async def state(self) -> State:
        """What the lifespan has yielded. Starts it if need be, to end with the event loop."""
        self._wrap()
        if self._was_served_before and not self._runs:
            return {}
        return await self._started()

    @asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        """Keeps the lifespan running. The last holder ends it, unless it is a server's."""
        with self._lock:
            self._holders += 1
        self._wrap()
        try:
            await self._started()
            yield
        finally:
            with self._lock:
                self._holders -= 1
                unused = [] if self._holders else list(self._runs)
            for run in unused:
                await run.end()

    async def _started(self) -> State:
        while True:
            run = self._current_run()
            if run in _inside.get():  # It must not wait for itself.
                return run.started.result() if run.started.done() else {}
            if not run.is_ending:
                if not run.started.done():
                    await asyncio.wrap_future(run.started)
                return run.started.result()
            await asyncio.wrap_future(run.ended)

    def _current_run(self) -> _Run:
        with self._lock:
            self._runs = [run for run in self._runs if not run.loop.is_closed()]
            if not self._runs:
                run = _Run()
                # As under a server, it has a task of its own, and no context of any call.
                run.task = asyncio.create_task(self._run_until_stopped(run), context=Context())
                self._runs.append(run)
            return self._runs[0]

    async def _run_until_stopped(self, run: _Run) -> None:
        atexit.register(run.stop_at_exit)
        with suppress(BaseException):  # Those who wait for the run get it.
            async with self._wrapper(self._app, run):
                with suppress(asyncio.CancelledError):  # The event loop is closing.
                    await run.stop.wait()
        atexit.unregister(run.stop_at_exit)

    def _wrap(self) -> None:
        """The user can set another lifespan at any time, so this is done before each use."""
        router = self._app.router
        with self._lock:
            if router.lifespan_context is self._wrapper:
                return
            self._wrapper = partial(self._running, router.lifespan_context)
            router.lifespan_context = self._wrapper
            # An app builds its middleware at its first call, which a server makes for the lifespan.
            self._was_served_before = self._app.middleware_stack is not None and not self._has_run

    @asynccontextmanager
    async def _running(
        self,
        lifespan: Callable[[FastAPI], AbstractAsyncContextManager[State | None]],
        app: FastAPI,
        run: _Run | None = None,
    ) -> AsyncIterator[State | None]:
        """Runs the app's own `lifespan`, for a server or as our `run`."""
        if run is None:
            run = _Run()
            with self._lock:
                self._runs.append(run)
        _inside.set((*_inside.get(), run))
        self._has_run = True
        failure = None
        try:
            async with lifespan(app) as state:
                run.started.set_result(state or {})
                try:
                    yield state
                    await self.requests.finish()  # Background tasks may need what it holds.
                finally:
                    run.is_ending = True
        except BaseException as error:
            failure = error
            raise
        finally:
            self._end(run, failure)

    def _end(self, run: _Run, failure: BaseException | None) -> None:
        with self._lock:
            self._runs = [other for other in self._runs if other is not run]
        if not run.started.done():
            if not isinstance(failure, Exception):
                failure = RuntimeError(f"the app's lifespan was stopped by {failure!r}")
            run.started.set_exception(failure)
        run.ended.set_result(failure)
