"""Request bodies: which media type to send, and how a value is written in it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, TypeVar
from urllib.parse import quote, unquote

from toolwire._errors import SchemaError, ToolError
from toolwire.toolbox._sources.openapi import media_types as media
from toolwire.toolbox._sources.openapi.document import Node, expect
from toolwire.toolbox._sources.openapi.fields import (
    File,
    FormField,
    MimePart,
    encoded,
    multipart_body,
)
from toolwire.toolbox._sources.openapi.keywords import types_of
from toolwire.toolbox._sources.openapi.numbers import to_json
from toolwire.toolbox._sources.openapi.parameters import to_text
from toolwire.toolbox._sources.openapi.schemas import Schemas

T = TypeVar("T")

_LINE_BREAK = re.compile(r"\r\n|\r|\n")
_ESCAPED_NON_ASCII = re.compile(r"(?:%[89A-F][0-9A-F])+")
_ORDINARY_FIELD = FormField()


class Body(ABC):
    """One way to send the body of an operation."""

    hint: str | None = None
    """What the model must know beyond the schema."""

    def __init__(self, media_type: str, schema: object) -> None:
        self.media_type = media_type
        self.schema = schema
        """As the document has it."""

    @abstractmethod
    def encode(self, value: object) -> tuple[str, bytes]:
        """The content type and the content."""


class JsonBody(Body):
    def encode(self, value: object) -> tuple[str, bytes]:
        return self.media_type, _json_bytes([value], "{}", self.media_type)


class TextBody(Body):
    def encode(self, value: object) -> tuple[str, bytes]:
        return self.media_type, encoded(to_text(value), self.media_type)


class FileBody(Body):
    def __init__(self, media_type: str, file: File) -> None:
        super().__init__(media_type, {"type": "string"})
        self._file = file
        self.hint = f"Give {_hint_for(file)}."

    def encode(self, value: Any) -> tuple[str, bytes]:
        content, media_type = self._file.read(value, self.media_type)
        if "*" in self.media_type:
            return media_type or media.OCTETS, content
        return self.media_type, content


class SequenceBody(Body):
    """A list as JSON Lines, a JSON text sequence or server-sent events."""

    def encode(self, value: object) -> tuple[str, bytes]:
        if media.essence(self.media_type) == media.EVENTS:
            # The format is always UTF-8.
            label = self.media_type if media.is_utf8(self.media_type) else media.EVENTS
            return label, "".join(map(_event, _expected(value, list))).encode()
        start = media.RECORD_SEPARATOR if media.is_json_sequence(self.media_type) else ""
        return self.media_type, _json_bytes(_expected(value, list), start + "{}\n", self.media_type)


class FieldsBody(Body):
    """An object as named fields."""

    def __init__(self, media_type: str, node: Node, schemas: Schemas, *, multipart: bool) -> None:
        super().__init__(media_type, node.get("schema") or {"type": "object"})
        types = _types_in(list(schemas.alternatives(self.schema)))
        if types and "object" not in types:
            raise SchemaError(
                f"only an object can be written as {media_type}, and the schema is of another type"
            )
        encodings = expect(node.get("encoding"), dict, "encoding")
        required = schemas.required(self.schema)
        members = schemas.members(self.schema)
        self._fields: dict[str, FormField] = {}
        self._defaults: dict[str, object] = {}
        for name in {**members, **encodings}:
            declared = members.get(name, [])
            field = FormField.of(declared, encodings.get(name), schemas, multipart=multipart)
            needs_text = name in required and not media.can_hold_structure(field.media_type or "")
            if needs_text and schemas.is_structured({"anyOf": declared}, ("object",)):
                raise SchemaError(f"the object {name!r} cannot be written as {field.media_type}")
            self._fields[name] = field
            for part in schemas.parts({"allOf": declared}):
                if "default" in part:
                    self._defaults.setdefault(name, part["default"])
        self.hint = _files_hint(self._fields)

    def left_out(self, value: Node) -> Iterator[tuple[str, object]]:
        """The fields of `value` for which nothing is written, each with its default."""
        for field, name, item in self._given(value):
            if not field.is_written(item):
                yield name, self._defaults.get(name)

    def _given(self, value: object) -> Iterator[tuple[FormField, str, Any]]:
        for name, item in _expected(value, dict).items():
            yield self._fields.get(name, _ORDINARY_FIELD), name, item


class FormBody(FieldsBody):
    def encode(self, value: object) -> tuple[str, bytes]:
        text = "&".join(map("=".join, self.pairs(value)))
        return self.media_type, text.replace("%20", "+").encode()

    def pairs(self, value: object) -> list[tuple[str, str]]:
        pairs = []
        for field, name, item in self._given(value):
            pairs += field.pairs(name, item)
        if self.media_type == media.FORM:
            return pairs
        return [(self._recoded(name), self._recoded(text)) for name, text in pairs]

    def _recoded(self, text: str) -> str:
        """Percent-encoded UTF-8 in the form's own character set."""
        return _ESCAPED_NON_ASCII.sub(
            lambda match: quote(encoded(unquote(match[0]), self.media_type), safe=""), text
        )


class MultipartBody(FieldsBody):
    def encode(self, value: object) -> tuple[str, bytes]:
        parts: list[MimePart] = []
        for field, name, item in self._given(value):
            parts += field.parts(name, item)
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
        prefixes = [part["prefixItems"] for part in parts if "prefixItems" in part]
        first = expect(prefixes[0], list, "prefixItems") if prefixes else []
        encodings = expect(node.get("prefixEncoding"), list, "prefixEncoding")
        self._fields: list[FormField] = []
        """The last one stands for every later item too."""
        for at in range(max(len(first), len(encodings)) + 1):
            declared = [first[at]] if at < len(first) else rest
            encoding = encodings[at] if at < len(encodings) else node.get("itemEncoding")
            self._fields.append(FormField.of(declared, encoding, schemas, multipart=True))
        names = [f"item {at}" for at in range(len(self._fields) - 1)] + ["each further item"]
        self.hint = _files_hint(dict(zip(names, self._fields, strict=True)))

    def encode(self, value: object) -> tuple[str, bytes]:
        last = len(self._fields) - 1
        parts = []
        for at, item in enumerate(_expected(value, list)):
            field = self._fields[min(at, last)]
            parts.append(field.part(item))
        return multipart_body(self.media_type, parts)


_PREFERENCE = (JsonBody, FormBody, MultipartBody, SequenceBody, PositionalBody, TextBody, FileBody)


def choose_body(content: dict[str, Node], schemas: Schemas) -> Body:
    """The best way to send a body that the document offers in the media types of `content`."""
    usable = []
    faults = []
    for media_type, node in content.items():
        try:
            usable.append(_body(media_type, node, schemas))
        except SchemaError as error:
            faults.append(str(error))
    if not usable:
        raise SchemaError("; ".join(dict.fromkeys(faults)))
    return min(usable, key=_rank)


def _rank(body: Body) -> tuple[int, bool]:
    return _PREFERENCE.index(type(body)), body.media_type != media.JSON


def _body(media_type: str, node: Node, schemas: Schemas) -> Body:
    name = media.essence(media_type)
    schema = node.get("schema")
    if media.is_json(name):
        if "itemSchema" in node:
            schema = _list_schema(node)
        return JsonBody(media.JSON if "*" in name else media_type, schema)
    if name == media.FORM:
        label = name if media.is_utf8(media_type) else media_type
        return FormBody(label, node, schemas, multipart=False)

    parts = list(schemas.alternatives(schema))
    types = _types_in(parts)
    has_properties = any("properties" in part for part in parts)
    is_list = "itemSchema" in node or types == {"array"}
    if name.startswith("multipart/") and "*" not in name:
        if is_list or node.keys() & {"prefixEncoding", "itemEncoding"}:
            return PositionalBody(media_type, node, schemas)
        if name == media.MULTIPART:
            return MultipartBody(name, node, schemas, multipart=True)
        if has_properties:
            return MultipartBody(media_type, node, schemas, multipart=True)
    is_sequence = name == media.EVENTS or media.is_json_lines(name) or media.is_json_sequence(name)
    if is_list and is_sequence:
        return SequenceBody(media_type, _list_schema(node))

    file = File.of(parts)
    if name in ("*/*", "application/*") and file is None:
        return _body(media.JSON, node, schemas)
    is_structured = has_properties or types & {"object", "array"}
    if "itemSchema" in node or (is_structured and name != media.OCTETS):
        raise SchemaError(f"a structured body cannot be written as {media_type}")
    if name.startswith("text/") or name.endswith(("/xml", "+xml")):
        return TextBody("text/plain" if "*" in name else media_type, schema or {"type": "string"})
    # The media type says that it is a file, so the schema need only give its encoding.
    file = file or File.of({"format": "binary"} | part for part in parts)
    return FileBody(media_type, file or File())


def _types_in(parts: list[Node]) -> set[str]:
    return {str(each) for part in parts for each in types_of(part)}


def _json_bytes(values: list[Any], frame: str, media_type: str) -> bytes:
    if media.is_utf8(media_type):
        return "".join(frame.format(to_json(value)) for value in values).encode()
    # Escaped to ASCII, which every character set holds.
    text = "".join(frame.format(to_json(value, ensure_ascii=True)) for value in values)
    return encoded(text, media_type)


def _list_schema(node: Node) -> Any:
    """OpenAPI 3.2 describes a whole sequence by `schema`, and each of its items by `itemSchema`."""
    by_item = {"type": "array", "items": node.get("itemSchema", True)}
    if node.get("schema") is None:
        return by_item
    if "itemSchema" in node:
        return {"allOf": [node["schema"], by_item]}
    return node["schema"]


def _files_hint(fields: dict[str, FormField]) -> str | None:
    by_hint: dict[str, list[str]] = {}
    for name, field in fields.items():
        if field.file is not None:
            by_hint.setdefault(_hint_for(field.file), []).append(str(name))
    lines = [f"For {', '.join(names)}, give {hint}." for hint, names in by_hint.items()]
    return "\n".join(lines) or None


def _hint_for(file: File) -> str:
    if file.encoding:
        return "the content already encoded, or as a base64 data: URL"
    return "the content as text, or binary content as a base64 data: URL"


def _event(event: object) -> str:
    lines = []
    for name, value in _expected(event, dict).items():
        texts = [] if value is None else _LINE_BREAK.split(to_text(value))
        if name not in ("event", "data", "id", "retry") or (name != "data" and len(texts) > 1):
            raise ToolError(
                "body: an event has only data, and an event, id and retry of one line each"
            )
        lines += [f"{name}: {text}\n" for text in texts]
    return "".join(lines) + "\n"


def _expected(value: object, kind: type[T]) -> T:
    """A document's schema may allow more than its media type can hold."""
    if not isinstance(value, kind):
        wanted = "an object of fields" if kind is dict else "a list"
        raise ToolError(f"body: expected {wanted}")
    return value
