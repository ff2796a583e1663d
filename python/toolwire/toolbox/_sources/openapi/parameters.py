"""Path, query and header parameters, and the styles in which their values are written."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import quote, unquote

from toolwire._errors import SchemaError
from toolwire.toolbox._sources.openapi.document import Document, Node, expect
from toolwire.toolbox._sources.openapi.numbers import entries_in, to_json

_DELIMITERS = {"spaceDelimited": "%20", "pipeDelimited": "%7C", "tabDelimited": "%09"}
_STYLES = frozenset({"simple", "label", "matrix", "form", "deepObject", *_DELIMITERS})
_COLLECTION_STYLES = {"ssv": "spaceDelimited", "pipes": "pipeDelimited", "tsv": "tabDelimited"}
# What `allowReserved` leaves alone: not `&`, `#` or `+`, which would end the value or change it.
_RESERVED = ":/?@!$'()*,;=[]"
_RESERVED_IN_PATH = ":@!$&'()*+,;="
_ESCAPED_TWICE = re.compile(r"%25(?=[0-9A-Fa-f]{2})")


@dataclass(frozen=True, slots=True)
class Style:
    """How the value of a parameter is written as text."""

    name: str = "form"
    explode: bool = True
    unescaped: str = ""
    as_json: bool = False
    text_type: str | None = None
    """The media type of `content` that is not JSON, in which only a plain value can be written."""
    inner: "Style | None" = None
    """OpenAPI 2.0's style for the lists inside a list."""

    @classmethod
    def of(cls, node: Node, location: str, document: Document) -> Self:
        """The style of a parameter, or of a form field's encoding."""
        default = "simple" if location in ("path", "header") else "form"
        if document.is_swagger:
            return cls._of_swagger(node, default)
        name = str(node.get("style") or default)
        if name not in _STYLES:
            raise SchemaError(f"the style {name!r} is not defined for the {location}")
        explode = bool(node.get("explode", name == "form"))
        unescaped = ""
        if node.get("allowReserved") and location != "path":
            unescaped = _RESERVED
        elif node.get("allowReserved") and document.is_3_2:
            unescaped = _RESERVED_IN_PATH
        media_types = [str(each) for each in expect(node.get("content"), dict, "content")]
        if any("json" in each.lower() for each in media_types):
            return cls(name, explode, unescaped, as_json=True)
        text_type = next((each for each in media_types if "*" not in each), None)
        return cls(name, explode, unescaped, text_type=text_type)

    @classmethod
    def _of_swagger(cls, node: Node, default: str) -> Self:
        inner = None
        items = node.get("items")
        if isinstance(items, dict) and "items" in items:
            inner = cls._of_swagger(items, "simple")
        collection = str(node.get("collectionFormat"))
        return cls(_COLLECTION_STYLES.get(collection, default), collection == "multi", inner=inner)

    def pairs(self, name: str, value: object) -> list[tuple[str, str]]:
        """Percent-encoded pairs for a query or a form. Null and an empty list give none."""
        if value is None:
            return []
        value = self._prepared(value)
        if not isinstance(value, dict | list):
            return [(escape(name), self._escape(value))]
        if self.name == "deepObject":
            return [(escape(key), self._escape(item)) for key, item in _deep_pairs(name, value)]
        if self.explode:
            return [(escape(key), self._escape(item)) for key, item in _exploded(name, value)]
        if not value:
            return []
        delimiter = _DELIMITERS.get(self.name, ",")
        return [(escape(name), delimiter.join(map(self._escape, _flattened(value))))]

    def path_text(self, name: str, value: object) -> str:
        """Percent-encoded text for a placeholder of a path."""
        value = self._prepared(value)
        if self.name == "label":
            return "." + self._joined(value, "." if self.explode else ",", self._escape)
        if self.name == "matrix":
            pairs = Style("form", self.explode, self.unescaped).pairs(name, value)
            return "".join(f";{key}={text}" if text else f";{key}" for key, text in pairs)
        return self._joined(value, _DELIMITERS.get(self.name, ","), self._escape)

    def header_text(self, value: object) -> str:
        if self.as_json:
            return to_json(value, ensure_ascii=True)  # Every server reads ASCII alike.
        delimiter = unquote(_DELIMITERS.get(self.name, ","))
        return self._joined(self._prepared(value), delimiter, to_text)

    def _joined(self, value: object, delimiter: str, write: Callable[[Any], str]) -> str:
        if isinstance(value, dict) and self.explode:
            return delimiter.join(
                f"{write(key)}={write(item)}" for key, item in value.items() if item is not None
            )
        return delimiter.join(map(write, _flattened(value)))

    def _prepared(self, value: object) -> Any:
        """`value`, with those parts as text that are not written in this style."""
        if self.as_json:
            return to_json(value)
        if self.inner is None or not isinstance(value, list):
            return value
        return [self.inner.header_text(item) if isinstance(item, list) else item for item in value]

    def _escape(self, value: object) -> str:
        text = quote(to_text(value), safe=self.unescaped)
        if self.unescaped:  # `allowReserved` also keeps `%2F`.
            return _ESCAPED_TWICE.sub("%", text)
        return text


def to_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)  # `3.0` passes as an integer here, but not at most servers.
    return value if isinstance(value, str) else to_json(value)


def fits(text: str, charset: str) -> bool:
    try:
        text.encode(charset)
    except UnicodeEncodeError:
        return False
    return True


def escape(value: object) -> str:
    return quote(to_text(value), safe="")


def as_list(value: object) -> list[Any]:
    """The items of a list, or else the value alone. Nulls are left out."""
    items = value if isinstance(value, list) else [value]
    return [item for item in items if item is not None]


def _flattened(value: object) -> list[Any]:
    if isinstance(value, dict):
        return [each for pair in value.items() if pair[1] is not None for each in pair]
    return as_list(value)


def _exploded(name: str, value: dict[str, Any] | list[Any]) -> list[tuple[str, Any]]:
    if isinstance(value, dict):
        return [(key, each) for key, item in value.items() for each in as_list(item)]
    return [(name, each) for item in value for each in as_list(item)]


def _deep_pairs(prefix: str, value: object) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, item in entries_in(value):
            yield from _deep_pairs(f"{prefix}[{key}]", item)
    elif value is not None:
        yield prefix, value
