"""Which source a member of a module is."""

from typing import Any

from toolwire.toolbox._operation import operation_of
from toolwire.toolbox._sources.function import FunctionSource
from toolwire.toolbox._sources.handler import Source
from toolwire.toolbox._sources.nested import NestedSource
from toolwire.toolbox._tool import Tool


def source_of(member: Any) -> Source | None:
    if isinstance(member, Source):
        return member
    if isinstance(member, Tool):
        return NestedSource(member)
    operation = operation_of(member)
    return None if operation is None else FunctionSource(member, operation)
