"""What a media type says about a body, and which ones to ask for."""

import codecs
import re
from contextlib import suppress
from email.message import Message

from toolwire._errors import SchemaError
from toolwire.toolbox._sources.openapi.document import Document, Node, expect

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
OCTETS = "application/octet-stream"
EVENTS = "text/event-stream"
RECORD_SEPARATOR = "\x1e"

_WELL_FORMED = re.compile(r"[\w.+*-]+/[\w.+*-]+( *;[ -~]*)?", re.ASCII)


def essence(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()


def is_json(media_type: str) -> bool:
    return essence(media_type).endswith(("/json", "+json"))


def is_json_lines(media_type: str) -> bool:
    return essence(media_type).endswith(("jsonl", "ndjson", "jsonlines"))


def is_json_sequence(media_type: str) -> bool:
    """RFC 7464, where a record separator precedes each item."""
    return essence(media_type).endswith(("/json-seq", "+json-seq"))


def is_well_formed(media_type: str) -> bool:
    return _WELL_FORMED.fullmatch(media_type) is not None


def charset_of(media_type: str) -> str:
    message = Message()
    message["content-type"] = media_type
    return message.get_content_charset("utf-8")


def is_utf8(media_type: str) -> bool:
    """Whether it names no other character set that exists."""
    if "charset" not in media_type.lower():
        return True
    try:
        return codecs.lookup(charset_of(media_type)).name == "utf-8"
    except (LookupError, ValueError):
        return True


def can_hold_structure(media_type: str) -> bool:
    """Whether an object may be written as JSON under this label."""
    name = essence(media_type)
    return "json" in name or "*" in media_type or name in ("", "text/plain", OCTETS)


def content_of(owner: Node, document: Document) -> dict[str, Node]:
    """The media types of a parameter or a request body, each with its schema and encoding."""
    content = expect(owner.get("content"), dict, "content")
    return {str(name): document.resolve(media, "a media type") for name, media in content.items()}


def accepted_by(operation: Node, document: Document) -> str | None:
    """The `Accept` header for the responses of an operation.

    JSON is preferred, as a model reads it best.
    """
    listed = dict.fromkeys(map(str, _success_types(operation, document)))
    offered = [name for name in listed if is_well_formed(name)]
    preferred = [name for name in offered if is_json(name)] or offered
    others = [f"{name};q=0.9" for name in offered if name not in preferred]
    return ", ".join(preferred + others) or None


def _success_types(operation: Node, document: Document) -> list[object]:
    """An operation works without its responses, so a fault in one costs only its media types."""
    found: list[object] = []
    with suppress(SchemaError):
        if document.is_swagger:
            produces = operation.get("produces", document.root.get("produces"))
            return expect(produces, list, "produces")
        responses = document.resolve(operation.get("responses"), "responses")
        successes = [each for status, each in responses.items() if str(status).startswith("2")]
        for response in successes or [responses.get("default")]:
            with suppress(SchemaError):
                content = document.resolve(response, "a response").get("content")
                found += expect(content, dict, "content")
    return found
