"""From modules to a toolbox."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal

from toolwire import SchemaError
from toolwire._tags import ToolMeta
from toolwire.toolbox._modules import members_of
from toolwire.toolbox._names import portable_names
from toolwire.toolbox._operation import Operation, operation_of
from toolwire.toolbox._router import Router
from toolwire.toolbox._sources.function import FunctionHandler
from toolwire.toolbox._sources.openapi.init import Init, InitSource
from toolwire.toolbox._sources.openapi.method import RpcMethod
from toolwire.toolbox._tool import Settings, Tool, logger
from toolwire.toolbox._toolbox import Toolbox


def create_llm_tools(
    modules: Mapping[str, Any],
    *,
    meta: Mapping[str, Any] | None = None,
    caller: Callable[[Tool, dict[str, Any], ToolMeta], Any] | None = None,
    on_execute: Callable[[Tool, Any], Any] | None = None,
    on_error: Callable[[Tool, Exception], Any] | None = None,
    result_formatter: Literal["mcp"] | Callable[[Tool, Any], Any] | None = None,
    router: Router | None = None,
    lax: bool = False,
) -> Toolbox:
    """Make a tool named `{module}_{handler}` of every described handler.

    Args:
        modules: By name: an object, a class, a Python module, a mapping of callables, an `rpc_module` or an
            `app_module`; or one of these paired with `{"init": ...}`, which is added to its HTTP requests.
        meta: Context for handlers, under that of each call. The model never sees it.
        caller: Runs a validated call in place of its handler.
        on_execute: Told of each result.
        on_error: Told of each exception that is withheld from the model. Without it they are logged.
        result_formatter: `"mcp"`, or a function of the tool and its result or error.
        router: Lets `specs` choose tools by a query.
        lax: Accept arguments as `assert_dto(..., lax=True)` does.
    """
    if not (result_formatter in (None, "mcp") or callable(result_formatter)):
        raise ValueError(f'result_formatter must be None, "mcp" or a callable, not {result_formatter!r}')
    settings = Settings({} if meta is None else meta, caller, on_execute, on_error, result_formatter, lax)
    found = {(prefix, name): offer for prefix, entry in modules.items() for name, offer in _offers(entry)}
    undescribed = {
        key for key, (member, details, _) in found.items() if isinstance(member, RpcMethod) and not details.text
    }
    if undescribed:
        logger.warning(
            "HTTP operations left out for lack of a summary or description: %d; "
            "include_undescribed=True (--include-undescribed on the command line) offers them",
            len(undescribed),
        )
    offered = {key: offer for key, offer in found.items() if key not in undescribed}
    tools, skipped = [], {}
    for name, (member, details, init) in zip(portable_names(list(offered)), offered.values(), strict=True):
        try:
            handler = member._handler(init) if isinstance(member, RpcMethod) else FunctionHandler(member, details)
            if handler.operation.text:
                tools.append(Tool(name, handler, settings))
        except SchemaError as error:
            if not isinstance(member, RpcMethod):
                error.add_note(f"in the tool {name}")
                raise
            skipped[name] = str(error)
    return Toolbox(tools, skipped, router)


def _offers(entry: Any) -> Iterator[tuple[str, tuple[Any, Operation, InitSource]]]:
    """The members of one module that may become tools."""
    module, options = entry if type(entry) is tuple and len(entry) == 2 else (entry, {})
    if not isinstance(options, Mapping) or options.keys() - {"init"}:
        raise TypeError('a module can be paired with {"init": ...} only')
    init = Init.source(options.get("init"))
    for name, member in members_of(module).items():
        details = member._operation if isinstance(member, RpcMethod) else operation_of(member)
        if details is not None and not details.tool_disable:
            yield name, (member, details, init)
