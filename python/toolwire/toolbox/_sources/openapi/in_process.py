"""Requests to a FastAPI app in this process. Imports the `fastapi` extra."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import quote, unquote

import httpx2
from fastapi import FastAPI

from toolwire._errors import ToolError
from toolwire._tags import ToolMeta
from toolwire.toolbox._sources.handler import Report
from toolwire.toolbox._sources.openapi.asgi import Tasks, Transport
from toolwire.toolbox._sources.openapi.endpoint import Outgoing
from toolwire.toolbox._sources.openapi.exchange import Exchange, Limits
from toolwire.toolbox._sources.openapi.init import Init
from toolwire.toolbox._sources.openapi.mounts import Site


class InProcess:
    def __init__(self, app: FastAPI, base_url: str, limits: Limits) -> None:
        # A server puts the root path before each path, and the router takes it off again. It cannot where that ends
        # in a slash.
        base = httpx2.URL(base_url)
        self._root_path = app.root_path or base.path.rstrip("/")
        self._prefix = "" if self._root_path.endswith("/") or not self._root_path.startswith("/") else self._root_path
        self._base_url = str(base.copy_with(path=quote(self._prefix)))
        self._app = app
        self._limits = limits
        self._tasks = Tasks()
        self._state: Mapping[str, Any] = {}

    async def send(self, site: Site, route: Any, outgoing: Outgoing, init: Init, meta: ToolMeta, report: Report) -> Any:
        self._check_path(site, route, outgoing)

        def scope() -> dict[str, Any]:
            return {"root_path": self._root_path, "state": {**self._state, "meta": meta, **meta}}

        # Without sockets a client is cheap, and one for each call shares no cookies.
        transport = Transport(self._app, scope, self._tasks, report)
        async with httpx2.AsyncClient(transport=transport, trust_env=False) as client:
            return await Exchange(client, self._base_url, outgoing, init).result(self._limits)

    def _check_path(self, site: Site, route: Any, outgoing: Outgoing) -> None:
        path = unquote(outgoing.path)
        scope = {"type": "http", "method": outgoing.method, "path": self._prefix + path, "root_path": self._root_path}
        reached = site.route_for(scope | {"headers": []})
        # Starlette decodes `%2F` before it routes, so a slash stays in its value only in a `{name:path}`.
        if "%2F" in outgoing.path and not (route and site.fits(route, path)):
            raise ToolError('params: a path value cannot hold "/"')
        # The first route that matches wins, so `/users/{name}` could reach a `/users/all` that is no tool.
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
