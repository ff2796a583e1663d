"""The threads that run sync handlers."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

_MOST_THREADS = 40
_IDLE_SECONDS = 1.0


class Workers:
    """A thread pool that can give up on a job.

    In a `ThreadPoolExecutor`, a job that never ends keeps its place for good, and keeps the process
    from exiting.
    """

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: deque[tuple[Future[Any], Callable[[], Any]]] = deque()
        self._running: set[Future[Any]] = set()
        self._threads = 0
        """How many threads take jobs. The thread of an abandoned job does not count."""

    def submit(self, job: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        with self._changed:
            self._waiting.append((future, job))
            self._find_thread()
        return future

    def abandon(self, future: Future[Any]) -> None:
        """Cancels a job that has not started.

        A running job goes on, and a new thread replaces its thread.
        """
        with self._changed:
            if not future.cancel() and future in self._running:
                self._running.remove(future)
                self._threads -= 1
                self._find_thread()

    def _find_thread(self) -> None:
        self._changed.notify()
        if len(self._waiting) + len(self._running) > self._threads < _MOST_THREADS:
            threading.Thread(target=self._serve, name="toolwire-worker", daemon=True).start()
            self._threads += 1

    def _serve(self) -> None:
        while self._run_next():
            pass

    def _run_next(self) -> bool:
        """False when this thread is to end."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._waiting, _IDLE_SECONDS):
                self._threads -= 1
                return False
            future, job = self._waiting.popleft()
            if not future.set_running_or_notify_cancel():
                return True
            self._running.add(future)
        fulfil(future, job)
        with self._changed:
            is_wanted = future in self._running
            self._running.discard(future)
            return is_wanted


def fulfil(future: Future[Any], job: Callable[[], Any]) -> None:
    try:
        future.set_result(job())
    except StopIteration as stop:
        # An asyncio future rejects `StopIteration`, and would then never finish.
        error = RuntimeError("the handler raised StopIteration")
        error.__cause__ = stop
        future.set_exception(error)
    except BaseException as error:
        future.set_exception(error)
