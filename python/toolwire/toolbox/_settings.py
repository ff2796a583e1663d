"""The options of `create_llm_tools` that its tools share."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from toolwire._tags import ToolMeta
from toolwire.toolbox._operation import check_timeout
from toolwire.toolbox._workers import Workers

Hook = Callable[..., Any]
"""A user's sync or async function, whose first argument is the tool."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """`create_llm_tools` says what each option means, and has its exact type."""

    meta: Mapping[str, Any] = field(default_factory=dict)
    caller: Hook | None = None
    on_execute: tuple[Hook, ...] = ()
    on_error: tuple[Hook, ...] = ()
    result_formatter: Literal["mcp"] | Hook | None = None
    lax: bool = False
    middleware: tuple[Callable[..., Awaitable[Any]], ...] = ()
    timeout: float | None = None
    max_result_chars: int | None = None
    workers: Workers = field(default_factory=Workers)

    def __post_init__(self) -> None:
        formatter = self.result_formatter
        if not (formatter in (None, "mcp") or callable(formatter)):
            raise ValueError(
                f'result_formatter must be None, "mcp" or a callable, not {formatter!r}'
            )
        most = self.max_result_chars
        if most is not None and (type(most) is not int or most < 1):
            raise ValueError(f"max_result_chars must be None or a positive integer, not {most!r}")
        for each in self.middleware:
            if not callable(each):
                raise TypeError(
                    f"a middleware is an async function of (call, meta, proceed), not {each!r}"
                )
        check_timeout(self.timeout)

    def meta_for(self, meta: Mapping[str, Any] | None, call_id: str | None = None) -> ToolMeta:
        """A new dict for one call."""
        merged = ToolMeta(self.meta)
        if meta:
            merged.update(meta)
        if call_id is not None:
            merged["tool_call_id"] = call_id
        return merged
