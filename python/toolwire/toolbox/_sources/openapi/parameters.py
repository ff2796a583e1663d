"""Path, query and header parameters, and the styles in which their values are written."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import quote, unquote

from toolwire import SchemaError
from toolwire.toolbox._sources.openapi.document import Document, Node, expect

_DELIMITERS = {"spaceDelimited": "%20", "pipeDelimited": "%7C", "tabDelimited": "%09"}
_STYLES = frozenset({"simple", "label", "matrix", "form", "deepObject", *_DELIMITERS})
_COLLECTION_STYLES = {"ssv": "spaceDelimited", "pipes": "pipeDelimited", "tsv": "tabDelimited"}
# What `allowReserved` leaves alone: not `&`, `#` or `+`, which would end the value or change it.
_RESERVED = ":/?@!$'()*,;=[]"
_RESERVED_IN_PATH = ":@!$&'()*+,;="
_ESCAPED_TWICE = re.compile(r"%25(?=[0-9A-Fa-f]{2})")


@dataclass(frozen=True, slots=True)
class Style:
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
            collection = str(node.get("collectionFormat"))
            items = node.get("items")
            inner = (
                cls.of(items, "header", document)
                if isinstance(items, dict) and "items" in items
                else None
            )
            return cls(
                _COLLECTION_STYLES.get(collection, default), collection == "multi", inner=inner
            )
        if (name := str(node.get("style") or default)) not in _STYLES:
            raise SchemaError(f"the style {name!r} is not defined for the {location}")
        reserved = _RESERVED if location != "path" else _RESERVED_IN_PATH if document.is_3_2 else ""
        media_types = [*map(str, expect(node.get("content"), dict, "content"))]
        as_json = any("json" in each.lower() for each in media_types)
        text_type = (
            None if as_json else next((each for each in media_types if "*" not in each), None)
        )
        explode = bool(node.get("explode", name == "form"))
        return cls(name, explode, reserved if node.get("allowReserved") else "", as_json, text_type)

    def pairs(self, name: str, value: Any) -> list[tuple[str, str]]:
        """Percent-encoded pairs for a query or a form. Null gives none."""
        if value is None:
            return []
        value = self._with_inner_lists_joined(value)
        if self.as_json or not isinstance(value, dict | list):
            return [(escape(name), self._escape(to_json(value) if self.as_json else value))]
        if self.name == "deepObject":
            return [(escape(key), self._escape(item)) for key, item in _deep_pairs(name, value)]
        if not self.explode:
            joined = _DELIMITERS.get(self.name, ",").join(map(self._escape, _flattened(value)))
            return [(escape(name), joined)] if value else []
        items = value.items() if isinstance(value, dict) else [(name, item) for item in value]
        return [
            (escape(key), self._escape(each))
            for key, item in items
            for each in (item if isinstance(item, list) else [item])
            if each is not None
        ]

    def path_text(self, name: str, value: Any) -> str:
        """Percent-encoded text for a placeholder of a path."""
        value = to_json(value) if self.as_json else value
        if self.name == "label":
            return "." + self._joined(value, "." if self.explode else ",", self._escape)
        if self.name == "matrix":
            pairs = Style("form", self.explode, self.unescaped).pairs(name, value)
            return "".join(f";{key}={text}" if text else f";{key}" for key, text in pairs)
        return self._joined(value, _DELIMITERS.get(self.name, ","), self._escape)

    def header_text(self, value: Any) -> str:
        if self.as_json:
            return json.dumps(
                value, separators=(",", ":")
            )  # Escaped to ASCII, which every server reads alike.
        return self._joined(value, unquote(_DELIMITERS.get(self.name, ",")), to_text)

    def _joined(self, value: Any, delimiter: str, write: Callable[[Any], str]) -> str:
        value = self._with_inner_lists_joined(value)
        if isinstance(value, dict) and self.explode:
            return delimiter.join(
                f"{write(key)}={write(item)}" for key, item in value.items() if item is not None
            )
        return delimiter.join(map(write, _flattened(value)))

    def _with_inner_lists_joined(self, value: Any) -> Any:
        if self.inner is None or not isinstance(value, list):
            return value
        return [self.inner.header_text(item) if isinstance(item, list) else item for item in value]

    def _escape(self, value: Any) -> str:
        text = quote(to_text(value), safe=self.unescaped)
        return (
            _ESCAPED_TWICE.sub("%", text) if self.unescaped else text
        )  # `allowReserved` also keeps `%2F`.


def to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def to_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)  # `3.0` passes as an integer here, but not at most servers.
    return value if isinstance(value, str) else to_json(value)


def fits(text: str, charset: str) -> bool:
    try:
        text.encode(charset)
    except UnicodeEncodeError:
        return False
    return True


def escape(value: Any) -> str:
    return quote(to_text(value), safe="")


def _flattened(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [each for pair in value.items() if pair[1] is not None for each in pair]
    return [each for each in (value if isinstance(value, list) else [value]) if each is not None]


def _deep_pairs(prefix: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _deep_pairs(f"{prefix}[{key}]", item)
    elif value is not None:
        yield prefix, value
