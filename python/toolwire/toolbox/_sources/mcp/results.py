"""The result of an MCP tool as a plain value, in which everything that it says stands once."""

import json
from base64 import b64decode
from copy import deepcopy
from typing import Any

import mcp_types as types
from pydantic import BaseModel

from toolwire._results import Media


def value_of(result: types.CallToolResult) -> Any:
    """The value of a result. It shares nothing with the result, which may be passed on whole."""
    parts = [_part_of(block) for block in result.content]
    if result.structured_content is not None:
        parts = _with_structured(parts, deepcopy(result.structured_content))
    if not parts:
        return None
    if len(parts) == 1:
        return parts[0]
    if all(isinstance(part, str) for part in parts):
        return "\n".join(parts)
    return parts


def failure_text(result: types.CallToolResult) -> str:
    """What a result with `isError` says, without its media."""
    value = value_of(result)
    parts = value if isinstance(value, list) else [value]
    lines = []
    for part in parts:
        if isinstance(part, str):
            lines.append(part)
        elif part is not None and not isinstance(part, Media):
            lines.append(json.dumps(part, ensure_ascii=False))
    return "\n".join(lines) or "The tool failed."


def _with_structured(parts: list[Any], structured: object) -> list[Any]:
    """Adds structured content, in place of the text that only repeats it."""
    readings = [structured]
    # The official SDK wraps a value that is no object.
    if isinstance(structured, dict) and structured.keys() == {"result"}:
        readings.append(structured["result"])
    for value in readings:
        if _spell_out(parts, value):
            return [value]
        others = [part for part in parts if not _says(part, value)]
        if len(others) < len(parts):
            return [*others, value]
    return [*parts, structured]


def _spell_out(parts: list[Any], value: object) -> bool:
    """Whether `parts` are `value` as the official SDK writes it: lists flattened, and no null."""
    pending = [value]
    matched = 0
    while pending:
        item = pending.pop()
        if matched < len(parts) and _says(parts[matched], item):
            matched += 1
        elif isinstance(item, list):
            pending += reversed(item)
        elif item is not None:
            return False
    return matched == len(parts)


def _says(part: object, value: object) -> bool:
    """Whether `part` is `value` as text or as JSON text."""
    if not isinstance(part, str):
        return False
    try:
        return bool(part == value or json.loads(part) == value)
    except (ValueError, RecursionError):
        return False


def _part_of(block: types.ContentBlock) -> Any:
    match block:
        case types.TextContent():
            return block.text
        case types.ImageContent() | types.AudioContent():
            return Media(b64decode(block.data), block.mime_type)
        case types.EmbeddedResource(resource=types.BlobResourceContents() as blob):
            return Media(b64decode(blob.blob), blob.mime_type or "application/octet-stream")
        case types.EmbeddedResource():
            return _fields_of(block.resource)
        case _:
            return _fields_of(block)


def _fields_of(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True, exclude={"meta"})
