"""Requests to a FastAPI app in this process. Imports the `fastapi` extra."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import quote, unquote

import httpx2
from fastapi import FastAPI
from starlette.types import Receive, Scope, Send

from toolwire._errors import ToolError
from toolwire._tags import ToolMeta
from toolwire.toolbox._sources.fastapi.asgi import Transport, watch_router
from toolwire.toolbox._sources.fastapi.lifespan import Lifespan, Requests
from toolwire.toolbox._sources.fastapi.mounts import AppRoute, Site, is_api_route, sites_of
from toolwire.toolbox._sources.fastapi.screen import Screen, Watch
from toolwire.toolbox._sources.handler import Report
from toolwire.toolbox._sources.openapi.exchange import Exchange
from toolwire.toolbox._sources.openapi.init import Init
from toolwire.toolbox._sources.openapi.messages import Limits, Outgoing, Result
from toolwire.toolbox._sources.openapi.paths import ANOTHER_OPERATION
from toolwire.toolbox._sources.openapi.requests import RequestWriter

_CLEAN_UP_SECONDS = 0.1
"""How long a call waits for the app to return, if its event loop may close right after it."""


class InProcess:
    """Stands in for the server of an app."""

    def __init__(self, app: FastAPI, base_url: str, limits: Limits) -> None:
        base = httpx2.URL(base_url)
        self._root_path = app.root_path or base.path.rstrip("/")
        # A server puts the root path before each path, and the router takes it off again. It cannot
        # where that ends in a slash.
        self._prefix = ""
        if self._root_path.startswith("/") and not self._root_path.endswith("/"):
            self._prefix = self._root_path
        self._base_url = str(base.copy_with(path=quote(self._prefix)))
        self._app = app
        self._limits = limits
        self._lifespan = Lifespan.of(app)
        self._requests = Requests()
        self._screens: dict[int, Screen] = {}

    @asynccontextmanager
    async def lifespan(self) -> AsyncIterator[None]:
        async with self._lifespan.held():
            yield
            await self._requests.finish()

    async def send(
        self,
        site: Site,
        route: AppRoute | None,
        outgoing: Outgoing,
        init: Init,
        meta: ToolMeta,
        report: Report,
    ) -> Result:
        """`route` is None for an operation that only the app's document has."""
        self._check_path(site, route, outgoing)
        state = await self._lifespan.state()
        tasks: list[asyncio.Task[None]] = []
        watch = Watch()

        def on_start(task: asyncio.Task[None]) -> None:
            tasks.append(task)
            self._requests.add(task)
            self._lifespan.requests.add(task)

        async def app(scope: Scope, receive: Receive, send: Send) -> None:
            scope["root_path"] = self._root_path
            scope["state"] = {**state, "meta": meta, **meta}
            self._watch_route(scope, watch)
            await self._app(scope, receive, send)

        # Without sockets a client is cheap, and one for each call shares no cookies.
        client = httpx2.AsyncClient(
            transport=Transport(app, on_start, report),
            headers={"accept-encoding": "identity"},
            trust_env=False,
        )
        async with client:
            requests = RequestWriter(client, self._base_url, outgoing, init)
            try:
                result = await Exchange(requests, watch.screened).result(self._limits)
            except Exception:
                watch.check()
                raise
        if not self._lifespan.is_held:  # A dependency may commit after the response.
            await asyncio.wait(tasks, timeout=_CLEAN_UP_SECONDS)
        watch.check()
        return result

    def _watch_route(self, scope: Scope, watch: Watch) -> None:
        """Finds the route that will take a request, whether or not it is a tool.

        It is looked up each time: a redirect may lead to any, and FastAPI rebuilds the routes of a
        router that has changed.
        """
        for site in sites_of(self._app):
            route = site.route_for(dict(scope))
            if is_api_route(route):
                watch_router(site.app.router, scope)
                watch.follow(self._screen(route))
                return
        watch.follow(None)

    def _screen(self, route: AppRoute) -> Screen:
        if id(route.dependant) not in self._screens:
            self._screens[id(route.dependant)] = Screen(route)
        return self._screens[id(route.dependant)]

    def _check_path(self, site: Site, route: AppRoute | None, outgoing: Outgoing) -> None:
        path = unquote(outgoing.path)
        # Starlette decodes `%2F` before it routes, so only a `{name:path}` keeps a slash.
        if "%2F" in outgoing.path and not (route and site.fits(route, path)):
            raise ToolError('params: a path value cannot hold "/"')
        # The first route that matches wins, so `/users/{name}` could reach a `/users/all`.
        scope = {
            "type": "http",
            "method": outgoing.method,
            "path": self._prefix + path,
            "root_path": self._root_path,
            "headers": [],
        }
        reached = site.route_for(scope)
        if route and reached is not None and reached is not route:
            raise ToolError(ANOTHER_OPERATION)
