"""From modules to a toolbox."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, NamedTuple

from toolwire._errors import SchemaError
from toolwire._tags import ToolMeta
from toolwire.toolbox._modules import Module, members_of
from toolwire.toolbox._names import full_name, portable_names
from toolwire.toolbox._pipeline import logger
from toolwire.toolbox._router import Router
from toolwire.toolbox._routes import Route
from toolwire.toolbox._settings import Settings
from toolwire.toolbox._sources.handler import Source
from toolwire.toolbox._sources.members import listed_source_of, source_of
from toolwire.toolbox._tool import Middleware, Tool
from toolwire.toolbox._toolbox import Toolbox


class _Offer(NamedTuple):
    """A member of a module that is meant to be a tool."""

    module: str
    key: str
    source: Source
    options: Mapping[str, Any]


def create_llm_tools(
    modules: Mapping[str, Any] | Iterable[Any],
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
            `{"init": ...}`, which is added to its HTTP requests. Or a list of functions, tools and
            modules, whose names get no prefix. A function in a list needs no `@operation`.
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

    Raises:
        SchemaError: One of your functions cannot be a tool, or two tools have one name.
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
    if isinstance(modules, Mapping):
        entries = list(modules.items())
        offers = [offer for module, entry in entries for offer in _offers(module, entry)]
    else:
        entries = [("", entry) for entry in _as_list(modules)]
        offers = _listed_offers([entry for _, entry in entries])
    skipped = _skipped_before(entries)
    tools = _tools(offers, settings, skipped)
    if router is not None:
        known = skipped.keys() | {tool.name for tool in tools}
        if unknown := [name for name in router.always if name not in known]:
            raise ValueError(f"the router always offers {unknown[0]!r}, but no tool has that name")
    return Toolbox([Route(tool) for tool in tools], skipped, router, settings)


def _as_list(given: Iterable[Any]) -> list[Any]:
    if isinstance(given, Toolbox | Module):
        return [given]
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise TypeError(
            "expected a mapping of names to modules or a list of functions, "
            f"not a {type(given).__name__}"
        )
    return list(given)


def _skipped_before(entries: list[tuple[str, Any]]) -> dict[str, str]:
    """What the toolboxes among the modules have left out."""
    skipped = {}
    for module, entry in entries:
        if isinstance(entry, Toolbox):
            for name, reason in sorted(entry.skipped.items()):
                if name not in entry:
                    skipped[full_name(module, name)] = reason
    return skipped


def _tools(offers: list[_Offer], settings: Settings, skipped: dict[str, str]) -> list[Tool]:
    """The tool of each offer that can be one. A third party's faults are added to `skipped`."""
    without_tool = {offer.module: "none of its handlers has a description" for offer in offers}
    described = []
    undescribed = []
    for offer in offers:
        # A function's docstring is read later, with its handler.
        if offer.source._operation.text or not offer.source._is_foreign:
            described.append(offer)
        else:
            undescribed.append(offer)

    tools = []
    with_tool = set()
    for name, offer in zip(_names(described), described, strict=True):
        try:
            handler = offer.source._handler(offer.options)
            if offer.source._needs_description and not handler.operation.text:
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
    return tools


def _listed_offers(entries: list[Any]) -> list[_Offer]:
    offers = []
    for entry in entries:
        listed = listed_source_of(entry)
        if listed is None:
            offers += _offers("", entry)
            continue
        key, source = listed
        if not source._operation.tool_disable:
            offers.append(_Offer("", key, source, {}))
    _check_distinct(offer.source._name("", offer.key) or offer.key for offer in offers)
    return offers


def _check_distinct(names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise SchemaError(f"two tools are named {name!r}")


def _offers(module: str, entry: object) -> list[_Offer]:
    content, options = _with_options(entry)
    members = members_of(content)
    found = []
    for key, member in members.items():
        source = source_of(member)
        if source is not None:
            found.append(_Offer(module, key, source, options))
    offers = [offer for offer in found if not offer.source._operation.tool_disable]
    if offers:
        return offers
    if found:
        reason = "every handler is disabled"
    elif members:
        reason = f"none of its callables has @operation: {_some(list(members))}"
    else:
        reason = "it is empty"
    logger.warning("the module %r gives no tool: %s", module, reason)
    return []


def _with_options(entry: object) -> tuple[object, Mapping[str, Any]]:
    """A module, and the options that it was paired with."""
    if type(entry) is not tuple or len(entry) != 2 or isinstance(entry[1], Tool):
        return entry, {}
    content, options = entry
    if not isinstance(options, Mapping) or options.keys() - {"init"}:
        raise TypeError('a module can be paired with {"init": ...} only')
    return content, options


def _names(offers: list[_Offer]) -> list[str]:
    """Names from `@operation(name=...)` are kept, and the derived names avoid them."""
    chosen = [offer.source._name(offer.module, offer.key) for offer in offers]
    taken = [name for name in chosen if name]
    _check_distinct(taken)
    unnamed = [
        (offer.module, offer.key)
        for offer, name in zip(offers, chosen, strict=True)
        if name is None
    ]
    derived = iter(portable_names(unnamed, set(taken)))
    return [name or next(derived) for name in chosen]


def _warn_of_undescribed(offers: list[_Offer]) -> None:
    by_warning = defaultdict(list)
    for offer in offers:
        by_warning[offer.source._undescribed].append(full_name(offer.module, offer.key))
    for warning, names in by_warning.items():
        logger.warning("%s", warning.format(count=len(names), names=_some(names)))


def _some(names: list[str]) -> str:
    listed = ", ".join(map(str, names[:10]))
    if len(names) > 10:
        return f"{listed} and {len(names) - 10} more"
    return listed
