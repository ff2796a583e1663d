"""The body of a response as data, text or bytes. Imports httpx2."""

import json
from codecs import BOM_UTF8
from contextlib import suppress
from typing import Any

import httpx2

from toolwire._results.media import Binary
from toolwire.toolbox._sources.openapi import media_types as media

_TEXT_SUFFIXES = ("xml", "json", "yaml", "javascript", "graphql", "jsonl", "jsonlines", "json-seq", media.FORM)


def decoded(content: bytearray, response: httpx2.Response) -> Any:
    """A stream of items becomes a list, so that each can lose its `Sensitive` fields."""
    media_type = media.essence(response.headers.get("content-type", Binary.media_type))
    # The call has had its effect, so a mislabelled body is given as text, not as a failure.
    with suppress(ValueError, RecursionError, httpx2.SSEError):
        if media.is_json_lines(media_type):
            return [json.loads(line) for line in content.splitlines() if line.strip()]
        if media.is_json_sequence(media_type):
            return [json.loads(item) for item in content.split(media.RECORD_SEPARATOR.encode()) if item.strip()]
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
    return content.decode(response.encoding or "utf-8", errors="replace")


def _events(content: bytearray, response: httpx2.Response) -> list[Any]:
    stream = bytes(content.removeprefix(BOM_UTF8)) + b"\n\n"
    whole = httpx2.Response(200, headers={"content-type": media.EVENTS}, content=stream, request=response.request)
    events = httpx2.EventSource(whole, max_event_size=None)
    # A block that only sets `id` or `retry` is about the connection, and is no event.
    return [_event(event) for event in events if event.data or event.event != "message"]


def _event(event: httpx2.ServerSentEvent) -> Any:
    try:
        data = json.loads(event.data, parse_constant=str)  # "NaN" is a word here.
    except ValueError:
        data = event.data
    return data if event.event == "message" else {"event": event.event, "data": data}
