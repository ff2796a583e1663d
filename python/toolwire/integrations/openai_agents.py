"""Validated tools for the OpenAI Agents SDK."""

from typing import TYPE_CHECKING, Any

from toolwire._extras import require
from toolwire.integrations._adapter import Adapter, Execute, as_tool

if not TYPE_CHECKING:
    require("agents", "openai-agents")

from agents import FunctionTool
from agents.tool_context import ToolContext

__all__ = ["agents_tool"]


def agents_tool(
    tool: Any, *, name: str | None = None, description: str | None = None, execute: Execute | None = None
) -> FunctionTool:
    """Make an Agents SDK tool whose arguments are validated before its handler runs.

    `tool` is a toolbox's tool, a function, or any other declaration with `execute`, which takes the DTO.
    Bad arguments go back to the model as the output of the call.
    """
    # The SDK's own converter would make optional fields required, and refuse maps. It leaves this document alone.
    adapter = Adapter(as_tool(tool, name, description, execute), "openai-responses-strict")

    async def call(context: ToolContext[Any], arguments: str) -> str:
        reply = await adapter.call(arguments, context.tool_call_id)
        # The output has no flag for errors, and raising would end the run.
        return f"Error: {reply.text}" if reply.failed else reply.text

    return FunctionTool(adapter.tool.name, adapter.tool.description, adapter.parameters, call)
