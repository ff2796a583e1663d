"""The event loop on which a blocking call runs its async code."""

import asyncio
import inspect
import os
import threading
from collections.abc import Awaitable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


class _BackgroundLoop:
    """One loop that outlives blocking calls, so that the connection pools on it do too."""

    def __init__(self) -> None:
        self.forget_thread()

    def forget_thread(self) -> None:
        """A forked child has none of its parent's threads."""
        self._lock = threading.Lock()
        self._running: tuple[asyncio.AbstractEventLoop, threading.Thread] | None = None

    @property
    def loop(self) -> asyncio.AbstractEventLoop:
        loop, _ = self._loop()
        return loop

    def start(self, awaitable: Awaitable[T]) -> Future[T]:
        loop, thread = self._loop()
        if thread is threading.current_thread():
            if inspect.iscoroutine(awaitable):
                awaitable.close()
            raise RuntimeError(
                "a blocking call would deadlock inside async code; "
                "await execute() or dispatch() instead"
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


background = _BackgroundLoop()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=background.forget_thread)
