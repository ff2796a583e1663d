"""One tool, and the path of a call through it: validate, run, write, report."""

import inspect
import json
import logging
from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property, partial
from types import MappingProxyType
from typing import Any, Final

from toolwire import Provider, SchemaError, ToolSpec, ValidationError, assert_dto
from toolwire._errors import ToolError
from toolwire._native import Answer, Call
from toolwire._results import Writer
from toolwire._tags import ToolMeta
from toolwire.toolbox._attempt import Outcome, attempt, finished, within
from toolwire.toolbox._call import ToolCall
from toolwire.toolbox._host import NO_HOST, Host
from toolwire.toolbox._reply import Reply
from toolwire.toolbox._runners import ASYNC, BLOCKING, Runner
from toolwire.toolbox._settings import Settings
from toolwire.toolbox._sources.handler import Handler

NEUTRAL: Final = "json-schema"
ANY_RESULT: Final = Writer()

_NOTHING: Final[Any] = MappingProxyType({})
_INCOMPLETE = ("truncated", "stopped")

logger = logging.getLogger("toolwire")


class Tool:
    """A handler behind validation. `create_llm_tools` makes them.

    Attributes:
        type: Always "function".
        name: What the model calls it.
        description: What the model reads of it.
        annotations: MCP's hints, such as `readOnlyHint`. One that is not known is absent.
        injected: The parameters that a framework must supply, each with `name`, `framework`, `mark`
            and `required`.
    """

    type: Final = "function"

    def __init__(self, name: str, handler: Handler, settings: Settings) -> None:
        self.name = name
        self.description = handler.operation.text
        self.annotations = dict(handler.operation.annotations)
        self.injected = handler.injected if settings.caller is None else ()
        self._handler = handler
        self._settings = settings
        self._timeout = handler.operation.timeout or settings.timeout
        self._specs: dict[str, ToolSpec[Any]] = {}
        self._refusals: dict[str, SchemaError] = {}
        self._inner_writers: dict[Host, Writer] = {}
        self._is_watched = bool(
            settings.middleware or settings.on_execute or callable(settings.result_formatter)
        )
        """True if the application's code sees each result before the model does."""
        self._is_plain = not (
            self._is_watched or self._timeout or settings.caller or settings.result_formatter
        )
        """True if nothing stands between a valid call and the handler, or between its result and
        the writer.
        """
        self._function = handler.coroutine_function
        handler.report = self._report
        if not handler.compiles_lazily:
            self.spec(NEUTRAL)  # A bad declaration fails here, not at the first call.
        if settings.caller is None:
            handler.check_runnable()

    def __repr__(self) -> str:
        return f"<Tool {self.name}>"

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """The provider-neutral JSON Schema of the arguments."""
        schema: dict[str, Any] = self.spec(NEUTRAL).parameters
        return schema

    def spec(self, provider: Provider | str) -> ToolSpec[Any]:
        """The definition of this tool for `provider`, made once.

        Raises `SchemaError` if there can be none.
        """
        if provider not in self._specs:
            if provider in self._refusals:
                raise self._refusals[provider].with_traceback(None)
            try:
                spec = self._handler.spec(provider, self.name, self.description)
            except SchemaError as refusal:
                self._refusals[provider] = refusal
                raise
            self._specs.setdefault(provider, spec)
        return self._specs[provider]

    def result_schema(self, host: Host = NO_HOST) -> dict[str, Any] | None:
        """The JSON Schema of `Reply.data` after a success under the framework `host`; None if that
        is not known.
        """
        settings, handler = self._settings, self._handler
        # Each of these can replace the handler's result, and a client refuses one that does not fit
        # the schema.
        may_differ = settings.middleware or settings.caller or callable(settings.result_formatter)
        if may_differ or settings.max_result_chars or not handler.operation.include_response:
            return None
        return None if host.may_own(handler.returns) else self._writer.schema()

    async def execute(self, arguments: Any = None, meta: Mapping[str, Any] | None = None) -> Any:
        """Validate a call, run it and give its result.

        A failure raises, unless there is a `result_formatter`.

        Args:
            arguments: Data or JSON text, in the provider-neutral form. None stands for no
                arguments.
            meta: Context for middleware and the handler, over the toolbox's own.
        """
        return await self._execute(arguments, meta, ASYNC)

    def execute_sync(self, arguments: Any = None, meta: Mapping[str, Any] | None = None) -> Any:
        """`execute`, blocking.

        A sync handler runs on the calling thread, unless it has a time-out.
        """
        return BLOCKING.finish(self._execute(arguments, meta, BLOCKING))

    async def reply(
        self,
        arguments: Any = None,
        meta: Mapping[str, Any] | None = None,
        *,
        provider: Provider | str = NEUTRAL,
        host: Host = NO_HOST,
        supplied: Mapping[str, Any] = _NOTHING,
    ) -> Reply:
        """Run a call, and give what the model is to read, also of a failure.

        This is what an adapter calls.

        Args:
            arguments: Data or JSON text, in the form that `spec(provider)` asks for.
            meta: As for `execute`.
            provider: Whose definition the model was given.
            host: The framework that makes the call.
            supplied: The values of `injected`, by name.
        """
        return await self._reply(self._call(arguments, provider, meta), meta, ASYNC, host, supplied)

    def reply_sync(
        self,
        arguments: Any = None,
        meta: Mapping[str, Any] | None = None,
        *,
        provider: Provider | str = NEUTRAL,
        host: Host = NO_HOST,
        supplied: Mapping[str, Any] = _NOTHING,
    ) -> Reply:
        """`reply`, blocking."""
        return BLOCKING.finish(
            self._reply(self._call(arguments, provider, meta), meta, BLOCKING, host, supplied)
        )

    @cached_property
    def _writer(self) -> Writer:
        return Writer(self._handler.returns)

    @cached_property
    def _write(self) -> Callable[[object], Answer]:
        return self._writer.bound(self._settings.max_result_chars)

    async def _answer(self, call: Call, provider: str, meta: Mapping[str, Any] | None) -> Answer:
        """Run one call of a turn."""
        return (await self._reply(self._call_of_turn(call, provider), meta, ASYNC))._shown

    def _start_plain(self, call: Call, meta: Mapping[str, Any] | None) -> Awaitable[Any]:
        """Start a valid call to a tool that `_is_plain`."""
        call_meta = self._settings.meta_for(meta, call.id) if self._handler.takes_meta else _NOTHING
        return self._handler.run(call.arguments, call_meta, _NOTHING, ASYNC)

    async def _fail(self, error: Exception) -> Answer:
        shown = error if isinstance(error, ToolError) else await self._withhold(error, ASYNC)
        return failed(shown, self._settings)

    def _call(self, arguments: Any, provider: str, meta: Mapping[str, Any] | None) -> ToolCall:
        call_id = meta.get("tool_call_id") if meta else None
        dto, error = self._validated(arguments, provider)
        return ToolCall(
            self, call_id, self.name, dto, error, partial(self._data, arguments, provider)
        )

    def _has_read(self, call: Call, provider: str) -> bool:
        """Whether the call was validated by this tool's own spec."""
        return provider in self._specs and call._validator is self._specs[provider].validator

    def _call_of_turn(self, call: Call, provider: str) -> ToolCall:
        arguments, error = call.arguments, call.error
        if not self._has_read(call, provider):
            if error is None:
                # Other tools read this turn, and their classes may not be this handler's.
                arguments, error = self._validated(json.dumps(call.data), NEUTRAL)
        elif error is not None and self._may_forgive(call, error):
            arguments, error = self._validated(call._sent, provider)
        return ToolCall(self, call.id, self.name, arguments, error, lambda: call.data)

    def _may_forgive(self, call: Call, error: ValidationError) -> bool:
        """Whether to validate the call again: it is complete, and this tool is laxer than the
        turn's reader.
        """
        if call._has_failed or not (self._handler.prepare or self._settings.lax):
            return False
        return call.data is not None and error.issues[0].code not in _INCOMPLETE

    def _validated(self, arguments: Any, provider: str) -> tuple[Any, Any]:
        """The DTO, or the exception that validation raised."""
        prepare = self._handler.prepare
        try:
            given = {} if arguments is None else prepare(arguments) if prepare else arguments
            return assert_dto(self.spec(provider), given, lax=self._settings.lax), None
        except Exception as error:
            return None, error

    def _data(self, arguments: Any, provider: str) -> Any:
        try:
            return self.spec(provider).decode(
                assert_dto(True, {} if arguments is None else arguments)
            )
        except (ValidationError, SchemaError):
            return None

    async def _execute(self, arguments: Any, meta: Mapping[str, Any] | None, runner: Runner) -> Any:
        call, formatter = self._call(arguments, NEUTRAL, meta), self._settings.result_formatter
        if formatter == "mcp":
            return (await self._reply(call, meta, runner)).as_mcp()
        outcome, _ = await self._outcome(
            call, meta, runner, NO_HOST, _NOTHING, redact=True, log=formatter is not None
        )
        if formatter is not None:
            return await runner.settle(formatter(self, outcome.value))
        if outcome.error is not None:
            raise outcome.error
        return outcome.value

    async def _reply(
        self,
        call: ToolCall,
        meta: Mapping[str, Any] | None,
        runner: Runner,
        host: Host = NO_HOST,
        supplied: Mapping[str, Any] = _NOTHING,
    ) -> Reply:
        settings, operation = self._settings, self._handler.operation
        (value, error), writer = await self._outcome(
            call, meta, runner, host, supplied, redact=self._is_watched
        )
        shown, own = None if error is None else value, None
        if callable(settings.result_formatter) and not host.owns(value):
            value, writer = await runner.settle(settings.result_formatter(self, value)), ANY_RESULT
        try:
            if shown is not None:
                answer = failed(value, settings)
            elif host.owns(value):
                answer, own = Answer(""), host.adopt(value, partial(self._inner_reply, host))
            else:
                answer = writer.write(value, settings.max_result_chars)
        except Exception as unwritable:
            shown = await self._withhold(unwritable, runner)
            answer = failed(shown, settings)
        return Reply(answer, operation, settings.result_formatter == "mcp", shown, own)

    def _inner_reply(self, host: Host, value: Any) -> Reply:
        """Writes data that stands inside a result of the host's own kind."""
        if host not in self._inner_writers:
            self._inner_writers[host] = Writer(host.data_within(self._handler.returns))
        answer = self._inner_writers[host].write(value, self._settings.max_result_chars)
        return Reply(answer, self._handler.operation, False, None)

    async def _outcome(
        self,
        call: ToolCall,
        meta: Mapping[str, Any] | None,
        runner: Runner,
        host: Host,
        supplied: Mapping[str, Any],
        *,
        redact: bool,
        log: bool = True,
    ) -> tuple[Outcome, Writer]:
        """Runs the call and tells the hooks.

        Also gives the writer that fits the outcome's value.
        """
        settings = self._settings
        call_meta = settings.meta_for(meta, call.id)
        returned = []

        async def start(runner: Runner) -> Any:
            return await finished(
                await self._start(call.arguments, call_meta, supplied, runner), runner
            )

        async def run(runner: Runner) -> Any:
            result = await (
                runner.wait(within(self._timeout, start)) if self._timeout else start(runner)
            )
            returned.append(result)
            return self._writer.redact(result) if redact and not host.owns(result) else result

        outcome = await attempt(call, call_meta, settings, run, runner)
        if outcome.error is None:
            for hook in settings.on_execute:
                await runner.settle(hook(self, outcome.value))
        elif isinstance(outcome.error, host.signals):
            raise outcome.error
        elif outcome.value is None:
            outcome = Outcome(await self._withhold(outcome.error, runner, log=log), outcome.error)
        # The annotation describes what the handler gave, not what redaction or a middleware made of
        # it.
        return outcome, self._writer if any(
            outcome.value is each for each in returned
        ) else ANY_RESULT

    def _start(
        self, arguments: Any, meta: ToolMeta, supplied: Mapping[str, Any], runner: Runner
    ) -> Awaitable[Any]:
        if (caller := self._settings.caller) is None:
            return self._handler.run(arguments, meta, supplied, runner)
        if inspect.iscoroutinefunction(caller):
            return runner.wait(caller(self, arguments, meta))
        return runner.run(partial(caller, self, arguments, meta))

    async def _report(self, error: Exception) -> None:
        await self._withhold(error, ASYNC)

    async def _withhold(self, error: Exception, runner: Runner, *, log: bool = True) -> ToolError:
        """Report an unexpected exception to the application, and give what the model sees in its
        place.
        """
        for hook in self._settings.on_error:
            await runner.settle(hook(self, error))
        if log and not self._settings.on_error:
            logger.error("%s failed", self.name, exc_info=error)
        return ToolError("The tool failed.")


def failed(shown: Any, settings: Settings) -> Answer:
    """The answer for an error that the model may see, or for what a formatter made of one."""
    # Issues are few and short, and the model needs all of them to retry.
    most = None if isinstance(shown, ValidationError) else settings.max_result_chars
    answer = ANY_RESULT.write(str(shown) if isinstance(shown, Exception) else shown, most)
    return Answer(answer.text, answer.is_json, True, answer.pieces)
