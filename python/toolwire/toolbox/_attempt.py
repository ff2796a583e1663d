"""A validated call through its middleware, time-out and handler."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, NamedTuple

from toolwire import ToolError, ValidationError
from toolwire._tags import ToolMeta
from toolwire.toolbox._call import ToolCall, through
from toolwire.toolbox._generators import drain
from toolwire.toolbox._runners import ASYNC, Runner
from toolwire.toolbox._settings import Settings

FAILURES = (Exception, SystemExit, asyncio.CancelledError)
"""What can end one call. `KeyboardInterrupt` ends the program."""

Start = Callable[[Runner], Awaitable[Any]]


class Outcome(NamedTuple):
    value: Any
    """The result or, after a failure, the error that the model may see; None if that is withheld.
    """
    error: Exception | None = None
    """What really went wrong."""


async def attempt(
    call: ToolCall, meta: ToolMeta, settings: Settings, run: Start | None, runner: Runner
) -> Outcome:
    """Gives the failure of `run` as an outcome.

    A middleware's own exception is raised, unless it is a `ToolError`.
    """
    failures = [call.error]

    async def innermost(runner: Runner) -> Any:
        if call.error is not None:
            raise call.error
        assert run is not None, "only a call with an error has nothing to run"
        try:
            return await run(runner)
        except FAILURES as error:
            failures.append(failure := failure_of(error, runner))
            if failure is error:
                raise
            raise failure from error

    def wrapped(runner: Runner) -> Awaitable[Any]:
        return through(settings.middleware, call, meta, partial(innermost, runner))

    try:
        return Outcome(
            await (runner.on_loop(wrapped) if settings.middleware else innermost(runner))
        )
    except Exception as error:
        # A `ValidationError` from inside the handler is about its own data, not about the model's
        # arguments.
        if isinstance(error, ToolError) or (
            error is call.error and isinstance(error, ValidationError)
        ):
            return Outcome(error, error)
        if any(error is each for each in failures):
            return Outcome(None, error)
        raise


def failure_of(error: BaseException, runner: Runner) -> Exception:
    """Turns what a handler raised into a failure of that one call.

    Re-raises if the caller was cancelled.
    """
    if isinstance(error, Exception):
        return error
    if isinstance(error, asyncio.CancelledError) and runner.is_cancelled():
        raise error
    failure = RuntimeError(f"the handler raised {error!r}")
    failure.__cause__ = error
    return failure


async def finished(result: Any, runner: Runner) -> Any:
    """A result, once it has been awaited or drained."""
    if inspect.isawaitable(result):
        result = await runner.wait(result)
    return await runner.wait(drain(result)) if hasattr(type(result), "__anext__") else result


async def within(seconds: float, start: Start) -> Any:
    """Runs `start` with a time-out.

    Sync code goes to a worker thread, since only that can be abandoned.
    """
    try:
        async with asyncio.timeout(seconds) as deadline:
            return await start(ASYNC)
    except TimeoutError:
        if deadline.expired():
            raise ToolError(
                f"The tool timed out after {seconds:g} seconds. It may still have had its effect."
            ) from None
        raise
