"""The threads that run a toolbox's sync handlers."""

import asyncio
import contextvars
import os
import threading
import weakref
from collections import Counter, deque
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, Protocol, TypeVar

from toolwire._errors import ToolError

T = TypeVar("T")

MOST_THREADS = 40
"""For one toolbox, without those that were abandoned."""
MOST_ABANDONED = 64
"""With this many abandoned threads, a toolbox starts no tool that has one of them."""
MOST_ABANDONED_IN_PROCESS = 1024
"""With this many, no sync handler with a time-out is started."""

_IDLE_SECONDS = 1.0
_TOO_MANY_STUCK = (
    "The tool was not run, because too many earlier calls timed out and are still running."
)

Deliver = Callable[[Any, BaseException | None], None]
"""Takes the result of a job, or its exception."""


class Job:
    """One call of a function, in the context of the code that made the job.

    Attributes:
        tool: Stands for a tool that has a time-out, and is None for any other job.
        afterwards: Is called on the worker with the result. True if it has delivered that.
    """

    afterwards: Callable[[Any], bool] | None = None
    is_running = False
    is_abandoned = False
    is_stuck = False

    def __init__(
        self, function: Callable[[], Any], deliver: Deliver, tool: Hashable = None
    ) -> None:
        self._function = function
        self._context = contextvars.copy_context()
        self.deliver = deliver
        self.tool = tool

    def run(self) -> tuple[Any, BaseException | None]:
        """The result, or the exception."""
        try:
            return self._context.run(self._function), None
        except StopIteration as stop:
            # An asyncio future rejects `StopIteration`, and would then never finish.
            error = RuntimeError("the handler raised StopIteration")
            error.__cause__ = stop
            return None, error
        except BaseException as error:
            return None, error


def future_job(function: Callable[[], T], tool: Hashable = None) -> tuple[Job, asyncio.Future[T]]:
    """A job, and the future of the running loop that gets its outcome."""
    future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
    return Job(function, partial(_deliver, future), tool), future


def _deliver(future: asyncio.Future[T], result: T, error: BaseException | None) -> None:
    """Resolves `future` from another thread. Nobody waits for it if its loop has closed."""
    with suppress(RuntimeError):
        future.get_loop().call_soon_threadsafe(_resolve, future, result, error)


def _resolve(future: asyncio.Future[T], result: T, error: BaseException | None) -> None:
    if future.cancelled():
        return
    if error is None:
        future.set_result(result)
    else:
        future.set_exception(error)


class Pool(Protocol):
    """What takes jobs: `Workers`, or something that stands in for them."""

    def submit(self, job: Job) -> None: ...
    def abandon(self, job: Job) -> None: ...


class _Process:
    """What all pools share."""

    def __init__(self) -> None:
        self.pools: weakref.WeakSet[Workers] = weakref.WeakSet()
        self.forget_threads()

    def forget_threads(self) -> None:
        self.lock = threading.Lock()
        self.abandoned = 0
        for pool in self.pools:
            pool.forget_threads()


_process = _Process()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_process.forget_threads)


class Workers:
    """A thread pool that can give up on a job. An idle thread ends after a second.

    In a `ThreadPoolExecutor`, a job that never ends keeps its place for good, and keeps the process
    from exiting.
    """

    def __init__(self) -> None:
        self.forget_threads()
        _process.pools.add(self)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Workers, ()

    def forget_threads(self) -> None:
        """A forked child has none of its parent's threads."""
        self._threads = 0
        self._idle: list[SimpleQueue[Job]] = []
        self._waiting: deque[Job] = deque()
        self._abandoned: Counter[Hashable] = Counter()
        """How many threads each tool's abandoned jobs still hold."""

    def submit(self, job: Job) -> None:
        with _process.lock:
            if self._idle:
                # The thread that ran last is likeliest to have a connection open.
                self._idle.pop().put(job)
            elif self._threads < MOST_THREADS:
                self._start_thread(job)
            else:
                self._waiting.append(job)

    def abandon(self, job: Job, *, is_stuck: bool = True) -> None:
        """A job that has not started never will. A running one goes on, outside the pool.

        Only one that `is_stuck` counts against the limits on abandoned threads.
        """
        with _process.lock:
            is_in_pool = job.is_running and not job.is_abandoned
            job.is_abandoned = True
            if not is_in_pool:
                return
            self._threads -= 1
            if is_stuck:
                job.is_stuck = True
                self._abandoned[job.tool] += 1
                _process.abandoned += 1
            if self._waiting:
                self._start_thread(self._waiting.popleft())

    def _start_thread(self, job: Job) -> None:
        inbox: SimpleQueue[Job] = SimpleQueue()
        inbox.put(job)
        thread = threading.Thread(
            target=self._serve, args=[inbox], name="toolwire-worker", daemon=True
        )
        thread.start()
        self._threads += 1

    def _serve(self, inbox: SimpleQueue[Job]) -> None:
        while self._run_next(inbox):
            pass

    def _run_next(self, inbox: SimpleQueue[Job]) -> bool:
        """False when this thread is to end."""
        try:
            job = inbox.get(timeout=_IDLE_SECONDS)
        except Empty:
            return not self._retire(inbox)
        with _process.lock:
            may_start = not job.is_abandoned and self._has_room_for(job)
            job.is_running = may_start
        result, error = job.run() if may_start else (None, ToolError(_TOO_MANY_STUCK))
        is_delivered = error is None and job.afterwards is not None and job.afterwards(result)
        job.afterwards = None
        with _process.lock:
            job.is_running = False
            if job.is_stuck:
                self._abandoned -= Counter([job.tool])
                _process.abandoned -= 1
            if may_start and job.is_abandoned:
                return False
            if self._waiting:
                inbox.put(self._waiting.popleft())
            else:
                self._idle.append(inbox)
        if not (job.is_abandoned or is_delivered):
            job.deliver(result, error)
        return True

    def _retire(self, inbox: SimpleQueue[Job]) -> bool:
        """False if a job came just now."""
        with _process.lock:
            if not inbox.empty():
                return False
            self._idle.remove(inbox)
            self._threads -= 1
            return True

    def _has_room_for(self, job: Job) -> bool:
        if job.tool is None:
            return True
        if _process.abandoned >= MOST_ABANDONED_IN_PROCESS:
            return False
        return job.tool not in self._abandoned or self._abandoned.total() < MOST_ABANDONED
