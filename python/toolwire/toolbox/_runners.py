"""Two ways to run a user's callable, so that `execute` and `execute_sync` share one body."""

import asyncio
import contextvars
import inspect
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")

_MAX_WORKERS = 40


class Runner:
    """Runs callables for a coroutine on an event loop."""

    async def work(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Call something that may block."""
        if inspect.iscoroutinefunction(function):
            return await function(*args, **kwargs)
        context = contextvars.copy_context()

        def call() -> Any:
            try:
                return context.run(function, *args, **kwargs)
            except StopIteration as stop:
                # A future cannot hold one, and would never finish.
                raise RuntimeError("the handler raised StopIteration") from stop

        return await self.settle(await asyncio.wrap_future(_BACKGROUND.workers.submit(call)))

    async def settle(self, value: Any) -> Any:
        """The result of a call that may have been async."""
        return await value if inspect.isawaitable(value) else value


class BlockingRunner(Runner):
    """Never suspends. Sync code stays on the caller's thread, where its connections and thread-locals are."""

    def finish(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Run a coroutine that awaits nothing but this runner."""
        try:
            coroutine.send(None)
        except StopIteration as stop:
            result: T = stop.value
            return result
        raise AssertionError("a blocking call was suspended")

    async def work(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        return await self.settle(function(*args, **kwargs))

    async def settle(self, value: Any) -> Any:
        return _BACKGROUND.wait(value) if inspect.isawaitable(value) else value


class _Background:
    """Threads for sync handlers, and one loop that outlives blocking calls, so that connection pools do too."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        # Not a loop's default executor: that has few threads, and name lookups wait for them too.
        self.workers = ThreadPoolExecutor(_MAX_WORKERS, "toolwire")
        self._lock = threading.Lock()
        self._running: tuple[asyncio.AbstractEventLoop, threading.Thread] | None = None

    def wait(self, awaitable: Awaitable[T]) -> T:
        loop, thread = self._start()
        if thread is threading.current_thread():
            if inspect.iscoroutine(awaitable):
                awaitable.close()
            raise RuntimeError("execute_sync() would deadlock inside an async handler; await execute() instead")

        async def result() -> T:
            return await awaitable

        future = asyncio.run_coroutine_threadsafe(result(), loop)
        try:
            return future.result()
        finally:
            future.cancel()  # Stops the work after Ctrl-C.

    def _start(self) -> tuple[asyncio.AbstractEventLoop, threading.Thread]:
        with self._lock:
            if self._running is None:
                loop = asyncio.new_event_loop()
                thread = threading.Thread(target=loop.run_forever, name="toolwire", daemon=True)
                thread.start()
                self._running = loop, thread
            return self._running


_BACKGROUND = _Background()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_BACKGROUND.reset)

ASYNC = Runner()
BLOCKING = BlockingRunner()
