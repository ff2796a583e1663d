"""Parameters that the application or a framework supplies, and that a model must not see or set."""

from collections.abc import Iterator
from typing import Any, NamedTuple, get_args, get_origin

from toolwire._declarations.annotations import is_union, unwrap
from toolwire._tags import ToolMeta

# Base classes are matched by package and name, so that no framework is imported to recognise them.
_MARKERS = {
    ("langchain_core", "InjectedToolArg"): "LangChain",
    ("fastapi", "Depends"): "FastAPI",
    ("mcp", "Resolve"): "MCPServer",
}
_CONTEXTS = {
    ("langchain_core", "_DirectlyInjectedToolArg"): "LangChain",
    ("langchain_core", "RunnableConfig"): "LangChain",
    ("pydantic_ai", "RunContext"): "Pydantic AI",
    ("agents", "RunContextWrapper"): "the Agents SDK",
    ("mcp", "Context"): "MCP",
    ("mcp", "ServerRequestContext"): "MCP",
}


class Supplier(NamedTuple):
    framework: str
    mark: Any
    """The context's class, or the marker in `Annotated` or in the default."""


def is_injected(annotation: Any, default: Any) -> bool:
    return takes_meta(annotation) or supplier_of(annotation, default) is not None


def takes_meta(annotation: Any) -> bool:
    return any(bare is ToolMeta for bare, _ in _alternatives(annotation))


def supplier_of(annotation: Any, default: Any = None) -> Supplier | None:
    """The framework that marks a parameter as its own, if one does."""
    for bare, metadata in _alternatives(annotation):
        for mark in (*metadata, default):
            if framework := _framework(mark if isinstance(mark, type) else type(mark), _MARKERS):
                return Supplier(framework, mark)
        if isinstance(cls := get_origin(bare) or bare, type) and (framework := _framework(cls, _CONTEXTS)):
            return Supplier(framework, cls)
    return None


def _alternatives(annotation: Any) -> Iterator[tuple[Any, list[Any]]]:
    """The annotation and each member of its union, with their metadata."""
    pending, seen = [annotation], []
    while pending:
        bare, metadata = unwrap(pending.pop())
        yield bare, metadata
        # A type alias can be a member of its own union.
        if is_union(bare) and bare not in seen:
            seen.append(bare)
            pending += get_args(bare)


def _framework(cls: type, known: dict[tuple[str, str], str]) -> str | None:
    bases = ((str(base.__module__).partition(".")[0], base.__name__) for base in cls.__mro__)
    return next((known[base] for base in bases if base in known), None)
