"""The fields of a form and the parts of a multipart body, as their Encoding Objects have them
written.
"""

import binascii
import re
from base64 import b64decode, b64encode, urlsafe_b64encode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from mimetypes import guess_extension
from secrets import token_hex
from typing import Any, Self
from urllib.parse import unquote

from toolwire import SchemaError
from toolwire._errors import ToolError
from toolwire.toolbox._sources.openapi.document import Node, expect
from toolwire.toolbox._sources.openapi.init import has_control_characters
from toolwire.toolbox._sources.openapi.keywords import ANNOTATIONS
from toolwire.toolbox._sources.openapi.media_types import (
    JSON,
    OCTETS,
    can_hold_structure,
    charset_of,
    essence,
    is_json,
    is_utf8,
    is_well_formed,
)
from toolwire.toolbox._sources.openapi.parameters import Style, to_json, to_text
from toolwire.toolbox._sources.openapi.schemas import Schemas

_DATA_URL = re.compile(r"data:([\w.+-]+/[\w.+-]+)?(?:;[\w.+-]+=[\w.+-]+)*;base64,", re.ASCII)
_ENCODERS = {"base64": b64encode, "base64url": urlsafe_b64encode}
_STYLE_KEYS = frozenset({"style", "explode", "allowReserved"})
_NESTING_KEYS = frozenset({"encoding", "prefixEncoding", "itemEncoding"})
_UNSAFE_IN_NAME = re.compile(r'["\\\x00-\x1f]')

MimePart = tuple[dict[str, str], bytes]


@dataclass(frozen=True, slots=True)
class File:
    """A file argument: its content as text, or a base64 data: URL."""

    encoding: str | None = None
    """The `contentEncoding` in which the server wants it."""

    @classmethod
    def of(cls, schemas: Iterable[Node]) -> Self | None:
        for schema in schemas:
            if (
                schema.get("type") == "file"
                or "binary" in (schema.get("format"), schema.get("contentEncoding"))
                or ("contentMediaType" in schema and not is_json(str(schema["contentMediaType"])))
            ):
                encoding = str(schema.get("contentEncoding")).lower()
                return cls(encoding if encoding in _ENCODERS else None)
        return None

    def read(self, text: str, declared_type: str) -> tuple[bytes, str | None]:
        """What to send, and its media type if the argument gives one."""
        if (match := _DATA_URL.match(text)) is None:
            return text.encode() if is_utf8(declared_type) else encoded(text, declared_type), None
        try:
            content = b64decode(text[match.end() :].encode(), validate=True)
        except binascii.Error:
            raise ToolError("body: a data: URL holds invalid base64") from None
        return _ENCODERS[self.encoding](content) if self.encoding else content, match[1]


@dataclass(frozen=True, slots=True)
class Field:
    style: Style | None = None
    media_type: str | None = None
    file: File | None = None
    headers: dict[str, str] = field(default_factory=dict)
    by_item: bool = True
    """Whether each item of a list is a field of its own."""

    @classmethod
    def of(cls, declared: list[Any], encoding: Any, schemas: Schemas, *, multipart: bool) -> Self:
        """`declared` holds the schemas of the field."""
        document, node = schemas.document, expect(encoding, dict, "an encoding")
        if not _NESTING_KEYS.isdisjoint(node):
            raise SchemaError("an encoding inside another encoding is not supported")
        listed = [each.strip() for each in str(node.get("contentType")).split(",")]
        media_type: str | None = listed[0]
        if len(listed) > 1 and schemas.is_structured({"anyOf": declared}, ("object",)):
            media_type = next(filter(can_hold_structure, listed), media_type)
        if media_type is not None and ("*" in media_type or not is_well_formed(media_type)):
            media_type = None
        file = _file_of(declared, media_type, schemas) if multipart else None
        if document.is_swagger:
            return cls(None if file else Style.of(node, "query", document), None, file)
        # OpenAPI 3.0 has styles for forms only.
        is_styled = (
            not _STYLE_KEYS.isdisjoint(node)
            and not file
            and (document.has_json_schema or not multipart)
        )
        if is_styled:
            style = Style.of(node, "query", document)
            return cls(
                replace(style, unescaped="") if multipart else style
            )  # A part is not percent-encoded.
        # Before 3.2, a list that is declared as JSON is one value.
        by_item = document.is_3_2 or file is not None or not is_json(media_type or "")
        return cls(
            None, media_type, file, _fixed_headers(node, schemas) if multipart else {}, by_item
        )

    def pairs(self, name: str, value: Any) -> list[tuple[str, str]]:
        """Percent-encoded, for a form."""
        if self.style is not None:
            return self.style.pairs(name, value)
        style = Style(as_json=is_json(self.media_type or ""))
        texts = (each if style.as_json else self._text(each) for each in self._items(value))
        return [pair for text in texts for pair in style.pairs(name, text)]

    def parts(self, name: str, value: Any) -> Iterator[MimePart]:
        """For a multipart body whose parts have names."""
        if self.style is not None:
            for key, text in self.style.pairs(name, value):
                yield (
                    {"Content-Disposition": f"form-data; name={_quoted(unquote(key))}"},
                    unquote(text).encode(),
                )
        else:
            yield from (self.part(item, name) for item in self._items(value))

    def part(self, value: Any, name: str | None = None) -> MimePart:
        disposition = f"form-data; name={_quoted(name or '')}"
        headers = dict(self.headers)
        if self.file is not None and isinstance(value, str):
            content, media_type = self.file.read(value, self.media_type or "")
            extension = (guess_extension(media_type) if media_type else None) or ""
            disposition += f"; filename={_quoted((name or '') + extension)}"
            media_type = media_type or self.media_type or OCTETS
            if self.file.encoding == "base64":
                headers["Content-Transfer-Encoding"] = "base64"
        else:
            media_type = self.media_type or (JSON if isinstance(value, dict | list) else None)
            is_quoted = is_json(media_type or "") and not self._holds_json_text(value)
            content = encoded(to_json(value) if is_quoted else self._text(value), media_type or "")
        if media_type is not None:
            headers["Content-Type"] = media_type
        return headers if name is None else {"Content-Disposition": disposition, **headers}, content

    def _text(self, value: Any) -> str:
        if isinstance(value, dict | list) and not can_hold_structure(self.media_type or ""):
            raise ToolError(f"body: an object or a list cannot be written as {self.media_type}")
        return to_text(value)

    def _items(self, value: Any) -> list[Any]:
        return [
            item
            for item in (value if self.by_item and isinstance(value, list) else [value])
            if item is not None
        ]

    @staticmethod
    def _holds_json_text(value: Any) -> bool:
        """Documents often declare a JSON part as a string, and mean that the string is the JSON."""
        return isinstance(value, str) and value.lstrip().startswith(("{", "["))


def multipart_body(media_type: str, parts: Iterable[MimePart]) -> tuple[str, bytes]:
    """The content type with its boundary, and the content."""
    boundary = token_hex(16)
    pieces = []
    for headers, content in parts:
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        pieces += [f"--{boundary}\r\n{head}\r\n".encode(), content, b"\r\n"]
    stated = re.sub(r"(?i) *; *boundary=[^;]*", "", media_type)
    return f"{stated}; boundary={boundary}", b"".join([*pieces, f"--{boundary}--\r\n".encode()])


def encoded(text: str, media_type: str) -> bytes:
    """`text` in the character set that `media_type` names."""
    charset = charset_of(media_type)
    try:
        return text.encode(charset)
    except (LookupError, UnicodeEncodeError):
        raise ToolError(
            f"body: the text cannot be written in {charset}, which the operation asks for"
        ) from None


def _file_of(declared: list[Any], media_type: str | None, schemas: Schemas) -> File | None:
    options = [option for schema in declared for option in schemas.alternatives(schema)]
    options += [item for option in options for item in schemas.alternatives(option.get("items"))]
    if file := File.of(options):
        return file
    # Since 3.1, raw content is described by a schema that says nothing.
    is_untyped = any(option.keys() <= ANNOTATIONS for option in options)
    if media_type is None:
        return File() if is_untyped and schemas.document.has_json_schema else None
    return (
        File()
        if is_untyped and not is_json(media_type) and essence(media_type) != "text/plain"
        else None
    )


def _fixed_headers(encoding: Node, schemas: Schemas) -> dict[str, str]:
    """The required headers of a part.

    They are no arguments, so the document must give their values.
    """
    headers = {}
    for name, node in expect(encoding.get("headers"), dict, "headers").items():
        header = schemas.document.resolve(node, "a header")
        if header.get("required") is not True or str(name).lower() in (
            "content-type",
            "content-disposition",
        ):
            continue
        schema = schemas.document.resolve(header.get("schema"), "a schema")
        choices = expect(schema.get("enum"), list, "enum")
        value = schema.get(
            "const", schema.get("default", choices[0] if len(choices) == 1 else None)
        )
        if value is None or has_control_characters(f"{name}{to_text(value)}"):
            raise SchemaError(
                f"a part needs the header {name!r}, for which the document gives no single value"
            )
        headers[str(name)] = to_text(value)
    return headers


def _quoted(name: str) -> str:
    """As browsers write the name of a field."""
    return (
        '"'
        + _UNSAFE_IN_NAME.sub(
            lambda match: r"\\" if match[0] == "\\" else f"%{ord(match[0]):02X}", name
        )
        + '"'
    )
