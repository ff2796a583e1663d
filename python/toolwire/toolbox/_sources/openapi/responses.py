"""The body of a response as data, text or bytes. Imports httpx2."""

import json
import math
import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from contextlib import suppress
from decimal import Decimal
from typing import Any

import httpx2

from toolwire._results.media import Binary
from toolwire.toolbox._sources.openapi import media_types as media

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
_XML_ENCODING = re.compile(rb"""<\?xml[^>]{0,100}\sencoding\s*=\s*["']([\w.-]+)""")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")


def decoded(content: bytearray, response: httpx2.Response) -> Any:
    """A stream of items becomes a list, so that each can lose its `Sensitive` fields."""
    media_type = media.essence(response.headers.get("content-type", "")) or _unlabelled_type(
        content
    )
    # The call has had its effect, so a mislabelled body is given as text, not as a failure.
    with suppress(ValueError, RecursionError, httpx2.SSEError):
        if media.is_json_lines(media_type):
            return [json.loads(line) for line in content.splitlines() if line.strip()]
        if media.is_json_sequence(media_type):
            return [
                json.loads(item)
                for item in content.split(media.RECORD_SEPARATOR.encode())
                if item.strip()
            ]
        if media.is_json(media_type):
            return json.loads(content)
        if media_type == media.EVENTS:
            return _events(content, response)
    if media_type.startswith("text/") or media_type.endswith(_TEXT_SUFFIXES):
        return text_of(content, response)
    binary = Binary(content)
    binary.media_type = media_type
    return binary


def text_of(content: bytearray, response: httpx2.Response) -> str:
    """By the character set that the header names, else the one that the text does, else UTF-8."""
    if (charset := response.charset_encoding) is None:
        if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
            charset = "utf-16"
        elif (declared := _XML_ENCODING.match(content)) and not declared[1].lower().startswith(
            b"utf"
        ):
            charset = declared[1].decode()
    try:
        text = content.decode(charset or response.encoding or "utf-8", errors="replace")
    except (
        LookupError,
        ValueError,
    ):  # Python also has codecs that are no character sets, such as base64.
        text = content.decode(errors="replace")
    return text.removeprefix("\ufeff")


def _unlabelled_type(content: bytearray) -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return Binary.media_type
    if _CONTROL.search(content):
        return Binary.media_type
    return media.JSON if text.lstrip().startswith(("{", "[")) else "text/plain"


def _events(content: bytearray, response: httpx2.Response) -> list[Any]:
    # An event without its closing blank line counts only where HTTP shows that nothing was cut off.
    stream = bytes(content.removeprefix(BOM_UTF8)) + (
        b"" if _ends_with_its_connection(response) else b"\n\n"
    )
    whole = httpx2.Response(
        200, headers={"content-type": media.EVENTS}, content=stream, request=response.request
    )
    events = httpx2.EventSource(whole, max_event_size=None)
    # A block that only sets `id` or `retry` is about the connection, and is no event.
    return [_event(event) for event in events if event.data or event.event != "message"]


def _ends_with_its_connection(response: httpx2.Response) -> bool:
    is_framed = "content-length" in response.headers or "transfer-encoding" in response.headers
    return not is_framed and response.extensions.get("http_version") in (b"HTTP/1.0", b"HTTP/1.1")


def _event(event: httpx2.ServerSentEvent) -> Any:
    data = _data(event.data)
    return data if event.event == "message" else {"event": event.event, "data": data}


def _data(text: str) -> Any:
    """An event's data is text.

    It is read as JSON where that loses nothing: `3.10` may be a version.
    """
    try:
        value = json.loads(text, parse_constant=str, parse_float=_finite)  # "NaN" is a word here.
    except ValueError:
        return text
    if isinstance(value, dict | list) or text.startswith('"'):
        return value
    spellings = [json.dumps(value)]
    if isinstance(value, float):  # Writers of JSON differ on very small and very large numbers.
        spellings += [re.sub(r"e\+?(-?)0*", r"e\1", repr(value)), f"{Decimal(repr(value)):f}"]
    return value if text in spellings else text


def _finite(text: str) -> float | str:
    return number if math.isfinite(number := float(text)) else text
