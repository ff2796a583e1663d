"""The files of a document: reading one, and finding those that its references name."""

import json
import os
from codecs import BOM_UTF8
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from toolwire._errors import SchemaError
from toolwire.extras import require
from toolwire.toolbox._sources.openapi.limits import MAX_BYTES, check_limits, too_deep, too_large
from toolwire.toolbox._sources.openapi.repeats import mapping_of

FilePath = str | os.PathLike[str]


class Reference(str):
    """The text of a `$ref` in a file other than the main one.

    A relative path in it starts from that file.
    """

    file: Path


def beside(text: str, reference: str) -> str:
    """`text` as a reference that stands in the same file as `reference`."""
    if not isinstance(reference, Reference):
        return text
    placed = Reference(text)
    placed.file = reference.file
    return placed


class Folder:
    """The only place where references may reach. Each file in it is read once."""

    def __init__(
        self, root: FilePath, main: Path | None, main_data: object, main_size: int
    ) -> None:
        self._root = Path(os.path.realpath(root))
        if not self._root.is_dir():
            raise ValueError(f"root must be a folder, and {os.fspath(root)!r} is not")
        # A document that came as data has no file, so its references start from the root.
        self.main = self._root if main is None else Path(os.path.realpath(main))
        self._start = self._root if main is None else self.main.parent
        self._size = main_size
        self._paths: dict[tuple[Path, str], Path] = {}
        self._contents: dict[Path, Any] = {self.main: main_data}
        self._texts: dict[Path, str] = {}

    def locate(self, reference: str) -> Path:
        """The real path of the file that `reference` points into."""
        origin = reference.file if isinstance(reference, Reference) else None
        name = reference.partition("#")[0]
        if not name:
            return origin or self.main
        start = origin.parent if origin else self._start
        if (start, name) not in self._paths:
            self._paths[start, name] = self._real_path(start, name, reference)
        return self._paths[start, name]

    def content(self, path: Path) -> Any:
        """The data of a file that `locate` gave."""
        if path not in self._contents:
            try:
                self._contents[path] = self._load(path, read)
            except SchemaError as error:
                self._contents[path] = error
        content = self._contents[path]
        if isinstance(content, SchemaError):
            raise SchemaError(*content.args)
        return content

    def text(self, path: Path) -> str:
        """The text of a file that `locate` gave."""
        if path not in self._texts:
            self._texts[path] = self._load(path, _read_text)
        return self._texts[path]

    def url_of(self, path: Path) -> str:
        """The relative URL of a file, from the main one."""
        return quote(Path(os.path.relpath(path, self._start)).as_posix())

    def _real_path(self, start: Path, name: str, reference: str) -> Path:
        try:
            url = urlsplit(name)
            if url.scheme or url.netloc:
                raise ValueError("a URL is never fetched")
            # Links and `..` are resolved first, so neither leads out of the root.
            path = Path(os.path.realpath(start / unquote(name)))
        except ValueError as error:
            message = f"the $ref {reference!r} points outside the document: {error}"
            raise SchemaError(message) from None
        if path != self.main and not path.is_relative_to(self._root):
            raise SchemaError(f"the $ref {reference!r} points outside the folder given as root")
        return path

    def _load(self, path: Path, reader: Callable[[Path], Any]) -> Any:
        try:
            if not path.is_file():  # Opening a pipe could wait forever.
                raise SchemaError(f"a $ref names {path}, which is not a file")
            data = reader(path)
        except OSError as error:
            raise SchemaError(f"{path} cannot be read: {error.strerror}") from None
        size = self._size + check_limits([data])
        if size > MAX_BYTES:
            raise too_large()
        self._size = size
        _mark_references(data, path)
        return data


def read(path: Path) -> Any:
    """JSON if the name ends in `.json`, else JSON or YAML."""
    return parse(_bytes_of(path), str(path), is_json=path.suffix.lower() == ".json")


def parse(content: bytes, name: str, *, is_json: bool) -> Any:
    """The data in JSON or, unless `is_json`, in YAML. An error calls the content `name`."""
    if len(content) > MAX_BYTES:
        raise too_large()
    try:
        if is_json:
            return json.loads(content, object_pairs_hook=mapping_of)
        return _read_yaml(content)
    except RecursionError:
        raise too_deep() from None
    except SchemaError:
        raise
    except ValueError as error:
        language = "JSON" if is_json else "YAML"
        raise SchemaError(f"{name} is not valid {language}: {error}") from None


def _read_text(path: Path) -> str:
    return _bytes_of(path).decode("utf-8-sig", "replace").strip()


def _bytes_of(path: Path) -> bytes:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise too_large()
    return content


def _read_yaml(content: bytes) -> Any:
    # JSON is YAML 1.2, but libyaml refuses some of it, such as an escaped surrogate pair.
    if content.removeprefix(BOM_UTF8).lstrip().startswith((b"{", b"[")):
        with suppress(ValueError):
            return json.loads(content, object_pairs_hook=mapping_of)
    require("yaml", "openapi")
    from toolwire.toolbox._sources.openapi import yaml12

    return yaml12.load(content)


def _mark_references(node: object, file: Path) -> None:
    if isinstance(node, list):
        for item in node:
            _mark_references(item, file)
    elif isinstance(node, dict):
        if isinstance(node.get("$ref"), str):
            node["$ref"] = Reference(node["$ref"])
            node["$ref"].file = file
        _mark_references(list(node.values()), file)
