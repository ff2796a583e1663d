"""A tool outside any toolbox, for the adapters."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from toolwire._spec import tool_for
from toolwire.toolbox._contract import NEUTRAL
from toolwire.toolbox._operation import Operation, operation_of
from toolwire.toolbox._settings import Settings
from toolwire.toolbox._sources.function import FunctionHandler, FunctionSource
from toolwire.toolbox._tool import Tool


def tool_of(
    source: Any, name: str | None, description: str | None, execute: Callable[..., Any] | None
) -> Tool:
    """The tool of a function, or of another declaration and the function that takes its DTO."""
    operation = operation_of(source) or Operation()
    if execute is not None:
        if operation.parameters is None:
            operation = replace(operation, parameters=source)
    elif inspect.isroutine(source) and operation.parameters is not None:
        name = name or operation.name or source.__name__
        operation = FunctionSource(source, operation)._handler({}).operation
    declaration = source if operation.parameters is None else operation.parameters
    neutral = tool_for(declaration, NEUTRAL, name or operation.name, description=description)
    if execute is None and not inspect.isroutine(source):
        raise TypeError(
            f"{neutral.name} needs execute=, a function that takes the validated arguments"
        )
    if description is not None or not operation.text:
        operation = replace(operation, tool_description=neutral.get("description"))
    handler = FunctionHandler(source if execute is None else execute, operation)
    return Tool(neutral.name, handler, Settings())
