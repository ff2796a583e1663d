"""The one path from a validated call to its answer: `Pipeline.run`."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from types import MappingProxyType
from typing import Any, Final, Protocol

from toolwire._errors import ToolError, ValidationError
from toolwire._native import fingerprint
from toolwire._tags import ToolMeta
from toolwire.toolbox._generators import drained, finished, is_pending
from toolwire.toolbox._outputs import Output
from toolwire.toolbox._runners import ASYNC, Runner, within
from toolwire.toolbox._settings import Settings
from toolwire.toolbox._sources.handler import Handler

NOTHING: Final[Any] = MappingProxyType({})
"""Stands for `supplied` where no framework supplies anything, and for a meta that nobody reads."""

_FAILED = "The tool failed."
_NOT_SHOWN = "The tool did run, but its result cannot be shown. Do not repeat the call."

_FAILURES = (Exception, SystemExit, asyncio.CancelledError)
"""What can end one call. `KeyboardInterrupt` ends the program."""

_READY_TYPES = frozenset({dict, list, str, int, float, bool, type(None)})

_Read = Callable[[Any], Any]
"""What is done with a handler's result, on the handler's thread."""

logger = logging.getLogger("toolwire")


class Judged(Protocol):
    """A call after its validation. Middleware is given this very object."""

    @property
    def arguments(self) -> Any: ...
    @property
    def error(self) -> Exception | None: ...


class UnreadableResult(RuntimeError):
    """The handler has run, and reading its result raised `error`."""

    def __init__(self, error: Exception) -> None:
        super().__init__("the tool did run, but its result cannot be read")
        self.error = error


class Pipeline:
    """Runs the calls of one tool.

    Attributes:
        takes_meta: False if nobody reads the meta of a call.
    """

    def __init__(self, tool: object, name: str, handler: Handler, settings: Settings) -> None:
        """`tool` is what the user's hooks are given."""
        self._tool = tool
        self._name = name
        self.handler = handler
        self.settings = settings
        self._timeout = handler.operation.timeout or settings.timeout
        self._formatter = settings.result_formatter if callable(settings.result_formatter) else None
        # The user's code sees the result before the model does.
        self._is_watched = bool(settings.middleware or settings.on_execute or self._formatter)
        self.takes_meta = bool(handler.takes_meta or settings.middleware or settings.caller)
        if settings.caller is None:
            self._call = handler.call
            self._blocks = handler.blocks
        else:
            self._call = partial(_call_caller, settings.caller, tool)
            self._blocks = not inspect.iscoroutinefunction(settings.caller)

    async def run(
        self,
        call: Judged,
        meta: ToolMeta,
        runner: Runner,
        output: Output,
        supplied: Mapping[str, Any] = NOTHING,
    ) -> Any:
        """Takes a call through middleware, its handler and the hooks, and gives its `output`."""
        read = output.screen if self._is_watched else output.write
        # Tells the failures of the handler from a middleware's own exceptions.
        failures: list[Exception] = []
        try:
            if self.settings.middleware:
                start = partial(self._through_middleware, call, meta, supplied, read, failures)
                value = await runner.on_loop(start)
            elif self._timeout:
                value = await self._attempt_in_time(call, meta, supplied, read, failures, runner)
            else:
                value = await self._attempt(call, meta, supplied, read, failures, runner)
        except Exception as error:
            # A `ValidationError` from the handler is about its own data, and not about the call.
            is_verdict = error is call.error and isinstance(error, ValidationError)
            is_for_model = is_verdict or isinstance(error, ToolError)
            is_failure = any(error is each for each in failures)
            if isinstance(error, output.host.signals) or not (is_for_model or is_failure):
                raise
            return await self.fail(error, runner, output, is_for_model)
        if not self._is_watched:
            return value

        for hook in self.settings.on_execute:
            await runner.settle(hook(self._tool, value))
        if self._formatter is not None and not output.host.owns(value):
            value = await runner.settle(self._formatter(self._tool, value))
        if not output.is_written:
            return value
        try:
            if self._blocks and fingerprint(value) is None:
                # What is not plain data may query a database when it is read.
                return await runner.run(partial(output.write_other, value), self.settings.workers)
            return output.write_other(value)
        except Exception as error:
            return await self.fail(UnreadableResult(error), runner, output)

    def _through_middleware(
        self,
        call: Judged,
        meta: ToolMeta,
        supplied: Mapping[str, Any],
        read: _Read,
        failures: list[Exception],
        runner: Runner,
    ) -> Awaitable[Any]:
        attempt = self._attempt_in_time if self._timeout else self._attempt
        proceed: Callable[[], Awaitable[Any]]
        proceed = partial(attempt, call, meta, supplied, read, failures, runner)
        for middleware in reversed(self.settings.middleware):
            proceed = partial(middleware, call, meta, proceed)
        return proceed()

    async def _attempt_in_time(
        self,
        call: Judged,
        meta: ToolMeta,
        supplied: Mapping[str, Any],
        read: _Read,
        failures: list[Exception],
        runner: Runner,
    ) -> Any:
        """`_attempt` with a time-out. Sync code gets a worker thread, which can be abandoned."""
        assert self._timeout is not None
        start = partial(self._attempt, call, meta, supplied, read, failures, ASYNC)
        try:
            return await runner.wait(within(self._timeout, start))
        except _FAILURES as error:
            raise _recorded(error, failures, runner)  # noqa: B904  # It has its own cause.

    async def _attempt(
        self,
        call: Judged,
        meta: ToolMeta,
        supplied: Mapping[str, Any],
        read: _Read,
        failures: list[Exception],
        runner: Runner,
    ) -> Any:
        """Runs the handler once, and reads its result."""
        try:
            if call.error is not None:
                raise call.error
            if self._blocks:
                job = partial(self._call_and_read, call.arguments, meta, supplied, read)
                tool = self if self._timeout else None
                is_read, result = await runner.run(job, self.settings.workers, tool)
                if is_read:
                    return result
            else:
                result = await runner.wait(self._call(call.arguments, meta, supplied))
            if type(result) not in _READY_TYPES and is_pending(result):
                result = await runner.wait(finished(result))
            return _read(result, read)
        except _FAILURES as error:
            raise _recorded(error, failures, runner)  # noqa: B904  # It has its own cause.

    def _call_and_read(
        self,
        arguments: Any,
        meta: ToolMeta,
        supplied: Mapping[str, Any],
        read: _Read,
    ) -> tuple[bool, Any]:
        """Runs a sync handler and reads its result on one thread, since reading may query too.

        The flag is False for a result that needs an event loop first.
        """
        result = self._call(arguments, meta, supplied)
        if type(result) not in _READY_TYPES:
            if is_pending(result):
                return False, result
            result = drained(result)
        return True, _read(result, read)

    async def fail(
        self, error: Exception, runner: Runner, output: Output, is_for_model: bool = False
    ) -> Any:
        """The output for a failure. Unless it is meant for the model, the application is told."""
        shown = error
        if isinstance(error, UnreadableResult):
            error = error.error
            shown = ToolError(_NOT_SHOWN)
        elif not is_for_model:
            shown = ToolError(_FAILED)
        is_raised = not output.is_written and self._formatter is None
        if not is_for_model:
            await self.report(error, runner, log=not is_raised)
        if is_raised:
            raise error
        if self._formatter is None:
            return output.write_failure(shown, shown)
        formatted = await runner.settle(self._formatter(self._tool, shown))
        try:
            return output.write_failure(formatted, shown)
        except Exception as unwritable:
            await self.report(unwritable, runner)
            return output.write_failure(shown, shown)

    async def report(self, error: Exception, runner: Runner = ASYNC, *, log: bool = True) -> None:
        """Tells the application of an exception that is withheld from the model."""
        for hook in self.settings.on_error:
            await runner.settle(hook(self._tool, error))
        if log and not self.settings.on_error:
            logger.error("%s failed", self._name, exc_info=error)


def _call_caller(
    caller: Callable[..., Any],
    tool: object,
    arguments: Any,
    meta: ToolMeta,
    supplied: Mapping[str, Any],
) -> Any:
    return caller(tool, arguments, meta)


def _read(result: Any, read: _Read) -> Any:
    try:
        return read(result)
    except Exception as error:
        raise UnreadableResult(error) from error


def _recorded(error: BaseException, failures: list[Exception], runner: Runner) -> BaseException:
    """What a handler raised, as a failure of that one call; the caller's cancellation as it is."""
    if isinstance(error, asyncio.CancelledError) and runner.is_cancelled():
        return error
    if not isinstance(error, Exception):
        cause = error
        error = RuntimeError(f"the handler raised {cause!r}")
        error.__cause__ = cause
    failures.append(error)
    return error
