"""A tool of one toolbox as the source of a tool in another."""

import copy
from collections import ChainMap
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import Any

from toolwire._tags import ToolMeta
from toolwire.toolbox._call import Middleware, Proceed, ToolCall
from toolwire.toolbox._settings import Settings
from toolwire.toolbox._sources.handler import Handler, Source
from toolwire.toolbox._tool import Tool


class NestedSource(Source):
    """Keeps the inner toolbox's options.

    Its callbacks get the original tool, as they may check its name.
    """

    def __init__(self, tool: Tool) -> None:
        self._tool = tool
        self._operation = tool._handler.operation
        self._is_foreign = tool._handler.is_foreign

    def _handler(self, options: Mapping[str, Any]) -> Handler:
        if options.get("init") is not None:
            raise TypeError(
                f"{self._tool.name} is a tool already; give init to the toolbox that made it"
            )
        return copy.copy(self._tool._handler)

    def _name(self, module: str, key: str) -> str | None:
        return key if module == "" and key == self._tool.name else None

    def _settings(self, shared: Settings) -> Settings:
        own = self._tool._settings
        formatter = own.result_formatter
        return Settings(
            meta=ChainMap(shared.meta, own.meta),  # type: ignore[arg-type]  # Neither is written to.
            caller=shared.caller or (own.caller and self._with_own_tool(own.caller)),
            on_execute=(*map(self._with_own_tool, own.on_execute), *shared.on_execute),
            on_error=(*map(self._with_own_tool, own.on_error), *shared.on_error),
            result_formatter=self._with_own_tool(formatter)
            if callable(formatter)
            else formatter or shared.result_formatter,
            lax=own.lax or shared.lax,
            middleware=(*shared.middleware, *map(self._with_own_call, own.middleware)),
            timeout=own.timeout or shared.timeout,
            max_result_chars=own.max_result_chars or shared.max_result_chars,
        )

    def _with_own_tool(self, callback: Callable[..., Any]) -> Callable[..., Any]:
        return lambda _, *rest: callback(self._tool, *rest)

    def _with_own_call(self, middleware: Middleware) -> Middleware:
        def renamed(call: ToolCall, meta: ToolMeta, proceed: Proceed) -> Awaitable[Any]:
            return middleware(replace(call, tool=self._tool, name=self._tool.name), meta, proceed)

        return renamed
