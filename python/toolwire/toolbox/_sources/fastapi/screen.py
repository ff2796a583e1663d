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
from pydantic import TypeAdapter

from toolwire._records import is_subclass
from toolwire._results import Writer
from toolwire._results.core_schemas import CoreSchema
from toolwire._results.marks import AsWritten, marks_of
from toolwire._results.serialized import rereadable, without_hidden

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
        self._marks = marks_of(
            [self._model, get_typed_return_annotation(route.endpoint), AsWritten]
        )

    @functools.cached_property
    def _schema(self) -> CoreSchema:
        return CoreSchema(TypeAdapter(self._model or Any).core_schema)

    def without_hidden(self, data: Any, sources: list[Any]) -> Any:
        """`sources` has what the endpoint returned or yielded."""
        if self._item_type is None or not isinstance(data, list):
            has_source = (
                sources and self._model is not None and not isinstance(sources[0], Response)
            )
            return without_hidden(
                data, self._schema, self._marks, sources[0] if has_source else None
            )
        marks = marks_of([self._item_type, AsWritten])
        # An event with only a comment or an id gives no item.
        sources = sources if len(sources) == len(data) else [None] * len(data)
        items = []
        for item, source in zip(data, sources, strict=True):
            if (
                isinstance(item, dict)
                and item.keys() == {"event", "data"}
                and (source is None or _is_event(source))
            ):
                item = {**item, "data": without_hidden(item["data"], self._schema, marks)}
            items.append(
                without_hidden(item, self._schema, marks, None if _is_event(source) else source)
            )
        return items

    def take(self, sources: list[Any], value: Any) -> Any:
        """Where FastAPI has no schema for a value, it is given the value without
        its hidden parts.
        """
        value = value if self._model is None else rereadable(value)
        sources.append(value)
        if _is_event(value):
            return value.model_copy(update={"data": _UNANNOTATED.redact(value.data)})
        return (
            value
            if self._model is not None or isinstance(value, Response)
            else _UNANNOTATED.redact(value)
        )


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
