"""What the framework adapters share: anything they accept becomes a `Tool`, and a call becomes a `Reply`."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from toolwire import ValidationError, tool_for
from toolwire._tags import ToolMeta
from toolwire.toolbox._mcp_result import mcp_texts
from toolwire.toolbox._operation import Operation, operation_of
from toolwire.toolbox._runners import ASYNC, Runner
from toolwire.toolbox._sources.function import Callee, FunctionHandler
from toolwire.toolbox._sources.handler import Handler
from toolwire.toolbox._tool import NEUTRAL, Settings, Tool

Execute = Callable[..., Any]


class Reply(NamedTuple):
    data: Any
    text: str
    failed: bool
    bad_arguments: bool


class Adapter:
    """A tool in one dialect: by default the neutral one, which a framework then rewrites for its model."""

    def __init__(self, tool: Tool, provider: str | None = None) -> None:
        self.tool = tool
        # Frameworks pass arguments as an object, and the plain OpenAI dialect wraps any other root in one.
        self._provider = provider or (NEUTRAL if tool.parameters.get("type") == "object" else "openai")
        self.parameters: dict[str, Any] = tool._spec(self._provider).parameters

    async def call(self, arguments: Any, call_id: str | None, runner: Runner = ASYNC) -> Reply:
        tool, meta = self.tool, None if call_id is None else {"tool_call_id": call_id}
        outcome = await tool._attempt(arguments, meta, self._provider, runner)
        answer = await tool._present(outcome, runner)
        data, text = answer.data, answer.text
        if tool._settings.result_formatter == "mcp":
            data = text = "\n\n".join(mcp_texts(answer, tool._handler.operation))
        return Reply(data, text, answer.failed, isinstance(outcome.value, ValidationError))


class _DeclarationHandler(Handler):
    def __init__(self, declaration: Any, operation: Operation, execute: Execute) -> None:
        self.declaration = declaration
        self.operation = operation
        self._callee = Callee(execute)
        self.returns = self._callee.returns

    async def run(self, arguments: Any, meta: ToolMeta, runner: Runner) -> Any:
        return await self._callee.call(runner, [arguments], self._callee.injected(meta))


def as_tool(source: Any, name: str | None, description: str | None, execute: Execute | None) -> Tool:
    if isinstance(source, Tool):
        if (name, description, execute) != (None, None, None):
            raise TypeError("a toolbox's tool has its own name, description and handler")
        return source

    neutral = tool_for(source, NEUTRAL, name, description=description)
    operation = operation_of(source) or Operation()
    if description is not None or not operation.text:
        operation = replace(operation, tool_description=neutral.get("description"))
    if execute is not None:
        return Tool(neutral.name, _DeclarationHandler(source, operation, execute), Settings())
    if inspect.isroutine(source):
        return Tool(neutral.name, FunctionHandler(source, operation), Settings())
    raise TypeError(f"{neutral.name} needs execute=, a function that takes the validated arguments")
