"""What a media type says about a body, and which ones to ask for."""

import codecs
import re
from contextlib import suppress
from email.message import Message

from toolwire import SchemaError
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
    with suppress(LookupError, ValueError):
        return (
            "charset" not in media_type.lower()
            or codecs.lookup(charset_of(media_type)).name == "utf-8"
        )
    return True


def can_hold_structure(media_type: str) -> bool:
    """Whether an object may be written as JSON under this label."""
    return (
        "json" in essence(media_type)
        or "*" in media_type
        or essence(media_type) in ("", "text/plain", OCTETS)
    )


def content_of(owner: Node, document: Document) -> dict[str, Node]:
    """The media types that a parameter or a request body lists, each with its
    schema and encoding.
    """
    content = expect(owner.get("content"), dict, "content")
    return {str(name): document.resolve(media, "a media type") for name, media in content.items()}


def accepted_by(operation: Node, document: Document) -> str | None:
    """The `Accept` header for the responses of an operation.

    JSON is preferred, as a model reads it best.
    """
    offered = [
        name
        for name in dict.fromkeys(map(str, _success_types(operation, document)))
        if is_well_formed(name)
    ]
    preferred = [name for name in offered if is_json(name)] or offered
    return (
        ", ".join([*preferred, *(f"{name};q=0.9" for name in offered if name not in preferred)])
        or None
    )


def _success_types(operation: Node, document: Document) -> list[object]:
    # An operation can be called without knowing its responses, so a fault in one costs only its
    # media types.
    found: list[object] = []
    with suppress(SchemaError):
        if document.is_swagger:
            return expect(
                operation.get("produces", document.root.get("produces")), list, "produces"
            )
        responses = document.resolve(operation.get("responses"), "responses")
        successes = [each for status, each in responses.items() if str(status).startswith("2")]
        for response in successes or [responses.get("default")]:
            with suppress(SchemaError):
                found += expect(
                    document.resolve(response, "a response").get("content"), dict, "content"
                )
    return found
