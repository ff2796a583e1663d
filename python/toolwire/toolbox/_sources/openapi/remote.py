"""Requests to a server over the network. Imports httpx2."""

import asyncio
import threading
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx2

from toolwire._tags import ToolMeta
from toolwire.toolbox._sources.handler import Report
from toolwire.toolbox._sources.openapi.document import Document
from toolwire.toolbox._sources.openapi.entries import Entry
from toolwire.toolbox._sources.openapi.exchange import Exchange
from toolwire.toolbox._sources.openapi.init import Init
from toolwire.toolbox._sources.openapi.messages import Limits, Outgoing, Result
from toolwire.toolbox._sources.openapi.paths import Paths
from toolwire.toolbox._sources.openapi.requests import RequestWriter

_UNSENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout)
"""The failures that come before any of a request has been sent."""


class Remote:
    """The servers of one document, and the connections to them."""

    def __init__(
        self,
        document: Document,
        paths: Paths,
        base_url: str | None,
        client: httpx2.AsyncClient | None,
        limits: Limits,
    ) -> None:
        if not isinstance(client, httpx2.AsyncClient | None):
            kind = f"{type(client).__module__}.{type(client).__name__}"
            raise TypeError(f"client must be an httpx2.AsyncClient, not {kind}")
        self._base_url = str(base_url or (client.base_url if client else ""))
        if self._base_url and not _is_http_url(self._base_url):
            raise ValueError(
                "base_url must start with http:// or https://, and name a valid host and port"
            )
        self._document = document
        self._paths = paths
        self._client = client
        self._limits = limits
        self._pools: dict[asyncio.AbstractEventLoop, httpx2.AsyncClient] = {}
        self._lock = threading.Lock()
        self._holders: Counter[asyncio.AbstractEventLoop] = Counter()

    async def send(
        self, entry: Entry, outgoing: Outgoing, init: Init, meta: ToolMeta, report: Report
    ) -> Result:
        self._paths.check(entry, outgoing.path)
        server = self._base_url or self._document.server_of(entry.node, entry.path_item)
        if server is None:
            raise ValueError(
                "the document names no absolute server URL; pass base_url to rpc_module"
            )
        # The credentials were meant for the document's own server.
        home = self._base_url or self._document.server_of() or server
        anonymous = httpx2.URL(home).origin != httpx2.URL(server).origin
        if anonymous:
            init = Init(timeout=init.timeout)
        client = self._client or self._pool()
        exchange = Exchange(RequestWriter(client, server, outgoing, init, anonymous=anonymous))
        try:
            return await exchange.result(self._limits)
        except httpx2.RequestError as error:
            cause = f"{type(error).__name__}: {error}".strip(": ")
            is_unsent = isinstance(error, _UNSENT)
        # Raised outside the handler, because the original holds the request, credentials and all.
        message = f"The request failed: {cause.removesuffix('.')}."
        raise exchange.failure(message, is_uncertain=exchange.is_answered or not is_unsent)

    @asynccontextmanager
    async def lifespan(self) -> AsyncIterator[None]:
        """The last block of an event loop closes that loop's pool."""
        loop = asyncio.get_running_loop()
        with self._lock:
            self._holders[loop] += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= Counter([loop])
                pool = None if loop in self._holders else self._pools.pop(loop, None)
            if pool is not None:
                await pool.aclose()

    def _pool(self) -> httpx2.AsyncClient:
        """A connection belongs to the event loop that opened it, so each loop has a client."""
        loop = asyncio.get_running_loop()
        with self._lock:
            if loop not in self._pools:
                for closed in [other for other in self._pools if other.is_closed()]:
                    del self._pools[closed]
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
