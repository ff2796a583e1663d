"""An OpenAPI document: reading it, and following its references."""

import logging
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote, urljoin

from toolwire._errors import SchemaError
from toolwire.toolbox._sources.openapi.files import FilePath, Folder, Reference, parse, read
from toolwire.toolbox._sources.openapi.limits import MAX_DEPTH, check_limits

T = TypeVar("T")
Node = dict[str, Any]
DocumentLike = FilePath | bytes | Mapping[str, Any]

logger = logging.getLogger("toolwire")
_PROSE = ("summary", "description", "title", "x-tool-description")


class Address(NamedTuple):
    """Where a reference leads, however it is spelt."""

    file: Path | None
    """None for the main document."""
    pointer: str

    @property
    def name(self) -> str:
        if last := self.pointer.rpartition("/")[2]:
            return last
        return self.file.stem if self.file else ""


class Document:
    """A document, with the files inside the folder `root` that its references reach.

    Without `root`, no other file is read.
    """

    def __init__(self, source: DocumentLike, root: FilePath | None = None) -> None:
        if isinstance(source, str) and source.startswith(("http://", "https://")):
            raise SchemaError(
                "a document is never fetched from a URL: download it, and pass its path or its data"
            )
        path = None
        if isinstance(source, Mapping):
            data = dict(source)
        elif isinstance(source, bytes):
            data = parse(source, "the document", is_json=False)
        else:
            path = Path(source)
            data = read(path)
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

    def address(self, reference: object) -> Address:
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

    def target(self, reference: object) -> Any:
        """What a `$ref` points to."""
        return self._target(reference, 0)

    def resolve(self, node: object, what: str) -> Node:
        """An object that may be a reference, with what stands beside the reference laid over it."""
        for _ in range(MAX_DEPTH):
            found = expect(node, dict, what)
            if "$ref" not in found:
                return found
            siblings = {key: value for key, value in found.items() if key != "$ref"}
            target = expect(self.target(found["$ref"]), dict, what)
            node = target | siblings if siblings else target
        raise SchemaError(f"the $ref of {what} is circular")

    def with_prose(self, node: Node) -> Node:
        """`node` with the text of each description that is a `$ref`, as bundlers read it."""
        for key in _PROSE:
            link = node.get(key)
            if not isinstance(link, dict) or "$ref" not in link:
                continue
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
            return _swagger_url(self.root)
        for owner in (*owners, self.root):
            if servers := expect(owner.get("servers"), list, "servers"):
                return _server_url(expect(servers[0], dict, "a server"))
        return None

    @cached_property
    def api_keys(self) -> frozenset[tuple[str, str]]:
        """The location and the lower-case name of each key of a security scheme.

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
        def resolved(node: object) -> Node:
            # What is no object names no key.
            return self.resolve(node, "a security scheme") if isinstance(node, dict) else {}

        schemes = self.root.get("securityDefinitions")
        if not schemes:
            schemes = resolved(self.root.get("components")).get("securitySchemes")
        return [resolved(scheme) for scheme in resolved(schemes).values()]

    def _prose(self, reference: object) -> str:
        file, pointer = self.address(reference)
        if self._folder and file and not pointer:
            return self._folder.text(file)
        text = self.target(reference)
        if not isinstance(text, str):
            raise SchemaError(f"the $ref {reference!r} points to no text")
        return text

    def _is_own_uri(self, name: str, reference: str) -> bool:
        """OpenAPI 3.2 lets a document give itself a URI, and refer to itself by it."""
        own = self.root.get("$self")
        if not isinstance(own, str):
            return False
        place = ""
        if self._folder and isinstance(reference, Reference):
            place = self._folder.url_of(reference.file)
        try:
            return urljoin(urljoin(own, place), name) == own
        except ValueError:
            return False

    def _target(self, reference: Any, depth: int) -> Any:
        spelling = (getattr(reference, "file", None), reference)
        if isinstance(reference, str) and spelling in self._targets:
            return self._targets[spelling]
        address = self.address(reference)
        node: Any = self.root
        if self._folder and address.file:
            node = self._folder.content(address.file)
        anchor, *tokens = address.pointer.split("/")
        try:
            if anchor:
                node = self._anchored(address, node)
            for token in tokens:
                key = token.replace("~1", "/").replace("~0", "~")
                # A split document often has a whole section, such as `schemas`, in another file.
                while _stands_for_another(node, key) and depth < MAX_DEPTH:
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

    def _anchored(self, address: Address, content: object) -> Node:
        if address.file not in self._anchors:
            self._anchors[address.file] = _anchors_in(content)
        first, *others = self._anchors[address.file][address.pointer]
        if others:
            raise SchemaError(f"more than one schema has the $anchor {address.pointer!r}")
        return first


def _stands_for_another(node: object, key: str) -> bool:
    return isinstance(node, dict) and key not in node and "$ref" in node


def _swagger_url(root: Node) -> str | None:
    if not root.get("host"):
        return None
    scheme = "https" if "https" in (root.get("schemes") or ["https"]) else "http"
    return f"{scheme}://{root['host']}{root.get('basePath') or ''}"


def _server_url(server: Node) -> str | None:
    url = str(server.get("url"))
    for name, variable in expect(server.get("variables"), dict, "server variables").items():
        default = expect(variable, dict, "a server variable").get("default")
        url = url.replace(f"{{{name}}}", str(default))
    return url if url.startswith(("http://", "https://")) else None


def _anchors_in(content: object) -> dict[str, list[Node]]:
    anchors: dict[str, list[Node]] = {}
    pending = [content]
    seen = set()
    while pending:
        node = pending.pop()
        if id(node) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, list):
            pending += node
        elif isinstance(node, dict):
            pending += node.values()
            name = node.get("$anchor", node.get("$dynamicAnchor"))
            if isinstance(name, str):
                anchors.setdefault(name, []).append(node)
    return anchors


def expect(value: object, kind: type[T], what: str) -> T:
    """`value`, which must be of the given kind; an empty one if it is absent."""
    if value is None:
        return kind()
    if not isinstance(value, kind):
        wanted = "an object" if kind is dict else "a list"
        raise SchemaError(f"{what} must be {wanted}, not {type(value).__name__}")
    return value
