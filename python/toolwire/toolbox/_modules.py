"""The callables of a module, and choosing among them."""

import asyncio
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from difflib import get_close_matches
from itertools import islice
from types import FunctionType
from typing import Any, Self

from toolwire._records.functions import signature_of
from toolwire.toolbox._operation import operation_of
from toolwire.toolbox._sources.handler import Source
from toolwire.toolbox._tool import Tool
from toolwire.toolbox._toolbox import Toolbox

Lifespan = Callable[[], AbstractAsyncContextManager[Any]]


class Module:
    """Handlers by attribute or by key.

    `pick`, `omit`, `rpc_module`, `app_module` and `mcp_module` make one.

    The class has no public attributes, so that none can hide a handler.
    `async with` holds the resources behind it: a connection pool, or an app's lifespan. Blocks
    may overlap, and the last one to end closes them.
    """

    def __init__(self, members: Mapping[str, Any], lifespan: Lifespan = AsyncExitStack) -> None:
        self._members = members
        self._lifespan = lifespan
        self._entered: list[tuple[asyncio.AbstractEventLoop, AbstractAsyncContextManager[Any]]] = []

    def __repr__(self) -> str:
        if not self._members:
            return "<empty Module>"
        names = ", ".join(map(str, islice(self._members, 5)))
        more = ", ..." if len(self) > 5 else ""
        return f"<Module of {len(self)}: {names}{more}>"

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["_members"][name]
        except KeyError:
            raise AttributeError(
                f"the module has no handler {name!r}", name=name, obj=self
            ) from None

    def __dir__(self) -> Iterable[str]:
        return list(self._members)

    def __getitem__(self, name: str) -> Any:
        return self._members[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    async def __aenter__(self) -> Self:
        lifespan = self._lifespan()
        await lifespan.__aenter__()
        self._entered.append((asyncio.get_running_loop(), lifespan))
        return self

    async def __aexit__(self, *exception: object) -> None:
        # The blocks of one event loop are alike. That of another must be ended there.
        blocks = list(self._entered)
        own = [block for block in blocks if block[0] is asyncio.get_running_loop()]
        block = (own or blocks)[-1]
        self._entered.remove(block)
        _, lifespan = block
        await lifespan.__aexit__(None, None, None)


def pick(module: object, names: Iterable[str]) -> Module:
    """`module` with only the handlers in `names`. A name that it lacks is a `ValueError`."""
    return _select(module, names, keep=True)


def omit(module: object, names: Iterable[str]) -> Module:
    """`module` without the handlers in `names`. A name that it lacks is a `ValueError`."""
    return _select(module, names, keep=False)


def members_of(module: Any) -> Mapping[str, Any]:
    """The callables of a module, in the order of their definition."""
    if isinstance(module, Module):
        return module._members
    if isinstance(module, Mapping):
        return module
    if isinstance(module, Tool):
        return {module.name: module}
    if isinstance(module, Toolbox) or _is_list_of_tools(module):
        return _by_name(module)
    if module is None or isinstance(module, str | list | tuple | set) or inspect.isroutine(module):
        raise TypeError(
            "a module is an object, a class, a Python module, a mapping of callables or a toolbox, "
            f"not a {type(module).__name__}"
        )
    attributes = _attributes_of(module)
    if inspect.isclass(module) and any(map(_needs_instance, attributes.values())):
        module = _instantiate(module)
    members = {}
    for name, member in attributes.items():
        is_public_routine = _is_routine(member) and not name.startswith("_")
        if is_public_routine or operation_of(member):
            members[name] = getattr(module, name)
    return members


def _attributes_of(module: object) -> dict[str, object]:
    """They are read from the namespaces, because `getattr` on everything would run properties."""
    owners: list[object]
    if inspect.isclass(module):
        owners = [*reversed(module.__mro__)]
    else:
        owners = [*reversed(type(module).__mro__), module]
    attributes: dict[str, object] = {}
    for owner in owners:
        attributes.update(getattr(owner, "__dict__", {}))
    return attributes


def _is_list_of_tools(module: object) -> bool:
    if not isinstance(module, list | tuple) or not module:
        return False
    return all(isinstance(tool, Tool) for tool in module)


def _by_name(tools: Iterable[Tool]) -> dict[str, Tool]:
    named: dict[str, Tool] = {}
    for tool in tools:
        if named.setdefault(tool.name, tool) is not tool:
            raise ValueError(f"two tools of the module are named {tool.name!r}")
    return named


def _select(module: object, names: Iterable[str], *, keep: bool) -> Module:
    members = members_of(module)
    chosen = {names} if isinstance(names, str) else set(names)
    # A misspelt name in `omit` would otherwise expose the very handler that it was meant to hide.
    if unknown := chosen - members.keys():
        name = min(unknown)
        hint = "".join(f"; did you mean {near!r}?" for near in get_close_matches(name, members, 1))
        raise ValueError(f"the module has no handler {name!r}{hint}")
    selected = {name: member for name, member in members.items() if (name in chosen) == keep}
    if isinstance(module, Module):
        return Module(selected, module._lifespan)
    return Module(selected)


def _is_routine(member: object) -> bool:
    return isinstance(member, FunctionType | staticmethod | classmethod | Source | Tool)


def _needs_instance(member: object) -> bool:
    """True for an `@operation` that takes `self`."""
    if not (inspect.isfunction(member) and operation_of(member)):
        return False
    return list(signature_of(member).parameters)[:1] == ["self"]


def _instantiate(controller: type) -> object:
    try:
        inspect.signature(controller).bind()
    except TypeError as error:
        raise TypeError(
            f"{controller.__name__} has instance methods and needs arguments: pass an instance"
        ) from error
    return controller()
