"""From modules to a toolbox."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, NamedTuple

from toolwire import SchemaError
from toolwire._tags import ToolMeta
from toolwire.toolbox._call import Middleware
from toolwire.toolbox._modules import members_of
from toolwire.toolbox._names import portable_names
from toolwire.toolbox._router import Router
from toolwire.toolbox._settings import Settings
from toolwire.toolbox._sources.handler import Source
from toolwire.toolbox._sources.members import source_of
from toolwire.toolbox._tool import Tool, logger
from toolwire.toolbox._toolbox import Toolbox


class _Offer(NamedTuple):
    """A member of a module that is meant to be a tool."""

    module: str
    key: str
    source: Source
    options: Mapping[str, Any]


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
    middleware: Iterable[Middleware] = (),
    timeout: float | None = None,
    max_result_chars: int | None = None,
) -> Toolbox:
    """Make a tool named `{module}_{handler}` of every described handler.

    Args:
        modules: By name: an object, a class, a Python module, a mapping of callables, a toolbox or
            its tools, an `rpc_module`, `app_module` or `mcp_module`; or a module paired with
            `{"init": ...}`, which is added to its HTTP requests.
        meta: Context for handlers, under that of each call. The model never sees it.
        caller: Runs a validated call in place of its handler.
        on_execute: Told of each result.
        on_error: Told of each exception that is withheld from the model. Without it they are
            logged.
        result_formatter: `"mcp"`, or a function of the tool and its result or error.
        router: Lets `specs` choose tools by a query.
        lax: Accept arguments as `assert_dto(..., lax=True)` does.
        middleware: Async functions of `(call, meta, proceed)` around every call, the first
            outermost. A `ToolError` of theirs goes to the model, and any other exception of their
            own to the caller.
        timeout: Seconds for one run of a handler, after which the call is a `ToolError`.
        max_result_chars: The model reads this much of a longer result, and how much was left out.
    """
    settings = Settings(
        meta={} if meta is None else meta,
        caller=caller,
        on_execute=() if on_execute is None else (on_execute,),
        on_error=() if on_error is None else (on_error,),
        result_formatter=result_formatter,
        lax=lax,
        middleware=tuple(middleware),
        timeout=timeout,
        max_result_chars=max_result_chars,
    )
    offers: list[_Offer] = []
    undescribed: list[_Offer] = []
    skipped: dict[str, str] = {}
    for module, entry in modules.items():
        for offer in _offers(module, entry):
            # A function's docstring is read later, with its handler.
            is_described = offer.source._operation.text or not offer.source._is_foreign
            (offers if is_described else undescribed).append(offer)
        if isinstance(entry, Toolbox):
            left_out = entry.skipped.keys() - {tool.name for tool in entry}
            skipped |= {
                f"{module}_{name}" if module else name: entry.skipped[name]
                for name in sorted(left_out)
            }

    tools, without_tool = (
        [],
        {offer.module: "none of its handlers has a description" for offer in undescribed + offers},
    )
    with_tool = set()
    for name, offer in zip(_names(offers), offers, strict=True):
        try:
            handler = offer.source._handler(offer.options)
            if not handler.operation.text:
                undescribed.append(offer)
                continue
            tools.append(Tool(name, handler, offer.source._settings(settings)))
            with_tool.add(offer.module)
        except SchemaError as error:
            if not offer.source._is_foreign:
                error.add_note(f"in the tool {name}")
                raise
            skipped[name] = str(error)
            without_tool[offer.module] = f"see toolbox.skipped, which has {name}: {error}"

    _warn_of_undescribed(undescribed)
    for module, reason in without_tool.items():
        if module not in with_tool:
            logger.warning("the module %r gives no tool: %s", module, reason)
    return Toolbox(tools, skipped, router, settings)


def _offers(module: str, entry: Any) -> list[_Offer]:
    is_pair = type(entry) is tuple and len(entry) == 2 and not isinstance(entry[1], Tool)
    content, options = entry if is_pair else (entry, {})
    if not isinstance(options, Mapping) or options.keys() - {"init"}:
        raise TypeError('a module can be paired with {"init": ...} only')
    members = members_of(content)
    sources = {
        key: source for key, member in members.items() if (source := source_of(member)) is not None
    }
    offers = [
        _Offer(module, key, each, options)
        for key, each in sources.items()
        if not each._operation.tool_disable
    ]
    if not offers:
        unmarked = (
            f"none of its callables has @operation: {_some(list(members))}"
            if members
            else "it is empty"
        )
        logger.warning(
            "the module %r gives no tool: %s",
            module,
            "every handler is disabled" if sources else unmarked,
        )
    return offers


def _names(offers: list[_Offer]) -> list[str]:
    """Names from `@operation(name=...)` are kept, and the derived names avoid them."""
    chosen = [offer.source._name(offer.module, offer.key) for offer in offers]
    taken: set[str] = set()
    for name in filter(None, chosen):
        if name in taken:
            raise SchemaError(f"two tools are named {name!r}")
        taken.add(name)
    unnamed = [
        (offer.module, offer.key)
        for offer, name in zip(offers, chosen, strict=True)
        if name is None
    ]
    derived = iter(portable_names(unnamed, taken))
    return [name or next(derived) for name in chosen]


def _warn_of_undescribed(offers: list[_Offer]) -> None:
    by_warning = defaultdict(list)
    for offer in offers:
        by_warning[offer.source._undescribed].append(f"{offer.module}_{offer.key}")
    for warning, names in by_warning.items():
        logger.warning("%s", warning.format(count=len(names), names=_some(names)))


def _some(names: list[str]) -> str:
    return ", ".join(map(str, names[:10])) + (
        f" and {len(names) - 10} more" if len(names) > 10 else ""
    )
