"""Parameters and fields that the application or a framework supplies. A model never sees them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from toolwire._records.annotations import members_of, metadata_within, origin_of
from toolwire._tags import ToolMeta

# Base classes are matched by package and name, so that no framework is imported to recognise them.
_MARKERS = {
    ("langchain_core", "InjectedToolArg"): "LangChain",
    ("fastapi", "Depends"): "FastAPI",
    ("mcp", "Resolve"): "MCPServer",
}
_CONTEXTS = {
    ("langchain_core", "_DirectlyInjectedToolArg"): "LangChain",
    ("langgraph", "ToolRuntime"): "LangChain",
    ("langchain_core", "RunnableConfig"): "LangChain",
    ("langchain_core", "BaseCallbackManager"): "LangChain",
    ("langchain_core", "BaseRunManager"): "LangChain",
    ("pydantic_ai", "RunContext"): "Pydantic AI",
    ("agents", "RunContextWrapper"): "the Agents SDK",
    ("mcp", "Context"): "MCP",
    ("mcp", "ServerRequestContext"): "MCP",
}


class Supplier(NamedTuple):
    framework: str
    mark: Any
    """The context's class, or the marker in `Annotated` or in the default."""


def is_injected(annotation: object, marks: Iterable[Any]) -> bool:
    """`marks` are the metadata within `annotation`, and the default."""
    classes = _classes(annotation)
    return ToolMeta in classes or _supplier(classes, marks) is not None


def takes_meta(annotation: object) -> bool:
    return ToolMeta in _classes(annotation)


def supplier_of(annotation: object, default: object = None) -> Supplier | None:
    """The framework that marks a parameter as its own, if one does."""
    return _supplier(_classes(annotation), [*metadata_within(annotation), default])


def _supplier(classes: Iterable[type], marks: Iterable[Any]) -> Supplier | None:
    for mark in marks:
        if framework := _framework(mark if isinstance(mark, type) else type(mark), _MARKERS):
            return Supplier(framework, mark)
    for cls in classes:
        if framework := _framework(cls, _CONTEXTS):
            return Supplier(framework, cls)
    return None


def _classes(annotation: object) -> list[type]:
    """The class of the annotation, or of each member of its union."""
    origins = [origin_of(bare) for bare, _ in members_of(annotation)]
    return [origin for origin in origins if isinstance(origin, type)]


def _framework(cls: type, known: dict[tuple[str, str], str]) -> str | None:
    bases = ((str(base.__module__).partition(".")[0], base.__name__) for base in cls.__mro__)
    return next((known[base] for base in bases if base in known), None)
