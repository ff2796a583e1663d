"""One tool, and the path of a call through it: validate, run, redact, report."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Final, Literal

from toolwire import ToolSpec, ValidationError, assert_dto, tool_for
from toolwire._errors import ToolError
from toolwire._native import Answer, Call
from toolwire._results import Writer, answer_for
from toolwire._tags import ToolMeta
from toolwire.toolbox._mcp_result import mcp_result
from toolwire.toolbox._runners import ASYNC, BLOCKING, Runner
from toolwire.toolbox._sources.handler import Handler

NEUTRAL: Final = "json-schema"

logger = logging.getLogger("toolwire")


@dataclass(frozen=True, slots=True)
class Settings:
    """The options of `create_llm_tools` that its tools share."""

    meta: Mapping[str, Any] = field(default_factory=dict)
    caller: "Callable[[Tool, dict[str, Any], ToolMeta], Any] | None" = None
    on_execute: "Callable[[Tool, Any], Any] | None" = None
    on_error: "Callable[[Tool, Exception], Any] | None" = None
    result_formatter: "Literal['mcp'] | Callable[[Tool, Any], Any] | None" = None
    lax: bool = False


@dataclass(frozen=True, slots=True)
class _Outcome:
    value: Any
    """What the model may see: the redacted result, or an error written for it."""
    error: Exception | None = None
    """What really went wrong."""


class Tool:
    """A handler behind validation. `create_llm_tools` makes them."""

    type: Final = "function"

    def __init__(self, name: str, handler: Handler, settings: Settings) -> None:
        self.name = name
        self.description = handler.operation.text
        self._handler = handler
        self._settings = settings
        self._specs: dict[str, ToolSpec[Any]] = {}
        handler.report = self._report
        if not handler.compiles_lazily:
            self._spec(NEUTRAL)  # A bad declaration fails here, not at the first call.
        if settings.caller is None:
            handler.check_runnable()

    def __repr__(self) -> str:
        return f"<Tool {self.name}>"

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """The provider-neutral JSON Schema of the arguments."""
        schema: dict[str, Any] = self._spec(NEUTRAL).parameters
        return schema

    async def execute(self, arguments: Any = None, meta: Mapping[str, Any] | None = None) -> Any:
        """Validate `arguments` (data or JSON text, in the provider-neutral form) and run the handler."""
        return await self._execute(arguments, meta, ASYNC)

    def execute_sync(self, arguments: Any = None, meta: Mapping[str, Any] | None = None) -> Any:
        """`execute`, blocking. A sync handler runs on the calling thread."""
        return BLOCKING.finish(self._execute(arguments, meta, BLOCKING))

    def _spec(self, provider: Any) -> ToolSpec[Any]:
        """The provider's definition of this tool, compiled once."""
        if provider not in self._specs:
            self._specs[provider] = tool_for(
                self._handler.declaration, provider, self.name, description=self.description, fallback="json-string"
            )
        return self._specs[provider]

    async def _answer(
        self, arguments: Any, meta: Mapping[str, Any] | None = None, provider: str = NEUTRAL, runner: Runner = ASYNC
    ) -> Answer:
        """Run a call in the provider's wire form, and give what the model is to read. Only a hook can raise."""
        return await self._present(await self._attempt(arguments, meta, provider, runner), runner)

    async def _execute(self, arguments: Any, meta: Mapping[str, Any] | None, runner: Runner) -> Any:
        formatter = self._settings.result_formatter
        if formatter == "mcp":
            return mcp_result(await self._answer(arguments, meta, NEUTRAL, runner), self._handler.operation)
        outcome = await self._attempt(arguments, meta, NEUTRAL, runner, log=formatter is not None)
        if formatter is not None:
            return await runner.settle(formatter(self, outcome.value))
        if outcome.error is not None:
            raise outcome.error
        return outcome.value

    async def _attempt(
        self, arguments: Any, meta: Mapping[str, Any] | None, provider: str, runner: Runner, *, log: bool = True
    ) -> _Outcome:
        settings, handler = self._settings, self._handler
        validated = None
        try:
            validated = self._validated(arguments, provider)
            call_meta = ToolMeta({**settings.meta, **(meta or {})})
            if settings.caller is None:
                result = await handler.run(validated, call_meta, runner)
            else:
                result = await runner.work(settings.caller, self, validated, call_meta)
            result = Writer(handler.returns).redact(result)
        except Exception as error:
            # A `ValidationError` from inside the handler is about its own data, not about the model's arguments.
            if isinstance(error, ToolError) or (isinstance(error, ValidationError) and validated is None):
                return _Outcome(error, error)
            return _Outcome(await self._withhold(error, runner, log=log), error)
        if settings.on_execute is not None:
            await runner.settle(settings.on_execute(self, result))
        return _Outcome(result)

    def _validated(self, arguments: Any, provider: str) -> Any:
        if type(arguments) is Call:
            call, spec = arguments, self._spec(provider)
            if call.error is None:
                if call._validator is spec.validator:
                    return call.arguments
                # Other tools read this turn, and their classes may not be this handler's.
                arguments, provider = call.data, NEUTRAL
            elif (
                call._validator is spec.validator
                and self._handler.http_method
                and call.data is not None
                and call.error.issues[0].code != "stopped"
            ):
                arguments = call._sent
            else:
                raise call.error
        given = {} if arguments is None else self._handler.prepare(arguments)
        return assert_dto(self._spec(provider), given, lax=self._settings.lax)

    async def _report(self, error: Exception) -> None:
        await self._withhold(error, ASYNC)

    async def _present(self, outcome: _Outcome, runner: Runner) -> Answer:
        value, formatter = outcome.value, self._settings.result_formatter
        if callable(formatter):
            value = await runner.settle(formatter(self, value))
        try:
            return answer_for(value)
        except Exception as error:
            return answer_for(await self._withhold(error, runner))

    async def _withhold(self, error: Exception, runner: Runner, *, log: bool = True) -> ToolError:
        """Report an unexpected exception to the application, and give what the model sees in its place."""
        if self._settings.on_error is not None:
            await runner.settle(self._settings.on_error(self, error))
        elif log:
            logger.error("%s failed", self.name, exc_info=error)
        return ToolError("The tool failed.")
