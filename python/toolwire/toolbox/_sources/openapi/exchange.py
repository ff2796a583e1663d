"""Sending a request and reading its response, within limits. Imports httpx2."""

import asyncio
import json
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote_plus, unquote

import httpx2

from toolwire._errors import ToolError
from toolwire.toolbox._sources.openapi.endpoint import Outgoing
from toolwire.toolbox._sources.openapi.init import Init
from toolwire.toolbox._sources.openapi.parameters import Style, escape, fits
from toolwire.toolbox._sources.openapi.responses import decoded, text_of

_MAX_REDIRECTS = 5
_MAX_ERROR_CHARACTERS = 2000
_MIN_SECRET_LENGTH = 4
_PUBLIC_HEADERS = frozenset(
    {
        "accept",
        "accept-encoding",
        "connection",
        "content-length",
        "content-type",
        "host",
        "user-agent",
    }
)


@dataclass(frozen=True, slots=True)
class Limits:
    timeout: float | None
    max_response_bytes: int


class Exchange:
    """One call of an operation."""

    def __init__(
        self, client: httpx2.AsyncClient, base_url: str, outgoing: Outgoing, init: Init
    ) -> None:
        self._client = client
        self._outgoing = outgoing
        self._init = init
        base = httpx2.URL(base_url)
        fixed = {**base.params, **client.params, **init.query}
        self._fixed_query = [
            pair for name, value in fixed.items() for pair in Style().pairs(name, value)
        ]
        # The keys of an exploded object are the model's choice, and must not override the
        # application's.
        query = [
            pair for pair in outgoing.query if unquote(pair[0]) not in fixed
        ] + self._fixed_query
        target = base.raw_path.partition(b"?")[0].rstrip(b"/") + outgoing.path.encode()
        if query:
            target += b"?" + "&".join(map("=".join, query)).encode()
        fixed_headers = dict(init.headers)
        if dict(outgoing.headers).get("content-type", "").startswith("multipart/"):
            fixed_headers.pop("content-type", None)  # It would lack the boundary.
        if outgoing.accept and client.headers.get("accept", "*/*") == "*/*":
            fixed_headers.setdefault("accept", outgoing.accept)
        lines = [
            *(line for line in outgoing.headers if line[0] not in fixed_headers),
            *fixed_headers.items(),
        ]
        charset = outgoing.header_charset
        for name, value in (*init.headers.items(), *init.cookies.items()):
            if not fits(
                value, charset
            ):  # The codec's own error would hold the value, which may be a credential.
                raise ValueError(f"init: {name} can hold {charset} characters only")
        headers = [(name.encode(), value.encode(charset)) for name, value in lines]
        self._request = client.build_request(
            outgoing.method, base, headers=headers, content=outgoing.content
        )
        self._request.method = (
            outgoing.method
        )  # A method is case-sensitive, and the client capitalises it.
        # Set afterwards, because a client with `params` would rewrite the query in its own style.
        self._request.url = base.copy_with(raw_path=target)
        if charset != "utf-8":
            self._request.headers.encoding = charset  # The client would guess it.
        if init.cookies:
            cookies = [self._request.headers.get("cookie"), *map("=".join, init.cookies.items())]
            self._request.headers["cookie"] = "; ".join(filter(None, cookies))

    async def result(self, limits: Limits) -> Any:
        """The response's body as JSON data, text, bytes or None. A failure is a `ToolError`."""
        seconds = limits.timeout if self._init.timeout is None else self._init.timeout
        # One deadline for the whole exchange: a server that drips bytes never trips a read
        # time-out.
        deadline = asyncio.timeout(seconds)
        try:
            async with deadline, aclosing(await self._send(limits.max_response_bytes)) as response:
                return await self._read(response, limits.max_response_bytes)
        except TimeoutError:
            if not deadline.expired():
                raise
            raise ToolError(f"The request timed out after {seconds:g} seconds.") from None

    def failure(self, message: str, status: int | None = None) -> ToolError:
        """An error without the credentials that `message` may echo."""
        for secret in sorted(self._secrets(), key=len, reverse=True):
            message = message.replace(secret, "[redacted]")
        if len(message) > _MAX_ERROR_CHARACTERS:
            message = message[:_MAX_ERROR_CHARACTERS] + "…"
        return ToolError(message, status=status)

    async def _send(self, limit: int) -> httpx2.Response:
        # httpx2 would carry every header but `Authorization` to another origin, so redirects are
        # followed here.
        request = self._request
        for _ in range(_MAX_REDIRECTS + 1):
            response = await self._client.send(request, stream=True, follow_redirects=False)
            if (following := response.next_request) is None:
                return response
            async with aclosing(response):
                await _content(
                    response, limit
                )  # A server takes an early close for a client that has gone.
            status, place = response.status_code, following.url.copy_with(userinfo=b"")
            if following.url.origin != request.url.origin:
                raise self.failure(
                    f"HTTP {status}: a redirect to another origin was not followed: {place}", status
                )
            if status == httpx2.codes.MOVED_PERMANENTLY and following.method != request.method:
                # The call did not run, and a GET in its place would read as its success.
                raise self.failure(f"HTTP {status}: the operation has moved to {place}", status)
            if lost := [
                pair for pair in self._fixed_query if unquote(pair[0]) not in following.url.params
            ]:
                query = filter(None, [following.url.query.decode(), *map("=".join, lost)])
                following.url = following.url.copy_with(query="&".join(query).encode())
            if "cookie" in request.headers:
                following.headers.encoding = request.headers.encoding
                following.headers["cookie"] = request.headers["cookie"]
            request = following
        raise ToolError(f"The request was redirected more than {_MAX_REDIRECTS} times.")

    async def _read(self, response: httpx2.Response, limit: int) -> Any:
        content = await _content(response, limit)
        status = response.status_code
        # A redirect that is left by now has no `Location`.
        if status >= 300 and status != httpx2.codes.NOT_MODIFIED:
            detail = text_of(content, response).strip() if len(content) <= limit else ""
            raise self.failure(
                f"HTTP {status} {httpx2.codes.get_reason_phrase(status)}: {detail}".strip(": "),
                status,
            )
        if len(content) > limit:
            raise ToolError(
                f"The response (HTTP {status}) is larger than the limit of {limit} bytes.",
                status=status,
            )
        return decoded(content, response) if content else None

    def _secrets(self) -> set[str]:
        """What the application, and not the model, put into the request, in the spellings of a
        likely echo.
        """
        values = [unquote(value) for _, value in self._fixed_query]
        for name, value in self._request.headers.multi_items():
            if name not in _PUBLIC_HEADERS and (name, value) not in self._outgoing.headers:
                values += [value, value.rpartition(" ")[2]]
                if name == "cookie":
                    values += [cookie.partition("=")[2] for cookie in value.split("; ")]
        return {
            spelling
            for value in values
            if len(value) >= _MIN_SECRET_LENGTH
            for spelling in (
                value,
                escape(value),
                quote_plus(value),
                json.dumps(value)[1:-1],
                value.replace("/", r"\/"),
            )
        }


async def _content(response: httpx2.Response, limit: int) -> bytearray:
    """The body, as far as the first piece that passes `limit`."""
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > limit:
            break
    return content
