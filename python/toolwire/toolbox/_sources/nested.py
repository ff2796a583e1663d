"""A tool of one toolbox as the source of a tool in another."""

import copy
import inspect
from collections import ChainMap
from collections.abc import Awaitable, Mapping
from typing import Any

from toolwire._tags import ToolMeta
from toolwire.toolbox._settings import Hook, Settings
from toolwire.toolbox._sources.handler import Handler, Source
from toolwire.toolbox._tool import Middleware, Proceed, Tool, ToolCall, contract_and_pipeline


class NestedSource(Source):
    """Keeps the inner toolbox's options and threads.

    Its callbacks get the original tool, as they may check its name.
    """

    def __init__(self, tool: Tool) -> None:
        self._tool = tool
        _, self._pipeline = contract_and_pipeline(tool)
        self._operation = self._pipeline.handler.operation
        self._is_foreign = self._pipeline.handler.is_foreign
        self._needs_description = False

    def _handler(self, options: Mapping[str, Any]) -> Handler:
        if options.get("init") is not None:
            raise TypeError(
                f"{self._tool.name} is a tool already; give init to the toolbox that made it"
            )
        return copy.copy(self._pipeline.handler)

    def _name(self, module: str, key: str) -> str | None:
        if module == "" and key == self._tool.name:
            return key
        return None

    def _settings(self, shared: Settings) -> Settings:
        own = self._pipeline.settings
        formatter = own.result_formatter
        if callable(formatter):
            formatter = self._with_own_tool(formatter)
        caller = shared.caller
        if caller is None and own.caller is not None:
            caller = self._with_own_tool(own.caller)
        return Settings(
            meta=ChainMap(shared.meta, own.meta),  # type: ignore[arg-type]  # Neither is written to.
            caller=caller,
            on_execute=(*map(self._with_own_tool, own.on_execute), *shared.on_execute),
            on_error=(*map(self._with_own_tool, own.on_error), *shared.on_error),
            result_formatter=formatter or shared.result_formatter,
            lax=own.lax or shared.lax,
            middleware=(*shared.middleware, *map(self._with_own_call, own.middleware)),
            timeout=own.timeout or shared.timeout,
            max_result_chars=own.max_result_chars or shared.max_result_chars,
            workers=own.workers,
        )

    def _with_own_tool(self, hook: Hook) -> Hook:
        def call(_tool: Tool, *rest: Any) -> Any:
            return hook(self._tool, *rest)

        async def call_async(_tool: Tool, *rest: Any) -> Any:
            return await hook(self._tool, *rest)

        return call_async if inspect.iscoroutinefunction(hook) else call

    def _with_own_call(self, middleware: Middleware) -> Middleware:
        tool = self._tool

        def renamed(call: ToolCall, meta: ToolMeta, proceed: Proceed) -> Awaitable[Any]:
            own = ToolCall(tool, call.id, tool.name, call.arguments, call.error, lambda: call.data)
            return middleware(own, meta, proceed)

        return renamed
