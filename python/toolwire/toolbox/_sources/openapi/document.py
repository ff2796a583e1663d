"""An OpenAPI document: reading it, and following its references."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote, urljoin

from toolwire import SchemaError
from toolwire.toolbox._sources.openapi.files import FilePath, Folder, read
from toolwire.toolbox._sources.openapi.limits import MAX_DEPTH, check_limits

T = TypeVar("T")
Node = dict[str, Any]
Source = FilePath | Mapping[str, Any]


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
        """References may reach the files inside the folder `root`. Without it, no other file is read."""
        if isinstance(source, str) and source.startswith(("http://", "https://")):
            raise SchemaError("a document is never fetched from a URL: download it, and pass its path or its data")
        path, data = (None, dict(source)) if isinstance(source, Mapping) else (Path(source), read(Path(source)))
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

    def address(self, reference: Any) -> Address:
        if not isinstance(reference, str):
            raise SchemaError(f"a $ref must be a string, not {type(reference).__name__}")
        name, _, fragment = reference.partition("#")
        if self._is_own_uri(name):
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
            node = expect(self.target(found["$ref"]), dict, what) | siblings
        raise SchemaError(f"the $ref of {what} is circular")

    def server_of(self, *owners: Node) -> str | None:
        """The absolute URL of the first of `owners` that names a server, else of the document's."""
        if self.is_swagger:
            schemes = self.root.get("schemes") or ["https"]
            scheme = "https" if "https" in schemes else "http"
            return f"{scheme}://{host}{self.root.get('basePath') or ''}" if (host := self.root.get("host")) else None
        for owner in (*owners, self.root):
            for server in expect(owner.get("servers"), list, "servers")[:1]:
                url = str(expect(server, dict, "a server").get("url"))
                for name, variable in expect(server.get("variables"), dict, "server variables").items():
                    url = url.replace(f"{{{name}}}", str(expect(variable, dict, "a server variable").get("default")))
                return url if url.startswith(("http://", "https://")) else None
        return None

    @cached_property
    def api_keys(self) -> frozenset[tuple[str, str]]:
        """The location and lower-case name of each parameter that a security scheme takes its key from."""
        keys = (scheme for scheme in self._security_schemes() if scheme.get("type") == "apiKey")
        return frozenset((str(key.get("in")), str(key.get("name")).lower()) for key in keys)

    def _security_schemes(self) -> Iterator[Node]:
        schemes: Node = {}
        with suppress(SchemaError):  # A broken scheme is no fault of any one operation.
            components = self.resolve(self.root.get("components"), "components")
            schemes = self.resolve(self.root.get("securityDefinitions") or components.get("securitySchemes"), "schemes")
        for scheme in schemes.values():
            with suppress(SchemaError):
                yield self.resolve(scheme, "a security scheme")

    def _is_own_uri(self, name: str) -> bool:
        """OpenAPI 3.2 lets a document give itself a URI, and refer to itself by it."""
        with suppress(ValueError):
            return bool(name) and isinstance(own := self.root.get("$self"), str) and urljoin(own, name) == own
        return False

    def _target(self, reference: Any, depth: int) -> Any:
        spelling = getattr(reference, "file", None), reference
        if isinstance(reference, str) and spelling in self._targets:
            return self._targets[spelling]
        address = self.address(reference)
        node: Any = self._folder.content(address.file) if self._folder and address.file else self.root
        head, *tokens = address.pointer.split("/")
        try:
            if head:
                raise LookupError
            for token in tokens:
                key = token.replace("~1", "/").replace("~0", "~")
                # A split document often has a whole section, such as `schemas`, in another file.
                while isinstance(node, dict) and key not in node and "$ref" in node and depth < MAX_DEPTH:
                    depth += 1
                    node = self._target(node["$ref"], depth)
                node = node[int(key) if isinstance(node, list) else key]
        except SchemaError:
            raise
        except (LookupError, TypeError, ValueError):
            raise SchemaError(f"the $ref {reference!r} points to nothing in {address.file or 'the document'}") from None
        self._targets[spelling] = node
        return node


def expect(value: Any, kind: type[T], what: str) -> T:
    """`value`, which must be of the given kind; an empty one if it is absent."""
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise SchemaError(f"{what} must be {'an object' if kind is dict else 'a list'}, not {type(value).__name__}")
    return value
