"""Requests to an ASGI app in this process. Imports the `fastapi` extra."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import unquote

import httpx2
from fastapi import FastAPI, routing
from starlette.routing import Match

from toolwire._errors import ToolError
from toolwire._tags import ToolMeta
from toolwire.toolbox._sources.openapi.endpoint import Outgoing
from toolwire.toolbox._sources.openapi.exchange import Exchange, Limits
from toolwire.toolbox._sources.openapi.init import Init


class InProcess:
    def __init__(self, app: FastAPI, base_url: str, limits: Limits) -> None:
        # Newer releases keep included routers as a tree.
        self.routes: list[Any] = list(getattr(routing, "iter_route_contexts", iter)(app.routes))
        self._app = app
        self._base_url = base_url
        self._limits = limits
        self._state: Mapping[str, Any] = {}

    async def send(self, route: Any, outgoing: Outgoing, init: Init, meta: ToolMeta) -> Any:
        # Starlette decodes `%2F` before it routes, so a slash stays in its value only in a `{name:path}`.
        path = unquote(outgoing.path)
        if "%2F" in outgoing.path and not (route and route.path_regex.fullmatch(path)):
            raise ToolError('params: a path value cannot hold "/"')
        if route and self._reaches_another(route, outgoing.method, path):
            raise ToolError("params: with these values the path belongs to another operation")
        if {".", ".."} & {*path.split("/")}:
            raise ToolError('params: a path value cannot hold the segment "." or ".."')

        async def app(scope: Any, receive: Any, send: Any) -> None:
            await self._app({**scope, "state": {**self._state, "meta": meta, **meta}}, receive, send)

        # Without sockets a client is cheap, and one for each call shares no cookies. The app's exceptions pass through.
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(app), trust_env=False) as client:
            return await Exchange(client, self._base_url, outgoing, init).result(self._limits)

    def _reaches_another(self, route: Any, method: str, path: str) -> bool:
        """The first route that matches wins, so `/users/{name}` could reach a `/users/all` that is no tool."""
        scope = {"type": "http", "method": method, "path": path, "headers": []}
        return next((each for each in self.routes if each.matches(dict(scope))[0] is Match.FULL), route) is not route

    @asynccontextmanager
    async def lifespan(self) -> AsyncIterator[None]:
        async with self._app.router.lifespan_context(self._app) as state:
            self._state = state or {}
            try:
                yield
            finally:
                self._state = {}
