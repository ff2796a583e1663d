"""The body of a response as data, text or bytes. Imports httpx2."""

import json
import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from contextlib import suppress
from decimal import Decimal
from typing import Any

import httpx2

from toolwire.toolbox._sources.openapi import media_types as media
from toolwire.toolbox._sources.openapi.numbers import read_json, read_number

_TEXT_SUFFIXES = (
    "xml",
    "json",
    "yaml",
    "javascript",
    "graphql",
    "jsonl",
    "jsonlines",
    "json-seq",
    media.FORM,
)
_XML_ENCODING = re.compile(rb"""<\?xml[^>]{0,100}\sencoding\s*=\s*["'](?!(?i:utf))([\w.-]+)""")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")


def decoded(content: bytes, response: httpx2.Response) -> Any:
    """A stream of items becomes a list, so that each can lose its `Sensitive` fields."""
    media_type = media_type_of(content, response)
    # The call has had its effect, so a mislabelled body is given as text, not as a failure.
    with suppress(ValueError, RecursionError, httpx2.SSEError):
        if media.is_json_lines(media_type):
            return _items(content.splitlines())
        if media.is_json_sequence(media_type):
            return _items(content.split(media.RECORD_SEPARATOR.encode()))
        if media.is_json(media_type):
            return read_json(content)
        if media_type == media.EVENTS:
            return _events(content, response)
    if media_type.startswith("text/") or media_type.endswith(_TEXT_SUFFIXES):
        return text_of(content, response)
    return content


def media_type_of(content: bytes, response: httpx2.Response) -> str:
    """The type that the response states, or else the one that its content shows."""
    if stated := media.essence(response.headers.get("content-type", "")):
        return stated
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return media.OCTETS
    if _CONTROL.search(content):
        return media.OCTETS
    return media.JSON if text.lstrip().startswith(("{", "[")) else "text/plain"


def text_of(content: bytes, response: httpx2.Response) -> str:
    """By the character set that the header names, else the one that the text does, else UTF-8."""
    charset = response.charset_encoding or _own_charset(content) or response.encoding or "utf-8"
    try:
        text = content.decode(charset, errors="replace")
    except (LookupError, ValueError):  # Some of Python's codecs are no character sets.
        text = content.decode(errors="replace")
    return text.removeprefix("\ufeff")


def _own_charset(content: bytes) -> str | None:
    if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        return "utf-16"
    declared = _XML_ENCODING.match(content)
    return declared[1].decode() if declared else None


def _items(texts: list[bytes]) -> list[Any]:
    return [read_json(text) for text in texts if text.strip()]


def _events(content: bytes, response: httpx2.Response) -> list[Any]:
    stream = content.removeprefix(BOM_UTF8)
    # An event without its closing blank line counts only where HTTP shows that nothing was cut off.
    if not _ends_with_its_connection(response):
        stream += b"\n\n"
    whole = httpx2.Response(
        200, headers={"content-type": media.EVENTS}, content=stream, request=response.request
    )
    items = []
    for event in httpx2.EventSource(whole, max_event_size=None):
        if event.event != "message":
            items.append({"event": event.event, "data": _data(event.data)})
        elif event.data:  # A block that only sets `id` or `retry` is about the connection.
            items.append(_data(event.data))
    return items


def _ends_with_its_connection(response: httpx2.Response) -> bool:
    is_framed = "content-length" in response.headers or "transfer-encoding" in response.headers
    return not is_framed and response.extensions.get("http_version") in (b"HTTP/1.0", b"HTTP/1.1")


def _data(text: str) -> Any:
    """An event's data is text. It is read as JSON if nothing is lost: `3.10` may be a version."""
    try:
        value = json.loads(text, parse_constant=str, parse_float=read_number)  # "NaN" is a word.
    except ValueError:
        return text
    if isinstance(value, dict | list) or text.startswith('"'):
        return value
    if isinstance(value, Decimal):
        return text
    spellings = [json.dumps(value)]
    if isinstance(value, float):  # Writers of JSON differ on very small and very large numbers.
        spellings.append(re.sub(r"e\+?(-?)0*", r"e\1", repr(value)))
        spellings.append(f"{Decimal(repr(value)):f}")
    return value if text in spellings else text
