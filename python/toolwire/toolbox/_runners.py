"""Ways to run a user's callable, so that `execute` and `execute_sync` share one body."""

import asyncio
import contextvars
import inspect
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from toolwire.toolbox._workers import Workers, fulfil

T = TypeVar("T")

Job = Callable[[], Any]


class Runner:
    """Runs callables for a coroutine on an event loop."""

    def run(self, job: Job) -> Awaitable[Any]:
        """Call something that may block."""
        workers = _BACKGROUND.workers
        submitted = workers.submit(partial(contextvars.copy_context().run, job))
        future = asyncio.wrap_future(submitted)
        future.add_done_callback(
            lambda _: workers.abandon(submitted) if future.cancelled() else None
        )
        return future

    def wait(self, awaitable: Awaitable[T]) -> Awaitable[T]:
        """Await something that needs an event loop."""
        return awaitable

    def on_loop(self, start: "Callable[[Runner], Awaitable[T]]") -> Awaitable[T]:
        """Await async code that calls back into a runner, as middleware does."""
        return start(self)

    async def settle(self, value: Any) -> Any:
        """The result of a call that may have been async."""
        return await self.wait(value) if inspect.isawaitable(value) else value

    def is_cancelled(self) -> bool:
        """Whether the caller's own task has been told to stop."""
        task = asyncio.current_task()
        return task is None or task.cancelling() > 0


class BlockingRunner(Runner):
    """Never suspends.

    Sync code stays on the caller's thread, where its connections and thread-locals are.
    """

    def finish(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Run a coroutine that awaits nothing but this runner."""
        try:
            coroutine.send(None)
        except StopIteration as stop:
            result: T = stop.value
            return result
        raise AssertionError("a blocking call was suspended")

    async def run(self, job: Job) -> Any:
        return job()

    async def wait(self, awaitable: Awaitable[T]) -> T:
        future = _BACKGROUND.start(awaitable)
        try:
            return future.result()
        finally:
            future.cancel()  # Stops the work after Ctrl-C.

    async def on_loop(self, start: Callable[[Runner], Awaitable[T]]) -> T:
        relay = _Relay()
        future = _BACKGROUND.start(start(relay))
        try:
            relay.serve_until(future)
            return future.result()
        finally:
            future.cancel()

    def is_cancelled(self) -> bool:
        return False


class _Relay(Runner):
    """Runs on the background loop, and hands sync code back to the thread that is
    waiting for it.
    """

    def __init__(self) -> None:
        self._jobs: SimpleQueue[tuple[Future[Any], Job] | None] = SimpleQueue()
        self._is_served = True

    def run(self, job: Job) -> Awaitable[Any]:
        if not self._is_served:
            return super().run(job)
        future: Future[Any] = Future()
        self._jobs.put((future, partial(contextvars.copy_context().run, job)))
        return asyncio.wrap_future(future)

    def is_cancelled(self) -> bool:
        # The calling thread stops serving jobs before it cancels the task, so any other
        # cancellation is a handler's.
        return not self._is_served

    def serve_until(self, end: Future[Any]) -> None:
        end.add_done_callback(self._close)
        for future, job in iter(self._jobs.get, None):
            if future.set_running_or_notify_cancel():
                fulfil(future, job)
                if isinstance(interrupt := future.exception(), KeyboardInterrupt):
                    raise interrupt

    def _close(self, _: object) -> None:
        self._is_served = False
        self._jobs.put(None)


class _Background:
    """Threads for sync handlers, and one loop that outlives blocking calls, so that connection
    pools do too.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        # Not a loop's default executor: that has few threads, and name lookups wait for them too.
        self.workers = Workers()
        self._lock = threading.Lock()
        self._running: tuple[asyncio.AbstractEventLoop, threading.Thread] | None = None

    def start(self, awaitable: Awaitable[T]) -> Future[T]:
        loop, thread = self._loop()
        if thread is threading.current_thread():
            if inspect.iscoroutine(awaitable):
                awaitable.close()
            raise RuntimeError(
                "execute_sync() would deadlock inside an async handler; await execute() instead"
            )

        async def result() -> T:
            return await awaitable

        return asyncio.run_coroutine_threadsafe(result(), loop)

    def _loop(self) -> tuple[asyncio.AbstractEventLoop, threading.Thread]:
        with self._lock:
            if self._running is None:
                loop = asyncio.new_event_loop()
                thread = threading.Thread(
                    target=_keep_running, args=[loop], name="toolwire", daemon=True
                )
                thread.start()
                self._running = loop, thread
            return self._running


def _keep_running(loop: asyncio.AbstractEventLoop) -> None:
    # A task that raises one of these stops its loop. The task keeps the exception for whoever
    # awaits it.
    while True:
        with suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()


_BACKGROUND = _Background()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_BACKGROUND.reset)

ASYNC = Runner()
BLOCKING = BlockingRunner()
