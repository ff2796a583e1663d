"""A Python callable as a handler."""

import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import replace
from typing import Any

from toolwire import tool_for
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
        self.returns = hints_of(function).get("return", Any)
        self._call = function if inspect.iscoroutinefunction(function) else self._call_and_drain
        self._injected = [field.name for field in fields_of(function) or () if field.injected]
        parameters = inspect.signature(function).parameters.values()
        self._positional = {each.name: each.default for each in parameters if each.kind is each.POSITIONAL_ONLY}

    async def run(self, arguments: dict[str, Any], meta: ToolMeta, runner: Runner) -> Any:
        keywords = arguments | dict.fromkeys(self._injected, meta)
        positional = [keywords.pop(name, default) for name, default in self._positional.items()]
        result = await runner.work(self._call, *positional, **keywords)
        return await runner.work(_drain, result) if isinstance(result, AsyncIterator) else result

    def _call_and_drain(self, /, *args: Any, **kwargs: Any) -> Any:
        # A generator or a cursor does its work as it is read, which belongs on the handler's thread.
        result = self.declaration(*args, **kwargs)
        return list(result) if isinstance(result, Iterator) else result


async def _drain(items: AsyncIterator[Any]) -> list[Any]:
    return [item async for item in items]
