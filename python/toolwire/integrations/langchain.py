"""Validated tools for LangChain."""

from typing import TYPE_CHECKING, Any

from toolwire._extras import require
from toolwire.integrations._adapter import Adapter, Execute, Reply, as_tool
from toolwire.toolbox._runners import BLOCKING

if not TYPE_CHECKING:
    require("langchain_core", "langchain")

from langchain_core.tools import BaseTool, ToolException

__all__ = ["langchain_tool"]


def langchain_tool(
    tool: Any, *, name: str | None = None, description: str | None = None, execute: Execute | None = None
) -> BaseTool:
    """Make a LangChain tool whose arguments are validated before its handler runs.

    `tool` is a toolbox's tool, a function, or any other declaration with `execute`, which takes the DTO.
    Bad arguments go back to the model as a `ToolMessage` with the status "error".
    """
    return _ValidatedTool(Adapter(as_tool(tool, name, description, execute)))


class _ValidatedTool(BaseTool):
    _adapter: Adapter

    def __init__(self, adapter: Adapter) -> None:
        super().__init__(
            name=adapter.tool.name,
            description=adapter.tool.description,
            args_schema={"properties": {}} | adapter.parameters,  # `BaseTool.args` insists on the key.
            handle_tool_error=True,
        )
        self._adapter = adapter

    def _to_args_and_kwargs(self, tool_input: Any, tool_call_id: str | None) -> tuple[tuple[Any, ...], dict[str, Any]]:
        # Spread as keywords, an argument named `config` or `run_manager` would be replaced by LangChain's own.
        return (tool_input, tool_call_id), {}

    def _run(self, arguments: Any, call_id: str | None) -> Any:
        return _output(BLOCKING.finish(self._adapter.call(arguments, call_id, BLOCKING)), call_id)

    async def _arun(self, arguments: Any, call_id: str | None) -> Any:
        return _output(await self._adapter.call(arguments, call_id), call_id)


def _output(reply: Reply, call_id: str | None) -> Any:
    if reply.failed:
        raise ToolException(reply.text)
    # A message gets text, because LangChain would take a list of strings for content blocks.
    return reply.data if call_id is None else reply.text
