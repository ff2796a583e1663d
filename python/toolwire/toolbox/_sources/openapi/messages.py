"""What passes between an operation and the server that it is sent to."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from toolwire._tags import ToolMeta
from toolwire.toolbox._sources.handler import Report
from toolwire.toolbox._sources.openapi.init import Init

TIMEOUT = 30.0
MAX_RESPONSE_BYTES = 10 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class Limits:
    """The limits of one call."""

    timeout: float | None
    max_response_bytes: int


@dataclass(frozen=True, slots=True)
class Outgoing:
    """A request, but for its server and `init`. Everything in it is encoded."""

    method: str
    path: str
    query: list[tuple[str, ...]]
    """Names with their values, or one text that is the whole query."""
    headers: list[tuple[str, str]]
    """By lower-case name."""
    content: bytes | None
    accept: str | None
    header_charset: str
    key_names: frozenset[str]
    """The lower-case names under which the server takes its keys."""


@dataclass(frozen=True, slots=True)
class Result:
    """A successful response."""

    body: Any
    """JSON data, text, bytes or None."""
    redirect: str | None
    """What the model must know, if the body is that of a GET which a write was redirected to."""


Send = Callable[[Outgoing, Init, ToolMeta, Report], Awaitable[Result]]
