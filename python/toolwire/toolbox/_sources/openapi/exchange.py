"""Sending a request and reading its response, within limits. Imports httpx2."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing, suppress
from typing import Any
from urllib.parse import unquote

import httpx2

from toolwire import ToolError
from toolwire._results.media import Binary
from toolwire.toolbox._sources.openapi.credentials import Credentials
from toolwire.toolbox._sources.openapi.init import Init
from toolwire.toolbox._sources.openapi.limits import Limits
from toolwire.toolbox._sources.openapi.messages import Outgoing, Result
from toolwire.toolbox._sources.openapi.numbers import to_json
from toolwire.toolbox._sources.openapi.parameters import Style, fits
from toolwire.toolbox._sources.openapi.responses import decoded, media_type_of, text_of

_MAX_REDIRECTS = 5
_MAX_ERROR_CHARACTERS = 2000
_READS = ("GET", "HEAD", "OPTIONS", "QUERY")


class Exchange:
    """One call of an operation.

    Args:
        client: Sends the requests.
        base_url: The server, with its base path.
        outgoing: What the model asks for.
        init: What the application adds. It wins over `outgoing`.
        anonymous: Leave out the client's own headers, query, cookies and authentication.
        screen: Gives what may be shown of a body.
    """

    def __init__(
        self,
        client: httpx2.AsyncClient,
        base_url: str,
        outgoing: Outgoing,
        init: Init,
        *,
        anonymous: bool = False,
        screen: Callable[[Any], Any] = lambda body: body,
    ) -> None:
        self._client = client
        self._base = httpx2.URL(base_url)
        self._outgoing = outgoing
        self._init = init
        self._anonymous = anonymous
        self._screen = screen
        self._own_query = {
            **self._base.params,
            **({} if anonymous else client.params),
            **init.query,
        }
        self._credentials = Credentials(outgoing.key_names)
        self._redirect: str | None = None
        """Set once a write has been redirected to a GET."""

    async def result(self, limits: Limits) -> Result:
        """Makes the call. A failure is a `ToolError`, or one of the client's own errors."""
        seconds = limits.timeout if self._init.timeout is None else self._init.timeout
        # One deadline for it all: a server that drips bytes never trips a read time-out.
        deadline = asyncio.timeout(seconds)
        try:
            async with deadline:
                response, content = await self._follow(limits.max_response_bytes)
        except TimeoutError:
            if not deadline.expired():
                raise
            raise self.failure(f"The request timed out after {seconds:g} seconds.") from None
        self._check(response, content, limits.max_response_bytes)
        if not content:
            return Result(None, self._redirect)
        body = self._credentials.redact(self._screen(decoded(content, response)))
        if isinstance(body, bytes):
            body = Binary(body)
            body.media_type = media_type_of(content, response)
        return Result(body, self._redirect)

    def failure(self, message: str, status: int | None = None) -> ToolError:
        """An error without the credentials that `message` may echo."""
        message = self._credentials.redact_error(message)
        if len(message) > _MAX_ERROR_CHARACTERS:
            message = message[:_MAX_ERROR_CHARACTERS] + "…"
        if self._redirect is not None:
            message = f"{self._redirect} The GET failed. {message}"
        return ToolError(message, status=status)

    # The request

    def _first_request(self) -> httpx2.Request:
        outgoing = self._outgoing
        build = httpx2.Request if self._anonymous else self._client.build_request
        request = build(
            outgoing.method, self._base, headers=self._headers(), content=outgoing.content
        )
        # Set afterwards: the client capitalises a method, and rewrites a query in its own style.
        request.method = outgoing.method
        request.url = self._base.copy_with(raw_path=self._target().encode())
        # Every byte is a character of Latin-1, so reading and copying a header changes nothing.
        request.headers.encoding = "latin-1"
        cookies = request.headers.get_list("cookie")
        for name, value in self._init.cookies.items():
            cookies.append(f"{name}={self._encoded(name, value).decode('latin-1')}")
        if cookies:
            request.headers["cookie"] = "; ".join(cookies)
        return request

    def _target(self) -> str:
        base_path = self._base.raw_path.decode().partition("?")[0].rstrip("/")
        # The keys of an exploded object are the model's choice. They must not override ours.
        pairs = [pair for pair in self._outgoing.query if unquote(pair[0]) not in self._own_query]
        pairs += self._own_pairs()
        query = "&".join(map("=".join, pairs))
        return base_path + self._outgoing.path + (f"?{query}" if pairs else "")

    def _own_pairs(self) -> list[tuple[str, str]]:
        style = Style()
        return [
            pair for name, value in self._own_query.items() for pair in style.pairs(name, value)
        ]

    def _headers(self) -> list[tuple[bytes, bytes]]:
        outgoing = self._outgoing
        own = dict(self._init.headers)
        if dict(outgoing.headers).get("content-type", "").startswith("multipart/"):
            own.pop("content-type", None)  # It would lack the boundary.
        if outgoing.accept and self._client.headers.get("accept", "*/*") == "*/*":
            own.setdefault("accept", outgoing.accept)
        lines = [
            (name.encode(), value.encode(outgoing.header_charset))
            for name, value in outgoing.headers
            if name not in own
        ]
        return lines + [(name.encode(), self._encoded(name, value)) for name, value in own.items()]

    def _encoded(self, name: str, value: str | bytes) -> bytes:
        """A header or a cookie of `init`."""
        if isinstance(value, bytes):
            return value
        charset = self._outgoing.header_charset
        if not fits(value, charset):  # The codec's own error would quote the credential.
            raise ValueError(
                f"init: {name} can hold {charset} characters only; "
                "for others, give the bytes that the server expects"
            )
        return value.encode(charset)

    # Redirects

    async def _follow(self, limit: int) -> tuple[httpx2.Response, bytes]:
        """The last response and its body.

        The client would carry credentials to another origin, and turn a write into a GET.
        """
        request = self._first_request()
        for _ in range(_MAX_REDIRECTS + 1):
            response, content = await self._send(request, limit)
            following = response.next_request
            if following is None:
                return response, content
            self._check_redirect(request, response.status_code, following)
            self._carry_over(request, following)
            request = following
        raise self.failure(f"The request was redirected more than {_MAX_REDIRECTS} times.")

    async def _send(self, request: httpx2.Request, limit: int) -> tuple[httpx2.Response, bytes]:
        """The body is read as far as the first piece that passes `limit`."""
        auth = None if self._anonymous else httpx2.USE_CLIENT_DEFAULT
        known_query = request.url.params.multi_items()
        try:
            response = await self._client.send(
                request, auth=auth, stream=True, follow_redirects=False
            )
        finally:  # The client's authentication has added to the request by now.
            self._note_credentials(request, known_query)
        if response.request is not request:
            self._note_credentials(response.request, known_query)
        content = bytearray()
        async with aclosing(response):
            async for chunk in response.aiter_bytes():
                content += chunk
                if len(content) > limit:
                    break
        return response, bytes(content)

    def _check_redirect(self, request: httpx2.Request, status: int, to: httpx2.Request) -> None:
        place = to.url.copy_with(userinfo=b"")
        is_write = request.method not in _READS
        if to.url.origin != request.url.origin:
            refusal = f"a redirect to another origin was not followed: {place}"
        elif to.method == request.method:
            return
        elif status == httpx2.codes.SEE_OTHER:
            if is_write:
                self._redirect = self._credentials.redact_error(
                    f"HTTP 303: the server redirected the {request.method} to a GET of {place}"
                    " without saying whether it was carried out."
                )
            return
        else:
            refusal = f"the {request.method} was redirected to {place}, and was not repeated there"
        if is_write:
            refusal += ". Check whether it was carried out before you try again."
        raise self.failure(f"HTTP {status}: {refusal}", status)

    def _carry_over(self, request: httpx2.Request, following: httpx2.Request) -> None:
        """Gives the next request the query and the cookies of the application."""
        kept = following.url.params
        lost = ["=".join(pair) for pair in self._own_pairs() if unquote(pair[0]) not in kept]
        if lost:
            query = "&".join(filter(None, [following.url.query.decode(), *lost]))
            following.url = following.url.copy_with(query=query.encode())
        following.headers.encoding = "latin-1"
        if "cookie" in request.headers:
            following.headers["cookie"] = request.headers["cookie"]

    # The response

    def _note_credentials(self, sent: httpx2.Request, known_query: list[tuple[str, str]]) -> None:
        """Notes all in a request that is the application's, and not the model's or the server's."""
        values = [(unquote(name), unquote(value)) for name, value in self._own_pairs()]
        values += set(sent.url.params.multi_items()).difference(known_query)
        for raw_name, raw_value in sent.headers.raw:
            name = raw_name.decode("latin-1").lower()
            for value in _readings(raw_value):
                if name == "cookie":
                    values += [cookie.strip().partition("=")[::2] for cookie in value.split(";")]
                elif name in self._init.headers or (name, value) not in self._outgoing.headers:
                    values.append((name, value))
        for name, value in values:
            self._credentials.add(name, value)

    def _check(self, response: httpx2.Response, content: bytes, limit: int) -> None:
        status = response.status_code
        is_whole = len(content) <= limit
        # A redirect that is left by now has no `Location`.
        if status >= 300 and status != httpx2.codes.NOT_MODIFIED:
            message = f"HTTP {status} {httpx2.codes.get_reason_phrase(status)}".strip()
            if is_whole and (detail := self._detail(content, response)):
                message += f": {detail}"
            raise self.failure(message, status)
        if not is_whole:
            message = f"The response (HTTP {status}) is larger than the limit of {limit} bytes."
            raise self.failure(message, status)

    def _detail(self, content: bytes, response: httpx2.Response) -> str:
        """The body of an error, as it came unless something in it is hidden."""
        body = decoded(content, response)
        shown = self._screen(body)
        return text_of(content, response).strip() if shown is body else to_json(shown)


def _readings(header: bytes) -> set[str]:
    """What a server may take the bytes of a header for."""
    readings = {header.decode("latin-1")}
    with suppress(UnicodeDecodeError):
        readings.add(header.decode())
    return readings
