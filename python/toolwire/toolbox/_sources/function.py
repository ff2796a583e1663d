"""A Python callable as a handler."""

import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import replace
from typing import Any

from toolwire import SchemaError, tool_for
from toolwire._declarations import fields_of, hints_of, unbuildable_field, why_unbuildable
from toolwire._tags import ToolMeta
from toolwire.toolbox._operation import Operation
from toolwire.toolbox._runners import Runner
from toolwire.toolbox._sources.handler import Handler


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
        self._parameters = inspect.signature(function).parameters
        self._positional = {
            name: each.default for name, each in self._parameters.items() if each.kind is each.POSITIONAL_ONLY
        }

    def check_runnable(self) -> None:
        needed = [field for field in self._callee.fields if field.name in self._parameters and not field.injected]
        if field := unbuildable_field(self.declaration, needed):
            raise SchemaError(f"the parameter {why_unbuildable(field)}, so a call could not run")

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
        self._call = function if inspect.iscoroutinefunction(function) else self._call_and_drain
        self._injected = [field.name for field in self.fields if field.injected]

    def injected(self, meta: ToolMeta) -> dict[str, ToolMeta]:
        return dict.fromkeys(self._injected, meta)

    async def call(self, runner: Runner, positional: list[Any], keywords: dict[str, Any]) -> Any:
        result = await runner.work(self._call, *positional, **keywords)
        return await runner.work(_drain, result) if isinstance(result, AsyncIterator) else result

    def _call_and_drain(self, /, *args: Any, **kwargs: Any) -> Any:
        # A generator or a cursor does its work as it is read, which belongs on the handler's thread.
        result = self._function(*args, **kwargs)
        return list(result) if isinstance(result, Iterator) else result


async def _drain(items: AsyncIterator[Any]) -> list[Any]:
    return [item async for item in items]
