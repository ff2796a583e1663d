"""The operations that a document lists."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from toolwire import SchemaError
from toolwire.toolbox._operation import Operation
from toolwire.toolbox._sources.openapi.document import Document, Node, expect

_METHODS = frozenset({"get", "put", "post", "delete", "options", "head", "patch", "trace", "query"})
_SHARED_FIELDS = frozenset({"summary", "description", "servers", "parameters"})
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


@dataclass(frozen=True, slots=True)
class Entry:
    """An operation as its document lists it, not yet read."""

    path: str
    method: str
    path_item: Node
    node: Node
    fault: str | None = None
    """Why it is already known to be unusable."""
    repeats_headers: bool = False
    """Whether its server reads a list from one header line for each item, whatever the document says."""
    header_charset: str = "utf-8"
    """How its server reads a header. No document says, so only that of an app is known."""

    @property
    def name(self) -> str:
        made_up = "_".join(re.findall(r"\w+", f"{self.method.lower()} {self.path}"))
        return str(self.node.get("operationId") or made_up)

    def operation(self, *, include_undescribed: bool) -> Operation:
        # A fault is reported through `skipped`, which lists described operations only.
        own = Operation.from_openapi(self.node or {"summary": self.fault})
        if own.text or not include_undescribed:
            return own
        shared = Operation.from_openapi(self.path_item)
        if not shared.text:
            shared = Operation.from_openapi({"summary": f"{self.name}: {self.method} {self.path}"})
        return replace(own, summary=shared.text, description=None, tool_description=None)


def entries_of(document: Document) -> Iterator[Entry]:
    paths = expect(document.root.get("paths"), dict, "paths")
    try:
        paths = document.resolve(paths, "paths")
    except SchemaError as error:
        yield Entry("paths", "", {}, {}, str(error))
        paths = {path: node for path, node in paths.items() if path != "$ref"}
    for path, node in paths.items():
        if not str(path).startswith("x-"):
            try:
                yield from _entries_at(str(path), document.resolve(node, "a path item"), document)
            except SchemaError as error:
                yield Entry(str(path), "", {}, {}, str(error))


def _entries_at(path: str, path_item: Node, document: Document) -> Iterator[Entry]:
    for key, node in path_item.items():
        if key in _METHODS:
            yield _entry(path, key.upper(), path_item, node, document)
        elif key == "additionalOperations":
            for method, each in expect(node, dict, key).items():
                yield _entry(path, str(method), path_item, each, document)
        elif isinstance(node, dict) and key not in _SHARED_FIELDS and not str(key).startswith("x-"):
            yield Entry(path, str(key), {}, {}, f"{key!r} is not a method or a field that a path item can have")


def _entry(path: str, method: str, path_item: Node, node: Any, document: Document) -> Entry:
    if not _TOKEN.fullmatch(method) or method.upper() == "CONNECT":
        return Entry(path, method, {}, {}, f"the method {method!r} cannot be sent")
    try:
        return Entry(path, method, path_item, document.resolve(node, "an operation"))
    except SchemaError as error:
        return Entry(path, method, {}, {}, str(error))
