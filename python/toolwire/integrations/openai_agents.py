"""Validated tools for the OpenAI Agents SDK."""

import inspect
import json
from collections import OrderedDict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, overload

from toolwire.extras import require
from toolwire.integrations._adapter import (
    Adapter,
    Execute,
    MetaOf,
    adapt,
)
from toolwire.integrations._media import base64_of, file_name, shown_parts
from toolwire.integrations._stops import cut_error
from toolwire.toolbox import Host, Media, Reply, Toolbox

if not TYPE_CHECKING:
    require("agents", "openai-agents")

from agents import FunctionTool, ToolOutputFileContent, ToolOutputImage, ToolOutputText
from agents.tool_context import ToolContext

__all__ = ["agents_tool"]

# The SDK's own converter would make optional fields required, and refuse maps. It leaves this
# dialect alone.
_PROVIDER = "openai-responses-strict"
_MOST_UNASKED = 4096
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
    tool: object,
    *,
    name: str | None = None,
    description: str | None = None,
    execute: Execute | None = None,
    meta: MetaOf | None = None,
    **options: Any,
) -> Any:
    """Make an Agents SDK tool that validates its calls; of a toolbox, a list of them.

    Bad arguments go back to the model as the output of the call, and nobody is asked to approve
    them. A call that is marked incomplete does not run.

    Args:
        tool: A toolbox or one of its tools, a function, or any other declaration with `execute`.
        name: Replaces the name of a function or a declaration.
        description: Replaces its description.
        execute: The handler of a declaration. It takes the DTO.
        meta: Gives a call's meta from its `ToolContext`.
        options: For `FunctionTool`, such as `needs_approval`.

    Raises:
        SchemaError: It cannot be a tool, or needs a parameter from another framework.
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

    def adopt(self, result: Any, write: Callable[[object], Reply]) -> object:
        if isinstance(result, self.results):
            return result
        outputs = []
        for each in result:
            if isinstance(each, self.results):
                outputs.append(each)
            else:
                reply = write(each)
                outputs += map(_block, shown_parts(reply) or [reply.text])
        return outputs


_HOST = _Agents()


class _Approval:
    """A `needs_approval` that is false for a call that cannot run.

    Such a call is then invoked without approval. So its error is kept for the invocation, where a
    validator that reads a clock or a database might otherwise accept it.
    """

    def __init__(self, adapter: Adapter, needed: Callable[..., Any] | bool) -> None:
        self._adapter = adapter
        self._needed = needed
        self._errors: OrderedDict[tuple[str, str], Exception] = OrderedDict()

    async def __call__(self, context: object, arguments: dict[str, Any], call_id: str) -> bool:
        error = _objection_in(context) or self._adapter.error_in(arguments)
        if error is not None:
            self._errors[call_id, repr(arguments)] = error
            if len(self._errors) > _MOST_UNASKED:
                self._errors.popitem(last=False)
            return False
        needed = self._needed
        if callable(needed):
            needed = needed(context, arguments, call_id)
        if inspect.isawaitable(needed):
            needed = await needed
        return bool(needed)

    def take_error(self, call_id: str, text: str) -> Exception | None:
        """The error for which this call was not put to a person, if there was one."""
        try:
            key = (call_id, repr(json.loads(text)))
        except (ValueError, RecursionError):
            return None
        return self._errors.pop(key, None)


def _objection_in(context: object) -> Exception | None:
    """The SDK keeps no finish reason, only the status of the call's own item."""
    item = getattr(context, "tool_call", None)
    if getattr(item, "status", None) == "incomplete":
        return cut_error()
    return None


def _made(adapter: Adapter, options: dict[str, Any]) -> FunctionTool:
    approval = None
    if options.get("needs_approval"):
        approval = _Approval(adapter, options["needs_approval"])
        options = options | {"needs_approval": approval}

    async def call(context: ToolContext[Any], arguments: str) -> Any:
        error = _objection_in(context)
        if approval is not None:
            error = approval.take_error(context.tool_call_id, arguments) or error
        reply = await adapter.call(arguments, context.tool_call_id, context, error=error)
        if reply.error is not None:
            # The output has no flag for errors, and raising would end the run.
            return f"Error: {reply.text}"
        if reply.own is not None:
            return reply.own
        if parts := shown_parts(reply):
            return [_block(part) for part in parts]
        # A server's data is never taken for the SDK's outputs, whatever its keys are.
        if not adapter.tool.is_foreign and '"type"' in reply.text and _shows_media(reply.data):
            return reply.data
        return reply.text

    return FunctionTool(
        adapter.tool.name, adapter.tool.description, adapter.parameters, call, **options
    )


def _block(part: str | Media) -> ToolOutputText | ToolOutputImage | ToolOutputFileContent:
    if isinstance(part, str):
        return ToolOutputText(text=part)
    url = f"data:{part.media_type};base64,{base64_of(part)}"
    if part.media_type.startswith("image/"):
        return ToolOutputImage(image_url=url)
    return ToolOutputFileContent(file_data=url, filename=file_name(part))


def _shows_media(data: object) -> bool:
    """Whether a handler wrote the SDK's own outputs as dicts, with an image or a file in them."""
    blocks = data if isinstance(data, list) else [data]
    media = []
    for block in blocks:
        if not (isinstance(block, dict) and isinstance(block.get("type"), str)):
            return False
        if block["type"] != "text" or block.keys() != {"type", "text"}:
            media.append(block)
    return bool(media) and all(map(_is_media, media))


def _is_media(block: dict[str, Any]) -> bool:
    sources = block.keys() - {"type", "detail", "filename"}
    return bool(sources) and sources <= _MEDIA_KEYS.get(block["type"], set())
