"""Requests to an ASGI app in this process. Imports the `fastapi` extra."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import unquote

import httpx2
from fastapi import FastAPI

from toolwire._tags import ToolMeta
from toolwire.toolbox._errors import ToolError
from toolwire.toolbox._openapi.endpoint import Outgoing
from toolwire.toolbox._openapi.exchange import Exchange, Limits
from toolwire.toolbox._openapi.init import Init


class InProcess:
    def __init__(self, app: FastAPI, base_url: str, limits: Limits) -> None:
        self._app = app
        self._base_url = base_url
        self._limits = limits
        self._state: Mapping[str, Any] = {}

    async def send(self, route: Any, outgoing: Outgoing, init: Init, meta: ToolMeta) -> Any:
        # Starlette decodes `%2F` before it routes, so a slash stays in its value only in a `{name:path}`.
        path = unquote(outgoing.path)
        if "%2F" in outgoing.path and not (route and route.path_regex.fullmatch(path)):
            raise ToolError('params: a path value cannot hold "/"')
        if {".", ".."} & {*path.split("/")}:
            raise ToolError('params: a path value cannot hold the segment "." or ".."')

        async def app(scope: Any, receive: Any, send: Any) -> None:
            await self._app({**scope, "state": {**self._state, "meta": meta, **meta}}, receive, send)

        # Without sockets a client is cheap, and one for each call shares no cookies. The app's exceptions pass through.
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(app), trust_env=False) as client:
            return await Exchange(client, self._base_url, outgoing, init).result(self._limits)

    @asynccontextmanager
    async def lifespan(self) -> AsyncIterator[None]:
        async with self._app.router.lifespan_context(self._app) as state:
            self._state = state or {}
            try:
                yield
            finally:
                self._state = {}
