"""Request bodies: which media type to send, and how a value is written in it."""

import binascii
import re
from base64 import b64decode
from collections.abc import Iterator
from dataclasses import dataclass, field
from mimetypes import guess_extension
from typing import Any, Literal

from toolwire import SchemaError
from toolwire._errors import ToolError
from toolwire.toolbox._sources.openapi.document import Node, expect
from toolwire.toolbox._sources.openapi.keywords import types_of
from toolwire.toolbox._sources.openapi.parameters import Style, to_json, to_text
from toolwire.toolbox._sources.openapi.schemas import Schemas, properties_of

FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
_OCTETS = "application/octet-stream"
_DATA_URL = re.compile(r"data:([\w.+-]+/[\w.+-]+)?(?:;[\w.+-]+=[\w.+-]+)*;base64,", re.ASCII)
_FILE_HINT = "the content as text, or binary content as a base64 data: URL"

Kind = Literal["json", "form", "multipart", "text", "file"]
_PREFERENCE: tuple[Kind, ...] = ("json", "form", "multipart", "text", "file")


@dataclass(frozen=True, slots=True)
class Body:
    kind: Kind
    media_type: str
    schema: Any
    """As the document has it."""
    styles: dict[str, Style] = field(default_factory=dict)
    part_types: dict[str, str] = field(default_factory=dict)
    files: tuple[str, ...] = ()

    @property
    def hint(self) -> str | None:
        """What the model must know beyond the schema."""
        if self.kind == "file":
            return f"Give {_FILE_HINT}."
        return f"For {', '.join(self.files)}, give {_FILE_HINT}." if self.files else None

    def encode(self, value: Any) -> tuple[str | None, dict[str, Any]]:
        """The content type to send (None where the client adds one), and the arguments of `build_request`."""
        if self.kind == "json":
            return self.media_type, {"content": to_json(value).encode()}
        if value is None:
            return None, {}
        if self.kind == "text":
            return self.media_type, {"content": to_text(value).encode()}
        if self.kind == "file":
            content, media_type = _file(value)
            return (media_type or _OCTETS) if "*" in self.media_type else self.media_type, {"content": content}
        if not isinstance(value, dict):
            raise ToolError("body: expected an object of form fields")
        if self.kind == "multipart":
            return None, {"files": [part for name, item in value.items() for part in self._parts(name, item)]}
        pairs = (pair for name, item in value.items() for pair in self._style(name, item).pairs(name, item))
        return self.media_type, {"content": "&".join(map("=".join, pairs)).replace("%20", "+").encode()}

    def _style(self, name: str, value: Any) -> Style:
        return self.styles.get(name) or Style(as_json=isinstance(value, dict))

    def _parts(self, name: str, value: Any) -> Iterator[tuple[str, tuple[str | None, bytes, str | None]]]:
        declared = self.part_types.get(name)
        whole = not isinstance(value, list) or (declared is not None and is_json(declared) and name not in self.files)
        for item in [value] if whole else value:
            if name in self.files and isinstance(item, str):
                content, media_type = _file(item)
                extension = (guess_extension(media_type) if media_type else None) or ""
                yield name, (name + extension, content, media_type or declared or _OCTETS)
            elif item is not None:
                default = "application/json" if isinstance(item, dict | list) else None
                yield name, (None, to_text(item).encode(), declared or default)


def choose_body(content: Node, schemas: Schemas) -> Body:
    """The best way to send a body that the document offers in the media types of `content`."""
    offers = (_body(str(name), expect(media, dict, "a media type"), schemas) for name, media in content.items())
    if usable := [body for body in offers if body is not None]:
        return min(usable, key=lambda body: (_PREFERENCE.index(body.kind), body.media_type != "application/json"))
    raise SchemaError(f"a structured body cannot be written as {' or '.join(content)}")


def essence(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()


def is_json(media_type: str) -> bool:
    return essence(media_type).endswith(("/json", "+json"))


def _body(media_type: str, media: Node, schemas: Schemas) -> Body | None:
    schema, name = media.get("schema"), essence(media_type)
    if name in (FORM, MULTIPART):
        return _form(name, schema or {"type": "object"}, expect(media.get("encoding"), dict, "encoding"), schemas)
    parts = list(schemas.alternatives(schema))
    if is_json(name) or (name in ("*/*", "application/*") and not any(map(_is_file, parts))):
        return Body("json", "application/json" if "*" in name else media_type, schema)
    if name != _OCTETS and any(
        "properties" in part or {"object", "array"} & {*map(str, types_of(part))} for part in parts
    ):
        return None
    if name.startswith("text/") or name.endswith(("/xml", "+xml")):
        return Body("text", "text/plain" if "*" in name else media_type, schema or {"type": "string"})
    return Body("file", media_type, {"type": "string"})


def _form(media_type: str, schema: Any, encoding: Node, schemas: Schemas) -> Body:
    encodings = {name: expect(node, dict, "an encoding") for name, node in encoding.items()}
    if media_type == FORM:
        swagger = schemas.document.is_swagger
        styled = {name: node for name, node in encodings.items() if swagger or node.keys() & {"style", "explode"}}
        styles = {name: Style.of(node, "query", swagger=swagger) for name, node in styled.items()}
        return Body("form", media_type, schema, styles=styles)
    declared = {name: str(node.get("contentType", "*")).partition(",")[0] for name, node in encodings.items()}
    files = (
        name
        for part in schemas.alternatives(schema)
        for name, member in properties_of(part).items()
        for option in schemas.alternatives(member)
        if _is_file(option) or any(map(_is_file, schemas.alternatives(option.get("items"))))
    )
    part_types = {name: each for name, each in declared.items() if "*" not in each}
    return Body("multipart", media_type, schema, part_types=part_types, files=tuple(dict.fromkeys(files)))


def _is_file(schema: Node) -> bool:
    return (
        schema.get("type") == "file"
        or "binary" in (schema.get("format"), schema.get("contentEncoding"))
        or ("contentMediaType" in schema and not is_json(str(schema["contentMediaType"])))
    )


def _file(text: str) -> tuple[bytes, str | None]:
    """The content of a file argument, and its media type if it gives one."""
    if (match := _DATA_URL.match(text)) is None:
        return text.encode(), None
    try:
        return b64decode(text[match.end() :].encode(), validate=True), match[1]
    except binascii.Error:
        raise ToolError("body: a data: URL holds invalid base64") from None
