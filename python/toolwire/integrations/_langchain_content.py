"""A reply as the content of LangChain's `ToolMessage`."""

from typing import Any

from toolwire.integrations._media import base64_of, file_name, shown_parts
from toolwire.toolbox import Media, Reply

_MEDIA_KEYS = {"base64", "url", "file_id", "image_url", "source", "data", "file"}
_DETAIL_KEYS = {"mime_type", "detail", "filename", "extras", "metadata", "source_type"}
_BLOCK_KEYS = {"type", "id", "text"} | _MEDIA_KEYS | _DETAIL_KEYS


def content_of(reply: Reply, is_foreign: bool = False) -> str | list[Any]:
    """Blocks if the reply has media, and else text. A server's data is never taken for blocks."""
    if parts := shown_parts(reply):
        return [_block(part) for part in parts]
    # Any other list goes as text, because LangChain would take its strings for content blocks.
    if not is_foreign and reply.text.startswith("["):
        data = reply.data
        if isinstance(data, list) and _shows_media(data):
            return data
    return reply.text


def _block(part: str | Media) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    block = {"base64": base64_of(part), "mime_type": part.media_type}
    if part.media_type.startswith("image/"):
        return {"type": "image", **block}
    return {"type": "file", **block, "extras": {"filename": file_name(part)}}


def _shows_media(items: list[object]) -> bool:
    """Whether a handler wrote LangChain's own content blocks, with an image or a file in them."""
    media = []
    for item in items:
        if isinstance(item, str):
            continue
        if not (isinstance(item, dict) and item.keys() <= _BLOCK_KEYS):
            return False
        if item.get("type") != "text":
            media.append(item)
    return bool(media) and all(map(_is_media, media))


def _is_media(block: dict[str, object]) -> bool:
    return block.get("type") in ("image", "image_url", "file") and not _MEDIA_KEYS.isdisjoint(block)
