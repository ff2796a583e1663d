"""Sending a request and reading its response, within limits. Imports httpx2."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing

import httpx2

from toolwire._errors import ToolError
from toolwire._results.media import Binary
from toolwire.toolbox._sources.openapi.credentials import Credentials
from toolwire.toolbox._sources.openapi.messages import Limits, Result
from toolwire.toolbox._sources.openapi.numbers import to_json
from toolwire.toolbox._sources.openapi.requests import RequestWriter
from toolwire.toolbox._sources.openapi.responses import decoded, media_type_of, text_of

_MAX_REDIRECTS = 5
_MAX_ERROR_CHARACTERS = 2000
_READS = ("GET", "HEAD", "OPTIONS", "QUERY")
_CHECK_FIRST = "Check whether it was carried out before you try again."


class Exchange:
    """One call of an operation. `screen` gives what may be shown of a body."""

    def __init__(
        self, requests: RequestWriter, screen: Callable[[object], object] = lambda body: body
    ) -> None:
        self._requests = requests
        self._screen = screen
        self._credentials = Credentials(requests.outgoing.key_names)
        self._redirect: str | None = None
        """Set once a write has been redirected to a GET."""
        self.is_answered = False
        """True once the server has answered a request, if only with a redirect."""

    async def result(self, limits: Limits) -> Result:
        """Makes the call. A failure is a `ToolError`, or one of the client's own errors."""
        seconds = self._requests.init.timeout
        if seconds is None:
            seconds = limits.timeout
        # One deadline for it all: a server that drips bytes never trips a read time-out.
        deadline = asyncio.timeout(seconds)
        try:
            async with deadline:
                response, content = await self._follow(limits.max_response_bytes)
        except TimeoutError:
            if not deadline.expired():
                raise
            message = f"The request timed out after {seconds:g} seconds."
            raise self.failure(message, is_uncertain=True) from None
        self._check(response, content, limits.max_response_bytes)
        if not content:
            return Result(None, self._redirect)
        body = self._credentials.redact(self._screen(decoded(content, response)))
        if isinstance(body, bytes):
            body = Binary(body)
            body.media_type = media_type_of(content, response)
        return Result(body, self._redirect)

    def failure(
        self, message: str, status: int | None = None, *, is_uncertain: bool = False
    ) -> ToolError:
        """An error without the credentials that `message` may echo.

        `is_uncertain` says that the server may have acted, so a write is not simply to be repeated.
        """
        message = self._credentials.redact_error(message)
        if len(message) > _MAX_ERROR_CHARACTERS:
            message = message[:_MAX_ERROR_CHARACTERS] + "…"
        if self._redirect is not None:
            message = f"{self._redirect} The GET failed. {message}"
        if is_uncertain and self._requests.outgoing.method not in _READS:
            message = f"{message} {_CHECK_FIRST}"
        return ToolError(message, status=status)

    async def _follow(self, limit: int) -> tuple[httpx2.Response, bytes]:
        """The last response and its body.

        The client would carry credentials to another origin, and turn a write into a GET.
        """
        request = self._requests.first()
        for _ in range(_MAX_REDIRECTS + 1):
            response, content = await self._send(request, limit)
            following = response.next_request
            if following is None:
                return response, content
            self._check_redirect(request, response.status_code, following)
            self._requests.carry_over(request, following)
            request = following
        raise self.failure(f"The request was redirected more than {_MAX_REDIRECTS} times.")

    async def _send(self, request: httpx2.Request, limit: int) -> tuple[httpx2.Response, bytes]:
        """The body is read as far as the first piece that passes `limit`."""
        auth = None if self._requests.anonymous else httpx2.USE_CLIENT_DEFAULT
        known_query = request.url.params.multi_items()
        try:
            response = await self._requests.client.send(
                request, auth=auth, stream=True, follow_redirects=False
            )
        finally:  # The client's authentication has added to the request by now.
            self._note_credentials(request, known_query)
        self.is_answered = True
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
            refusal += f". {_CHECK_FIRST}"
        raise self.failure(f"HTTP {status}: {refusal}", status)

    def _note_credentials(self, sent: httpx2.Request, known_query: list[tuple[str, str]]) -> None:
        for name, value in self._requests.own_values(sent, known_query):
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
            raise self.failure(message, status, is_uncertain=True)

    def _detail(self, content: bytes, response: httpx2.Response) -> str:
        """The body of an error, as it came unless something in it is hidden."""
        body = decoded(content, response)
        shown = self._screen(body)
        if shown is body:
            return text_of(content, response).strip()
        return to_json(shown)
