"""Keeping `Sensitive` fields out of what a route answers. Imports the `fastapi` extra.

A route's own objects say what is hidden, so its endpoint is wrapped, as tracing libraries wrap it.
The wrapper does nothing in a request that is not a tool's.
"""

import functools
import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from contextvars import ContextVar
from typing import Any

from fastapi import Response
from fastapi.dependencies.utils import get_typed_return_annotation
from fastapi.responses import JSONResponse

from toolwire._records import is_subclass
from toolwire._results import Writer
from toolwire._results.routes import ResponseModel

_WRAPPED = "__toolwire_screened__"
_UNANNOTATED = Writer()

# The dependant of the route that a tool is calling, and what takes its endpoint's objects.
_watching: ContextVar[tuple[Any, Callable[[Any], Any]] | None] = ContextVar(
    "toolwire route", default=None
)


class Watch:
    """One call of a tool.

    Its answer is screened as that of the last route that a redirect led to.
    """

    def __init__(self) -> None:
        self._screen: Screen | None = None
        self._sources: list[Any] = []

    def follow(self, screen: "Screen | None") -> None:
        """Call before each request, with the screen of the route that will take it."""
        self._screen, self._sources = screen, []
        if screen is None:
            _watching.set(None)
        else:
            _watching.set(
                (_wrapped(screen.dependant), functools.partial(screen.take, self._sources))
            )

    def screened(self, data: Any) -> Any:
        return data if self._screen is None else self._screen.without_hidden(data, self._sources)


class Screen:
    """Gives one route's answers without what their schema or their objects hide."""

    def __init__(self, route: Any) -> None:
        self.dependant = route.dependant
        self._item_type = getattr(route, "stream_item_type", None)
        self._model: Any = route.response_model or self._item_type
        self._status = route.status_code or 200
        annotation = self._model or get_typed_return_annotation(route.endpoint)
        self._hider = Writer(annotation, only_hides=True)
        names = ("include", "exclude", "by_alias", "exclude_unset", "exclude_defaults")
        self._options = {
            name: getattr(route, f"response_model_{name}") for name in (*names, "exclude_none")
        }

    @functools.cached_property
    def _response_model(self) -> ResponseModel:
        return ResponseModel(self._model, **self._options)

    def without_hidden(self, data: Any, sources: list[Any]) -> Any:
        """`sources` has what the endpoint returned or yielded."""
        if self._item_type is None or not isinstance(data, list):
            return self._hider.redact(data)
        items = []
        for item in data:
            if isinstance(item, dict) and item.keys() == {"event", "data"}:
                item = {**item, "data": self._hider.redact(item["data"])}
            items.append(self._hider.redact(item))
        return items

    def take(self, sources: list[Any], value: Any) -> Any:
        """What FastAPI is given in place of the endpoint's value."""
        if _is_event(value):
            return value.model_copy(update={"data": _UNANNOTATED.redact(value.data)})
        if isinstance(value, Response) or self._item_type is not None:
            return value
        if self._model is None:
            return _UNANNOTATED.redact(value)
        return JSONResponse(self._response_model.dump(value), self._status)


def _is_event(value: object) -> bool:
    return is_subclass(type(value), "fastapi.sse", "ServerSentEvent")


def _wrapped(dependant: Any) -> Any:
    endpoint = dependant.call
    if getattr(endpoint, _WRAPPED, None) is dependant:
        return dependant

    def screened(value: Any) -> Any:
        watched = _watching.get()
        return watched[1](value) if watched is not None and watched[0] is dependant else value

    def call(**values: Any) -> Any:
        return screened(endpoint(**values))

    async def call_async(**values: Any) -> Any:
        return screened(await endpoint(**values))

    def generate(**values: Any) -> Iterator[Any]:
        yield from map(screened, endpoint(**values))

    async def generate_async(**values: Any) -> AsyncIterator[Any]:
        items = endpoint(**values)
        try:
            async for item in items:
                yield screened(item)
        finally:
            await getattr(items, "aclose", _nothing)()

    # FastAPI runs an endpoint by its kind, which it also looks for behind decorators.
    functions = [
        each for own in (endpoint, inspect.unwrap(endpoint)) for each in (own, type(own).__call__)
    ]
    kinds = [
        (inspect.isasyncgenfunction, generate_async),
        (inspect.isgeneratorfunction, generate),
        (inspect.iscoroutinefunction, call_async),
    ]
    wrapper: Any = next((own for is_kind, own in kinds if any(map(is_kind, functions))), call)
    dependant.call = functools.update_wrapper(wrapper, endpoint)
    setattr(dependant.call, _WRAPPED, dependant)
    return dependant


async def _nothing() -> None: ...
