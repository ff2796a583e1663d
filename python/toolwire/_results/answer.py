"""The result of a call as the model reads it, before a provider's envelope."""

import json
from dataclasses import dataclass
from typing import Any, Self

from toolwire._results.jsonable import Binary, jsonable


@dataclass(frozen=True, slots=True)
class Answer:
    data: Any
    """Plain JSON data."""
    text: str
    failed: bool = False
    binary: Binary | None = None

    @classmethod
    def of(cls, value: Any, *, failed: bool = False) -> Self:
        """`value` is already safe to show: a redacted result, or an error written for the model."""
        data = jsonable(str(value) if failed and isinstance(value, Exception) else value)
        # Providers refuse a blank text block, so a blank string keeps its quotes.
        text = data if isinstance(data, str) and data.strip() else json.dumps(data, ensure_ascii=False)
        return cls(data, text, failed, value if isinstance(value, Binary) else None)
