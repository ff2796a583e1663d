"""Validated tools for LangChain."""

import asyncio
import inspect
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TYPE_CHECKING, Annotated, Any, get_args, get_origin, overload

from toolwire._extras import require
from toolwire._records import fields_of, unwrap
from toolwire._records.injected import supplier_of
from toolwire.integrations._adapter import (
    Adapter,
    Execute,
    MetaOf,
    adapt,
    base64_of,
    file_name,
    parts_of,
    with_call_id,
)
from toolwire.toolbox import Host, Media, Reply, Toolbox

if not TYPE_CHECKING:
    require("langchain_core", "langchain")

from langchain_core.messages.tool import ToolOutputMixin
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolArg, InjectedToolCallId, ToolException
from pydantic import create_model

from toolwire.integrations._langchain_callbacks import is_manager, manager_for, with_typed_callbacks

__all__ = ["langchain_tool"]

_RUNTIME = "toolwire_runtime"
"""The argument in which LangGraph hands over its runtime, where only `meta` asks for it."""
_BLOCK_KEYS = {
    "type",
    "id",
    "text",
    "mime_type",
    "detail",
    "filename",
    "extras",
    "metadata",
    "source_type",
}
_MEDIA_KEYS = {"base64", "url", "file_id", "image_url", "source", "data", "file"}


@overload
def langchain_tool(
    tool: Toolbox, *, meta: MetaOf | None = None, **options: Any
) -> list[BaseTool]: ...
@overload
def langchain_tool(
    tool: object,
    *,
    name: str | None = None,
    description: str | None = None,
    execute: Execute | None = None,
    meta: MetaOf | None = None,
    **options: Any,
) -> BaseTool: ...
def langchain_tool(
    tool: Any,
    *,
    name: str | None = None,
    description: str | None = None,
    execute: Execute | None = None,
    meta: MetaOf | None = None,
    **options: Any,
) -> Any:
    """Make a LangChain tool whose arguments are validated before its handler runs; of a toolbox, a
    list of them.

    Bad arguments go back to the model as a `ToolMessage` with the status "error".

    Args:
        tool: A toolbox or one of its tools, a function, or any other declaration with `execute`.
        name: Replaces the name of a function or a declaration.
        description: Replaces its description.
        execute: The handler of a declaration. It takes the DTO.
        meta: Gives a call's meta from its `RunnableConfig` or, if its parameter is annotated so,
            its `ToolRuntime`.
        options: Fields of `BaseTool`, such as `return_direct`.
    """
    if unknown := options.keys() - BaseTool.model_fields.keys():
        raise TypeError(f"a LangChain tool has no option {min(unknown)!r}")
    host = (
        _WithArtifact()
        if options.get("response_format") == "content_and_artifact"
        else _LangChain()
    )
    tool = with_typed_callbacks(tool)
    return adapt(
        tool,
        name,
        description,
        execute,
        lambda each: _ValidatedTool(Adapter(each, host, meta), options),
    )


class _LangChain(Host):
    framework = "LangChain"
    results = (ToolOutputMixin,)

    @property
    def signals(self) -> tuple[type[Exception], ...]:  # type: ignore[override]
        # LangGraph is optional. If nobody has imported it, none of its signals can be raised.
        errors = sys.modules.get("langgraph.errors")
        return (ToolException,) if errors is None else (ToolException, errors.GraphBubbleUp)

    def adopt(self, result: Any, write: Callable[[Any], Reply]) -> Any:
        if not isinstance(result, ToolOutputMixin) and not all(
            isinstance(each, ToolOutputMixin) for each in result
        ):
            raise TypeError("a list of commands or messages can hold nothing else")
        return result if isinstance(result, ToolOutputMixin) else list(result)


class _WithArtifact(_LangChain):
    """The handler gives a pair, of which the model reads the first part only."""

    def owns(self, result: Any) -> bool:
        return not isinstance(result, Exception)

    def adopt(self, result: Any, write: Callable[[Any], Reply]) -> Any:
        if not (isinstance(result, tuple) and len(result) == 2):
            raise TypeError(
                f"content_and_artifact needs a tuple of two, not a {type(result).__name__}"
            )
        return _content(write(result[0])), result[1]

    def data_within(self, annotation: Any) -> Any:
        bare = unwrap(annotation)[0]
        return get_args(bare)[0] if get_origin(bare) is tuple else super().data_within(annotation)


class _ValidatedTool(BaseTool):
    _adapter: Adapter
    _from_input: dict[str, Any]
    """The injected parameters that LangGraph, or the application, puts among the arguments."""
    _runtime_name: str | None
    """Which of them `meta` takes."""

    def __init__(self, adapter: Adapter, options: dict[str, Any]) -> None:
        super().__init__(
            name=adapter.tool.name,
            description=adapter.tool.description,
            args_schema={"properties": {}}
            | adapter.parameters,  # `BaseTool.args` insists on the key.
            **{"handle_tool_error": True} | options,
        )
        self._adapter = adapter
        self._from_input = {
            each.name: (Annotated[Any, each.mark, InjectedToolArg], ... if each.required else None)
            for each in adapter.injected
            if each.mark is not RunnableConfig
            and not _is_call_id(each.mark)
            and not is_manager(each.mark)
        }
        self._runtime_name = None
        if (runtime := _runtime_taken_by(adapter.meta_of)) is not None:
            # LangGraph fills one such parameter only.
            self._runtime_name = next(
                (each.name for each in adapter.injected if each.mark is runtime), _RUNTIME
            )
            self._from_input[self._runtime_name] = (Annotated[Any, runtime, InjectedToolArg], ...)

    def get_input_schema(self, config: RunnableConfig | None = None) -> Any:
        # LangGraph learns here what to inject, and which arguments to take out of a model's call.
        return (
            create_model(self.name, **self._from_input)
            if self._from_input
            else super().get_input_schema(config)
        )

    @property
    def _injected_args_keys(self) -> frozenset[str]:
        # LangChain keeps these out of traces.
        return frozenset(self._from_input)

    def _to_args_and_kwargs(
        self, tool_input: Any, tool_call_id: str | None
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        # Spread as keywords, an argument named `config` or `run_manager` would be replaced by
        # LangChain's own.
        return (tool_input, tool_call_id), {}

    def _run(
        self, given: Any, call_id: str | None, config: RunnableConfig, run_manager: Any
    ) -> Any:
        adapter = self._adapter
        arguments, supplied, context = self._split(given, call_id, config, run_manager)
        meta = with_call_id(
            None if adapter.meta_of is None else _settled(adapter.meta_of(context)), call_id
        )
        reply = adapter.tool.reply_sync(
            arguments, meta, provider=adapter.provider, host=adapter.host, supplied=supplied
        )
        return _output(reply, call_id)

    async def _arun(
        self, given: Any, call_id: str | None, config: RunnableConfig, run_manager: Any
    ) -> Any:
        arguments, supplied, context = self._split(given, call_id, config, run_manager)
        return _output(await self._adapter.call(arguments, call_id, context, supplied), call_id)

    def _split(
        self, given: Any, call_id: str | None, config: RunnableConfig, run_manager: Any
    ) -> tuple[Any, dict[str, Any], Any]:
        """The model's arguments, the injected ones, and the context for `meta`."""
        arguments, supplied = given, {}
        if self._from_input and isinstance(given, dict):
            arguments = {key: value for key, value in given.items() if key not in self._from_input}
            supplied = {key: value for key, value in given.items() if key in self._from_input}
        for each in self._adapter.injected:
            if each.mark is RunnableConfig:
                supplied[each.name] = config
            elif is_manager(each.mark):
                supplied[each.name] = manager_for(each.mark, run_manager)
            elif _is_call_id(each.mark) and call_id is not None:
                supplied[each.name] = call_id
        if self._runtime_name is None:
            return arguments, supplied, config
        # A model can send JSON only, so a value of any other class is LangGraph's.
        if isinstance(
            runtime := supplied.get(self._runtime_name), dict | list | str | int | float | None
        ):
            raise TypeError(
                f"{self.name}: meta takes a ToolRuntime, which only LangGraph's ToolNode supplies"
            )
        return arguments, supplied, runtime


def _is_call_id(mark: Any) -> bool:
    return issubclass(mark if isinstance(mark, type) else type(mark), InjectedToolCallId)


def _runtime_taken_by(meta: MetaOf | None) -> type | None:
    for field in [] if meta is None or isinstance(meta, type) else (fields_of(meta) or [])[:1]:
        if (supplier := supplier_of(field.annotation)) and supplier.mark is not RunnableConfig:
            return supplier.mark  # type: ignore[no-any-return]
    return None


def _settled(meta: Any) -> Any:
    if not inspect.iscoroutine(meta):
        return meta
    # The calling thread may have a loop of its own.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(copy_context().run, asyncio.run, meta).result()


def _output(reply: Reply, call_id: str | None) -> Any:
    if reply.error is not None:
        raise ToolException(reply.text)
    if reply.own is not None:
        return reply.own
    return reply.data if call_id is None and not reply.parts else _content(reply)


def _content(reply: Reply) -> Any:
    if parts := parts_of(reply):
        return [_block(part) for part in parts]
    # Any other list goes as text, because LangChain would take a list of strings for content
    # blocks.
    return reply.data if reply.text.startswith("[") and _shows_media(reply.data) else reply.text


def _block(part: str | Media) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    block = {"base64": base64_of(part), "mime_type": part.media_type}
    if part.media_type.startswith("image/"):
        return {"type": "image", **block}
    return {"type": "file", **block, "extras": {"filename": file_name(part)}}


def _shows_media(data: Any) -> bool:
    """Whether a handler wrote LangChain's own content blocks, with an image or a
    file among them.
    """
    blocks = [each for each in data if not isinstance(each, str)] if isinstance(data, list) else []
    if not all(
        isinstance(each, dict) and each.keys() <= _BLOCK_KEYS | _MEDIA_KEYS for each in blocks
    ):
        return False
    media = [each for each in blocks if each.get("type") != "text"]
    return bool(media) and all(
        each.get("type") in ("image", "image_url", "file") and each.keys() & _MEDIA_KEYS
        for each in media
    )
