"""An OpenAPI document: reading it, and following its references."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote, urljoin

from toolwire import SchemaError
from toolwire.toolbox._sources.openapi.files import FilePath, Folder, Reference, read
from toolwire.toolbox._sources.openapi.limits import MAX_DEPTH, check_limits

T = TypeVar("T")
Node = dict[str, Any]
Source = FilePath | Mapping[str, Any]

logger = logging.getLogger("toolwire")
_PROSE = ("summary", "description", "title", "x-tool-description")


class Address(NamedTuple):
    """Where a reference leads, however it is spelt."""

    file: Path | None
    """None for the main document."""
    pointer: str

    @property
    def name(self) -> str:
        return self.pointer.rpartition("/")[2] or (self.file.stem if self.file else "")


class Document:
    def __init__(self, source: Source, root: FilePath | None = None) -> None:
        """References may reach the files inside the folder `root`.

        Without it, no other file is read.
        """
        if isinstance(source, str) and source.startswith(("http://", "https://")):
            raise SchemaError(
                "a document is never fetched from a URL: download it, and pass its path or its data"
            )
        path, data = (
            (None, dict(source))
            if isinstance(source, Mapping)
            else (Path(source), read(Path(source)))
        )
        if not isinstance(data, dict) or not data.keys() & {"openapi", "swagger"}:
            raise SchemaError('not an OpenAPI document: it has no "openapi" or "swagger" key')
        size = check_limits(data)
        version = str(data.get("openapi") or data.get("swagger"))
        if not version.startswith(("2", "3")):
            raise SchemaError(f"OpenAPI {version[:20]} is not supported; 2.0, 3.0, 3.1 and 3.2 are")
        self.root: Node = data
        self.is_swagger = version.startswith("2")
        self.has_json_schema = not version.startswith(("2", "3.0"))
        """Whether its schemas are JSON Schema 2020-12, rather than OpenAPI's older variant."""
        self.is_3_2 = version.startswith("3.2")
        self._folder = None if root is None else Folder(root, path, data, size)
        self._targets: dict[tuple[Path | None, str], Any] = {}
        self._anchors: dict[Path | None, dict[str, list[Node]]] = {}
        self._has_warned = False

    def address(self, reference: Any) -> Address:
        if not isinstance(reference, str):
            raise SchemaError(f"a $ref must be a string, not {type(reference).__name__}")
        name, _, fragment = reference.partition("#")
        if name and self._is_own_uri(name, reference):
            return Address(None, unquote(fragment))
        if self._folder is not None:
            file = self._folder.locate(reference)
            return Address(None if file == self._folder.main else file, unquote(fragment))
        if name:
            raise SchemaError(
                f"the $ref {reference!r} points outside the document; "
                "pass root= (--root on the command line) to let it reach the files inside a folder"
            )
        return Address(None, unquote(fragment))

    def target(self, reference: Any) -> Any:
        """What a `$ref` points to."""
        return self._target(reference, 0)

    def resolve(self, node: Any, what: str) -> Node:
        """An object that may be a reference, with what stands beside the reference laid over it."""
        for _ in range(MAX_DEPTH):
            if "$ref" not in (found := expect(node, dict, what)):
                return found
            siblings = {key: value for key, value in found.items() if key != "$ref"}
            target = expect(self.target(found["$ref"]), dict, what)
            node = target | siblings if siblings else target
        raise SchemaError(f"the $ref of {what} is circular")

    def with_prose(self, node: Node) -> Node:
        """`node` with the text of a description that is a `$ref`, which OpenAPI lacks but its
        bundlers read.
        """
        for key in _PROSE:
            if isinstance(link := node.get(key), dict) and "$ref" in link:
                try:
                    node = node | {key: self._prose(link["$ref"])}
                except SchemaError as error:  # A call works without it.
                    node = {name: value for name, value in node.items() if name != key}
                    level = logging.DEBUG if self._has_warned else logging.WARNING
                    logger.log(level, "a %s is left out: %s", key, error)
                    self._has_warned = True
        return node

    def server_of(self, *owners: Node) -> str | None:
        """The absolute URL of the first of `owners` that names a server, else of the document's."""
        if self.is_swagger:
            schemes = self.root.get("schemes") or ["https"]
            scheme = "https" if "https" in schemes else "http"
            return (
                f"{scheme}://{host}{self.root.get('basePath') or ''}"
                if (host := self.root.get("host"))
                else None
            )
        for owner in (*owners, self.root):
            for server in expect(owner.get("servers"), list, "servers")[:1]:
                url = str(expect(server, dict, "a server").get("url"))
                for name, variable in expect(
                    server.get("variables"), dict, "server variables"
                ).items():
                    url = url.replace(
                        f"{{{name}}}",
                        str(expect(variable, dict, "a server variable").get("default")),
                    )
                return url if url.startswith(("http://", "https://")) else None
        return None

    @cached_property
    def api_keys(self) -> frozenset[tuple[str, str]]:
        """The location and lower-case name of each parameter that a security scheme takes its key
        from.

        Raises `SchemaError` if they are not all known.
        """
        try:
            keys = [scheme for scheme in self._security_schemes() if scheme.get("type") == "apiKey"]
        except SchemaError as error:
            raise SchemaError(
                f"a security scheme cannot be read, so any parameter may be its key: {error}"
            ) from None
        return frozenset((str(key.get("in")), str(key.get("name")).lower()) for key in keys)

    def _security_schemes(self) -> list[Node]:
        def resolved(node: Any) -> Node:
            return (
                self.resolve(node, "a security scheme") if isinstance(node, dict) else {}
            )  # It names no key.

        schemes = self.root.get("securityDefinitions") or resolved(self.root.get("components")).get(
            "securitySchemes"
        )
        return [*map(resolved, resolved(schemes).values())]

    def _prose(self, reference: Any) -> str:
        file, pointer = self.address(reference)
        text = (
            self._folder.text(file)
            if self._folder and file and not pointer
            else self.target(reference)
        )
        if not isinstance(text, str):
            raise SchemaError(f"the $ref {reference!r} points to no text")
        return text

    def _is_own_uri(self, name: str, reference: str) -> bool:
        """OpenAPI 3.2 lets a document give itself a URI, and refer to itself by it."""
        if isinstance(own := self.root.get("$self"), str):
            place = (
                self._folder.url_of(reference.file)
                if self._folder and isinstance(reference, Reference)
                else ""
            )
            with suppress(ValueError):
                return urljoin(urljoin(own, place), name) == own
        return False

    def _target(self, reference: Any, depth: int) -> Any:
        spelling = getattr(reference, "file", None), reference
        if isinstance(reference, str) and spelling in self._targets:
            return self._targets[spelling]
        address = self.address(reference)
        node: Any = (
            self._folder.content(address.file) if self._folder and address.file else self.root
        )
        anchor, *tokens = address.pointer.split("/")
        try:
            if anchor:
                node = self._anchored(address, node)
            for token in tokens:
                key = token.replace("~1", "/").replace("~0", "~")
                # A split document often has a whole section, such as `schemas`, in another file.
                while (
                    isinstance(node, dict)
                    and key not in node
                    and "$ref" in node
                    and depth < MAX_DEPTH
                ):
                    depth += 1
                    node = self._target(node["$ref"], depth)
                node = node[int(key) if isinstance(node, list) else key]
        except SchemaError:
            raise
        except (LookupError, TypeError, ValueError):
            raise SchemaError(
                f"the $ref {reference!r} points to nothing in {address.file or 'the document'}"
            ) from None
        self._targets[spelling] = node
        return node

    def _anchored(self, address: Address, content: Any) -> Node:
        if address.file not in self._anchors:
            self._anchors[address.file] = _anchors_in(content)
        first, *others = self._anchors[address.file][address.pointer]
        if others:
            raise SchemaError(f"more than one schema has the $anchor {address.pointer!r}")
        return first


def _anchors_in(content: Any) -> dict[str, list[Node]]:
    anchors: dict[str, list[Node]] = {}
    pending, seen = [content], set()
    while pending:
        if isinstance(node := pending.pop(), dict | list) and id(node) not in seen:
            seen.add(id(node))
            pending += node.values() if isinstance(node, dict) else node
            if isinstance(node, dict) and isinstance(
                name := node.get("$anchor", node.get("$dynamicAnchor")), str
            ):
                anchors.setdefault(name, []).append(node)
    return anchors


def expect(value: Any, kind: type[T], what: str) -> T:
    """`value`, which must be of the given kind; an empty one if it is absent."""
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise SchemaError(
            f"{what} must be {'an object' if kind is dict else 'a list'}, "
            f"not {type(value).__name__}"
        )
    return value
