"""The body of a response as data, text or bytes. Imports httpx2."""

import json
from contextlib import suppress
from typing import Any

import httpx2

from toolwire._results.jsonable import Binary
from toolwire.toolbox._sources.openapi.bodies import FORM, essence, is_json

_EVENTS = "text/event-stream"
_LINES_SUFFIXES = ("jsonl", "ndjson", "jsonlines")
_TEXT_SUFFIXES = ("xml", "json", "yaml", "javascript", "graphql", FORM, *_LINES_SUFFIXES)


def decoded(content: bytearray, response: httpx2.Response) -> Any:
    """A stream of items becomes a list, so that each can lose its `Sensitive` fields."""
    media_type = essence(response.headers.get("content-type", Binary.media_type))
    # The call has had its effect, so a mislabelled body is given as text, not as a failure.
    with suppress(ValueError, RecursionError, httpx2.SSEError):
        if media_type.endswith(_LINES_SUFFIXES):
            return [json.loads(line) for line in content.splitlines() if line.strip()]
        if is_json(media_type):
            return json.loads(content)
        if media_type == _EVENTS:
            whole = httpx2.Response(
                200, headers={"content-type": _EVENTS}, content=bytes(content) + b"\n\n", request=response.request
            )
            return [_event(event) for event in httpx2.EventSource(whole, max_event_size=None)]
    if media_type.startswith("text/") or media_type.endswith(_TEXT_SUFFIXES):
        return text_of(content, response)
    binary = Binary(content)
    binary.media_type = media_type
    return binary


def text_of(content: bytearray, response: httpx2.Response) -> str:
    return content.decode(response.encoding or "utf-8", errors="replace")


def _event(event: httpx2.ServerSentEvent) -> Any:
    data = event.data
    with suppress(ValueError):
        data = json.loads(data)
    return data if event.event == "message" else {"event": event.event, "data": data}
