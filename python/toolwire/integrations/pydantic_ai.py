"""Validated tools for Pydantic AI."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, overload

from toolwire import ValidationError
from toolwire.extras import require
from toolwire.integrations._adapter import (
    Adapter,
    Execute,
    MetaOf,
    adapt,
)
from toolwire.integrations._media import shown_parts
from toolwire.integrations._stops import cut_error, objection_to
from toolwire.toolbox import Host, Media, Reply, Toolbox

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
from pydantic_ai.messages import MULTI_MODAL_CONTENT_TYPES, ModelResponse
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
    tool: object,
    *,
    name: str | None = None,
    description: str | None = None,
    execute: Execute | None = None,
    meta: MetaOf | None = None,
    **options: Any,
) -> Any:
    """Make a Pydantic AI tool that validates its calls; of a toolbox, a list of them.

    Bad arguments raise `ModelRetry`, before any approval is asked for. So does a call of a response
    that was cut or stopped. Any other failure raises `ToolFailed`.

    Args:
        tool: A toolbox or one of its tools, a function, or any other declaration with `execute`.
        name: Replaces the name of a function or a declaration.
        description: Replaces its description.
        execute: The handler of a declaration. It takes the DTO.
        meta: Gives a call's meta from its `RunContext`.
        options: For `pydantic_ai.Tool`, such as `requires_approval`.

    Raises:
        SchemaError: It cannot be a tool, or needs a parameter from another framework.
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

    def adopt(self, result: Any, write: Callable[[object], Reply]) -> object:
        if isinstance(result, ToolReturn):
            return replace(result, return_value=self.adopt(result.return_value, write))
        if isinstance(result, self.results):
            return result
        if self.owns(result):
            return [self.adopt(each, write) for each in result]
        return _output(write(result))


_HOST = _PydanticAi()


def _made(adapter: Adapter, options: dict[str, Any]) -> Tool[Any]:
    async def call(context: RunContext[Any], /, **arguments: Any) -> Any:
        objection = _objection_in(context)
        reply = await adapter.call(arguments, context.tool_call_id, context, error=objection)
        if reply.error is not None:
            raise _failure(reply)
        if reply.own is not None:
            return reply.own
        return _output(reply)

    name = adapter.tool.name
    description = adapter.tool.description
    plain = Tool.from_schema(call, name, description, adapter.parameters, takes_ctx=True)
    schema = plain.function_schema
    # Pydantic AI spreads any JSON value as keywords, so arguments like `[1]` would end the run with
    # a `TypeError`.
    schema.validator = SchemaValidator(core_schema.dict_schema())
    # A validator of the user's can ask for approval too.
    if options.get("requires_approval") or options.get("args_validator"):
        options = options | {"args_validator": _validator(adapter, options.get("args_validator"))}
    return Tool(
        call, takes_ctx=True, name=name, description=description, function_schema=schema, **options
    )


def _validator(adapter: Adapter, own: Callable[..., Any] | None) -> Callable[..., Any]:
    """Sends a call that cannot run back to the model, and then calls the user's `own` validator."""

    async def validate(context: RunContext[Any], /, **arguments: Any) -> None:
        error = _objection_in(context) or adapter.error_in(arguments)
        if error is not None:
            # The handler does not run, but middleware and `on_error` are told.
            reply = await adapter.call(arguments, context.tool_call_id, context, error=error)
            raise _failure(reply)
        if own is not None:
            checking = own(context, **arguments)
            if inspect.isawaitable(checking):
                await checking

    return validate


def _objection_in(context: RunContext[Any]) -> ValidationError | None:
    """Why the way that its response ended forbids the call; None if it may run."""
    for message in reversed(context.messages):
        if not isinstance(message, ModelResponse):
            continue
        ids = [call.tool_call_id for call in message.tool_calls]
        if context.tool_call_id not in ids:
            continue
        is_last = context.tool_call_id == ids[-1]
        reason: object = message.finish_reason
        if reason in (None, "stop"):
            # Only the provider's own word tells a stop sequence from the end of a turn.
            reason = (message.provider_details or {}).get("finish_reason", reason)
        if reason is None and is_last and message.state != "complete":
            return cut_error()
        return objection_to(reason, is_last)
    return None


def _failure(reply: Reply) -> Exception:
    if isinstance(reply.error, ValidationError):
        return ModelRetry(reply.text)
    return ToolFailed(reply.text)


def _content(part: str | Media) -> str | BinaryContent:
    if isinstance(part, str):
        return part
    return BinaryContent(part.data, media_type=part.media_type)


def _output(reply: Reply) -> object:
    parts = [_content(part) for part in shown_parts(reply)]
    if len(parts) == 1:
        return parts[0]
    return parts or reply.data
