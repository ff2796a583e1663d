"""Which source a member of a module is."""

import functools
import inspect
from typing import Any

from toolwire._records import name_of, underlying
from toolwire.toolbox._operation import Operation, operation_of
from toolwire.toolbox._sources.function import FunctionSource
from toolwire.toolbox._sources.handler import Source
from toolwire.toolbox._sources.nested import NestedSource
from toolwire.toolbox._tool import Tool


def source_of(member: Any) -> Source | None:
    """None for a member that is not meant to be a tool."""
    if isinstance(member, Source):
        return member
    if isinstance(member, Tool):
        return NestedSource(member)
    operation = operation_of(member)
    if operation is None:
        return None
    return FunctionSource(member, operation)


def listed_source_of(item: Any) -> tuple[str, Source] | None:
    """The name and the source of a function in a list of tools; None for a module."""
    operation = operation_of(item)
    is_function = inspect.isroutine(inspect.unwrap(item)) or isinstance(item, functools.partial)
    if isinstance(item, type | Source) or not (is_function or operation):
        return None
    name = name_of(underlying(item))
    if name == "__call__":
        name = type(item).__name__
    return name, FunctionSource(item, operation or Operation(), is_listed=True)
