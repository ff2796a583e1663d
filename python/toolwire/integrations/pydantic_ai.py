"""Validated tools for Pydantic AI."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, overload

from toolwire import ValidationError
from toolwire._extras import require
from toolwire.integrations._adapter import Adapter, Execute, MetaOf, adapt, parts_of
from toolwire.toolbox import Host, Reply, Toolbox

if not TYPE_CHECKING:
    require("pydantic_ai", "pydantic-ai")

from pydantic_ai import (
    BinaryContent,
    ModelRetry,
    RunContext,
    Tool,
    ToolFailed,
    ToolReturn,
    exceptions,
)
from pydantic_ai.messages import MULTI_MODAL_CONTENT_TYPES
from pydantic_core import SchemaValidator, core_schema

__all__ = ["pydantic_ai_tool"]


@overload
def pydantic_ai_tool(
    tool: Toolbox, *, meta: MetaOf | None = None, **options: Any
) -> list[Tool[Any]]: ...
@overload
def pydantic_ai_tool(
    tool: object,
    *,
    name: str | None = None,
    description: str | None = None,
    execute: Execute | None = None,
    meta: MetaOf | None = None,
    **options: Any,
) -> Tool[Any]: ...
def pydantic_ai_tool(
    tool: Any,
    *,
    name: str | None = None,
    description: str | None = None,
    execute: Execute | None = None,
    meta: MetaOf | None = None,
    **options: Any,
) -> Any:
    """Make a Pydantic AI tool whose arguments are validated before its handler runs; of a toolbox,
    a list of them.

    Bad arguments raise `ModelRetry`, and any other failure `ToolFailed`.

    Args:
        tool: A toolbox or one of its tools, a function, or any other declaration with `execute`.
        name: Replaces the name of a function or a declaration.
        description: Replaces its description.
        execute: The handler of a declaration. It takes the DTO.
        meta: Gives a call's meta from its `RunContext`.
        options: For `pydantic_ai.Tool`, such as `requires_approval`.
    """
    return adapt(
        tool, name, description, execute, lambda each: _made(Adapter(each, _HOST, meta), options)
    )


class _PydanticAi(Host):
    framework = "Pydantic AI"
    signals = (
        ModelRetry,
        ToolFailed,
        exceptions.ApprovalRequired,
        exceptions.CallDeferred,
        exceptions.RunCancelled,
        exceptions.UsageLimitExceeded,
    )
    results = (ToolReturn, *MULTI_MODAL_CONTENT_TYPES)

    def adopt(self, result: Any, write: Callable[[Any], Reply]) -> Any:
        if isinstance(result, ToolReturn):
            return replace(result, return_value=self.adopt(result.return_value, write))
        if isinstance(result, self.results):
            return result
        return (
            [self.adopt(each, write) for each in result]
            if self.owns(result)
            else _output(write(result))
        )


_HOST = _PydanticAi()


def _made(adapter: Adapter, options: dict[str, Any]) -> Tool[Any]:
    async def call(context: RunContext[Any], /, **arguments: Any) -> Any:
        reply = await adapter.call(arguments, context.tool_call_id, context)
        if reply.error is not None:
            raise (ModelRetry if isinstance(reply.error, ValidationError) else ToolFailed)(
                reply.text
            )
        return _output(reply) if reply.own is None else reply.own

    name, description = adapter.tool.name, adapter.tool.description
    schema = Tool.from_schema(
        call, name, description, adapter.parameters, takes_ctx=True
    ).function_schema
    # Pydantic AI spreads any JSON value as keywords, so arguments like `[1]` would end the run with
    # a `TypeError`.
    schema.validator = SchemaValidator(core_schema.dict_schema())
    return Tool(
        call, takes_ctx=True, name=name, description=description, function_schema=schema, **options
    )


def _output(reply: Reply) -> Any:
    parts = [
        part if isinstance(part, str) else BinaryContent(part.data, media_type=part.media_type)
        for part in parts_of(reply)
    ]
    return parts[0] if len(parts) == 1 else parts or reply.data
