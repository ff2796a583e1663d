"""An image, a document or a recording, as a result."""

import json
from base64 import b64decode
from dataclasses import dataclass
from typing import Any

from toolwire._records import is_subclass


@dataclass(frozen=True, slots=True)
class Media:
    """An image, a document or other binary content in a tool's result.

    Return it alone or in a list with text, and the model gets the provider's own block for it.

    Args:
        data: The content, not encoded.
        media_type: Such as "image/png" or "application/pdf".
    """

    __module__ = "toolwire"

    data: bytes
    media_type: str

    def __post_init__(self) -> None:
        if not isinstance(self.data, bytes | bytearray | memoryview):
            raise TypeError(f"the data of Media is bytes, not {type(self.data).__name__}")
        if not isinstance(self.media_type, str) or "/" not in self.media_type:
            raise ValueError(f'a media type looks like "image/png", not {self.media_type!r}')
        object.__setattr__(self, "data", bytes(self.data))

    def __repr__(self) -> str:
        return f"<Media {self.media_type}, {len(self.data):,} bytes>"


class Binary(bytes):
    """The body of an HTTP response that is not text."""

    media_type = "application/octet-stream"


def description(media: Media | Binary) -> tuple[str, bytes, str]:
    """The bare type, the data, and the JSON text for a model that cannot be given the data."""
    media_type = media.media_type.partition(";")[0].strip().lower()
    data = media.data if isinstance(media, Media) else bytes(media)
    text = json.dumps({"media_type": media_type, "size": len(data)}, ensure_ascii=False)
    return media_type, data, text


def is_mcp_block(kind: type) -> bool:
    blocks = ("TextContent", "ImageContent", "AudioContent", "EmbeddedResource")
    return is_subclass(kind, "mcp_types", *blocks)


def from_mcp(block: Any) -> Media | str:
    content = getattr(block, "resource", block)
    if isinstance(text := getattr(content, "text", None), str):
        return text
    return Media(
        b64decode(getattr(content, "blob", None) or content.data),
        content.mime_type or Binary.media_type,
    )
