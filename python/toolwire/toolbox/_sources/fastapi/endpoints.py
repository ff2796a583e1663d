"""Getting at what an endpoint returns, before FastAPI writes it. Imports the `fastapi` extra.

The endpoint is wrapped, as tracing libraries wrap it. The wrapper does nothing in a request that is
not a tool's.
"""

import functools
import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple

from fastapi import Response
from fastapi.dependencies.models import Dependant

_WRAPPED = "__toolwire_dependant__"
_SETTINGS = "toolwire response"
"""The keyword for FastAPI's `Response` parameter, in an endpoint that has none of its own."""


class _Interception(NamedTuple):
    dependant: Dependant
    on_return: Callable[[object, Response], object]
    on_yield: Callable[[object], object]


_current: ContextVar[_Interception | None] = ContextVar("toolwire route", default=None)


def intercept(
    dependant: Dependant,
    on_return: Callable[[object, Response], object],
    on_yield: Callable[[object], object],
) -> None:
    """In the current context, these functions replace what the endpoint returns or yields.

    `on_return` is also given the `Response` on which the route sets its status and headers.
    """
    if getattr(dependant.call, _WRAPPED, None) is not dependant:
        dependant.call = _wrapper(dependant)
        dependant.response_param_name = dependant.response_param_name or _SETTINGS
    _current.set(_Interception(dependant, on_return, on_yield))


def _wrapper(dependant: Dependant) -> Callable[..., Any]:
    endpoint: Any = dependant.call

    def start(values: dict[str, Any]) -> Any:
        return endpoint(**{name: value for name, value in values.items() if name != _SETTINGS})

    def returned(value: object, values: dict[str, Any]) -> object:
        current = _current.get()
        if current is None or current.dependant is not dependant:
            return value
        return current.on_return(value, values[str(dependant.response_param_name)])

    def yielded(value: object) -> object:
        current = _current.get()
        if current is None or current.dependant is not dependant:
            return value
        return current.on_yield(value)

    def call(**values: Any) -> object:
        return returned(start(values), values)

    async def call_async(**values: Any) -> object:
        return returned(await start(values), values)

    def generate(**values: Any) -> Iterator[object]:
        yield from map(yielded, start(values))

    async def generate_async(**values: Any) -> AsyncIterator[object]:
        items = start(values)
        try:
            async for item in items:
                yield yielded(item)
        finally:
            if hasattr(items, "aclose"):
                await items.aclose()

    wrapper: Callable[..., Any] = call
    if _is_of_kind(endpoint, inspect.isasyncgenfunction):
        wrapper = generate_async
    elif _is_of_kind(endpoint, inspect.isgeneratorfunction):
        wrapper = generate
    elif _is_of_kind(endpoint, inspect.iscoroutinefunction):
        wrapper = call_async
    functools.update_wrapper(wrapper, endpoint)
    setattr(wrapper, _WRAPPED, dependant)
    return wrapper


def _is_of_kind(endpoint: Callable[..., Any], is_kind: Callable[[object], bool]) -> bool:
    """FastAPI runs an endpoint by its kind, which it also looks for behind decorators."""
    candidates = (endpoint, inspect.unwrap(endpoint))
    return any(is_kind(each) or is_kind(type(each).__call__) for each in candidates)
