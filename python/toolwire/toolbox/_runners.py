"""Where a user's sync and async code runs, so that `dispatch` and `dispatch_sync` share one path.

The path is a coroutine that awaits only through its runner. `ASYNC` is for a caller on an event
loop. `BLOCKING` never suspends, so its coroutine needs no loop.
"""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Coroutine, Hashable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from toolwire._errors import ToolError
from toolwire.toolbox._background import background
from toolwire.toolbox._workers import Job, Pool, future_job

T = TypeVar("T")


class Runner:
    """Runs async code where it is, and sync code on a worker thread."""

    async def run(self, function: Callable[[], T], workers: Pool, tool: Hashable = None) -> T:
        """Calls something that may block. `tool` is as for a `Job`."""
        job, future = future_job(function, tool)
        workers.submit(job)
        try:
            return await future
        except asyncio.CancelledError:
            workers.abandon(job)
            raise

    def wait(self, awaitable: Awaitable[T]) -> Awaitable[T]:
        """Awaits something that needs an event loop."""
        return awaitable

    async def settle(self, value: object) -> Any:
        """The result of a callback that may be sync or async."""
        if inspect.isawaitable(value):
            return await self.wait(value)
        return value

    def is_cancelled(self) -> bool:
        """Whether the caller's own task has been told to stop."""
        task = asyncio.current_task()
        return task is None or task.cancelling() > 0


class BlockingRunner(Runner):
    """Runs sync code on the caller's thread, where its transaction is.

    Async code goes to the background loop.
    """

    def finish(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Runs a coroutine that awaits nothing but this runner."""
        try:
            coroutine.send(None)
        except StopIteration as stop:
            result: T = stop.value
            return result
        raise AssertionError("a blocking call was suspended")

    async def run(self, function: Callable[[], T], workers: Pool, tool: Hashable = None) -> T:
        return function()

    async def wait(self, awaitable: Awaitable[T]) -> T:
        future = background.start(awaitable)
        try:
            return future.result()
        finally:
            future.cancel()  # Stops the work after Ctrl-C.

    def is_cancelled(self) -> bool:
        return False


class ReturningRunner(Runner):
    """Runs on the background loop, and hands sync code back to the thread that waits for it."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[Job | None] = SimpleQueue()
        self._is_served = True

    async def run(self, function: Callable[[], T], workers: Pool, tool: Hashable = None) -> T:
        if not self._is_served:
            return await super().run(function, workers, tool)
        job, future = future_job(function)
        self._jobs.put(job)
        try:
            return await future
        finally:
            job.is_abandoned = True

    def is_cancelled(self) -> bool:
        # The calling thread stops serving jobs before it cancels the task, so any other
        # cancellation is a handler's.
        return not self._is_served

    def finish(self, start: Callable[[], Awaitable[T]]) -> T:
        """Awaits `start()` on the background loop, and blocks until it has ended."""

        async def started() -> T:
            return await start()

        future = background.start(started())
        try:
            self._serve_until(future)
            return future.result()
        finally:
            future.cancel()

    def _serve_until(self, end: Future[Any]) -> None:
        """Runs jobs on this thread until `end` is done."""
        end.add_done_callback(self._close)
        for job in iter(self._jobs.get, None):
            if job.is_abandoned:
                continue
            result, error = job.run()
            if isinstance(error, KeyboardInterrupt):
                raise error
            job.deliver(result, error)

    def _close(self, _end: object) -> None:
        self._is_served = False
        self._jobs.put(None)


async def within(seconds: float, start: Callable[[], Awaitable[T]]) -> T:
    """Awaits `start()` with a time-out, which is a `ToolError`."""
    try:
        async with asyncio.timeout(seconds) as deadline:
            return await start()
    except TimeoutError:
        if not deadline.expired():
            raise
    raise ToolError(
        f"The tool timed out after {seconds:g} seconds. It may still have had its effect."
    )


ASYNC = Runner()
BLOCKING = BlockingRunner()
