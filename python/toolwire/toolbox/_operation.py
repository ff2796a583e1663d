"""What a handler says about itself: `@operation` in Python, the `x-tool-*` attributes in OpenAPI."""

import functools
import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeVar, overload

F = TypeVar("F", bound=Callable[..., Any])

_MARK = "__toolwire_operation__"
_SENTENCE_END = re.compile(r"[.!?]?[ \t\r]*(\n|$)|[.!?] ")


@dataclass(frozen=True, slots=True)
class Operation:
    summary: str | None = None
    description: str | None = None
    tool_description: str | None = None
    tool_disable: bool = False
    success_message: str | None = None
    error_message: str | None = None
    include_response: bool = True

    @classmethod
    def from_openapi(cls, node: Mapping[str, Any]) -> Self:
        def text(key: str) -> str | None:
            # JSON can hold half of an emoji, which no request can carry.
            return None if node.get(key) is None else str(node[key]).encode(errors="replace").decode()

        return cls(
            text("summary"),
            text("description"),
            text("x-tool-description"),
            bool(node.get("x-tool-disable")),
            text("x-tool-successMessage"),
            text("x-tool-errorMessage"),
            bool(node.get("x-tool-includeResponse", True)),
        )

    @property
    def text(self) -> str:
        """The description that the model reads; empty if there is none."""
        parts = [self.tool_description] if self.tool_description else [self.summary, self.description]
        if not self.tool_description and self.summary and _opens_with(self.description or "", self.summary):
            parts = [self.description]
        return "\n".join(part for part in parts if part and not part.isspace())


@overload
def operation(summary: F, /) -> F: ...
@overload
def operation(
    summary: str | None = None,
    description: str | None = None,
    tool_description: str | None = None,
    tool_disable: bool = False,
    success_message: str | None = None,
    error_message: str | None = None,
    include_response: bool = True,
) -> Callable[[F], F]: ...
def operation(
    summary: Any = None,
    description: str | None = None,
    tool_description: str | None = None,
    tool_disable: bool = False,
    success_message: str | None = None,
    error_message: str | None = None,
    include_response: bool = True,
) -> Any:
    """Offer a callable as a tool. It can still be called as before.

    The model reads `tool_description`, else `summary` and `description`, else the docstring. `success_message`,
    `error_message` and `include_response` shape MCP results.
    """
    if not isinstance(summary, str | None):
        return _mark(Operation(), summary)
    details = Operation(
        summary, description, tool_description, tool_disable, success_message, error_message, include_response
    )
    return functools.partial(_mark, details)


def operation_of(member: object) -> Operation | None:
    """What `@operation` recorded on a function or method, if anything."""
    found = inspect.getattr_static(_underlying(member), _MARK, None)
    return found if isinstance(found, Operation) else None


def _opens_with(description: str, summary: str) -> bool:
    """Whether the first sentence or line of `description` is `summary`."""
    said, text = summary.strip().rstrip(".").casefold(), description.strip().casefold()
    return text.startswith(said) and _SENTENCE_END.match(text, len(said)) is not None


def _mark(details: Operation, function: Any) -> Any:
    if inspect.ismethod(function):
        # A bound method holds no attributes, and marking its function would mark it for every instance.
        function = functools.wraps(function)(functools.partial(function))
    setattr(_underlying(function), _MARK, details)
    return function


def _underlying(member: object) -> object:
    return member.__func__ if isinstance(member, staticmethod | classmethod) or inspect.ismethod(member) else member
