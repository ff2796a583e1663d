"""A Python callable as a handler."""

import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import replace
from typing import Any

from toolwire import SchemaError, tool_for
from toolwire._declarations import fields_of, hints_of
from toolwire._tags import ToolMeta
from toolwire.toolbox._handler import Handler
from toolwire.toolbox._operation import Operation
from toolwire.toolbox._running import Runner


class FunctionHandler(Handler):
    def __init__(self, function: Callable[..., Any], operation: Operation) -> None:
        if not operation.text:
            # The neutral document has the docstring without its sections on parameters.
            docstring = tool_for(function, "json-schema", "tool").get("description")
            operation = replace(operation, description=docstring)
        self.operation = operation
        self.declaration = function
        self._callee = Callee(function)
        self.returns = self._callee.returns
        parameters = inspect.signature(function).parameters.values()
        self._positional = {each.name: each.default for each in parameters if each.kind is each.POSITIONAL_ONLY}

    def check_runnable(self) -> None:
        own = inspect.signature(self.declaration).parameters
        for field in self._callee.fields:
            if field.name in own and (field.hidden or field.optional) and not (field.has_default or field.injected):
                why = "is hidden" if field.hidden else "is marked HasDefault"
                raise SchemaError(f"the parameter {field.name} {why} and has no default, so a call could not run")

    async def run(self, arguments: dict[str, Any], meta: ToolMeta, runner: Runner) -> Any:
        keywords = arguments | self._callee.injected(meta)
        positional = [keywords.pop(name, default) for name, default in self._positional.items()]
        return await self._callee.call(runner, positional, keywords)


class Callee:
    """A user's function, sync or async. A generator is read to its end."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.returns = hints_of(function).get("return", Any)
        self.fields = fields_of(function) or []
        self._function = function

    def injected(self, meta: ToolMeta) -> dict[str, ToolMeta]:
        return {field.name: meta for field in self.fields if field.injected}

    async def call(self, runner: Runner, positional: list[Any], keywords: dict[str, Any]) -> Any:
        function = self._function if inspect.iscoroutinefunction(self._function) else self._call_and_drain
        result = await runner.work(function, *positional, **keywords)
        return await runner.work(_drain, result) if isinstance(result, AsyncIterator) else result

    def _call_and_drain(self, /, *args: Any, **kwargs: Any) -> Any:
        # A generator or a cursor does its work as it is read, which belongs on the handler's thread.
        result = self._function(*args, **kwargs)
        return list(result) if isinstance(result, Iterator) else result


async def _drain(items: AsyncIterator[Any]) -> list[Any]:
    return [item async for item in items]
