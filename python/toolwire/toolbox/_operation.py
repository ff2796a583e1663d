"""What a handler says about itself, and `@operation`, with which a Python function says it."""

import functools
import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar, overload

from toolwire._errors import SchemaError
from toolwire.toolbox._names import is_portable

F = TypeVar("F", bound=Callable[..., Any])

_MARK = "__toolwire_operation__"
_SENTENCE_END = re.compile(r"[.!?]?[ \t\r]*(\n|$)|[.!?] ")
_ANNOTATIONS = {
    "title": str,
    "readOnlyHint": bool,
    "destructiveHint": bool,
    "idempotentHint": bool,
    "openWorldHint": bool,
}


@dataclass(frozen=True, slots=True)
class Operation:
    """The arguments of `operation`."""

    summary: str | None = None
    description: str | None = None
    tool_description: str | None = None
    tool_disable: bool = False
    success_message: str | None = None
    error_message: str | None = None
    include_response: bool = True
    name: str | None = None
    timeout: float | None = None
    annotations: Mapping[str, Any] = field(default_factory=dict)
    parameters: Any = None
    tags: frozenset[str] = frozenset()

    @property
    def text(self) -> str:
        """The description that the model reads; empty if there is none."""
        if self.tool_description:
            parts: list[str | None] = [self.tool_description]
        elif self.summary and _opens_with(self.description or "", self.summary):
            parts = [self.description]
        else:
            parts = [self.summary, self.description]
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
    *,
    name: str | None = None,
    timeout: float | None = None,
    annotations: object = None,
    parameters: object = None,
    tags: Iterable[str] = (),
) -> Callable[[F], F]: ...
def operation(
    summary: object = None,
    description: str | None = None,
    tool_description: str | None = None,
    tool_disable: bool = False,
    success_message: str | None = None,
    error_message: str | None = None,
    include_response: bool = True,
    *,
    name: str | None = None,
    timeout: float | None = None,
    annotations: object = None,
    parameters: object = None,
    tags: Iterable[str] = (),
) -> Any:
    """Offer a callable as a tool. It can still be called as before.

    Args:
        summary: The first line of what the model reads of the tool.
        description: The rest of it. Without either, the model reads the docstring.
        tool_description: Replaces both.
        tool_disable: True if the callable is no tool after all.
        success_message: Comes before the result, in MCP results.
        error_message: Comes before the error, likewise.
        include_response: False leaves the result out, likewise.
        name: The whole name of the tool, in place of `{module}_{handler}`.
        timeout: Seconds for one run of the handler, in place of the toolbox's.
        annotations: MCP's tool annotations, such as `{"readOnlyHint": True}`, or the SDK's
            `ToolAnnotations`.
        parameters: Any declaration of the arguments. The handler then gets the DTO as its first
            argument.
        tags: Your own labels, for `toolbox.filter` and middleware. The model never sees them.

    Raises:
        SchemaError: Some provider would reject `name`.
        ValueError: The time-out is not positive, or an annotation is unknown.
    """
    if name is not None and not is_portable(name):
        raise SchemaError(
            "a tool's name is up to 64 of A-Za-z0-9_- and starts with a letter or _, "
            f"unlike {name!r}"
        )
    check_timeout(timeout)
    function = None
    if not isinstance(summary, str | None):
        # It is used without brackets.
        function = summary
        summary = None
    details = Operation(
        summary=summary,
        description=description,
        tool_description=tool_description,
        tool_disable=tool_disable,
        success_message=success_message,
        error_message=error_message,
        include_response=include_response,
        name=name,
        timeout=timeout,
        annotations=_checked_annotations(annotations),
        parameters=parameters,
        tags=_checked_tags(tags),
    )
    if function is None:
        return functools.partial(_mark, details)
    return _mark(details, function)


def check_timeout(timeout: object) -> None:
    if timeout is not None and not (isinstance(timeout, int | float) and timeout > 0):
        raise ValueError(f"timeout must be None or a positive number of seconds, not {timeout!r}")


def operation_of(member: object) -> Operation | None:
    """What `@operation` recorded on a function or method, if anything."""
    found = inspect.getattr_static(_underlying(member), _MARK, None)
    return found if isinstance(found, Operation) else None


def _checked_annotations(given: Any) -> dict[str, Any]:
    """A misspelt hint is refused, as middleware may decide by it which calls need approval."""
    if hasattr(given, "model_dump"):
        given = given.model_dump(by_alias=True)
    annotations = {key: value for key, value in (given or {}).items() if value is not None}
    for key, value in annotations.items():
        if key not in _ANNOTATIONS:
            raise ValueError(
                f"there is no annotation {key!r}; choose from {', '.join(_ANNOTATIONS)}"
            )
        if not isinstance(value, _ANNOTATIONS[key]):
            raise TypeError(
                f"the annotation {key} is a {_ANNOTATIONS[key].__name__}, not {value!r}"
            )
    return annotations


def _checked_tags(given: Iterable[str]) -> frozenset[str]:
    """A lone string is one tag, and not its letters."""
    if isinstance(given, str):
        given = [given]
    tags = frozenset(given)
    for tag in tags:
        if not isinstance(tag, str):
            raise TypeError(f"a tag is a string, not {tag!r}")
    return tags


def _opens_with(description: str, summary: str) -> bool:
    """Whether the first sentence or line of `description` is `summary`."""
    said = summary.strip().rstrip(".").casefold()
    text = description.strip().casefold()
    return text.startswith(said) and _SENTENCE_END.match(text, len(said)) is not None


def _mark(details: Operation, function: object) -> Any:
    if inspect.ismethod(function):
        # A bound method holds no attributes, and marking its function would mark it for every
        # instance.
        function = functools.wraps(function)(functools.partial(function))
    setattr(_underlying(function), _MARK, details)
    return function


def _underlying(member: object) -> object:
    if isinstance(member, staticmethod | classmethod) or inspect.ismethod(member):
        return member.__func__
    return member
