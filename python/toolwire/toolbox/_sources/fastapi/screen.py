"""A route's answer under the rule for results. Imports the `fastapi` extra.

Finished JSON no longer says what was `Sensitive`, so in a tool's request the endpoint's own objects
are written here, in place of FastAPI.
"""

import json
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

from fastapi import Response
from fastapi.datastructures import DefaultPlaceholder
from fastapi.dependencies.utils import get_typed_return_annotation
from fastapi.sse import EventSourceResponse, ServerSentEvent
from fastapi.utils import is_body_allowed_for_status_code

from toolwire._results import Writer
from toolwire._results.routes import ResponseModel
from toolwire.toolbox._pipeline import UnreadableResult
from toolwire.toolbox._sources.fastapi.endpoints import intercept
from toolwire.toolbox._sources.fastapi.mounts import AppRoute

_OPTIONS = ("by_alias", "include", "exclude", "exclude_unset", "exclude_defaults", "exclude_none")


class Screen:
    """What one route may show."""

    def __init__(self, route: AppRoute) -> None:
        self.route = route
        self._annotation = get_typed_return_annotation(route.endpoint) or Any
        self._declared = route.response_model or getattr(route, "stream_item_type", None)
        self._response_class = route.response_class
        if isinstance(self._response_class, DefaultPlaceholder):
            self._response_class = self._response_class.value

    def answer(self, value: object, settings: Response, written: list[object]) -> object:
        """What the endpoint returns instead of `value`. `settings` has its status and headers.

        The body goes into `written` if it needs no further screening.
        """
        if isinstance(value, Response):
            return value
        if self._model is None:
            return self._for_fastapi(self._writer, value)
        content = self._model.dump(value)
        if self._annotation in (self._declared, Any):
            written.append(content)
        if status := settings.status_code or self.route.status_code:
            response = self._response_class(content, status_code=status)
        else:
            response = self._response_class(content)
        if not is_body_allowed_for_status_code(response.status_code):
            response.body = b""
        response.headers.raw.extend(settings.headers.raw)
        return response

    def item(self, value: object, lines: list[object]) -> object:
        """What the endpoint yields instead of `value`.

        FastAPI takes no finished item of JSON Lines, so that goes into `lines`.
        """
        if isinstance(value, ServerSentEvent):
            return value.model_copy(update={"data": self._for_fastapi(self._hider, value.data)})
        if self._model is None:
            return self._for_fastapi(self._unannotated, value)
        content = self._model.dump(value)
        if issubclass(self._response_class, EventSourceResponse):
            return ServerSentEvent(raw_data=json.dumps(content))
        lines.append(content)
        return value

    def without_marked(self, body: object) -> Any:
        """For JSON that the route or a middleware may have written by itself."""
        if self._declared is not None:
            body = self._hider.redact(body)
        return self._own_hider.redact(body)

    def _for_fastapi(self, writer: Writer, value: object) -> object:
        """`value` without its hidden parts, for FastAPI to write in its own way."""
        shown = writer.redact(value)
        if not isinstance(shown, str | bytes):
            # This refuses an object of an unknown class. FastAPI would write all its attributes.
            self._unannotated.write(shown)
        return shown

    @cached_property
    def _unannotated(self) -> Writer:
        return Writer()

    @cached_property
    def _model(self) -> ResponseModel | None:
        if self._declared is None:
            return None
        options = {name: getattr(self.route, f"response_model_{name}") for name in _OPTIONS}
        return ResponseModel(self._declared, **options)

    @cached_property
    def _writer(self) -> Writer:
        return Writer(self._annotation)

    @cached_property
    def _hider(self) -> Writer:
        return Writer(self._declared or Any, only_hides=True)

    @cached_property
    def _own_hider(self) -> Writer:
        """The return annotation may mark more than the response model does."""
        return Writer(self._annotation, only_hides=True)


class Watch:
    """One call of a tool. Its answer is that of the last route that a redirect has led to."""

    def __init__(self) -> None:
        self._screen: Screen | None = None
        self._lines: list[object] = []
        self._written: list[object] = []
        self._failure: Exception | None = None

    def follow(self, screen: Screen | None) -> None:
        """Call it in the task of each request, with the screen of the route that will take it."""
        self._screen = screen
        self._lines = []
        if screen is not None:
            on_return = partial(self._guarded, partial(screen.answer, written=self._written))
            on_yield = partial(self._guarded, partial(screen.item, lines=self._lines))
            intercept(screen.route.dependant, on_return, on_yield)

    def screened(self, body: object) -> Any:
        """What may be shown of the response's `body`."""
        if self._lines:
            return self._lines
        # As plain data, a member of a union would lose what the other members hide.
        if self._screen is None or not isinstance(body, dict | list) or body in self._written:
            return body
        return self._screen.without_marked(body)

    def check(self) -> None:
        """Raises if the route gave something that cannot be shown, whatever the app made of it."""
        if self._failure is not None:
            raise UnreadableResult(self._failure) from self._failure

    def _guarded(self, write: Callable[..., object], value: object, *context: object) -> object:
        try:
            return write(value, *context)
        except Exception as error:
            # Raising it here would roll back a request that FastAPI itself can answer.
            self._failure = error
            return value
