"""The result of a call as the model reads it, before a provider's envelope."""

import json
from typing import Any

from toolwire._errors import ToolError, ValidationError
from toolwire._native import Answer
from toolwire._results.jsonable import Binary, jsonable
from toolwire._results.redact import redact


def answer_for(result: object) -> Answer:
    if isinstance(result, ToolError | ValidationError):
        return answer_of(result, failed=True)
    return answer_of(redact(result, Any))


def answer_of(value: Any, *, failed: bool = False) -> Answer:
    """`value` is already safe to show: a redacted result, or an error written for the model."""
    data = jsonable(str(value) if failed and isinstance(value, Exception) else value)
    # Providers refuse a blank text block, so a blank string keeps its quotes.
    if isinstance(data, str) and data.strip():
        return Answer(data, False, failed)
    text = json.dumps(data, ensure_ascii=False)
    return Answer(text, True, failed, [(value.media_type, bytes(value), text)] if isinstance(value, Binary) else [])
