"""Validated tools for LangChain."""

import asyncio
import inspect
import sys
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, get_args, get_origin, overload

from toolwire.extras import require
from toolwire.integrations._adapter import (
    Adapter,
    Execute,
    Meta,
    MetaOf,
    adapt,
    with_call_id,
)
from toolwire.integrations._langchain_content import content_of
from toolwire.toolbox import Host, Reply, Toolbox, injected_in

if not TYPE_CHECKING:
    require("langchain_core", "langchain")

from langchain_core.callbacks import BaseRunManager
from langchain_core.messages.tool import ToolOutputMixin
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolArg, InjectedToolCallId, ToolException
from pydantic import create_model

from toolwire.integrations._langchain_callbacks import is_manager, manager_for, with_typed_callbacks
from toolwire.integrations._langchain_stops import objection_in

__all__ = ["langchain_tool"]

_RUNTIME = "toolwire_runtime"
"""The argument in which LangGraph hands over its runtime, unless the handler has its own."""
_JSON_TYPES = (dict, list, str, int, float, type(None))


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
    tool: object,
    *,
    name: str | None = None,
    description: str | None = None,
    execute: Execute | None = None,
    meta: MetaOf | None = None,
    **options: Any,
) -> Any:
    """Make a LangChain tool that validates its calls; of a toolbox, a list of them.

    Bad arguments go back to the model as a `ToolMessage` with the status "error". Under LangGraph,
    so does a call of a response that was cut or stopped.

    Args:
        tool: A toolbox or one of its tools, a function, or any other declaration with `execute`.
        name: Replaces the name of a function or a declaration.
        description: Replaces its description.
        execute: The handler of a declaration. It takes the DTO.
        meta: Gives a call's meta from its `RunnableConfig` or, if its parameter is annotated so,
            its `ToolRuntime`.
        options: Fields of `BaseTool`, such as `return_direct`.

    Raises:
        SchemaError: It cannot be a tool, or needs a parameter from another framework.
    """
    if unknown := options.keys() - BaseTool.model_fields.keys():
        raise TypeError(f"a LangChain tool has no option {min(unknown)!r}")
    has_artifact = options.get("response_format") == "content_and_artifact"
    host = _WITH_ARTIFACT if has_artifact else _HOST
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

    def adopt(self, result: Any, write: Callable[[object], Reply]) -> object:
        if isinstance(result, ToolOutputMixin):
            return result
        if not all(isinstance(each, ToolOutputMixin) for each in result):
            raise TypeError("a list of commands or messages can hold nothing else")
        return list(result)


class _WithArtifact(_LangChain):
    """The handler gives a pair, of which the model reads the first part only."""

    def owns(self, result: object) -> bool:
        return not isinstance(result, Exception)

    def adopt(self, result: object, write: Callable[[object], Reply]) -> object:
        if not (isinstance(result, tuple) and len(result) == 2):
            raise TypeError(
                f"content_and_artifact needs a tuple of two, not a {type(result).__name__}"
            )
        return content_of(write(result[0])), result[1]

    def data_within(self, annotation: object) -> object:
        bare = self.bare(annotation)
        if get_origin(bare) is tuple:
            return get_args(bare)[0]
        return super().data_within(annotation)


_HOST = _LangChain()
_WITH_ARTIFACT = _WithArtifact()


class _Input(NamedTuple):
    """What LangChain hands to a tool, taken apart."""

    arguments: object
    """The model's."""
    supplied: dict[str, Any]
    context: object
    """For the user's `meta` function."""
    objection: Exception | None


class _ValidatedTool(BaseTool):
    _adapter: Adapter
    _from_input: dict[str, Any]
    """The injected parameters that LangGraph, or the application, puts among the arguments."""
    _runtime_name: str
    """The argument in which LangGraph hands over its runtime, whose state has the finish reason."""
    _meta_takes_runtime: bool

    def __init__(self, adapter: Adapter, options: dict[str, Any]) -> None:
        # `BaseTool.args` insists on the key "properties".
        schema: dict[str, Any] = {"properties": {}} | adapter.parameters
        super().__init__(
            name=adapter.tool.name,
            description=adapter.tool.description,
            args_schema=schema,
            **{"handle_tool_error": True} | options,
        )
        self._adapter = adapter
        self._meta_takes_runtime = _takes_runtime(adapter.meta_of)
        self._runtime_name = _RUNTIME
        self._from_input = {}
        for each in adapter.injected:
            if each.mark is RunnableConfig or _is_call_id(each.mark) or is_manager(each.mark):
                continue
            default = ... if each.required else None
            self._from_input[each.name] = (Annotated[Any, each.mark, InjectedToolArg], default)
            # LangGraph fills one such parameter only, which it knows by its type or its name.
            if each.mark is _runtime_class() or each.name == "runtime":
                self._runtime_name = each.name

    def get_input_schema(self, config: RunnableConfig | None = None) -> Any:
        # LangGraph learns here what to inject, and which arguments to take out of a model's call.
        fields = dict(self._from_input)
        runtime = _runtime_class()
        if runtime is not None:
            fields.setdefault(self._runtime_name, (Annotated[Any, runtime, InjectedToolArg], None))
        if not fields:
            return super().get_input_schema(config)
        return create_model(self.name, **fields)

    @property
    def _injected_args_keys(self) -> frozenset[str]:
        # LangChain keeps these out of traces.
        return frozenset([*self._from_input, self._runtime_name])

    def _to_args_and_kwargs(
        self, tool_input: object, tool_call_id: str | None
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        # Spread as keywords, an argument named `config` or `run_manager` would be replaced by
        # LangChain's own.
        return (tool_input, tool_call_id), {}

    def _run(
        self,
        given: object,
        call_id: str | None,
        config: RunnableConfig,
        run_manager: BaseRunManager,
    ) -> Any:
        adapter = self._adapter
        arguments, supplied, context, objection = self._split(given, call_id, config, run_manager)
        meta = None
        if adapter.meta_of is not None:
            meta = _settled(adapter.meta_of(context))
        reply = adapter.tool.reply_sync(
            arguments,
            with_call_id(meta, call_id),
            provider=adapter.provider,
            host=adapter.host,
            supplied=supplied,
            error=objection,
        )
        return _output(reply, call_id, self._adapter.tool.is_foreign)

    async def _arun(
        self,
        given: object,
        call_id: str | None,
        config: RunnableConfig,
        run_manager: BaseRunManager,
    ) -> Any:
        arguments, supplied, context, objection = self._split(given, call_id, config, run_manager)
        reply = await self._adapter.call(arguments, call_id, context, supplied, objection)
        return _output(reply, call_id, self._adapter.tool.is_foreign)

    def _split(
        self,
        given: object,
        call_id: str | None,
        config: RunnableConfig,
        run_manager: BaseRunManager,
    ) -> _Input:
        arguments = given
        supplied = {}
        runtime = None
        if isinstance(given, dict):
            arguments = dict(given)
            # A model can send JSON only, so a value of any other class is LangGraph's.
            if not isinstance(given.get(self._runtime_name), _JSON_TYPES):
                runtime = arguments.pop(self._runtime_name)
            for name in self._from_input.keys() & given.keys():
                supplied[name] = given[name]
                arguments.pop(name, None)
        for each in self._adapter.injected:
            if each.mark is RunnableConfig:
                supplied[each.name] = config
            elif is_manager(each.mark):
                supplied[each.name] = manager_for(each.mark, run_manager)
            elif _is_call_id(each.mark) and call_id is not None:
                supplied[each.name] = call_id
        if self._meta_takes_runtime and runtime is None:
            raise TypeError(
                f"{self.name}: meta takes a ToolRuntime, which only LangGraph's ToolNode supplies"
            )
        context = runtime if self._meta_takes_runtime else config
        objection = objection_in(getattr(runtime, "state", None), call_id)
        return _Input(arguments, supplied, context, objection)


def _runtime_class() -> type | None:
    """LangGraph's `ToolRuntime`. If nobody has imported it, there is no `ToolNode` either."""
    return getattr(sys.modules.get("langgraph.prebuilt"), "ToolRuntime", None)


def _is_call_id(mark: object) -> bool:
    if isinstance(mark, type):
        return issubclass(mark, InjectedToolCallId)
    return isinstance(mark, InjectedToolCallId)


def _takes_runtime(meta: MetaOf | None) -> bool:
    """Whether the parameter of the user's `meta` function asks for LangGraph's runtime."""
    if meta is None or isinstance(meta, type):
        return False
    return any(each.mark is not RunnableConfig for each in injected_in(meta))


def _settled(meta: Meta | Awaitable[Meta]) -> Meta:
    """Blocks until an async `meta` function has given its value."""
    if not inspect.isawaitable(meta):
        return meta

    async def awaited() -> Meta:
        return await meta

    # The calling thread may have a loop of its own.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(copy_context().run, lambda: asyncio.run(awaited())).result()


def _output(reply: Reply, call_id: str | None, is_foreign: bool) -> object:
    if reply.error is not None:
        raise ToolException(reply.text)
    if reply.own is not None:
        return reply.own
    if call_id is None and not reply.parts:
        return reply.data
    return content_of(reply, is_foreign)
