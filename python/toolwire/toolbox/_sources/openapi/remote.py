"""Requests to a server over the network. Imports httpx2."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx2

from toolwire._tags import ToolMeta
from toolwire.toolbox._sources.handler import Report
from toolwire.toolbox._sources.openapi.document import Document
from toolwire.toolbox._sources.openapi.endpoint import Outgoing
from toolwire.toolbox._sources.openapi.entries import Entry
from toolwire.toolbox._sources.openapi.exchange import Exchange, Limits
from toolwire.toolbox._sources.openapi.init import Init


class Remote:
    def __init__(
        self,
        document: Document,
        base_url: str | None,
        client: httpx2.AsyncClient | None,
        limits: Limits,
    ) -> None:
        if not isinstance(client, httpx2.AsyncClient | None):
            raise TypeError(
                "client must be an httpx2.AsyncClient, "
                f"not {type(client).__module__}.{type(client).__name__}"
            )
        self._base_url = str(base_url or (client.base_url if client else ""))
        if self._base_url and not _is_http_url(self._base_url):
            raise ValueError(
                "base_url must start with http:// or https://, and name a valid host and port"
            )
        self._document = document
        self._client = client
        self._limits = limits
        self._pools: dict[asyncio.AbstractEventLoop, httpx2.AsyncClient] = {}
        self._lock = threading.Lock()

    async def send(
        self, entry: Entry, outgoing: Outgoing, init: Init, meta: ToolMeta, report: Report
    ) -> Any:
        home = self._base_url or self._document.server_of()
        server = self._base_url or self._document.server_of(entry.node, entry.path_item)
        if server is None:
            raise ValueError(
                "the document names no absolute server URL; pass base_url to rpc_module"
            )
        if (
            home is not None
            and home != server
            and httpx2.URL(home).origin != httpx2.URL(server).origin
        ):
            init = Init(
                timeout=init.timeout
            )  # The credentials were meant for the document's own server.
        exchange = Exchange(self._client or self._pool(), server, outgoing, init)
        try:
            return await exchange.result(self._limits)
        except httpx2.RequestError as error:
            # The original holds the request, credentials and all.
            raise exchange.failure(
                f"The request failed: {type(error).__name__}: {error}".strip(": ")
            ) from None

    @asynccontextmanager
    async def lifespan(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            with self._lock:
                pool = self._pools.pop(asyncio.get_running_loop(), None)
            if pool is not None:
                await pool.aclose()

    def _pool(self) -> httpx2.AsyncClient:
        """A connection belongs to the event loop that opened it, so each loop has a client of its
        own.
        """
        loop = asyncio.get_running_loop()
        with self._lock:
            if loop not in self._pools:
                self._pools = {
                    other: pool for other, pool in self._pools.items() if not other.is_closed()
                }
                # A cookie that one user's call was given must not go out with another's.
                no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
                self._pools[loop] = httpx2.AsyncClient(cookies=no_cookies, timeout=None)
            return self._pools[loop]


def _is_http_url(text: str) -> bool:
    try:
        url = httpx2.URL(text)
    except httpx2.InvalidURL:
        return False
    return url.scheme in ("http", "https") and bool(url.host)
