"""A tool outside any toolbox, as an adapter makes of a function."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from toolwire._spec import tool_for
from toolwire.toolbox._contract import NEUTRAL
from toolwire.toolbox._operation import Operation, operation_of
from toolwire.toolbox._settings import Settings
from toolwire.toolbox._sources.function import FunctionHandler, with_docstring
from toolwire.toolbox._tool import Tool


def create_tool(
    declaration: object,
    *,
    name: str | None = None,
    description: str | None = None,
    execute: Callable[..., Any] | None = None,
) -> Tool:
    """Make one tool, without a toolbox's options.

    Args:
        declaration: A function, or any other declaration with `execute`.
        name: Replaces the declaration's name.
        description: Replaces its description.
        execute: The handler of a declaration. It takes the DTO.

    Raises:
        SchemaError: It cannot be a tool.
        TypeError: It is no function, and `execute` is missing.
    """
    operation = operation_of(declaration) or Operation()
    if execute is not None:
        if operation.parameters is None:
            operation = replace(operation, parameters=declaration)
    elif inspect.isroutine(declaration):
        execute = declaration
        if operation.parameters is not None:
            name = name or operation.name or declaration.__name__
            operation = with_docstring(operation, declaration)
    if operation.parameters is not None:
        declaration = operation.parameters
    neutral = tool_for(declaration, NEUTRAL, name or operation.name, description=description)
    if execute is None:
        raise TypeError(
            f"{neutral.name} needs execute=, a function that takes the validated arguments"
        )
    if description is not None or not operation.text:
        operation = replace(operation, tool_description=neutral.get("description"))
    return Tool(neutral.name, FunctionHandler(execute, operation), Settings())
