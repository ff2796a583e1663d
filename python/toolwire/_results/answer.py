"""The result of a call as the model reads it, before a provider's envelope."""

import json
from typing import Any

from toolwire._errors import ToolError, ValidationError
from toolwire._native import Answer
from toolwire._results.jsonable import Binary, jsonable
from toolwire._results.media import Media
from toolwire._results.redact import redact

MOST_ITEMS = 1_000_000
"""The most items that are taken from one generator."""


class Writer:
    """Writes the results of one return annotation."""

    def __init__(self, annotation: Any = Any) -> None:
        self._annotation = annotation

    def write(self, value: object, max_chars: int | None = None, /) -> Answer:
        return answer_of(self.redact(value))

    def redact(self, value: object) -> Any:
        return redact(value, self._annotation)

    def schema(self) -> dict[str, Any] | None:
        return None


def answer_for(result: object) -> Answer:
    if isinstance(result, ToolError | ValidationError):
        return answer_of(result, failed=True)
    return answer_of(redact(result, Any))


def answer_of(value: Any, *, failed: bool = False) -> Answer:
    """`value` is already safe to show: a redacted result, or an error written for the model."""
    parts = value if isinstance(value, list) else [value]
    if any(isinstance(part, Media) for part in parts):
        said = [{"media_type": p.media_type, "size": len(p.data)} if isinstance(p, Media) else p for p in parts]
        texts = [answer_of(each).text for each in said]
        pieces = [(p.media_type, p.data, t) if isinstance(p, Media) else t for p, t in zip(parts, texts, strict=True)]
        return Answer(answer_of(said if isinstance(value, list) else said[0]).text, True, False, pieces)
    data = jsonable(str(value) if failed and isinstance(value, Exception) else value)
    # Providers refuse a blank text block, so a blank string keeps its quotes.
    if isinstance(data, str) and data.strip():
        return Answer(data, False, failed)
    text = json.dumps(data, ensure_ascii=False)
    return Answer(text, True, failed, [(value.media_type, bytes(value), text)] if isinstance(value, Binary) else [])
