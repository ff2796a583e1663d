"""Writing a result on the thread that ran its handler, after the middleware has seen it.

Reading an object may query a database, and the connection may belong to that thread.
"""

import threading
from collections.abc import Callable
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from toolwire.toolbox._workers import Job, Workers, future_job

T = TypeVar("T")

_PATIENCE_SECONDS = 0.05
"""A thread that waits longer gives up its place in the pool, so that it holds up no other call."""

_Inbox = SimpleQueue[Job | None]


class KeptThread:
    """Stands in for the pool in one call, and keeps a thread waiting until `release`.

    Args:
        workers: The pool.
        is_needed: Tells from the result of a handler's job whether its thread must be kept.
    """

    def __init__(self, workers: Workers, is_needed: Callable[[Any], bool]) -> None:
        self._workers = workers
        self._is_needed = is_needed
        self._lock = threading.Lock()
        self._inbox: _Inbox | None = None
        self._is_over = False

    @property
    def is_waiting(self) -> bool:
        return self._inbox is not None

    def submit(self, job: Job) -> None:
        """Runs a handler's job in the pool."""
        job.afterwards = partial(self._stay, job)
        self._workers.submit(job)

    def abandon(self, job: Job) -> None:
        self._workers.abandon(job)

    async def run_last(self, function: Callable[[], T]) -> T:
        """Calls `function` on the kept thread, or else on any worker."""
        job, future = future_job(function)
        if not self.release(job):
            self._workers.submit(job)
        return await future

    def release(self, last: Job | None = None) -> bool:
        """Lets the thread go, once it has run `last`. False if no thread was kept."""
        with self._lock:
            self._is_over = True
            return self._hand_over(last)

    def _hand_over(self, last: Job | None) -> bool:
        inbox = self._inbox
        if inbox is None:
            return False
        self._inbox = None
        inbox.put(last)
        return True

    def _stay(self, job: Job, result: object) -> bool:
        """Runs on the worker. True if it has delivered `result`, and waited for one more job."""
        if job.is_abandoned or not self._is_needed(result):
            return False
        inbox: _Inbox = SimpleQueue()
        with self._lock:
            if self._is_over:
                return False
            # After a retry, the latest attempt counts.
            self._hand_over(None)
            self._inbox = inbox
        job.deliver(result, None)
        try:
            last = inbox.get(timeout=_PATIENCE_SECONDS)
        except Empty:
            self._workers.abandon(job, is_stuck=False)
            last = inbox.get()
        if last is not None:
            last.deliver(*last.run())
        return True
