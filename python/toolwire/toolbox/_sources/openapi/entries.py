"""The operations that a document lists."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from toolwire import SchemaError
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
    """Whether its server reads a list from one header line for each item, whatever the document
    says.
    """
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
        yield Entry(section, "", {}, {}, str(error))
        paths = {path: node for path, node in paths.items() if path != "$ref"}
    for key in [*repeated_in(paths), *{section}.intersection(repeated_in(document.root))]:
        yield Entry(key, "", {}, {}, _REPEATED.format(key))
    for path, node in paths.items():
        if not str(path).startswith("x-"):
            try:
                entries = [*_entries_at(str(path), document.resolve(node, "a path item"), document)]
            except SchemaError as error:
                entries = [Entry(str(path), "", {}, {}, str(error))]
            # A path item may be empty, but a `$ref` or an operation's field shows that an operation
            # was meant.
            if not entries and (node or {}).keys() & {"$ref", "operationId"}:
                entries = [
                    Entry(str(path), "", {}, {}, "the path item has no method, such as get or post")
                ]
            yield from entries


def _entries_at(path: str, path_item: Node, document: Document) -> Iterator[Entry]:
    yield from (
        Entry(path, key, {}, {}, _REPEATED.format(key))
        for key in repeated_in(path_item)
        if key in _METHODS
    )
    path_item = document.with_prose(path_item)
    for key, node in path_item.items():
        if key in _METHODS:
            yield _entry(path, key.upper(), path_item, node, document)
        elif key == "additionalOperations":
            if not isinstance(node, dict | None):
                yield Entry(path, "", {}, {}, f"{key} must be an object, not {type(node).__name__}")
                continue
            for method, each in (node or {}).items():
                yield _entry(path, str(method), path_item, each, document)
        elif isinstance(node, dict) and key not in _SHARED_FIELDS and not str(key).startswith("x-"):
            yield Entry(
                path,
                str(key),
                {},
                {},
                f"{key!r} is not a method or a field that a path item can have",
            )


def _entry(path: str, method: str, path_item: Node, node: Any, document: Document) -> Entry:
    if not _TOKEN.fullmatch(method) or method.upper() == "CONNECT":
        return Entry(path, method, {}, {}, f"the method {method!r} cannot be sent")
    try:
        return Entry(
            path, method, path_item, document.with_prose(document.resolve(node, "an operation"))
        )
    except SchemaError as error:
        return Entry(path, method, {}, {}, str(error))
