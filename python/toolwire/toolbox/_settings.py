"""The options of `create_llm_tools` that its tools share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from toolwire._tags import ToolMeta
from toolwire.toolbox._call import Middleware
from toolwire.toolbox._operation import check_timeout

if TYPE_CHECKING:
    from toolwire.toolbox._tool import Tool

Hook = Callable[["Tool", Any], Any]


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    meta: Mapping[str, Any] = field(default_factory=dict)
    caller: "Callable[[Tool, Any, ToolMeta], Any] | None" = None
    on_execute: tuple[Hook, ...] = ()
    on_error: tuple[Hook, ...] = ()
    result_formatter: Literal["mcp"] | Hook | None = None
    lax: bool = False
    middleware: tuple[Middleware, ...] = ()
    timeout: float | None = None
    max_result_chars: int | None = None

    def __post_init__(self) -> None:
        formatter, most = self.result_formatter, self.max_result_chars
        if not (formatter in (None, "mcp") or callable(formatter)):
            raise ValueError(
                f'result_formatter must be None, "mcp" or a callable, not {formatter!r}'
            )
        if most is not None and (type(most) is not int or most < 1):
            raise ValueError(f"max_result_chars must be None or a positive integer, not {most!r}")
        for each in self.middleware:
            if not callable(each):
                raise TypeError(
                    f"a middleware is an async function of (call, meta, proceed), not {each!r}"
                )
        check_timeout(self.timeout)

    def meta_for(self, meta: Mapping[str, Any] | None, call_id: str | None) -> ToolMeta:
        """A new dict for one call."""
        merged = ToolMeta(self.meta)
        if meta:
            merged.update(meta)
        if call_id is not None:
            merged["tool_call_id"] = call_id
        return merged
