"""The operations that a document lists."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from toolwire._errors import SchemaError
from toolwire.toolbox._operation import Operation
from toolwire.toolbox._sources.openapi.document import Document, Node, expect
from toolwire.toolbox._sources.openapi.repeats import repeated_in

_METHODS = frozenset({"get", "put", "post", "delete", "options", "head", "patch", "trace", "query"})
_SHARED_FIELDS = frozenset({"summary", "description", "servers", "parameters"})
_REPEATED = "{!r} is written more than once, and only the last is read"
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
    """Whether its server reads a list from one header line for each item."""
    header_charset: str = "ascii"
    """How its server reads a header. Servers differ beyond ASCII, and no document says how."""

    @classmethod
    def broken(cls, path: str, method: str, fault: str) -> Self:
        return cls(path, method, {}, {}, fault)

    @property
    def name(self) -> str:
        if given := self.node.get("operationId"):
            return str(given)
        return "_".join(re.findall(r"\w+", f"{self.method.lower()} {self.path}"))

    @property
    def template(self) -> str:
        """The path without a query, and without the fragment that tells two operations apart."""
        return self.path.partition("#")[0].partition("?")[0]

    @property
    def query(self) -> str:
        """The query that is written into the path."""
        return self.path.partition("#")[0].partition("?")[2]

    def operation(self, *, include_undescribed: bool) -> Operation:
        # A fault is reported through `skipped`, which lists described operations only.
        own = _operation_in(self.node or {"summary": self.fault})
        if own.text or not include_undescribed:
            return own
        shared = _operation_in(self.path_item)
        if not shared.text:
            shared = _operation_in({"summary": f"{self.name}: {self.method} {self.path}"})
        return replace(own, summary=shared.text, description=None, tool_description=None)


def _operation_in(node: Node) -> Operation:
    """What an operation or a path item says of its tool, also in `x-tool-*` attributes."""

    def text(key: str) -> str | None:
        if node.get(key) is None:
            return None
        # JSON can hold a lone surrogate, which UTF-8 cannot encode.
        return str(node[key]).encode(errors="replace").decode()

    tags = node.get("tags")
    if not isinstance(tags, list):
        tags = []
    return Operation(
        summary=text("summary"),
        description=text("description"),
        tool_description=text("x-tool-description"),
        tool_disable=bool(node.get("x-tool-disable")),
        success_message=text("x-tool-successMessage"),
        error_message=text("x-tool-errorMessage"),
        include_response=bool(node.get("x-tool-includeResponse", True)),
        tags=frozenset(tag for tag in tags if isinstance(tag, str)),
    )


def entries_of(document: Document) -> list[Entry]:
    """Those with a fault come last, so that they take no name from an operation that works."""
    entries = [*_entries_in("paths", document)]
    for entry in _entries_in("x-ms-paths", document):
        entries.append(replace(entry, fault="the operations in x-ms-paths are not supported"))
    return sorted(entries, key=lambda entry: entry.fault is not None)


def _entries_in(section: str, document: Document) -> Iterator[Entry]:
    paths = expect(document.root.get(section), dict, section)
    try:
        paths = document.resolve(paths, section)
    except SchemaError as error:
        yield Entry.broken(section, "", str(error))
        paths = {path: node for path, node in paths.items() if path != "$ref"}
    for path in repeated_in(paths):
        yield Entry.broken(path, "", _REPEATED.format(path))
    if section in repeated_in(document.root):
        yield Entry.broken(section, "", _REPEATED.format(section))
    for path, node in paths.items():
        if not str(path).startswith("x-"):
            yield from _entries_at(str(path), node, document)


def _entries_at(path: str, node: Node | None, document: Document) -> list[Entry]:
    try:
        entries = list(_operations_of(path, document.resolve(node, "a path item"), document))
    except SchemaError as error:
        return [Entry.broken(path, "", str(error))]
    # A path item may be empty, but these keys show that an operation was meant.
    if not entries and node and node.keys() & {"$ref", "operationId"}:
        return [Entry.broken(path, "", "the path item has no method, such as get or post")]
    return entries


def _operations_of(path: str, path_item: Node, document: Document) -> Iterator[Entry]:
    for key in repeated_in(path_item):
        if key in _METHODS:
            yield Entry.broken(path, key, _REPEATED.format(key))
    path_item = document.with_prose(path_item)
    for key, node in path_item.items():
        if key in _METHODS:
            yield _entry(path, key.upper(), path_item, node, document)
        elif key == "additionalOperations" and isinstance(node, dict):
            for method, each in node.items():
                yield _entry(path, str(method), path_item, each, document)
        elif key == "additionalOperations" and node is not None:
            yield Entry.broken(path, "", f"{key} must be an object, not {type(node).__name__}")
        elif isinstance(node, dict) and key not in _SHARED_FIELDS and not str(key).startswith("x-"):
            fault = f"{key!r} is not a method or a field that a path item can have"
            yield Entry.broken(path, str(key), fault)


def _entry(path: str, method: str, path_item: Node, node: object, document: Document) -> Entry:
    if not _TOKEN.fullmatch(method) or method.upper() == "CONNECT":
        return Entry.broken(path, method, f"the method {method!r} cannot be sent")
    try:
        operation = document.with_prose(document.resolve(node, "an operation"))
    except SchemaError as error:
        return Entry.broken(path, method, str(error))
    return Entry(path, method, path_item, operation)
