"""The requests of one call: what the model asks for, and what the application adds.

Imports httpx2.
"""

from contextlib import suppress
from urllib.parse import unquote

import httpx2

from toolwire.toolbox._sources.openapi.init import Init
from toolwire.toolbox._sources.openapi.messages import Outgoing
from toolwire.toolbox._sources.openapi.parameters import Style, fits


class RequestWriter:
    """Writes the first request of a call, and completes those that it is redirected to.

    Args:
        client: Will send them.
        base_url: The server, with its base path.
        outgoing: What the model asks for.
        init: What the application adds. It wins over `outgoing`.
        anonymous: Leave out the client's own headers, query, cookies and authentication.
    """

    def __init__(
        self,
        client: httpx2.AsyncClient,
        base_url: str,
        outgoing: Outgoing,
        init: Init,
        *,
        anonymous: bool = False,
    ) -> None:
        self.client = client
        self.outgoing = outgoing
        self.init = init
        self.anonymous = anonymous
        self._base = httpx2.URL(base_url)
        client_query = {} if anonymous else dict(client.params)
        self._own_query = {**self._base.params, **client_query, **init.query}

    def first(self) -> httpx2.Request:
        outgoing = self.outgoing
        build = httpx2.Request if self.anonymous else self.client.build_request
        request = build(
            outgoing.method, self._base, headers=self._headers(), content=outgoing.content
        )
        # Set afterwards: the client capitalises a method, and rewrites a query in its own style.
        request.method = outgoing.method
        request.url = self._base.copy_with(raw_path=self._target().encode())
        # Every byte is a character of Latin-1, so reading and copying a header changes nothing.
        request.headers.encoding = "latin-1"
        cookies = request.headers.get_list("cookie")
        for name, value in self.init.cookies.items():
            cookies.append(f"{name}={self._encoded(name, value).decode('latin-1')}")
        if cookies:
            request.headers["cookie"] = "; ".join(cookies)
        return request

    def _target(self) -> str:
        base_path = self._base.raw_path.decode().partition("?")[0].rstrip("/")
        # The keys of an exploded object are the model's choice. They must not override ours.
        pairs = [pair for pair in self.outgoing.query if unquote(pair[0]) not in self._own_query]
        pairs += self._own_pairs()
        query = "&".join(map("=".join, pairs))
        return base_path + self.outgoing.path + (f"?{query}" if pairs else "")

    def _own_pairs(self) -> list[tuple[str, str]]:
        style = Style()
        return [
            pair for name, value in self._own_query.items() for pair in style.pairs(name, value)
        ]

    def _headers(self) -> list[tuple[bytes, bytes]]:
        outgoing = self.outgoing
        own = dict(self.init.headers)
        if dict(outgoing.headers).get("content-type", "").startswith("multipart/"):
            own.pop("content-type", None)  # It would lack the boundary.
        if outgoing.accept and self.client.headers.get("accept", "*/*") == "*/*":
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
        charset = self.outgoing.header_charset
        if not fits(value, charset):  # The codec's own error would quote the credential.
            raise ValueError(
                f"init: {name} can hold {charset} characters only; "
                "for others, give the bytes that the server expects"
            )
        return value.encode(charset)

    def carry_over(self, request: httpx2.Request, following: httpx2.Request) -> None:
        """Gives the next request the query and the cookies of the application."""
        kept = following.url.params
        lost = ["=".join(pair) for pair in self._own_pairs() if unquote(pair[0]) not in kept]
        if lost:
            query = "&".join(filter(None, [following.url.query.decode(), *lost]))
            following.url = following.url.copy_with(query=query.encode())
        following.headers.encoding = "latin-1"
        if "cookie" in request.headers:
            following.headers["cookie"] = request.headers["cookie"]

    def own_values(
        self, sent: httpx2.Request, known_query: list[tuple[str, str]]
    ) -> list[tuple[str, str]]:
        """The names and values in `sent` that are the application's, not the model's or server's.

        `known_query` is its query before the client's authentication saw it.
        """
        values = [(unquote(name), unquote(value)) for name, value in self._own_pairs()]
        values += set(sent.url.params.multi_items()).difference(known_query)
        for raw_name, raw_value in sent.headers.raw:
            name = raw_name.decode("latin-1").lower()
            for value in _readings(raw_value):
                if name == "cookie":
                    values += [cookie.strip().partition("=")[::2] for cookie in value.split(";")]
                elif name in self.init.headers or (name, value) not in self.outgoing.headers:
                    values.append((name, value))
        return values


def _readings(header: bytes) -> set[str]:
    """What a server may take the bytes of a header for."""
    readings = {header.decode("latin-1")}
    with suppress(UnicodeDecodeError):
        readings.add(header.decode())
    return readings
