"""Requests to a FastAPI app in this process. Imports the `fastapi` extra."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import quote, unquote

import httpx2
from fastapi import FastAPI

from toolwire._errors import ToolError
from toolwire._tags import ToolMeta
from toolwire.toolbox._sources.fastapi.asgi import Tasks, Transport
from toolwire.toolbox._sources.fastapi.mounts import Site, sites_of
from toolwire.toolbox._sources.fastapi.screen import Screen, Watch
from toolwire.toolbox._sources.handler import Report
from toolwire.toolbox._sources.openapi.endpoint import Outgoing
from toolwire.toolbox._sources.openapi.exchange import Exchange, Limits
from toolwire.toolbox._sources.openapi.init import Init


class InProcess:
    def __init__(self, app: FastAPI, base_url: str, limits: Limits) -> None:
        # A server puts the root path before each path, and the router takes it off again. It cannot
        # where that ends in a slash.
        base = httpx2.URL(base_url)
        self._root_path = app.root_path or base.path.rstrip("/")
        self._prefix = (
            ""
            if self._root_path.endswith("/") or not self._root_path.startswith("/")
            else self._root_path
        )
        self._base_url = str(base.copy_with(path=quote(self._prefix)))
        self._app = app
        self._limits = limits
        self._tasks = Tasks()
        self._screens: dict[int, Screen] = {}
        self._state: Mapping[str, Any] = {}

    async def send(
        self, site: Site, route: Any, outgoing: Outgoing, init: Init, meta: ToolMeta, report: Report
    ) -> Any:
        self._check_path(site, route, outgoing)

        def scope() -> dict[str, Any]:
            return {"root_path": self._root_path, "state": {**self._state, "meta": meta, **meta}}

        watch, first = Watch(), [route]

        async def follow(request: httpx2.Request) -> None:
            watch.follow(self._screen(first.pop() if first else self._route_for(request)))

        # Without sockets a client is cheap, and one for each call shares no cookies.
        transport = Transport(self._app, scope, self._tasks, report)
        async with httpx2.AsyncClient(
            transport=transport, trust_env=False, event_hooks={"request": [follow]}
        ) as client:
            with watch:
                data = await Exchange(client, self._base_url, outgoing, init).result(self._limits)
        return watch.screened(data)

    def _screen(self, route: Any) -> Screen | None:
        if route is None:
            return None
        if id(route.dependant) not in self._screens:
            self._screens[id(route.dependant)] = Screen(route)
        return self._screens[id(route.dependant)]

    def _route_for(self, request: httpx2.Request) -> Any:
        """The FastAPI route that a redirect leads to, whether or not it is a tool."""
        reached = (
            site.route_for(self._scope(request.method, request.url.path))
            for site in sites_of(self._app)
        )
        return next((route for route in reached if hasattr(route, "response_model")), None)

    def _scope(self, method: str, path: str) -> dict[str, Any]:
        return {
            "type": "http",
            "method": method,
            "path": path,
            "root_path": self._root_path,
            "headers": [],
        }

    def _check_path(self, site: Site, route: Any, outgoing: Outgoing) -> None:
        path = unquote(outgoing.path)
        reached = site.route_for(self._scope(outgoing.method, self._prefix + path))
        # Starlette decodes `%2F` before it routes, so a slash stays in its value only in a
        # `{name:path}`.
        if "%2F" in outgoing.path and not (route and site.fits(route, path)):
            raise ToolError('params: a path value cannot hold "/"')
        # The first route that matches wins, so `/users/{name}` could reach a `/users/all` that is
        # no tool.
        if route and reached is not None and reached is not route:
            raise ToolError("params: with these values the path belongs to another operation")
        if {".", ".."} & {*path.split("/")}:
            raise ToolError('params: a path value cannot hold the segment "." or ".."')

    @asynccontextmanager
    async def lifespan(self) -> AsyncIterator[None]:
        async with self._app.router.lifespan_context(self._app) as state:
            self._state = state or {}
            try:
                yield
                await self._tasks.finish()  # Background tasks may need what the lifespan holds.
            finally:
                self._state = {}
