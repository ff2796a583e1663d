"""An OpenAPI document: reading it, and following its references."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote

from toolwire import SchemaError
from toolwire._extras import require
from toolwire.toolbox._sources.openapi.limits import MAX_BYTES, MAX_DEPTH, check_limits, too_deep, too_large

T = TypeVar("T")
Node = dict[str, Any]
Source = str | os.PathLike[str] | Mapping[str, Any]


class Document:
    def __init__(self, source: Source) -> None:
        root = dict(source) if isinstance(source, Mapping) else _read(source)
        if not isinstance(root, dict) or not root.keys() & {"openapi", "swagger"}:
            raise SchemaError('not an OpenAPI document: it has no "openapi" or "swagger" key')
        check_limits(root)
        version = str(root.get("openapi") or root.get("swagger"))
        if not version.startswith(("2", "3")):
            raise SchemaError(f"OpenAPI {version[:20]} is not supported; 2.0, 3.0 and 3.1 are")
        self.root: Node = root
        self.is_swagger = version.startswith("2")
        self.has_json_schema = not version.startswith(("2", "3.0"))
        """Whether its schemas are JSON Schema 2020-12, rather than OpenAPI's older variant."""

    def target(self, reference: Any) -> Any:
        """What a `$ref` points to. Nothing outside the document is ever read."""
        if not isinstance(reference, str) or not reference.startswith("#"):
            raise SchemaError(f"the $ref {reference!r} points outside the document; bundle the document into one file")
        node: Any = self.root
        try:
            head, *tokens = unquote(reference).split("/")
            if head != "#":
                raise LookupError
            for token in tokens:
                node = node[int(token) if isinstance(node, list) else token.replace("~1", "/").replace("~0", "~")]
        except (LookupError, TypeError, ValueError):
            raise SchemaError(f"the $ref {reference!r} points to nothing in the document") from None
        return node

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
        components = expect(self.root.get("components"), dict, "components")
        schemes = self.root.get("securityDefinitions") or components.get("securitySchemes")
        for scheme in expect(schemes, dict, "the security schemes").values():
            with suppress(SchemaError):  # A broken scheme is no fault of any one operation.
                yield self.resolve(scheme, "a security scheme")


def expect(value: Any, kind: type[T], what: str) -> T:
    """`value`, which must be of the given kind; an empty one if it is absent."""
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise SchemaError(f"{what} must be {'an object' if kind is dict else 'a list'}, not {type(value).__name__}")
    return value


def _read(source: str | os.PathLike[str]) -> Any:
    if isinstance(source, str) and source.startswith(("http://", "https://")):
        raise SchemaError("a document is never fetched from a URL: download it, and pass its path or its data")
    path = Path(source)
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise too_large()
    is_json = path.suffix.lower() == ".json"
    try:
        return json.loads(content) if is_json else _read_yaml(content)
    except RecursionError:
        raise too_deep() from None
    except SchemaError:
        raise
    except ValueError as error:
        raise SchemaError(f"{path} is not valid {'JSON' if is_json else 'YAML'}: {error}") from None


def _read_yaml(content: bytes) -> Any:
    require("yaml", "openapi")
    from toolwire.toolbox._sources.openapi import yaml12

    return yaml12.load(content)
