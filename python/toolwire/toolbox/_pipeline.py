"""The one path from a validated call to its answer.

`Pipeline.run` calls the handler and writes the result or the failure. Two layers may stand around
it, each only if an option asks for it: a time-out, and the user's middleware, hooks and formatter.
"""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from functools import partial
from types import MappingProxyType
from typing import Any, Final, Protocol

from toolwire._errors import ToolError, ValidationError
from toolwire._native import fingerprint
from toolwire._replies import FAILED, NOT_SHOWN
from toolwire._tags import ToolMeta
from toolwire.toolbox._generators import drained, finished, is_pending
from toolwire.toolbox._kept_thread import KeptThread
from toolwire.toolbox._outputs import Output
from toolwire.toolbox._runners import ASYNC, BLOCKING, ReturningRunner, Runner, within
from toolwire.toolbox._settings import Settings
from toolwire.toolbox._sources.handler import Handler

NOTHING: Final[Any] = MappingProxyType({})
"""Stands for `supplied` where no framework supplies anything, and for a meta that nobody reads."""


_FAILURES = (Exception, SystemExit, asyncio.CancelledError)
"""What can end one call. `KeyboardInterrupt` ends the program."""

_READY_TYPES = frozenset({dict, list, str, int, float, bool, type(None)})

_Failures = list[Exception] | None
"""Where a layer collects the failures of `run`, which then raises them. None has them answered."""

logger = logging.getLogger("toolwire")


class ValidatedCall(Protocol):
    """A call after its validation. Middleware is given this very object."""

    @property
    def arguments(self) -> Any: ...
    @property
    def error(self) -> Exception | None: ...


class UnreadableResult(ToolError):
    """The handler has run, and reading its result raised `error`."""

    def __init__(self, error: Exception) -> None:
        super().__init__(NOT_SHOWN)
        self.error = error


class Pipeline:
    """Runs the calls of one tool.

    Attributes:
        start: Takes the arguments of `run`, and enters at the outermost layer.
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
            self._function = handler.function
            self._blocks = handler.blocks
        else:
            self._call = partial(_call_caller, settings.caller, tool)
            self._function = None
            self._blocks = not inspect.iscoroutinefunction(settings.caller)
        self._innermost_first = settings.middleware[::-1]
        self._attempt = self._run_in_time if self._timeout else self.run
        self.start: Callable[..., Coroutine[Any, Any, Any]] = self._attempt
        if self._is_watched:
            self.start = self._run_keeping_thread if self._blocks else self._run_watched

    async def run(
        self,
        call: ValidatedCall,
        meta: ToolMeta,
        runner: Runner,
        output: Output,
        supplied: Mapping[str, Any],
        failures: _Failures = None,
        kept: KeptThread | None = None,
    ) -> Any:
        """Runs the handler once, and gives the `output` for its result or its failure."""
        write = output.screen if self._is_watched else output.write
        try:
            if (refusal := call.error) is not None:
                raise refusal
            if self._blocks:
                job = partial(self._call_and_write, call.arguments, meta, supplied, write)
                tool = self if self._timeout else None
                is_written, result = await runner.run(job, kept or self.settings.workers, tool)
                if is_written:
                    return result
            else:
                if self._function is None:
                    pending = self._call(call.arguments, meta, supplied)
                else:
                    pending = self._function(**call.arguments)
                if runner is BLOCKING:
                    pending = runner.wait(pending)
                result = await pending
            if type(result) not in _READY_TYPES and is_pending(result):
                result = await runner.wait(finished(result))
            try:
                return write(result)
            except Exception as error:
                raise UnreadableResult(error) from error
        except _FAILURES as error:
            return await self._failed(error, call, runner, output, failures)

    def _call_and_write(
        self,
        arguments: object,
        meta: ToolMeta,
        supplied: Mapping[str, Any],
        write: Callable[[Any], Any],
    ) -> tuple[bool, Any]:
        """Runs a sync handler and reads its result on one thread, since reading may query too.

        The flag is False for a result that needs an event loop first.
        """
        result = self._call(arguments, meta, supplied)
        if type(result) not in _READY_TYPES:
            if is_pending(result):
                return False, result
            result = drained(result)
        try:
            return True, write(result)
        except Exception as error:
            raise UnreadableResult(error) from error

    async def _run_in_time(
        self,
        call: ValidatedCall,
        meta: ToolMeta,
        runner: Runner,
        output: Output,
        supplied: Mapping[str, Any],
        failures: _Failures = None,
        kept: KeptThread | None = None,
    ) -> Any:
        """`run` with a time-out. Sync code gets a worker thread, which can be abandoned."""
        assert self._timeout is not None
        start = partial(self.run, call, meta, ASYNC, output, supplied, [], kept)
        try:
            return await runner.wait(within(self._timeout, start))
        except _FAILURES as error:
            return await self._failed(error, call, runner, output, failures)

    async def _run_keeping_thread(
        self,
        call: ValidatedCall,
        meta: ToolMeta,
        runner: Runner,
        output: Output,
        supplied: Mapping[str, Any],
    ) -> Any:
        """`_run_watched` for a sync handler, whose worker may have to write the result too."""
        if not output.is_written:
            return await self._run_watched(call, meta, runner, output, supplied)
        kept = KeptThread(self.settings.workers, _is_read_again)
        try:
            return await self._run_watched(call, meta, runner, output, supplied, kept)
        finally:
            kept.release()

    async def _run_watched(
        self,
        call: ValidatedCall,
        meta: ToolMeta,
        runner: Runner,
        output: Output,
        supplied: Mapping[str, Any],
        kept: KeptThread | None = None,
    ) -> Any:
        """`run` inside the middleware. The hooks and the formatter then see the result."""
        settings = self.settings
        failures: list[Exception] = []
        # Middleware needs an event loop, which a blocking caller does not have.
        inner = ReturningRunner() if runner is BLOCKING and settings.middleware else None
        proceed: Callable[[], Awaitable[Any]]
        proceed = partial(
            self._attempt, call, meta, inner or runner, output, supplied, failures, kept
        )
        for middleware in self._innermost_first:
            proceed = partial(middleware, call, meta, proceed)
        try:
            value = await proceed() if inner is None else inner.finish(proceed)
        except Exception as error:
            is_own = not any(error is each for each in failures)
            if is_own and not isinstance(error, ToolError):
                raise
            return await self._failed(error, call, runner, output, None)

        for hook in settings.on_execute:
            await runner.settle(hook(self._tool, value))
        if self._formatter is not None and not output.host.owns(value):
            value = await runner.settle(self._formatter(self._tool, value))
        try:
            if kept is None or _is_plain(value):
                return output.write_other(value)
            write = partial(output.write_other, value)
            if kept.is_waiting:
                return await runner.wait(kept.run_last(write))
            return await runner.run(write, settings.workers)
        except Exception as error:
            return await self.fail(UnreadableResult(error), runner, output)

    async def _failed(
        self,
        error: BaseException,
        call: ValidatedCall,
        runner: Runner,
        output: Output,
        failures: _Failures,
    ) -> Any:
        """Decides whom an exception is for: the caller, an outer layer, or the model."""
        if isinstance(error, asyncio.CancelledError) and runner.is_cancelled():
            raise error
        if not isinstance(error, Exception):
            cause = error
            error = RuntimeError(f"the handler raised {cause!r}")
            error.__cause__ = cause
        if failures is not None:
            failures.append(error)
            raise error
        if isinstance(error, output.host.signals):
            raise error
        # A `ValidationError` from the handler is about its own data, and not about the call.
        is_verdict = error is call.error and isinstance(error, ValidationError)
        return await self.fail(error, runner, output, is_verdict or isinstance(error, ToolError))

    async def fail(
        self, error: Exception, runner: Runner, output: Output, is_for_model: bool = False
    ) -> Any:
        """The output for a failure. Unless it is meant for the model, the application is told."""
        shown = error
        if isinstance(error, UnreadableResult):
            error = error.error
            shown = ToolError(NOT_SHOWN)
            is_for_model = False
        elif not is_for_model:
            shown = ToolError(FAILED)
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


def _is_plain(value: object) -> bool:
    """Anything but plain data may query a database when it is read."""
    return fingerprint(value) is not None


def _is_read_again(outcome: tuple[bool, object]) -> bool:
    """`outcome` is what `_call_and_write` has given."""
    is_screened, value = outcome
    return is_screened and not _is_plain(value)


def _call_caller(
    caller: Callable[..., Any],
    tool: object,
    arguments: object,
    meta: ToolMeta,
    supplied: Mapping[str, Any],
) -> Any:
    return caller(tool, arguments, meta)
