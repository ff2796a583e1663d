"""Validated tools for Pydantic AI."""

from typing import TYPE_CHECKING, Any

from toolwire._extras import require
from toolwire.integrations._adapter import Adapter, Execute, as_tool

if not TYPE_CHECKING:
    require("pydantic_ai", "pydantic-ai")

from pydantic_ai import ModelRetry, RunContext, Tool, ToolFailed
from pydantic_core import SchemaValidator, core_schema

__all__ = ["pydantic_ai_tool"]


def pydantic_ai_tool(
    tool: Any, *, name: str | None = None, description: str | None = None, execute: Execute | None = None
) -> Tool[Any]:
    """Make a Pydantic AI tool whose arguments are validated before its handler runs.

    `tool` is a toolbox's tool, a function, or any other declaration with `execute`, which takes the DTO.
    Bad arguments raise `ModelRetry`, and any other failure `ToolFailed`.
    """
    adapter = Adapter(as_tool(tool, name, description, execute))

    async def call(context: RunContext[Any], /, **arguments: Any) -> Any:
        reply = await adapter.call(arguments, context.tool_call_id)
        if reply.failed:
            raise (ModelRetry if reply.bad_arguments else ToolFailed)(reply.text)
        return reply.data

    made = Tool.from_schema(call, adapter.tool.name, adapter.tool.description, adapter.parameters, takes_ctx=True)
    # Pydantic AI spreads any JSON value as keywords, so arguments like `[1]` would end the run with a `TypeError`.
    made.function_schema.validator = SchemaValidator(core_schema.dict_schema())
    return made
