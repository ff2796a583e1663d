"""Request bodies: which media type to send, and how a value is written in it."""

import json
import re
from abc import ABC, abstractmethod
from typing import Any
from urllib.parse import quote, unquote

from toolwire import SchemaError
from toolwire._errors import ToolError
from toolwire.toolbox._sources.openapi import media_types as media
from toolwire.toolbox._sources.openapi.document import Node, expect
from toolwire.toolbox._sources.openapi.fields import Field, File, encoded, multipart_body
from toolwire.toolbox._sources.openapi.keywords import types_of
from toolwire.toolbox._sources.openapi.parameters import to_json, to_text
from toolwire.toolbox._sources.openapi.schemas import Schemas, properties_of

_FILE_HINT = "the content as text, or binary content as a base64 data: URL"
_ENCODED_FILE_HINT = "the content already encoded, or as a base64 data: URL"
_LINE_BREAK = re.compile(r"\r\n|\r|\n")
_ESCAPED_NON_ASCII = re.compile(r"(?:%[89A-F][0-9A-F])+")
_ORDINARY_FIELD = Field()


class Body(ABC):
    hint: str | None = None
    """What the model must know beyond the schema."""

    def __init__(self, media_type: str, schema: Any) -> None:
        self.media_type = media_type
        self.schema = schema
        """As the document has it."""

    @abstractmethod
    def encode(self, value: Any) -> tuple[str, bytes]:
        """The content type and the content."""


class JsonBody(Body):
    def encode(self, value: Any) -> tuple[str, bytes]:
        return self.media_type, _json_bytes([value], "{}", self.media_type)


class TextBody(Body):
    def encode(self, value: Any) -> tuple[str, bytes]:
        return self.media_type, encoded(to_text(value), self.media_type)


class FileBody(Body):
    def __init__(self, media_type: str, file: File) -> None:
        super().__init__(media_type, {"type": "string"})
        self._file = file
        self.hint = f"Give {_ENCODED_FILE_HINT if file.encoding else _FILE_HINT}."

    def encode(self, value: Any) -> tuple[str, bytes]:
        content, media_type = self._file.read(value, self.media_type)
        return (media_type or media.OCTETS) if "*" in self.media_type else self.media_type, content


class SequenceBody(Body):
    """A list as JSON Lines, a JSON text sequence or server-sent events."""

    def encode(self, value: Any) -> tuple[str, bytes]:
        if media.essence(self.media_type) == media.EVENTS:
            # The format is always UTF-8.
            label = self.media_type if media.is_utf8(self.media_type) else media.EVENTS
            return label, "".join(map(_event, _expected(value, list))).encode()
        start = media.RECORD_SEPARATOR if media.is_json_sequence(self.media_type) else ""
        return self.media_type, _json_bytes(_expected(value, list), start + "{}\n", self.media_type)


class _FieldsBody(Body):
    def __init__(self, media_type: str, node: Node, schemas: Schemas, *, multipart: bool) -> None:
        super().__init__(media_type, node.get("schema") or {"type": "object"})
        types = {str(each) for part in schemas.alternatives(self.schema) for each in types_of(part)}
        if types and "object" not in types:
            raise SchemaError(
                f"only an object can be written as {media_type}, and the schema is of another type"
            )
        encodings = expect(node.get("encoding"), dict, "encoding")
        declared: dict[str, list[Any]] = {}
        for part in schemas.alternatives(self.schema):
            for name, member in properties_of(part).items():
                declared.setdefault(name, []).append(member)
        self._fields = {
            name: Field.of(
                declared.get(name, []), encodings.get(name), schemas, multipart=multipart
            )
            for name in {**declared, **encodings}
        }
        self.hint = _files_hint(self._fields)
        required = [
            part["required"]
            for part in schemas.parts(self.schema)
            if isinstance(part.get("required"), list)
        ]
        for name, field in self._fields.items():
            needs_text = not media.can_hold_structure(field.media_type or "") and any(
                name in each for each in required
            )
            if needs_text and schemas.is_structured({"anyOf": declared.get(name, [])}, ("object",)):
                raise SchemaError(f"the object {name!r} cannot be written as {field.media_type}")

    def _given(self, value: Any) -> list[tuple[Field, str, Any]]:
        return [
            (self._fields.get(name, _ORDINARY_FIELD), name, item)
            for name, item in _expected(value, dict).items()
        ]


class FormBody(_FieldsBody):
    def pairs(self, value: Any) -> list[tuple[str, str]]:
        pairs = [
            pair for field, name, item in self._given(value) for pair in field.pairs(name, item)
        ]
        return (
            pairs
            if self.media_type == media.FORM
            else [(self._recoded(a), self._recoded(b)) for a, b in pairs]
        )

    def _recoded(self, text: str) -> str:
        """Percent-encoded UTF-8 in the form's own character set."""
        return _ESCAPED_NON_ASCII.sub(
            lambda match: quote(encoded(unquote(match[0]), self.media_type), safe=""), text
        )

    def encode(self, value: Any) -> tuple[str, bytes]:
        return self.media_type, "&".join(map("=".join, self.pairs(value))).replace(
            "%20", "+"
        ).encode()


class MultipartBody(_FieldsBody):
    def encode(self, value: Any) -> tuple[str, bytes]:
        parts = (
            part for field, name, item in self._given(value) for part in field.parts(name, item)
        )
        return multipart_body(self.media_type, parts)


class PositionalBody(Body):
    """A list as the unnamed parts of a multipart body."""

    def __init__(self, media_type: str, node: Node, schemas: Schemas) -> None:
        super().__init__(media_type, _list_schema(node))
        if media.essence(media_type) == media.MULTIPART:
            raise SchemaError(
                f"a list cannot be written as {media.MULTIPART}, whose parts need names"
            )
        parts = list(schemas.parts(self.schema))
        rest = [part["items"] for part in parts if "items" in part]
        first = next(
            (
                expect(part["prefixItems"], list, "prefixItems")
                for part in parts
                if "prefixItems" in part
            ),
            [],
        )
        encodings, otherwise = (
            expect(node.get("prefixEncoding"), list, "prefixEncoding"),
            node.get("itemEncoding"),
        )
        # The last field stands for every later item too.
        self._fields = [
            Field.of(
                first[at : at + 1] or rest,
                (encodings[at : at + 1] or [otherwise])[0],
                schemas,
                multipart=True,
            )
            for at in range(max(len(first), len(encodings)) + 1)
        ]
        names = [f"item {at}" for at in range(len(self._fields) - 1)] + ["each further item"]
        self.hint = _files_hint(dict(zip(names, self._fields, strict=True)))

    def encode(self, value: Any) -> tuple[str, bytes]:
        last = len(self._fields) - 1
        parts = (
            self._fields[min(at, last)].part(item) for at, item in enumerate(_expected(value, list))
        )
        return multipart_body(self.media_type, parts)


_PREFERENCE = (JsonBody, FormBody, MultipartBody, SequenceBody, PositionalBody, TextBody, FileBody)


def choose_body(content: dict[str, Node], schemas: Schemas) -> Body:
    """The best way to send a body that the document offers in the media types of `content`."""
    usable, faults = [], []
    for media_type, node in content.items():
        try:
            usable.append(_body(media_type, node, schemas))
        except SchemaError as error:
            faults.append(str(error))
    if not usable:
        raise SchemaError("; ".join(dict.fromkeys(faults)))
    return min(
        usable, key=lambda body: (_PREFERENCE.index(type(body)), body.media_type != media.JSON)
    )


def _body(media_type: str, node: Node, schemas: Schemas) -> Body:
    schema, name = node.get("schema"), media.essence(media_type)
    if media.is_json(name):
        whole = _list_schema(node) if "itemSchema" in node else schema
        return JsonBody(media.JSON if "*" in name else media_type, whole)
    parts = list(schemas.alternatives(schema))
    types = {str(each) for part in parts for each in types_of(part)}
    has_properties = any("properties" in part for part in parts)
    is_list = "itemSchema" in node or types == {"array"}
    if name == media.FORM:
        return FormBody(
            name if media.is_utf8(media_type) else media_type, node, schemas, multipart=False
        )
    if name.startswith("multipart/") and "*" not in name:
        if is_list or node.keys() & {"prefixEncoding", "itemEncoding"}:
            return PositionalBody(media_type, node, schemas)
        if name == media.MULTIPART or has_properties:
            return MultipartBody(
                name if name == media.MULTIPART else media_type, node, schemas, multipart=True
            )
    if is_list and (
        name == media.EVENTS or media.is_json_lines(name) or media.is_json_sequence(name)
    ):
        return SequenceBody(media_type, _list_schema(node))
    file = File.of(parts)
    if name in ("*/*", "application/*") and file is None:
        return _body(media.JSON, node, schemas)
    if "itemSchema" in node or (
        name != media.OCTETS and (has_properties or types & {"object", "array"})
    ):
        raise SchemaError(f"a structured body cannot be written as {media_type}")
    if name.startswith("text/") or name.endswith(("/xml", "+xml")):
        return TextBody("text/plain" if "*" in name else media_type, schema or {"type": "string"})
    return FileBody(
        media_type, file or File.of([{"format": "binary"} | part for part in parts]) or File()
    )


def _json_bytes(values: list[Any], frame: str, media_type: str) -> bytes:
    if media.is_utf8(media_type):
        return "".join(frame.format(to_json(value)) for value in values).encode()
    # Escaped to ASCII, which every character set holds.
    return encoded(
        "".join(frame.format(json.dumps(value, separators=(",", ":"))) for value in values),
        media_type,
    )


def _list_schema(node: Node) -> Any:
    """OpenAPI 3.2 describes a sequence as a whole by `schema`, and each of its items by
    `itemSchema`.
    """
    by_item = {"type": "array", "items": node.get("itemSchema", True)}
    if node.get("schema") is None:
        return by_item
    return {"allOf": [node["schema"], by_item]} if "itemSchema" in node else node["schema"]


def _files_hint(fields: dict[str, Field]) -> str | None:
    by_hint: dict[str, list[str]] = {}
    for name, field in fields.items():
        if field.file is not None:
            by_hint.setdefault(
                _ENCODED_FILE_HINT if field.file.encoding else _FILE_HINT, []
            ).append(str(name))
    return (
        "\n".join(f"For {', '.join(names)}, give {hint}." for hint, names in by_hint.items())
        or None
    )


def _event(event: Any) -> str:
    lines = []
    for name, value in _expected(event, dict).items():
        texts = [] if value is None else _LINE_BREAK.split(to_text(value))
        if name not in ("event", "data", "id", "retry") or (name != "data" and len(texts) > 1):
            raise ToolError(
                "body: an event has only data, and an event, id and retry of one line each"
            )
        lines += [f"{name}: {text}\n" for text in texts]
    return "".join(lines) + "\n"


def _expected(value: Any, kind: type) -> Any:
    """A document's schema may allow more than its media type can hold."""
    if not isinstance(value, kind):
        raise ToolError(f"body: expected {'an object of fields' if kind is dict else 'a list'}")
    return value
