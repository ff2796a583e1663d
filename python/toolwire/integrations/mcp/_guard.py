"""Who may call a server over HTTP: the checks of `Host`, `Origin` and the bearer token."""

import os
import socket
from collections.abc import Iterable
from ipaddress import ip_address
from secrets import compare_digest
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send


def checked_token(host: str, token: str | None) -> str | None:
    """The token that `serve_http` would ask for; None if it has and needs none.

    Args:
        host: The address to listen on.
        token: With None, the environment's `TOOLWIRE_TOKEN` is read.

    Raises:
        ValueError: The token is missing or cannot be sent in a header.
    """
    if token is None:
        token = os.environ.get("TOOLWIRE_TOKEN", "").strip() or None
    if token is None:
        if not _is_loopback(host):
            raise ValueError(
                f"other machines can reach {host!r}, so give a token or set TOOLWIRE_TOKEN"
            )
    elif not token or not all("!" <= character <= "~" for character in token):
        raise ValueError("a token is one or more ASCII characters, without blanks")
    return token


class Guard:
    """ASGI middleware that checks a request's `Host`, `Origin` and bearer token."""

    def __init__(
        self, app: ASGIApp, host: str, token: str | None, allowed_hosts: Iterable[str]
    ) -> None:
        if isinstance(allowed_hosts, str):
            allowed_hosts = [allowed_hosts]
        self._app = app
        self._token = token
        self._is_public = not _is_loopback(host)
        self._allowed = {_hostname(name) for name in allowed_hosts} - {""}
        self._own_names = {host.lower(), socket.gethostname().lower()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http":
            refusal = self._refusal(Headers(scope=scope))
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> Response | None:
        hosts = headers.getlist("host")
        if len(hosts) != 1 or not self._is_our_name(_hostname(hosts[0])):
            return PlainTextResponse("Invalid Host header", 421)
        if not all(self._is_trusted(origin, hosts[0]) for origin in headers.getlist("origin")):
            return PlainTextResponse("Invalid Origin header", 403)
        if not self._has_token(headers.get("authorization", "")):
            return PlainTextResponse("Invalid bearer token", 401, {"WWW-Authenticate": "Bearer"})
        return None

    def _is_our_name(self, name: str) -> bool:
        if _is_loopback(name) or name in self._allowed:
            return True
        # DNS rebinding needs a name, so any address is safe. Behind NAT, ours is not known.
        return self._is_public and bool(name) and (name in self._own_names or _is_address(name))

    def _is_trusted(self, origin: str, host: str) -> bool:
        """Whether a web page of `origin` may call the server at `host`."""
        scheme, _, authority = origin.lower().partition("://")
        if scheme not in ("http", "https"):
            return False
        name = _hostname(authority)
        return authority == host.lower() or _is_loopback(name) or name in self._allowed

    def _has_token(self, authorization: str) -> bool:
        if self._token is None:
            return True
        scheme, _, given = authorization.partition(" ")
        is_right = compare_digest(given.strip().encode(), self._token.encode())
        return scheme.lower() == "bearer" and is_right


def _hostname(authority: str) -> str:
    """The name in "name:port", in lower case; "" if there is none."""
    try:
        return urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True


def _is_loopback(name: str) -> bool:
    return name.lower() == "localhost" or (_is_address(name) and ip_address(name).is_loopback)
