"""Validated tools for the OpenAI Agents SDK."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, overload

from toolwire._extras import require
from toolwire.integrations._adapter import (
    Adapter,
    Execute,
    MetaOf,
    adapt,
    base64_of,
    file_name,
    parts_of,
)
from toolwire.toolbox import Host, Media, Reply, Toolbox

if not TYPE_CHECKING:
    require("agents", "openai-agents")

from agents import FunctionTool, ToolOutputFileContent, ToolOutputImage, ToolOutputText
from agents.tool_context import ToolContext

__all__ = ["agents_tool"]

# The SDK's own converter would make optional fields required, and refuse maps. It leaves this
# dialect alone.
_PROVIDER = "openai-responses-strict"
_MEDIA_KEYS = {"image": {"image_url", "file_id"}, "file": {"file_data", "file_url", "file_id"}}


@overload
def agents_tool(
    tool: Toolbox, *, meta: MetaOf | None = None, **options: Any
) -> list[FunctionTool]: ...
@overload
def agents_tool(
    tool: object,
    *,
    name: str | None = None,
    description: str | None = None,
    execute: Execute | None = None,
    meta: MetaOf | None = None,
    **options: Any,
) -> FunctionTool: ...
def agents_tool(
    tool: Any,
    *,
    name: str | None = None,
    description: str | None = None,
    execute: Execute | None = None,
    meta: MetaOf | None = None,
    **options: Any,
) -> Any:
    """Make an Agents SDK tool whose arguments are validated before its handler runs; of a toolbox,
    a list of them.

    Bad arguments go back to the model as the output of the call.

    Args:
        tool: A toolbox or one of its tools, a function, or any other declaration with `execute`.
        name: Replaces the name of a function or a declaration.
        description: Replaces its description.
        execute: The handler of a declaration. It takes the DTO.
        meta: Gives a call's meta from its `ToolContext`.
        options: For `FunctionTool`, such as `needs_approval`.
    """
    return adapt(
        tool,
        name,
        description,
        execute,
        lambda each: _made(Adapter(each, _HOST, meta, _PROVIDER), options),
        _PROVIDER,
    )


class _Agents(Host):
    framework = "the Agents SDK"
    results = (ToolOutputText, ToolOutputImage, ToolOutputFileContent)

    def adopt(self, result: Any, write: Callable[[Any], Reply]) -> Any:
        if isinstance(result, self.results):
            return result
        outputs = []
        for each in result:
            if isinstance(each, self.results):
                outputs.append(each)
            else:
                reply = write(each)
                outputs += map(_block, parts_of(reply) or [reply.text])
        return outputs


_HOST = _Agents()


def _made(adapter: Adapter, options: dict[str, Any]) -> FunctionTool:
    async def call(context: ToolContext[Any], arguments: str) -> Any:
        reply = await adapter.call(arguments, context.tool_call_id, context)
        if reply.error is not None:
            # The output has no flag for errors, and raising would end the run.
            return f"Error: {reply.text}"
        if reply.own is not None:
            return reply.own
        if parts := parts_of(reply):
            return [_block(part) for part in parts]
        return reply.data if '"type"' in reply.text and _shows_media(reply.data) else reply.text

    return FunctionTool(
        adapter.tool.name, adapter.tool.description, adapter.parameters, call, **options
    )


def _block(part: str | Media) -> Any:
    if isinstance(part, str):
        return ToolOutputText(text=part)
    url = f"data:{part.media_type};base64,{base64_of(part)}"
    if part.media_type.startswith("image/"):
        return ToolOutputImage(image_url=url)
    return ToolOutputFileContent(file_data=url, filename=file_name(part))


def _shows_media(data: Any) -> bool:
    """Whether a handler wrote the SDK's own outputs as dicts, with an image or a
    file among them.
    """
    blocks = data if isinstance(data, list) else [data]
    if not all(isinstance(each, dict) and isinstance(each.get("type"), str) for each in blocks):
        return False
    media = [each for each in blocks if each["type"] != "text" or each.keys() != {"type", "text"}]
    return bool(media) and all(
        (sources := each.keys() - {"type", "detail", "filename"})
        and sources <= _MEDIA_KEYS.get(each["type"], set())
        for each in media
    )
