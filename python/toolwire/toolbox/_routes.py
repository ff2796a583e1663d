"""Leads each call of a turn into the pipeline of its tool."""

import asyncio
from collections.abc import Coroutine, Mapping
from types import MethodType
from typing import Any

from toolwire._errors import ValidationError
from toolwire._native import Answer, Call, Issue
from toolwire._tags import ToolMeta
from toolwire.toolbox._operation import Operation
from toolwire.toolbox._outputs import AnswerOutput
from toolwire.toolbox._pipeline import NOTHING, Pipeline, ValidatedCall
from toolwire.toolbox._runners import ASYNC, BLOCKING, Runner
from toolwire.toolbox._settings import Settings
from toolwire.toolbox._sources.handler import Handler
from toolwire.toolbox._tool import Tool, ToolCall, contract_and_pipeline

_LONGEST_NAME = 128


class Route:
    """Leads the calls of one name to their tool. A filtered toolbox shares these.

    Attributes:
        ready: The tool's output, once it is known that `start` has nothing to add to a valid call.
    """

    def __init__(self, tool: Tool) -> None:
        self.tool = tool
        self._contract, self.pipeline = contract_and_pipeline(tool)
        self.ready: AnswerOutput | None = None
        self._output: AnswerOutput | None = None
        self._amends = self.pipeline.handler.amend is not None
        self._has_middleware = bool(self.pipeline.settings.middleware)

    def start(
        self,
        call: Call,
        provider: str,
        meta: Mapping[str, Any] | None,
        is_foreign_turn: bool,
        runner: Runner,
    ) -> Coroutine[Any, Any, Answer]:
        """`is_foreign_turn` says that the caller read the turn, perhaps with other tools."""
        pipeline = self.pipeline
        if runner is BLOCKING:
            pipeline.handler.check_may_block()
        call_id = call.id
        is_as_read = not (is_foreign_turn or self._amends) and call.error is None
        validated: ValidatedCall = call
        if self._has_middleware or not is_as_read:
            if is_as_read:
                arguments, error = call.arguments, None
            else:
                arguments, error = self._contract.judge_call(call, provider)
            read_data = MethodType(_data_of, call)
            validated = ToolCall(self.tool, call_id, self.tool.name, arguments, error, read_data)
        call_meta = pipeline.settings.meta_for(meta, call_id) if pipeline.takes_meta else NOTHING
        output = self._output or self._new_output()
        return pipeline.start(validated, call_meta, runner, output, NOTHING)

    async def answer_cancelled(self) -> Answer:
        """The answer for a handler that cancelled the task that it was given."""
        error = RuntimeError("the handler cancelled its own task")
        answer: Answer = await self.pipeline.fail(error, ASYNC, self._output or self._new_output())
        return answer

    def _new_output(self) -> AnswerOutput:
        self._output = AnswerOutput(self.pipeline.handler, self.pipeline.settings)
        if not (self.pipeline.takes_meta or self._amends):
            self.ready = self._output
        return self._output


class _NoHandler(Handler):
    operation = Operation()

    def call(self, arguments: object, meta: ToolMeta, supplied: Mapping[str, Any]) -> Any:
        raise AssertionError("the call of an unknown tool has an error, and is never run")


class UnknownRoute:
    """Takes a call that names no tool through the middleware, which may answer it."""

    ready = None

    def __init__(self, settings: Settings, hides_tools: bool) -> None:
        # The hooks and the formatter expect a tool.
        own = Settings(
            meta=settings.meta,
            middleware=settings.middleware,
            max_result_chars=settings.max_result_chars,
            workers=settings.workers,
        )
        self.pipeline = Pipeline(None, "an unknown tool", _NoHandler(), own)
        self._hides_tools = hides_tools

    def start(
        self,
        call: Call,
        provider: str,
        meta: Mapping[str, Any] | None,
        is_foreign_turn: bool,
        runner: Runner,
    ) -> Coroutine[Any, Any, Answer]:
        error = call.error
        # The error of another reader may suggest a name that this toolbox hides.
        may_suggest = is_foreign_turn and self._hides_tools
        if error is None or call._validator is not None or may_suggest:
            message = f"Unknown tool {call.name[:_LONGEST_NAME]!r}."
            error = ValidationError([Issue((), "unknown_tool", message)])
        unknown = ToolCall(None, call.id, call.name, None, error, lambda: call.data)
        settings = self.pipeline.settings
        output = AnswerOutput(self.pipeline.handler, settings)
        call_meta = settings.meta_for(meta, call.id)
        return self.pipeline.start(unknown, call_meta, runner, output, NOTHING)


def _data_of(call: Call) -> Any:
    return call.data


async def answer_together(
    routes: list[Route | UnknownRoute], running: list[Coroutine[Any, Any, Answer]]
) -> list[Answer]:
    """Awaits the calls that `routes` have started, as tasks.

    Every call ends before an exception is raised, so that a pause leaves nothing half done.
    """
    answers = []
    outcomes = await asyncio.gather(*running, return_exceptions=True)
    for route, outcome in zip(routes, outcomes, strict=True):
        if isinstance(outcome, asyncio.CancelledError) and isinstance(route, Route):
            outcome = await route.answer_cancelled()
        if isinstance(outcome, BaseException):
            raise outcome
        answers.append(outcome)
    return answers
