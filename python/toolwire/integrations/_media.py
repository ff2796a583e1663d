"""The media in a reply, as the frameworks pass them to a model."""

import json
from base64 import b64encode
from mimetypes import guess_extension

from toolwire.toolbox import Media, Reply

_SHOWN_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf")
"""Any other type in a tool's result makes the provider refuse the request."""


def shown_parts(reply: Reply) -> list[str | Media]:
    """The reply's text and media, where it has media that a model takes; else nothing."""
    parts = [_shown(part) for part in reply.parts]
    if all(isinstance(part, str) for part in parts):
        return []
    return parts


def _shown(part: str | Media) -> str | Media:
    """Media that models do not take are described."""
    if isinstance(part, str) or part.media_type in _SHOWN_TYPES:
        return part
    return json.dumps({"media_type": part.media_type, "size": len(part.data)})


def base64_of(media: Media) -> str:
    return b64encode(media.data).decode()


def file_name(media: Media) -> str:
    """OpenAI refuses a document that has no file name."""
    return f"result{guess_extension(media.media_type) or ''}"
