"""The fields of a form and the parts of a multipart body, by their Encoding Objects."""

import binascii
import re
from base64 import b64decode, b64encode, urlsafe_b64encode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from mimetypes import guess_extension
from secrets import token_hex
from typing import Any, Self
from urllib.parse import unquote

from toolwire._errors import SchemaError, ToolError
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
from toolwire.toolbox._sources.openapi.numbers import to_json
from toolwire.toolbox._sources.openapi.parameters import Style, as_list, escape, to_text
from toolwire.toolbox._sources.openapi.schemas import Schemas

_DATA_URL = re.compile(r"data:([\w.+-]+/[\w.+-]+)?(?:;[\w.+-]+=[\w.+-]+)*;base64,", re.ASCII)
_ENCODERS = {"base64": b64encode, "base64url": urlsafe_b64encode}
_ENCODED_TEXT = {
    "base64": re.compile(r"[A-Za-z0-9+/\r\n]*={0,2}\s*"),
    "base64url": re.compile(r"[A-Za-z0-9_-]*={0,2}"),
}
_STYLE_KEYS = frozenset({"style", "explode", "allowReserved"})
_NESTING_KEYS = frozenset({"encoding", "prefixEncoding", "itemEncoding"})
_UNSAFE_IN_NAME = re.compile(r'["\x00-\x1f]')

MimePart = tuple[dict[str, str], bytes]


@dataclass(frozen=True, slots=True)
class File:
    """A file argument: its content as text, or a base64 data: URL."""

    encoding: str | None = None
    """The `contentEncoding` in which the server wants it."""

    @classmethod
    def of(cls, schemas: Iterable[Node]) -> Self | None:
        """None if none of `schemas` describes a file."""
        for schema in filter(_describes_file, schemas):
            encoding = str(schema.get("contentEncoding")).lower()
            return cls(encoding if encoding in _ENCODERS else None)
        return None

    @classmethod
    def within(cls, declared: list[Any], schemas: Schemas) -> Self | None:
        """The file that a field with these schemas holds, alone or in a list."""
        return cls.of(_options(declared, schemas))

    def read(self, text: str, declared_type: str) -> tuple[bytes, str | None]:
        """What to send, and its media type if the argument gives one."""
        url = _DATA_URL.match(text)
        if url is None:
            return self._from_text(text, declared_type), None
        try:
            content = b64decode(text[url.end() :].encode(), validate=True)
        except binascii.Error:
            raise ToolError("body: a data: URL holds invalid base64") from None
        if self.encoding:
            content = _ENCODERS[self.encoding](content)
        return content, url[1]

    def _from_text(self, text: str, declared_type: str) -> bytes:
        if self.encoding and not _ENCODED_TEXT[self.encoding].fullmatch(text):
            raise ToolError(f"body: expected {self.encoding}, or a base64 data: URL")
        if is_utf8(declared_type):
            return text.encode()
        return encoded(text, declared_type)


@dataclass(frozen=True, slots=True)
class FormField:
    """How one field is written: in a `style`, or else in a `media_type`."""

    style: Style | None = None
    media_type: str | None = None
    file: File | None = None
    headers: dict[str, str] = field(default_factory=dict)
    by_item: bool = True
    """Whether each item of a list is a field of its own."""

    @classmethod
    def of(
        cls, declared: list[Any], encoding: object, schemas: Schemas, *, multipart: bool
    ) -> Self:
        """`declared` holds the schemas of the field."""
        document = schemas.document
        node = expect(encoding, dict, "an encoding")
        if not _NESTING_KEYS.isdisjoint(node):
            raise SchemaError("an encoding inside another encoding is not supported")
        media_type = _media_type_of(declared, node, schemas)
        file = _file_of(declared, media_type, schemas) if multipart else None
        if document.is_swagger:
            if file:
                return cls(file=file)
            return cls(Style.of(node, "query", document))
        if not file and not _STYLE_KEYS.isdisjoint(node):
            if not multipart:
                return cls(Style.of(node, "query", document))
            if document.has_json_schema:  # OpenAPI 3.0 has styles for forms only.
                # A part is not percent-encoded.
                return cls(replace(Style.of(node, "query", document), unescaped=""))
        headers = _fixed_headers(node, schemas) if multipart else {}
        # Before 3.2, a list that is declared as JSON is one value.
        by_item = document.is_3_2 or file is not None or not is_json(media_type or "")
        return cls(None, media_type, file, headers, by_item)

    def is_written(self, value: object) -> bool:
        """False for null and, in most fields, for an empty list."""
        if self.style is not None:
            return bool(self.style.pairs("", value))
        return bool(self._items(value))

    def pairs(self, name: str, value: object) -> list[tuple[str, str]]:
        """Percent-encoded, for a form."""
        if self.style is not None:
            return self.style.pairs(name, value)
        write = to_json if is_json(self.media_type or "") else self._text
        return [(escape(name), escape(write(item))) for item in self._items(value)]

    def parts(self, name: str, value: object) -> Iterator[MimePart]:
        """For a multipart body whose parts have names."""
        if self.style is None:
            yield from (self.part(item, name) for item in self._items(value))
            return
        for key, text in self.style.pairs(name, value):
            disposition = f"form-data; name={_quoted(unquote(key))}"
            yield {"Content-Disposition": disposition}, unquote(text).encode()

    def part(self, value: object, name: str | None = None) -> MimePart:
        disposition = f"form-data; name={_quoted(name or '')}"
        headers = dict(self.headers)
        if self.file is not None and isinstance(value, str):
            content, media_type = self.file.read(value, self.media_type or "")
            extension = guess_extension(media_type) if media_type else None
            file_name = (name or "") + (extension or "")
            disposition += f"; filename={_quoted(file_name)}"
            media_type = media_type or self.media_type or OCTETS
            if self.file.encoding == "base64":
                headers["Content-Transfer-Encoding"] = "base64"
        else:
            media_type = self.media_type
            if media_type is None and isinstance(value, dict | list):
                media_type = JSON
            content = self._content(value, media_type or "")
        if media_type is not None:
            headers["Content-Type"] = media_type
        if name is not None:
            headers = {"Content-Disposition": disposition, **headers}
        return headers, content

    def _content(self, value: object, media_type: str) -> bytes:
        # Documents often declare a JSON part as a string, and mean that the string is the JSON.
        is_json_text = isinstance(value, str) and value.lstrip().startswith(("{", "["))
        if is_json(media_type) and not is_json_text:
            return encoded(to_json(value), media_type)
        return encoded(self._text(value), media_type)

    def _text(self, value: object) -> str:
        if isinstance(value, dict | list) and not can_hold_structure(self.media_type or ""):
            raise ToolError(f"body: an object or a list cannot be written as {self.media_type}")
        return to_text(value)

    def _items(self, value: object) -> list[Any]:
        return as_list(value if self.by_item else [value])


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


def _describes_file(schema: Node) -> bool:
    if schema.get("type") == "file":
        return True
    if "binary" in (schema.get("format"), schema.get("contentEncoding")):
        return True
    return "contentMediaType" in schema and not is_json(str(schema["contentMediaType"]))


def _media_type_of(declared: list[Any], encoding: Node, schemas: Schemas) -> str | None:
    """The first type in `contentType` that can hold the field; None if that is no single type."""
    listed = [each.strip() for each in str(encoding.get("contentType")).split(",")]
    media_type = listed[0]
    if len(listed) > 1 and schemas.is_structured({"anyOf": declared}, ("object",)):
        media_type = next(filter(can_hold_structure, listed), media_type)
    if "*" in media_type or not is_well_formed(media_type):
        return None
    return media_type


def _options(declared: list[Any], schemas: Schemas) -> list[Node]:
    """The schemas that may apply to a field, or to its items."""
    own = [option for schema in declared for option in schemas.alternatives(schema)]
    return own + [item for option in own for item in schemas.alternatives(option.get("items"))]


def _file_of(declared: list[Any], media_type: str | None, schemas: Schemas) -> File | None:
    options = _options(declared, schemas)
    if file := File.of(options):
        return file
    # Since 3.1, raw content is described by a schema that says nothing.
    if not any(option.keys() <= ANNOTATIONS for option in options):
        return None
    if media_type is None:
        is_raw = schemas.document.has_json_schema
    else:
        is_raw = not is_json(media_type) and essence(media_type) != "text/plain"
    return File() if is_raw else None


def _fixed_headers(encoding: Node, schemas: Schemas) -> dict[str, str]:
    """The required headers of a part.

    They are no arguments, so the document must give their values.
    """
    headers = {}
    for name, node in expect(encoding.get("headers"), dict, "headers").items():
        header = schemas.document.resolve(node, "a header")
        is_our_own = str(name).lower() in ("content-type", "content-disposition")
        if is_our_own or header.get("required") is not True:
            continue
        schema = schemas.document.resolve(header.get("schema"), "a schema")
        choices = expect(schema.get("enum"), list, "enum")
        only_choice = choices[0] if len(choices) == 1 else None
        value = schema.get("const", schema.get("default", only_choice))
        if value is None or has_control_characters(f"{name}{to_text(value)}"):
            raise SchemaError(
                f"a part needs the header {name!r}, for which the document gives no single value"
            )
        headers[str(name)] = to_text(value)
    return headers


def _quoted(name: str) -> str:
    """As browsers write the name of a field."""
    escaped = _UNSAFE_IN_NAME.sub(lambda match: f"%{ord(match[0]):02X}", name)
    return '"' + escaped.replace("\\", "\\\\") + '"'
